"""The order of the stages, which is the user's to give and is never guessed from their
names.
"""

from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing


def stage_order(y: Any, order: Any = None) -> np.ndarray | None:
    """The classes in y from first to last, or None where sorting them is safe: numbers,
    or two classes.
    """
    dtype = getattr(y, "dtype", None)
    categorical = isinstance(dtype, pd.CategoricalDtype)
    if y is None or pd.isna(labels := np.asarray(y).ravel()).any():
        return None  # scikit-learn's validation words this error
    present = list(pd.unique(labels))
    if order is None and categorical and (dtype.ordered or len(present) == 2):  # type: ignore[union-attr]
        order = dtype.categories  # type: ignore[union-attr]
    if isinstance(order, str):
        order = _listed(order, present)
    if order is not None:
        if absent := [label for label in present if label not in list(order)]:
            raise InputError(
                f"The order {listing(order)} leaves out {listing(absent)}. List every "
                "stage."
            )
        return np.array([label for label in dict.fromkeys(order) if label in present])
    if len(present) > 2 and (categorical or isinstance(present[0], str)):
        raise InputError(
            f"The classes {listing(present)} have no order. Pass order=[first, ..., "
            "last], an ordered categorical, or integers."
        )
    return None


def _listed(order: str, present: list[Any]) -> list[Any]:
    """The stages in a text such as "low,mid,high", as y spells them."""
    spelling = {str(label): label for label in present}
    names = [name.strip() for name in order.split(",")]
    return [spelling.get(name, name) for name in names]
