"""Long form, known by its keys: every sample meets every feature, about once."""

from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing
from bmslit.study import hints
from bmslit.study.clues import Clues
from bmslit.study.grid import Grid
from bmslit.study.layout import PLAIN, Layout
from bmslit.study.layouts.identify import merit
from bmslit.study.names import find
from bmslit.study.sheet import overlap

WIDEST, MOST_NUMBERS = 60, 12  # columns in all, and columns of numbers, of long form
PROBES = 50_000  # rows in which the keys are sought
LEAST_MET = 0.25  # of all pairs of a sample and a feature, this share must have a row
PREFERRED = hints.QUANTITY - {"count", "counts", "reads", "mfi", "level", "area"}


class Keys(NamedTuple):
    sample: str
    feature: str
    values: list[str]  # the columns of numbers that vary with both


def long_form(grid: Grid, clues: Clues) -> Layout | None:
    """None if the table is not in long form."""
    if not 3 <= len(grid.header) <= WIDEST or len(grid) < 4:
        return None
    top = grid[:PROBES]
    excluded = [find(grid.header, name) for name in clues.exclude]
    names = [name for name in dict.fromkeys(grid.header) if name not in excluded]
    codes = pd.DataFrame({name: _codes(top, name) for name in names})
    found = [keys for keys in _candidates(top, codes, clues) if _is_long(top, keys)]
    if not found:
        return None
    keys = max(found, key=lambda keys: _merit(top, codes, keys, clues))

    value, naming = _value(grid, keys), [keys.sample]
    sample, feature = grid.column(keys.sample), grid.column(keys.feature)
    for name in _further_keys(codes, keys, clues):
        sample = sample + " " + grid.column(name)
        naming.append(name)
    grid.notes.append(
        f"The table is in long form: {value!r} for each "
        f"{' and '.join(map(repr, naming))} and {keys.feature!r}."
    )
    format = PLAIN
    if hints.mentions(value, hints.CYCLES):
        format = replace(format, ct=True)
    layout = Layout.by_keys(
        grid, grid.column_cells(value), sample, feature, value, format
    )
    _check_labels(grid, layout, sample, clues)
    unused = [n for n in grid.header if n not in [*layout.about, keys.feature, value]]
    return replace(layout, naming=[*naming, keys.feature], annotations=unused)


def _codes(grid: Grid, name: str) -> np.ndarray:
    return pd.factorize(grid.column(name).map(str.casefold))[0]


def _distinct(codes: pd.DataFrame, *names: str) -> int:
    """How many different combinations these columns have."""
    combined = np.zeros(len(codes), np.int64)
    for name in names:
        combined = pd.factorize(combined * len(codes) + codes[name].to_numpy())[0]
    return combined.max() + 1


def _candidates(grid: Grid, codes: pd.DataFrame, clues: Clues) -> list[Keys]:
    """Pairs of columns that repeat, and cross each other."""
    cells = {name: grid.column_cells(name) for name in codes}
    numeric = [n for n in codes if cells[n].measured.sum() > cells[n].worded.sum()]
    if not numeric or len(numeric) > 2 * MOST_NUMBERS:
        return []
    levels = codes.max() + 1
    repeating = [
        name
        for name in codes
        if 2 <= levels[name] <= len(codes) / 1.5
        and not (cells[name].values % 1 > 0).any()
    ]
    used = [find(codes, name) for name in clues.used]
    candidates = []
    for sample, feature in permutations(repeating, 2):
        met = _distinct(codes, sample, feature)
        crossed = met >= 1.5 * max(levels[sample], levels[feature])
        if feature in used or not crossed:
            continue
        if met < LEAST_MET * levels[sample] * levels[feature] or met < len(codes) / 12:
            continue
        values = [
            name
            for name in numeric
            if name not in [sample, feature, *used]
            and _distinct(codes, sample, name) > levels[sample]
            and _distinct(codes, feature, name) > levels[feature]
            and not hints.mentions(name, hints.OCCASION)
            and name
        ]
        if 0 < len(values) <= MOST_NUMBERS:
            candidates.append(Keys(sample, feature, values))
    return candidates


def _is_long(grid: Grid, keys: Keys) -> bool:
    """Patients by visits cross too, in a table that has a column for each feature."""
    feature = grid.column_cells(keys.feature)
    titled = bool(hints.mentions(keys.feature, hints.FEATURE))
    quantity = any(map(hints.names_a_quantity, keys.values))
    if titled:
        return quantity or len(keys.values) == 1 or _sets_the_level(grid, keys)
    if hints.mentions(keys.feature, hints.OCCASION) or not feature.worded.any():
        return False
    if hints.hint(keys.feature) not in ("none", "id") or _has_sample_ids(grid):
        return False
    if len(keys.values) == 1:
        return feature.words().nunique() >= 3 or quantity
    return quantity and _sets_the_level(grid, keys)


def _has_sample_ids(grid: Grid) -> bool:
    """Whether some column of words names every row."""
    worded = np.flatnonzero(grid.cells.worded.mean(axis=0) > 0.5)
    return any(grid.cells[:, j].words().is_unique for j in worded)


def _explained(grid: Grid, value: str, by: str) -> float:
    """The share of the variance of a column's ranks that another column explains."""
    ranks = pd.Series(grid.column_cells(value).values).rank()
    means = ranks.groupby(grid.column(by)).transform("mean")
    return float(np.nan_to_num(means.var() / max(ranks.var(), 1e-9)))


def _sets_the_level(grid: Grid, keys: Keys) -> bool:
    """Features differ in level far more than visits or samples do."""
    return any(_explained(grid, value, keys.feature) > 0.5 for value in keys.values)


def _merit(grid: Grid, codes: pd.DataFrame, keys: Keys, clues: Clues) -> tuple:
    """The best keys tell the most rows apart, and have the classes go with samples."""
    samples = _distinct(codes, keys.sample)
    labels = [n for n in codes if hints.names_classes(n) or find(clues.used, n)]
    first = np.unique(codes[keys.feature], return_index=True)[1]
    features = grid.column_cells(keys.feature)[first]
    return (
        _distinct(codes, keys.sample, keys.feature),
        sum(_distinct(codes, keys.sample, name) == samples for name in labels),
        overlap(grid.column(keys.sample).unique().tolist(), clues.sheet),
        features.words().isin(clues.features).sum(),
        bool(hints.mentions(keys.feature, hints.FEATURE)),
        hints.names_samples(keys.sample),
        hints.hint(keys.sample) in ("subject", "id"),
        round(_explained(grid, keys.values[0], keys.feature), 1),
        merit(keys.feature, features),
    )


def _value(grid: Grid, keys: Keys) -> str:
    """Of several columns of numbers, the one whose name says that it is the result."""
    choices = keys.values
    for test in (
        lambda name: not hints.annotates(name),
        hints.names_a_quantity,
        lambda name: (
            hints.mentions(name, PREFERRED) or hints.CONCENTRATION.search(name)
        ),
    ):
        choices = list(filter(test, choices)) or choices
    if len(choices) > 1:
        raise InputError(
            f"{grid.name} has a row for each {keys.sample!r} and {keys.feature!r}, "
            f"and its values could be in {listing(choices)}. Name all but one with "
            "--exclude."
        )
    return choices[0]


def _further_keys(codes: pd.DataFrame, keys: Keys, clues: Clues) -> list[str]:
    """Columns such as 'visit', which tell one subject's samples apart."""
    chosen = [keys.sample, keys.feature]
    features = _distinct(codes, keys.feature)
    occasions = [
        name
        for name in codes.columns.difference([*chosen, *keys.values], sort=False)
        if _distinct(codes, keys.sample, name) <= len(codes) / min(features, 2)
    ]
    while occasions and (met := _distinct(codes, *chosen)) < len(codes):
        best = max(occasions, key=lambda name: _distinct(codes, *chosen, name))
        if _distinct(codes, *chosen, best) < 1.1 * met:
            break
        chosen.append(best)
    return chosen[2:]


def _check_labels(grid: Grid, layout: Layout, sample: pd.Series, clues: Clues) -> None:
    """A label or a covariate must be the same in all of a sample's rows."""
    needed = [find(grid.header, name) for name in clues.used]
    if not any(map(hints.names_classes, layout.about)):
        needed = needed or [name for name in grid.header if hints.names_classes(name)]
    for name in needed:
        if name is not None and name not in layout.about:
            values = grid.column(name).map(str.casefold).groupby(sample).nunique()
            raise InputError(
                f"In {grid.name}, rows of {values.idxmax()!r} differ in {name!r}. Mend "
                "them."
            )
