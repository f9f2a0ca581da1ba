"""A column of the table or the sheet as a covariate: numbers, or categories."""

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.cells import Cells
from bmslit.study.codes import is_code
from bmslit.study.hints import plain_hint
from bmslit.study.labels import column_of
from bmslit.study.names import key
from bmslit.study.notation import Kind, categories
from bmslit.study.notes import tell
from bmslit.study.table import Table


def covariate(
    table: Table, name: str, samples: pd.Index, like: pd.Series | None = None
) -> pd.Series:
    """Categories if it is mostly words or is named like a batch; or as `like` is."""
    cells = column_of(table, name, "--covariates")[samples]
    read = Cells.of_text(cells)
    if like is None:
        named = plain_hint(name) in ("batch", "subject", "match")
        named |= key(name) in ("visit", "replicate")
        numeric = (read.kinds == Kind.NUMBER).sum() > read.worded.sum() and not named
    else:
        numeric = like.dtype == float

    column = categories(cells).astype("category")
    if numeric:
        if len(unreadable := samples[read.worded | (read.kinds == Kind.UNFIT)]):
            raise InputError(
                f"In {table.name}, the covariate {name!r} of {unreadable[0]!r} is "
                f"{cells[unreadable[0]]!r}, not a number. Correct it or leave it empty."
            )
        values = read.values
        known = values if like is None else np.r_[values, like]
        values[is_code(known[:, None])[: len(values), 0]] = np.nan
        column = pd.Series(values, samples, name=cells.name)
    what = f"Samples with no value for the covariate {name!r}"
    tell(table.notes, what, samples[column.isna()])
    return column
