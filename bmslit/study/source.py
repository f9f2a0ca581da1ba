"""Any source and its sample sheet as one `Table`, and that table's values as
numbers.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.arrays import read_array
from bmslit.study.cells import ABOVE, BELOW, GAP, NUMBER, clean, text
from bmslit.study.codes import is_code
from bmslit.study.grid import Grid, load, within
from bmslit.study.layouts import Clues, read_plain
from bmslit.study.names import SUMMARY, key, loose
from bmslit.study.prepare import under_limit
from bmslit.study.sheet import join
from bmslit.study.spectrometry import read_spectrometry
from bmslit.study.table import Table, assemble, tell


def read_table(
    source: Any,
    samples: Any = None,
    roles: Collection[str] = (),
    features: Any = (),
    unwanted: Collection[str] = (),
) -> Table:
    """Measurements and descriptions of the samples, with no demand on their classes.

    Columns named in `roles` or `unwanted` are never features. A table that is read for
    known `features` is a second cohort, whose sheet may leave samples out.
    """
    sheet = None if samples is None else load(samples, "the sample sheet").table()
    if hasattr(source, "obs") and hasattr(source, "var_names"):
        table = _anndata(source)
    else:
        listed = (
            set()
            if sheet is None
            else set(map(loose, text(sheet.cells.ravel()).unique())) - {()}
        )
        grid = load(source, "the DataFrame")
        clues = Clues(list(roles), features, listed, unwanted)
        table = read_array(grid) or read_spectrometry(grid) or read_plain(grid, clues)
    if not table.X.shape[1]:
        raise InputError(
            f"There is no feature in {table.name}. Give a table of measurements, as "
            "numbers."
        )

    rows, columns = (
        np.array([key(name) in SUMMARY for name in axis], bool) for axis in table.X.axes
    )
    empty = (table.kinds == GAP).all(axis=1)
    tell(
        table.notes,
        "Totals and averages, left out",
        [*table.X.index[rows], *table.X.columns[columns]],
    )
    tell(table.notes, "Samples without any measurement, left out", table.X.index[empty])
    if (rows := rows | empty).any() or columns.any():
        table.X = table.X.loc[~rows, ~columns]
        table.kinds = table.kinds[~rows][:, ~columns]
        table.about = table.about[~rows]
    if table.X.empty:
        raise InputError(
            f"No sample in {table.name} has a measurement. Export the table with its "
            "values."
        )
    if sheet is not None:
        join(table, sheet, list(roles), complete=not len(features))
    return table


def _anndata(data: Any) -> Table:
    grid = Grid("the AnnData", np.empty((0, 0)), np.empty(0), np.empty(0))
    within(grid.name, cells=len(data.obs) * len(data.var_names))
    values = np.array(data.X.toarray() if hasattr(data.X, "toarray") else data.X, float)
    if values.ndim != 2 or np.isinf(values).any():
        raise InputError(
            "The AnnData's X must be a matrix without infinite values. Put NaN in "
            "their place."
        )
    about = {clean(name): text(data.obs[name].to_numpy(object)) for name in data.obs}
    kinds = np.where(np.isnan(values), GAP, NUMBER)
    table = assemble(
        grid,
        values,
        kinds,
        map(clean, data.obs.index),
        map(clean, data.var_names),
        about,
    )
    return replace(table, format="AnnData")


def without_codes(table: Table, like: pd.DataFrame | None = None) -> pd.Series:
    """Make gaps of codes such as -999, and return each feature's code.

    The values of the study that a cohort is `like` show what is out of range.
    """
    values = known = table.X.to_numpy()
    if like is not None:
        known = np.vstack([values, like.reindex(columns=table.X.columns)])
    coded = is_code(known)[: len(values)] & (table.kinds == NUMBER)
    columns = coded.any(axis=0)
    first = coded[:, columns].argmax(axis=0)
    codes = pd.Series(values[first, columns], table.X.columns[columns])
    for code, names in codes.groupby(codes).groups.items():
        tell(table.notes, f"{code:g} was read as a code for a gap, in", names)
    if columns.any():
        table.X, table.kinds = table.X.mask(coded), np.where(coded, GAP, table.kinds)
    return codes


def measurements(
    table: Table, samples: pd.Index, like: Any = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples' values, with a number for each cell such as '<LOD'; and which cells
    were below a limit.

    The values of the study that a cohort is `like` count towards each feature's range.
    """
    rows, names = table.X.index.get_indexer(samples), table.X.columns
    values, kinds = table.X.to_numpy()[rows], table.kinds[rows]
    below, above = kinds == BELOW, kinds == ABOVE
    if (columns := (below | above).any(axis=0)).any():
        part = values[:, columns]
        seen = (
            part
            if like is None
            else np.vstack([part, like.reindex(columns=names[columns])])
        )
        part = np.where(above[:, columns] & np.isnan(part), np.fmax.reduce(seen), part)
        values[:, columns] = np.where(below[:, columns], under_limit(seen), part)
    for cells, side, place in [
        (below, "below", "just under the bottom"),
        (above, "above", "at the top"),
    ]:
        what = (
            f"{cells.sum():,} cells marked as {side} a limit were set "
            f"{place} of their feature's range"
        )
        tell(table.notes, what + ", in these features", names[cells.any(axis=0)])
    return pd.DataFrame(values, samples, names, copy=False), pd.DataFrame(
        below, samples, names
    )
