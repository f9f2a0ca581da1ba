"""Perseus starts a row that describes the samples with a tag: '#!{C:Group}Ctrl'."""

import re
from dataclasses import replace

import numpy as np

from bmslit.study.cells import Cells
from bmslit.study.grid import Grid

TAG = re.compile(r"#!\{(?:\w:)?(.*?)\}(.*)")


def has_perseus_rows(grid: Grid) -> bool:
    return any(map(TAG.fullmatch, grid.cells[:5, 0].words()))


def without_tags(grid: Grid) -> Grid:
    """The tags move to a column of their own, where they name those rows."""
    first = grid.cells[:50, 0].words()
    tags = {row: tag for row, cell in enumerate(first) if (tag := TAG.fullmatch(cell))}
    cells = Cells.empty((len(grid), len(grid.header) + 1))
    cells.put((slice(None), slice(1, None)), grid.cells)
    for row, tag in tags.items():
        cells.put((row, slice(2)), Cells.of_text(tag.groups()))
    grid = replace(grid, cells=cells, header=["", *grid.header])

    # The row 'Type' marks measurements with E. Other numbers annotate the features.
    types = [row for row, tag in tags.items() if tag[1] == "Type"]
    if not types:
        return grid
    numeric = np.array(grid.row(types[0])) == "N"
    return grid.without_columns(numeric)[np.arange(len(grid)) != types[0]]
