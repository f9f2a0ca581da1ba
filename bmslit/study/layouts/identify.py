"""Of several columns that tell the features apart, which one names them best?"""

from typing import NamedTuple

import numpy as np

from bmslit.study import hints
from bmslit.study.cells import Cells

DISTINCT = 0.8  # a column of names has at least this share of different ones


class Merit(NamedTuple):
    """Compared in this order, with True better than False."""

    distinct: bool
    not_decimals: bool
    not_annotation: bool
    not_counter: bool
    unique: bool
    words: bool
    titled_as_id: bool
    titled_as_index: bool
    titled_as_feature: bool
    not_lists: bool
    brevity: float


def merit(title: str, column: Cells) -> Merit:
    """`column` has one cell for each feature."""
    names = column.words()
    different = names[names != ""].nunique()
    numbers = not column.worded.any()
    steps = np.diff(np.sort(column.values))
    titled_as_id = not title or bool(hints.mentions(title, hints.IDENTIFIER))
    decimals = numbers and (column.values % 1 > 0).any()
    counter = numbers and (steps == 1).all()
    annotation = hints.mentions(title, hints.ANNOTATION | hints.SUMMARY)
    lists = names.str.contains("[,;]").any()
    return Merit(
        distinct=different >= DISTINCT * len(names),
        not_decimals=not decimals,
        not_annotation=not annotation,
        not_counter=not counter,
        unique=different == len(names),
        words=not numbers,
        titled_as_id=titled_as_id,
        titled_as_index=title.casefold() == "index",
        titled_as_feature=bool(hints.mentions(title, hints.FEATURE)),
        not_lists=not lists,
        brevity=-names.str.len().mean(),
    )
