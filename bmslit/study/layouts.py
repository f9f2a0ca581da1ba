"""Plain tables, with samples in rows, in columns or in long form; and the `Table` that every format gives."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing
from bmslit.study.cells import GAP, NUMBER, TEXT, find, key, numbers, text
from bmslit.study.grid import Grid, within

# What columns are called, matched against the whole of `key(name)`.
_ID = "(id|ids|identifier|name|no|nr|num|number|code)"
SAMPLE = re.compile(rf"(sample|specimen){_ID}?|id")
SUBJECT = re.compile(rf"(subject|patient|participant|donor|individual|mouse|rat|animal|bioreplicate){_ID}?")
ID = re.compile(
    rf"(run|file|rawfile|record|row|tube|obs){_ID}?|(case|lab|study){_ID}|name|index|barcode|mrn|(unnamed\d+)?"
)
BATCH = re.compile(rf"(batch|plate|site|cent(er|re)|cohort|replicate|rep|visit|(run|injection)order){_ID}?")
LABEL = re.compile(
    r"(label|(sample|r)?(group|condition)|grouping|class|diagnosis|outcome|phenotype|status)\d?|disease(state|status)?"
)
FEATURE = re.compile(
    rf"(feature|protein|gene|analyte|assay|(bio)?marker|variable|metabolite|peptide|probe|target|compound)({_ID}|symbol|group)?"
)
VALUE = re.compile(
    r"(log\d*)?(value|intensity|abundance|expression|conc(entration)?|quantity|level|area|counts?|measurement|result|signal|npx)"
)
SUMMARY = {"total", "totals", "grandtotal", "sum", "mean", "average", "median"}


@dataclass
class Table:
    """Measurements and what the file says of each sample, before labels are chosen."""

    X: pd.DataFrame  # samples x features
    kinds: np.ndarray  # of each cell of X
    about: pd.DataFrame  # text, a row for each sample
    format: str = "table"
    missing: str = "random"
    normalize: str = "none"
    log: bool | str = "auto"
    name: str = ""
    notes: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)  # columns that might have been taken for features


def tell(notes: list[str], what: str, names: Iterable[Any]) -> None:
    """Note how many things, and which, something was done to."""
    if names := list(dict.fromkeys(names)):
        notes.append(f"{what} ({len(names):,}): {listing(names)}.")


def named(names: Iterable[str], *patterns: re.Pattern) -> list[str]:
    """The names that match, those of the first pattern first."""
    keys = {name: key(name) for name in names}
    return [name for pattern in patterns for name in keys if pattern.fullmatch(keys[name])]


def assemble(
    grid: Grid,
    values: np.ndarray,
    kinds: np.ndarray,
    samples: Iterable[str],
    features: Iterable[str],
    about: dict[str, Any] | None = None,
) -> Table:
    """The one way into a `Table`: sample ids must differ, and feature names are made to."""
    index, seen, names = pd.Index(list(samples), name="sample"), Counter[str](), []
    within(grid.name, samples=len(index), features=values.shape[1])
    if index.has_duplicates:
        raise InputError(
            f"{grid.name} repeats the sample ids {listing(index[index.duplicated()].unique())}. Give each "
            "sample its own id, and name the column that links a subject's samples with --subject."
        )
    for name in features:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    tell(grid.notes, "Repeated feature names, numbered to tell them apart", (n for n in seen if seen[n] > 1))
    described = pd.DataFrame(
        {name: list(column) for name, column in (about or {}).items()}, index, dtype=object
    )
    return Table(
        pd.DataFrame(values, index, names, copy=False), kinds, described, name=grid.name, notes=grid.notes
    )


def pivot(grid: Grid, sample: pd.Series, feature: pd.Series, values: np.ndarray, kinds: np.ndarray) -> Table:
    """A row for each measurement -> a `Table`. Columns that are constant within samples describe them."""
    (i, samples), (j, features) = pd.factorize(sample), pd.factorize(feature)
    for row in np.flatnonzero((sample == "") | (feature == ""))[:1]:
        raise InputError(
            f"{grid.name}, row {grid.lines[row]} names no sample or no feature. Fill it in or remove it."
        )
    within(grid.name, cells=len(samples) * len(features))
    X, kind = (
        np.full((len(samples), len(features)), np.nan),
        np.full((len(samples), len(features)), GAP, np.uint8),
    )
    given = kinds != GAP
    X[i[given], j[given]], kind[i[given], j[given]] = values[given], kinds[given]
    for row in np.flatnonzero(np.isfinite(values) & (X[i, j] != values))[:1]:
        raise InputError(
            f"{grid.name}, row {grid.lines[row]}: the sample {samples[i[row]]!r} has more than one value for "
            f"{features[j[row]]!r}. Keep one, or give the repeats their own sample ids."
        )
    first, about = np.unique(i, return_index=True)[1], {}
    for name, cells in zip(grid.header, grid.cells.T, strict=True):
        column = text(cells).to_numpy()
        folded = (
            pd.factorize(pd.Series(column).str.casefold())[0]
            if len(set(column)) <= 3 * len(samples)
            else None
        )
        if name and folded is not None and (folded[first][i] == folded).all():
            about[name] = column[first]
    return assemble(grid, X, kind, samples, features, about)


def plain(whole: Grid, wanted: list[str], features: Collection[str], samples: Collection[str]) -> Table:
    """Any of the three layouts. `wanted` columns are never features; the known names show the way round."""
    start = whole.header_row()
    above = text(whole.cells[:start, 0])
    if start and (
        named(above[-1:], LABEL) or find(wanted, above.iloc[-1])
    ):  # a row of labels over the sample ids
        whole = whole[np.r_[: start - 1, start, start - 1, start + 1 : len(whole.cells)]]
    grid = whole.table()
    if len(grid.header) < 200 and (long := _long(grid, wanted)):
        return long
    within(grid.name, features=len(grid.cells))
    values, kinds = numbers(grid.cells, grid.mark)
    filled = np.flatnonzero((kinds != GAP).any(axis=0))
    worded = [j for j in filled[:50] if (kinds[:, j] == TEXT).mean() > 0.5]
    first = worded[0] if worded else filled[0] if len(filled) else 0
    top, side = grid.header, text(grid.cells[:, first]).tolist()

    def evidence(across: list[str], down: list[str]) -> float:
        heads, known = {key(name) for name in across}, {key(name) for name in [*wanted, *features]}
        label = any(map(LABEL.fullmatch, heads)) / 2
        return label + len(heads & known) + np.mean([tokens(name) in samples for name in down[:2000]])

    if evidence(side, top) <= evidence(top, side):
        return _rows(grid, top, grid.cells, values, kinds, wanted, turned=False)
    notes = {
        first,
        *worded,
        *(j for j, name in enumerate(top) if named([name], FEATURE) or _ends_in_id(name)),
    }
    tell(
        grid.notes, "Columns that describe the features, not used", (top[j] for j in sorted(notes - {first}))
    )
    kinds[:, list(notes)] = GAP
    cells = np.vstack([np.array(top, grid.cells.dtype), grid.cells]).T
    values, kinds = (
        np.pad(a, [(1, 0), (0, 0)], constant_values=v).T for a, v in [(values, np.nan), (kinds, GAP)]
    )
    names = ["sample", *(name or f"row {line}" for name, line in zip(side, grid.lines, strict=True))]
    grid.notes.append("Each column of the table was read as a sample.")
    return _rows(grid, names, cells, values, kinds, wanted, turned=True)


def tokens(name: str) -> tuple[str, ...]:
    """A sample id without case, punctuation, leading zeros, folder or file extension."""
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+|[+-]$", run_name(name).casefold()))


def run_name(name: str) -> str:
    return re.sub(
        r"(?i)^.*[/\\](?=.*\.(raw|d|wiff2?|mzx?ml|dia|htrms)$)|(\.(raw|d|wiff2?|mzx?ml|dia|htrms))+$",
        "",
        name,
    )


def _ends_in_id(name: str) -> bool:
    return bool(re.search(r"[ _.](id|ID|Id)$|[a-z](ID|Id)$", name))


def _long(grid: Grid, wanted: list[str]) -> Table | None:
    free = [name for name in grid.header if not find(wanted, name)]
    found = named(grid.header, SAMPLE, SUBJECT, ID), named(free, FEATURE), named(free, VALUE)
    for sample in map(grid.column, found[0] if all(found) else []):
        if sample.nunique() <= len(sample) / 2:
            values, kinds = grid.numbers([grid.header.index(found[2][0])])
            grid.notes.append(
                f"The table was read in long form: {found[2][0]!r} for each {sample.name!r} and {found[1][0]!r}."
            )
            return pivot(grid, sample, grid.column(found[1][0]), values[:, 0], kinds[:, 0])
    return None


def _rows(
    grid: Grid,
    names: list[str],
    cells: np.ndarray,
    values: np.ndarray,
    kinds: np.ndarray,
    wanted: list[str],
    turned: bool,
) -> Table:
    """Sort the columns of a table with a row for each sample into ids, descriptions and features."""
    within(grid.name, samples=len(cells))
    header, rows = pd.Index(names), np.flatnonzero(((kinds != GAP) & (kinds != TEXT)).any(axis=1))
    if not len(rows):
        raise InputError(f"{grid.name} holds no numbers. Give the table of measurements, with plain numbers.")
    asked = [name for name in (find(names, name) for name in wanted) if name is not None]
    if twice := [name for name in asked if names.count(name) > 1]:
        raise InputError(f"{grid.name} has more than one column named {twice[0]!r}. Rename or remove one.")
    if len(rows) < len(cells):
        values, kinds = values[rows], kinds[rows]
        if not turned:
            tell(grid.notes, "Rows without a number, skipped", np.delete(grid.lines, rows))
    words, given = (kinds == TEXT).sum(axis=0), (kinds != GAP).sum(axis=0)
    ids = header.isin([*named(names, SAMPLE, SUBJECT, ID), *filter(_ends_in_id, names)])
    ids &= (given > 0) & ~(values % 1 > 0).any(axis=0, where=ids) | header.isin(named(names[:1], SAMPLE))
    for j in np.flatnonzero(~ids & (header == "") & (given > 0))[:1]:
        raise InputError(f"{grid.name}: column {j + 1} has values but no name. Name it or remove it.")
    ids |= _serial(values, kinds, first=not ids.any() and not words[0])
    coded = header.isin(named(names, LABEL, BATCH)) & (values[:20] % 1 == 0).any(axis=0)
    described = ids | coded | header.isin(asked) | (words > given / 2)
    for i, j in np.argwhere((kinds == TEXT) & ~described)[:1]:
        raise grid.not_a_number(j - 1, rows[i]) if turned else grid.not_a_number(rows[i], j)
    if described.sum() > 1000:
        raise InputError(
            f"{grid.name} holds text in {described.sum():,} columns. Write its values as plain numbers."
        )

    about = {names[j]: text(cells[rows, j]) for j in np.flatnonzero(described)[::-1]}
    about = dict(reversed(about.items()))
    spare = [name for name in about if name not in asked]
    distinct = [name for name in [*named(about, SUBJECT), *header[ids], *spare[:1]] if about[name].is_unique]
    choices = [name for name in named(spare, SAMPLE)] + distinct
    fallback = [f"column {j + 1}" for j in rows] if turned else [f"row {line}" for line in grid.lines[rows]]
    samples = about[choices[0]].where(about[choices[0]] != "", fallback) if choices else fallback
    keep = ~described & (header != "")
    table = assemble(grid, values.compress(keep, 1), kinds.compress(keep, 1), samples, header[keep], about)
    table.spare = [name for name in spare if name and [name] != named(choices[:1], SAMPLE)]
    return table


def _serial(values: np.ndarray, kinds: np.ndarray, first: bool) -> np.ndarray:
    """Columns of different whole numbers that count the samples, or stand out among decimal features."""
    n, serial = len(values), np.zeros(values.shape[1], bool)
    whole = np.flatnonzero((values[:20] % 1 == 0).all(axis=0))
    part = np.sort(values[:, whole], axis=0)
    distinct = (np.diff(part, axis=0) >= 1).all(axis=0) & (kinds[:, whole] == NUMBER).all(axis=0)
    counting = (part[-1] - part[0] == n - 1) | (n >= 12) & (np.diff(values[:, whole], axis=0) > 0).all(axis=0)
    alone = len(whole) <= max(2, values.shape[1] / 10) and (values[:20] % 1 > 0).any()
    alike = (part[0] >= 1000) & (
        np.char.str_len(part[0].astype(str)) == np.char.str_len(part[-1].astype(str))
    )
    few = values.shape[1] < 500 or n >= 12
    serial[whole] = (
        distinct
        & (n >= 4)
        & (
            counting & (few | (whole == 0))
            | alone & (first & (whole == 0) | alike & (n >= 12) & (part[-1] < 2 * part[0]))
        )
    )
    return serial
