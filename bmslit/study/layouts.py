"""Plain tables: samples in rows, samples in columns, or long form."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study import names
from bmslit.study.cells import GAP, TEXT, UNFIT, numbers, text
from bmslit.study.grid import LIMITS, Grid, within
from bmslit.study.names import ends_in_id, find, key, loose, named
from bmslit.study.table import Table, assemble, pivot, tell


@dataclass
class Clues:
    """What is known of a table before it is read."""

    # columns that are never features: the label, covariates, the subject
    roles: list[str]
    features: Collection[str]  # those of the study that a second cohort is read for
    # every name in the sample sheet, as `loose` gives it
    samples: Collection[tuple[str, ...]]
    unwanted: Collection[str]  # columns to leave out, whatever they hold

    def support(self, across: list[str], down: list[str]) -> float:
        """How well it fits that `across` names the variables and `down` the samples."""
        known = {key(name) for name in [*self.roles, *self.features]} & set(
            map(key, across)
        )
        listed = np.mean([loose(name) in self.samples for name in down[:2000]])
        return len(known) + bool(named(across, names.LABEL)) / 2 + listed


def read_plain(whole: Grid, clues: Clues) -> Table:
    start = whole.header_row()
    above = text(whole.cells[:start, 0]).tolist()[-1:]
    full = (whole.cells[start - 1] != "").sum() == (whole.cells[start] != "").sum()
    # labels over sample ids
    if above and full and (named(above, names.LABEL) or find(clues.roles, *above)):
        whole = whole[
            np.r_[: start - 1, start, start - 1, start + 1 : len(whole.cells)]
        ]
    grid = whole.table()
    if long := _long(grid, clues):
        return long
    if len(grid.cells) > LIMITS["features"]:  # too long, whichever way round it is
        within(
            grid.name,
            **{
                "samples" if named(grid.header, names.SAMPLE) else "features": len(
                    grid.cells
                )
            },
        )
    values, kinds = numbers(grid.cells, grid.mark)
    worded = np.flatnonzero((kinds == TEXT).mean(axis=0) > 0.5).tolist()
    first = worded[0] if worded else int(np.argmax((kinds != GAP).any(axis=0)))
    top, side = grid.header, text(grid.cells[:, first]).tolist()
    if clues.support(top, side) >= clues.support(side, top):
        return _wide(grid, top, values, kinds, clues, turned=False)

    if not worded and (values[:, first] % 1 > 0).any():
        raise InputError(
            f"{grid.name} has samples in columns, but no column of feature names. Add "
            "one."
        )
    annotation = {*named(top, names.FEATURE, names.COUNTER), *filter(ends_in_id, top)}
    aside = sorted(
        {first, *worded, *(j for j, name in enumerate(top) if name in annotation)}
    )
    grid.notes.append("Each column of the table was read as a sample.")
    tell(
        grid.notes,
        "Columns that describe the features, not used",
        (top[j] for j in aside if j != first),
    )
    kinds[:, aside] = GAP
    for i in np.flatnonzero(np.isfinite(values).any(axis=1)):
        side[i] = side[i] or f"row {grid.lines[i]}"
    return _wide(grid, side, values.T, kinds.T, clues, turned=True)


def _long(grid: Grid, clues: Clues) -> Table | None:
    """Long form has a column of feature names, and sample ids that repeat."""
    free = [name for name in grid.header[:100] if not find(clues.roles, name)]
    features, quantities = named(free, names.FEATURE), named(free, names.VALUE)
    if not features or not (quantities or len(free) == 3):
        return None
    for name in named(grid.header, names.SAMPLE, names.SUBJECT, names.ID):
        sample, feature = grid.column(name), grid.column(features[0])
        worded = (numbers(feature.to_numpy()[:99, None])[1] == TEXT).all()
        if sample.nunique() <= len(sample) / 2 and (quantities or worded):
            value = (
                quantities[0]
                if quantities
                else next(n for n in free if n not in (name, feature.name))
            )
            grid.notes.append(
                f"The table is in long form: {value!r} for each {name!r} and "
                f"{feature.name!r}."
            )
            table = pivot(grid, sample, feature, *grid.quantity(value))
            labels = [] if named(table.about, names.LABEL) else named(free, names.LABEL)
            for column in map(grid.column, clues.roles or labels):
                if column.name and column.name not in table.about:
                    torn = column.str.casefold().groupby(sample).nunique().idxmax()
                    raise InputError(
                        f"In {grid.name}, rows of {torn!r} differ in {column.name!r}. "
                        "Mend them."
                    )
            return table
    return None


def _wide(
    grid: Grid,
    head: list[str],
    values: np.ndarray,
    kinds: np.ndarray,
    clues: Clues,
    turned: bool,
) -> Table:
    """Sort the variables named in `head` into features and descriptions of the
    samples.
    """
    rows = np.flatnonzero(((kinds != GAP) & (kinds != TEXT)).any(axis=1))
    if not len(rows):
        raise InputError(
            f"{grid.name} holds no numbers. Give the table of measurements, as plain "
            "numbers."
        )
    if not turned:
        tell(grid.notes, "Rows without a number, skipped", np.delete(grid.lines, rows))
    if len(rows) < len(values):
        values, kinds = values[rows], kinds[rows]
    roles = [
        name for name in (find(head, name) for name in clues.roles) if name is not None
    ]
    for role in roles:
        if head.count(role) > 1:
            raise InputError(
                f"{grid.name} has more than one column named {role!r}. Rename or "
                "remove one."
            )

    header, given = pd.Index(head), (kinds != GAP).sum(axis=0)
    worded = (kinds == TEXT).sum(axis=0) > given / 2
    clerical = [
        names.SUBJECT,
        names.ID,
        names.COUNTER,
        names.LABEL,
        names.BATCH,
        names.CODE,
    ]
    coded = header.isin([*named(head, *clerical), *filter(ends_in_id, head)])
    coded[coded] = ~(values[:, coded] % 1 > 0).any(axis=0)
    described = (
        (coded | header.isin(named(head, names.SAMPLE))) & (given > 0)
        | worded
        | header.isin(roles)
    )
    described |= _serial(
        values, first=not turned and not (described & ~header.isin(roles)).any()
    )
    described |= header.isin([find(head, name) for name in clues.unwanted])
    described &= ~header.isin(clues.features)
    for i, j in np.argwhere(((kinds == TEXT) | (kinds == UNFIT)) & ~described)[:1]:
        raise grid.not_a_number(j, rows[i]) if turned else grid.not_a_number(rows[i], j)
    for j in np.flatnonzero(~described & (header == "") & (given > 0))[:1]:
        raise InputError(
            f"{grid.name}: column {j + 1} has values but no name. Name it or remove it."
        )
    if described.sum() > 1000:
        raise InputError(
            f"{grid.name} has text in {described.sum():,} columns. Write values as "
            "plain numbers."
        )

    cells = grid.cells.T if turned else grid.cells
    about = {
        head[j] or "(no name)": text(cells[rows, j]) for j in np.flatnonzero(described)
    }
    if turned:
        name, ids = None, pd.Series(grid.header)[rows]
    else:
        name = _id_column(about, roles)
        places = pd.Series([f"row {line}" for line in grid.lines[rows]])
        ids = places if name is None else about[name].where(about[name] != "", places)
    keep: Any = np.flatnonzero(~described & (header != ""))
    if len(keep) and np.ptp(keep) < len(keep):  # a slice saves copying the table
        keep = slice(keep[0], keep[-1] + 1)
    table = assemble(grid, values[:, keep], kinds[:, keep], ids, header[keep], about)
    quiet = [*roles, *named([name or ""], names.SAMPLE)]
    return replace(table, spare=[other for other in about if other not in quiet])


def _id_column(about: dict[str, pd.Series], roles: list[str]) -> str | None:
    """The column named for the samples, or else the one whose entries (nearly) all
    differ: words first.
    """
    if plain := [name for name in named(about, names.SAMPLE) if name not in roles]:
        return max(plain, key=lambda name: (key(name) != "id", about[name].nunique()))
    subjects = {*named(about, names.SUBJECT), *roles}  # these may repeat
    varied = [name for name, ids in about.items() if ids.nunique() > 0.8 * len(ids)]
    varied = [name for name in varied if about[name].is_unique or name not in subjects]
    titled = named(varied, names.SUBJECT, names.ID, names.SAMPLE) + list(
        filter(ends_in_id, varied)
    )
    others = [
        name
        for name in varied
        if name not in roles and (about[name].is_unique or name == [*about][0])
    ]
    return next(
        iter(titled + sorted(others, key=lambda name: about[name].str.isdigit().all())),
        None,
    )


def _serial(values: np.ndarray, first: bool) -> np.ndarray:
    """Columns of different whole numbers that count the samples, or that stand out
    among decimal features.
    """
    (n, p), serial = values.shape, np.zeros(values.shape[1], bool)
    whole = np.flatnonzero((values[:20] % 1 == 0).all(axis=0))
    few = len(whole) <= max(2, p / 10) and (values[:20] % 1 > 0).any()
    for j in whole if n >= 4 else []:
        # in a table of counts, only the edges are suspect
        if few or j < 3 or j == p - 1:
            ids = values[:, j]
            counts = np.ptp(ids) == n - 1 or n >= 12 and (np.diff(ids) > 0).all()
            # as in 20240001, ...
            prefixed = n >= 12 and len(whole) <= 3 and np.ptp(ids) < ids.min() / 50
            different = len(set(ids[ids % 1 == 0])) == n
            serial[j] = different and (counts or few and (prefixed or first and j == 0))
    return serial
