"""Detection limits that differ by class, as when the classes ran on different plates.

A limit shows as a pile: one value that many samples share. One floor under everyone is
harmless, however many of each class lie on it. A pile above the lowest values is not,
if it belongs to one class.
"""

import numpy as np
import pandas as pd
from scipy import stats

from bmslit.errors import listing
from bmslit.study.cautions import Caution
from bmslit.study.checks import compare
from bmslit.study.study import Study

FEWEST = 4  # samples with one value that make a pile
LEVEL = 0.01  # the chance of a caution when no pile belongs to a class
CONTINUOUS = 0.9  # a feature is, if this share of its values outside piles are distinct
MOSTLY = 0.7
BLOCK = 1_000_000  # cells that are searched at once


def check_limits(study: Study, written: pd.DataFrame) -> Study:
    """`written` has the values as in the file, so that '<0.5' is 0.5."""
    rows = compare.representatives(study)
    values, y = written[study.X.columns].to_numpy()[rows], study.codes[rows]
    ordered = np.sort(values, axis=0)
    piled = ordered[FEWEST - 1 :] == ordered[: 1 - FEWEST]
    piled &= ordered[FEWEST - 1 :] > ordered[0]
    suspects = np.flatnonzero(piled.any(axis=0))
    if not len(suspects):
        return study

    blocks = np.array_split(suspects, len(suspects) * len(rows) // BLOCK + 1)
    piles = pd.concat(_piles(values[:, block], y, block) for block in blocks)
    piles = piles[piles["p"] < LEVEL / max(len(piles), 1)].sort_values(["p", "value"])
    if piles.empty:
        return study
    names = study.X.columns[piles["column"].unique()]
    worst = piles.iloc[0]
    owner = study.y.cat.categories[int(worst["owner"])]
    return study.with_cautions(
        Caution(
            "detection limits",
            f"The values of {listing(names, 5)} pile up on a few numbers that differ "
            f"by class: {names[0]!r} is {worst['value']:.7g} in {worst['hits']:.0f} "
            f"samples of {owner!r} and {worst['size'] - worst['hits']:.0f} others. If "
            "those are the detection limits of different plates, such a feature "
            "marks the plate and not the class. --exclude leaves it out.",
            tuple(names),
        )
    )


def _piles(X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
    """A row for each pile, with the p-value of its belonging to one class."""
    order = np.argsort(X.T, axis=1)
    values = np.take_along_axis(X.T, order, axis=1)
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    seen = np.isfinite(values)
    run = np.cumsum(starts[seen]) - 1  # equal values of one column share a number
    column = np.nonzero(starts & seen)[0]
    classes = y.max() + 1
    counts = np.bincount(
        run * classes + y[order][seen], minlength=len(column) * classes
    )
    counts = counts.reshape(-1, classes)
    sizes = counts.sum(axis=1)

    before = np.vstack([np.zeros(classes, int), counts.cumsum(axis=0)])
    passed = before.sum(axis=1)
    first = np.searchsorted(column, column, "left")
    end = np.searchsorted(column, column, "right")
    place = np.arange(len(column))
    heights = values[starts & seen]

    # A ceiling is harmless too, unless the feature is little but two or three piles.
    pile_count = np.bincount(column, sizes >= FEWEST)
    piled = np.bincount(column, sizes * (sizes >= FEWEST)) / np.bincount(column, sizes)
    decimals = np.bincount(column, heights % 1 > 0) > 0
    split = (np.isin(pile_count, [2, 3]) & (piled > MOSTLY) & decimals)[column]
    piles = np.flatnonzero(
        (sizes >= FEWEST) & (place > first) & ((place < end - 1) | split)
    )
    size, first, end = sizes[piles], first[piles], end[piles]

    # The neighbours are the runs on either side that hold twice as many samples.
    low = np.searchsorted(passed, passed[piles] - 2 * size, "right") - 1
    high = np.searchsorted(passed, passed[piles + 1] + 2 * size)
    below = before[piles] - before[np.maximum(low, first)]
    above = before[np.minimum(high, end)] - before[piles + 1]

    # In a continuous feature any pile is odd, and is compared with all other values.
    loose = np.bincount(column, sizes * (sizes < FEWEST))
    distinct = np.bincount(column, sizes < FEWEST)
    few_piles = pile_count <= distinct / 5
    continuous = ((distinct >= CONTINUOUS * loose) & few_piles)[column[piles]]
    continuous |= split[piles]
    rest = before[end] - before[first] - counts[piles]
    below[continuous] = above[continuous] = rest[continuous]

    def excess(others: np.ndarray) -> np.ndarray:
        return counts[piles] / size[:, None] - others / others.sum(axis=1)[:, None]

    lead = np.minimum(excess(below), excess(above))
    owner, each = lead.argmax(axis=1), np.arange(len(piles))
    hits = counts[piles, owner]
    # A share cannot stand out unless it is far larger; that spares most exact tests.
    tested = lead.max(axis=1) * np.sqrt(size) > stats.norm.isf(LEVEL) / 4
    p = np.ones(len(piles))
    sides = [
        compare.fisher(
            hits[tested], size[tested], side[each, owner][tested], side.sum(1)[tested]
        )
        for side in (below, above)
    ]
    p[tested] = classes * np.maximum(*sides)
    table = {"column": columns[column[piles]], "value": heights[piles]}
    return pd.DataFrame(table | {"owner": owner, "hits": hits, "size": size, "p": p})
