"""Which columns of numbers are measurements, and which only describe the samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing, suggest
from bmslit.study.cells import GAP, NUMBER, categories, numbers, text
from bmslit.study.hints import hint, plain_hint
from bmslit.study.names import find
from bmslit.study.scale import observed, whole_columns
from bmslit.study.table import Table, tell

MOST_ODD = 20  # more whole-number columns than this are a kind of measurement
OLDEST = 110
YEARS = (1900, 2100)
SPREADSHEET_DAYS = (36_526, 51_136)  # how a spreadsheet stores the years 2000 to 2039
CHANCE = 0.05  # of taking any measurement for an id because it has no ties


def odd_columns(X: np.ndarray) -> np.ndarray:
    """Which columns hold whole numbers, if they are a few in a table of decimals."""
    whole = whole_columns(X) & (np.fmax.reduce(X) > np.fmin.reduce(X))
    return whole & (whole.sum() <= min(MOST_ODD, X.shape[1] / 3))


def descriptive(X: pd.DataFrame) -> list[str]:
    """The columns that are ids, codes, dates, or facts about a person."""
    values = X.to_numpy()
    whole, odd = whole_columns(values), odd_columns(values)
    hints = np.array([plain_hint(name) for name in X])
    found = np.isin(hints, ["clinical", "date", "order"]) | whole & (hints != "none")
    found[whole] |= _never_tied(values[:, whole])
    if odd.any():
        widest = np.nanmax(observed(np.nanstd, values[:, ~whole]), initial=0)
        for j in np.flatnonzero(odd):
            column = values[np.isfinite(values[:, j]), j]
            found[j] |= hint(X.columns[j]) == "id" or _are_dates(column)
            found[j] |= _are_codes(column) or _are_ages(column, widest)
    return list(X.columns[found])


def _never_tied(X: np.ndarray) -> np.ndarray:
    """Which columns of whole numbers are too crowded to be all different by chance."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    different = (steps > 0).all(axis=0)
    samples, choices = len(X), np.ptp(X, axis=0) + 1
    expected_ties = samples * (samples - 1) / 2 / choices
    return different & (np.exp(-expected_ties) < CHANCE / max(X.shape[1], 1))


def _are_codes(column: np.ndarray) -> bool:
    """Whether whole numbers number a few categories, from 0 or 1."""
    levels = np.unique(column)
    consecutive = levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    return bool(consecutive and len(levels) <= len(column) / 2)


def _are_ages(column: np.ndarray, widest: float) -> bool:
    """Whether whole numbers could be ages, and spread far more than any measurement."""
    in_range = column.min() >= 0 and column.max() <= OLDEST
    return bool(in_range and column.std() > 3 * widest)


def _are_dates(column: np.ndarray) -> bool:
    """Whether whole numbers are years, a spreadsheet's days, or written as 20240131."""
    for first, last in (YEARS, SPREADSHEET_DAYS):
        if column.min() >= first and column.max() <= last:
            return True
    digits = [f"{number:.0f}" for number in column[:100]]
    if {len(number) for number in digits} != {8}:
        return False
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return bool(pd.Series(dates.year).between(*YEARS).all())


def resolve(table: Table, typed: Sequence[str], option: str) -> list[str]:
    """The columns that an option names, as the table spells them."""
    known, names = [*table.X, *table.about], []
    for name in typed:
        found = find(known, name)
        if found is None:
            raise InputError(
                f"{option} names {name!r}, which is no column of {table.name}. "
                f"{suggest(name, known)}"
            )
        names.append(found)
    return names


def set_aside(table: Table, names: Sequence[str]) -> Table:
    """The table, with these features moved among the descriptions of the samples."""
    moved = table.X.columns.isin(names)
    if not moved.any():
        return table
    if moved.all():
        raise InputError(
            f"There is no feature in {table.name} but {listing(table.X)}. Add the "
            "measurements, or name them with --include."
        )
    about = table.about.copy()
    for name in table.X.columns[moved].difference(about.columns, sort=False):
        cells = table.X[name].astype(object).fillna("").to_numpy()
        about[name] = text(cells).to_numpy()
    X, kinds = table.X.loc[:, ~moved], table.kinds[:, ~moved]
    return replace(table, X=X, kinds=kinds, about=about)


def only_measurements(table: Table, keep: Sequence[str]) -> Table:
    """A plain table less its descriptive columns. An export's are all measurements."""
    if table.format != "table":
        return table
    names = [name for name in descriptive(table.X) if name not in keep]
    what = "Columns that describe the samples, set aside unless --include names them"
    tell(table.notes, what, names)
    return set_aside(table, names)


def codings(table: Table, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each column to include: nothing if it is numbers, or else its two words."""
    coding: dict[str, tuple[str, ...]] = {}
    for name in names:
        coding[name] = ()
        if name in table.X or np.isin(_read(table, name)[1], [NUMBER, GAP]).all():
            continue
        coding[name] = tuple(sorted(categories(table.about[name]).dropna().unique()))
        if len(coding[name]) != 2:
            raise InputError(
                f"--include takes numbers or two words, and {name!r} in {table.name} "
                f"has {listing(coding[name], 4)}. Use --covariates for it."
            )
        zero, one = coding[name]
        table.notes.append(f"In {name!r}, {zero!r} was read as 0 and {one!r} as 1.")
    return coding


def bring_in(table: Table, coding: Mapping[str, tuple[str, ...]]) -> Table:
    """The table, with these descriptions of the samples moved among the features."""
    for name, words in coding.items():
        column = find(table.about, name)
        if name in table.X or column is None:
            continue
        if words:
            number = {word.casefold(): float(k) for k, word in enumerate(words)}
            cells = categories(table.about[column]).dropna()
            values = cells.str.casefold().map(number).reindex(table.X.index).to_numpy()
            tell(
                table.notes,
                f"Values of {name!r} that the study does not have",
                cells[~cells.str.casefold().isin(number)],
            )
        else:
            values = _read(table, column)[0]
        kinds = np.where(np.isnan(values), GAP, NUMBER)
        table = replace(
            table,
            X=table.X.assign(**{name: values}),
            kinds=np.column_stack([table.kinds, kinds]),
            about=table.about.drop(columns=column),
        )
    return table


def _read(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    values, kinds = numbers(table.about[[name]].to_numpy(object))
    return values[:, 0], kinds[:, 0]
