"""A plain table has a row for each sample, each feature, or each measurement."""

import numpy as np

from bmslit.study import hints
from bmslit.study.clues import Clues
from bmslit.study.grid import LIMITS, Grid, within
from bmslit.study.layout import Layout
from bmslit.study.layouts.features import feature_table
from bmslit.study.layouts.long import long_form
from bmslit.study.layouts.perseus import has_perseus_rows, without_tags
from bmslit.study.names import RAW_FILE, find, key
from bmslit.study.sheet import overlap

NAMING_COLUMNS = 6  # how many columns of words are searched for the names of the rows
SHEET_WEIGHT = 3  # the sheet's ids show more than a column that is called 'class'


def find_layout(whole: Grid, clues: Clues) -> Layout:
    whole = _labels_under_ids(whole, clues)
    header = whole.row(whole.header_row())
    from_spectrometer = any(map(RAW_FILE.fullmatch, header))
    grid = whole.table(shortest=len(header) if from_spectrometer else None)
    if has_perseus_rows(grid):
        return feature_table(without_tags(grid), clues)

    if whole.row(0)[0] == "#1.3":  # a GCT file says how many rows describe its samples
        describing = np.nan_to_num(whole.cells.values[1, 3:4]).sum()
        return feature_table(grid, clues, int(np.clip(describing, 0, len(grid) - 1)))

    sides = [grid.cells[:, j].words().tolist() for j in _naming_columns(grid)]
    samples_in_rows = max(_support(grid.header, side, clues) for side in sides)
    samples_in_columns = max(_support(side, grid.header, clues) for side in sides)
    listed_across = overlap(grid.header, clues.sheet) > 0.5
    if not listed_across and (layout := long_form(grid, clues)):
        return layout

    if samples_in_rows == samples_in_columns:
        turned = _is_about_features(grid)
    else:
        turned = samples_in_columns > samples_in_rows
    if len(grid) > LIMITS["features"]:
        within(grid.name, **{"features" if turned else "samples": len(grid)})
    if turned:
        return feature_table(grid, clues)
    return Layout.by_rows(grid, grid.cells, None, grid.header, {})


def _naming_columns(grid: Grid) -> list[int]:
    """The columns that could name the rows: the first, and those with words."""
    top = grid.cells[:200]
    first = int(top.filled.any(axis=0).argmax())
    worded = np.flatnonzero(top.worded.mean(axis=0) > 0.5)[:NAMING_COLUMNS].tolist()
    titled = [j for j, name in enumerate(grid.header[:50]) if hints.names_an_axis(name)]
    return sorted({first, *worded, *titled[:NAMING_COLUMNS]})


def _support(variables: list[str], samples: list[str], clues: Clues) -> float:
    """How well it fits that these names are the variables, and those the samples."""
    keys = set(map(key, set(variables)))
    known = keys & {key(name) for name in [*clues.used, *clues.features]}
    labelled = any(map(hints.LABEL_NAME.fullmatch, keys))
    return len(known) + labelled / 2 + SHEET_WEIGHT * overlap(samples, clues.sheet)


def _is_about_features(grid: Grid) -> bool:
    """With nothing else to go by: does the header speak of features, not of samples?"""
    corner = [name for name in grid.header if name][:1]
    titled = (hints.mentions(name, hints.FEATURE | {"geneid"}) for name in corner)
    return any(titled) and all(map(hints.names_an_axis, corner))


def _labels_under_ids(whole: Grid, clues: Clues) -> Grid:
    """A row of labels may stand above the row of sample ids. Swap them."""
    start = whole.header_row()
    if not start:
        return whole
    corner = whole.row(start - 1)[0]
    as_full = whole.cells[start - 1].filled.sum() == whole.cells[start].filled.sum()
    if as_full and (hints.names_classes(corner) or find(clues.used, corner)):
        return whole[np.r_[: start - 1, start, start - 1, start + 1 : len(whole)]]
    return whole
