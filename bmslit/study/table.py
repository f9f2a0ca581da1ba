"""The `Table` that every format gives, and the steps that formats share on the way to
it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing
from bmslit.study.cells import GAP, text
from bmslit.study.grid import Grid, within


@dataclass
class Table:
    """Measurements and what the file says of each sample, before labels are chosen."""

    X: pd.DataFrame  # samples x features
    kinds: np.ndarray  # of each cell of X
    about: pd.DataFrame  # text, a row for each sample
    name: str
    notes: list[str]
    format: str = "table"
    missing: str = "auto"  # unless the format says what a gap means
    normalize: str = "auto"  # unless the format says whether its software normalises
    log: bool | str = "auto"
    # columns that a reader might expect among the features
    spare: list[str] = field(default_factory=list)


def sentence(what: str, names: Iterable[Any]) -> str:
    """How many things, and which, something was done to."""
    names = list(dict.fromkeys(names))
    return f"{what} ({len(names):,}): {listing(names)}."


def tell(notes: list[str], what: str, names: Iterable[Any]) -> None:
    """Add that sentence to the notes, if there are any such things."""
    if names := list(names):
        notes.append(sentence(what, names))


def without(grid: Grid, rows: pd.Series, what: str, names: pd.Series) -> Grid:
    """The grid less some rows, with a note that names them."""
    tell(grid.notes, f"{what}, removed", names[rows])
    if rows.all():
        raise InputError(
            f"{grid.name} holds only {what.lower()}. Export the study's measurements."
        )
    return grid[~rows.to_numpy()] if rows.any() else grid


def marker_names(ids: pd.Series, genes: pd.Series) -> pd.Series:
    """The first gene's name; with the id if two features share it, and the id alone if
    there is none.
    """
    pairs = (
        pd.DataFrame({"id": ids, "gene": genes})
        .drop_duplicates("id")
        .set_index("id", drop=False)
    )
    gene = pairs["gene"].str.replace("[;|].*", "", regex=True)
    first = pairs["id"].str.split(";").str[0]
    names = gene.mask(gene.duplicated(keep=False), gene + " (" + first + ")").mask(
        gene == "", first
    )
    return ids.map(names.mask(names.duplicated(keep=False), pairs["id"]))


def assemble(
    grid: Grid,
    values: np.ndarray,
    kinds: np.ndarray,
    samples: Any,
    features: Any,
    about: dict[str, Any],
) -> Table:
    """The one way into a `Table`: sample ids must differ, and feature names are made
    to.
    """
    within(grid.name, samples=len(values), features=values.shape[1])
    index, seen, names = pd.Index(list(samples), name="sample"), Counter[str](), []
    if index.has_duplicates:
        raise InputError(
            f"{grid.name} repeats the sample ids "
            f"{listing(index[index.duplicated()].unique())}. Give each sample its own "
            "id. Repeats of one subject are linked with --subject; a table in long "
            "form needs columns named 'sample', 'feature' and 'value'."
        )
    for name in features:
        unique = name
        while seen[unique]:
            seen[name] += 1
            unique = f"{name} #{seen[name]}"
        seen[unique] += 1
        names.append(unique)
    tell(
        grid.notes,
        "Repeated feature names, numbered to tell them apart",
        (n for n in seen if seen[n] > 1),
    )
    described = pd.DataFrame(
        {name: list(column) for name, column in about.items()}, index, dtype=object
    )
    return Table(
        pd.DataFrame(values, index, names, copy=False),
        kinds,
        described,
        grid.name,
        grid.notes,
    )


def pivot(
    grid: Grid,
    sample: pd.Series,
    feature: pd.Series,
    values: np.ndarray,
    kinds: np.ndarray,
) -> Table:
    """A row for each measurement -> a `Table`. Columns that are constant within samples
    describe them.
    """
    for line in grid.lines[(sample == "") | (feature == "")][:1]:
        raise InputError(
            f"{grid.name}, row {line} names no sample or no feature. Fill it in or "
            "remove it."
        )
    (i, samples), (j, features) = pd.factorize(sample), pd.factorize(feature)
    within(grid.name, cells=len(samples) * len(features))
    X = np.full((len(samples), len(features)), np.nan)
    kind, given = np.full(X.shape, GAP, np.uint8), kinds != GAP
    X[i[given], j[given]], kind[i[given], j[given]] = values[given], kinds[given]
    for row in np.flatnonzero(np.isfinite(values) & (X[i, j] != values))[:1]:
        raise InputError(
            f"{grid.name}, row {grid.lines[row]}: the sample {samples[i[row]]!r} has "
            f"more than one value for {features[j[row]]!r}. Keep one, or give the "
            "repeats their own sample ids."
        )
    first, about = np.unique(i, return_index=True)[1], {}
    for name, cells in zip(grid.header, grid.cells.T, strict=True):
        own = text(cells[first])
        # these may still be the same word, spelled otherwise
        odd = np.flatnonzero(cells != cells[first][i])
        word = own.str.casefold().to_numpy()
        if name and all(
            (text(cells[r]).str.casefold() == word[i[r]]).all() for r in (odd[:99], odd)
        ):
            about[name] = own
    return assemble(grid, X, kind, samples, features, about)
