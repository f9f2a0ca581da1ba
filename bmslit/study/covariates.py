"""A column of the table or the sheet as a covariate: numbers, or categories."""

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.cells import NUMBER, TEXT, UNFIT, categories, numbers
from bmslit.study.codes import is_code
from bmslit.study.hints import plain_hint
from bmslit.study.labels import column_of
from bmslit.study.names import BATCH, named
from bmslit.study.table import Table, tell


def covariate(
    table: Table, name: str, samples: pd.Index, like: pd.Series | None = None
) -> pd.Series:
    """Categories if it is mostly words or is named like a batch; or as `like` is."""
    cells = column_of(table, name, "--covariates")[samples]
    values, kinds = (part[:, 0] for part in numbers(cells.to_numpy(object)[:, None]))
    if like is None:
        labels = plain_hint(name) in ("batch", "subject", "match") or named(
            [name], BATCH
        )
        numeric = (kinds == NUMBER).sum() > (kinds == TEXT).sum() and not labels
    else:
        numeric = like.dtype == float

    column = categories(cells)
    if numeric:
        if len(unreadable := samples[np.isin(kinds, [TEXT, UNFIT])]):
            raise InputError(
                f"In {table.name}, the covariate {name!r} of {unreadable[0]!r} is "
                f"{cells[unreadable[0]]!r}, not a number. Correct it or leave it empty."
            )
        known = values if like is None else np.r_[values, like]
        values[is_code(known[:, None])[: len(values), 0]] = np.nan
        column = pd.Series(values, samples, name=cells.name)
    what = f"Samples with no value for the covariate {name!r}"
    tell(table.notes, what, samples[column.isna()])
    return column
