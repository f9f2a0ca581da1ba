"""Files in, a `Study` out: the one path that every format takes."""

from collections.abc import Collection
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing, suggest
from bmslit.study import design
from bmslit.study.cells import ABOVE, BELOW, GAP, NUMBER, clean, find, key, text
from bmslit.study.exports import read_export
from bmslit.study.grid import Grid, load, within
from bmslit.study.layouts import SUMMARY, Table, assemble, plain, tell, tokens
from bmslit.study.prepare import choice, just_below, quiet
from bmslit.study.study import Study

EXAMPLES = Path(__file__).parent / "examples"


def read_study(
    source: Any,
    label: str | None = None,
    *,
    samples: Any = None,
    control: Any = None,
    classes: Any = None,
    order: Any = None,
    covariates: Any = None,
    subject: str | None = None,
    normalize: str | None = None,
    missing: str = "auto",
) -> Study:
    """Read a table or an instrument's export. Bad input raises `InputError`.

    Parameters
    ----------
    source : path, DataFrame or AnnData
    label : the column of classes, in the table or the sheet; by default, the obvious one
    samples : a sample sheet, as a path or DataFrame, joined to the table by sample id
    control : the class that effects are measured against
    classes : the classes to compare; samples of the others are left out
    order : the classes as stages, lowest first
    covariates : columns that markers must add to, such as age or site
    subject : the column that links repeated samples of one subject
    normalize : "none" or "median"; by default, "median" only for formats that are not normalised
    missing : what a gap means, "low" or "random"; by default, what it means in the format
    """
    choice("--normalize", normalize, [None, "none", "median"] if normalize is None else ["none", "median"])
    choice("--missing", missing, ["auto", "low", "random"])
    covariates = list(dict.fromkeys(design.names_in(covariates)))
    roles = covariates + ([] if subject is None else [subject := clean(subject)])
    table = read_table(source, samples, roles + ([] if label is None else [label := clean(label)]))
    column = design.column_of(
        table, label or str(design.obvious_label(table, roles, required=True)), "--label"
    )
    labels, notes = design.categories(column), table.notes
    where = f"the column {column.name!r} of {table.name}"
    tell(notes, "Samples without a label, left out", labels.index[labels.isna()])
    tell(
        notes,
        "Labels read as another spelling of the same class",
        column[labels.notna() & (labels != column)],
    )
    if order is None and control is None:
        order = _declared_order([samples, getattr(source, "obs", source)], str(column.name), labels)
    levels = design.class_order(labels, where, notes, control, classes, order)
    tell(notes, "Samples of other classes, left out", labels.index[labels.notna() & ~labels.isin(levels)])
    y = labels[labels.isin(levels)].astype(pd.CategoricalDtype(levels, ordered=bool(design.names_in(order))))

    groups = design.subjects(table, subject, y, [*covariates, str(column.name)])
    sizes = (y.index.to_series() if groups is None else groups).groupby(y, observed=False).nunique()
    if (sizes < 2).any():
        raise InputError(
            f"Classes with fewer than 2 {'samples' if groups is None else f'subjects ({groups.name!r})'} cannot be validated, and {where} has "
            f"{listing(sizes.index[sizes < 2])}. Correct the label, or choose other classes with --classes."
        )
    unused = (name for name in table.spare if name not in (y.name, getattr(groups, "name", None)))
    tell(notes, "Columns taken as ids or descriptions of the samples, not as features", unused)
    adjusting = [design.covariate(table, name, y) for name in covariates]
    for covariate in adjusting:
        design.check_confounding(covariate, y, table.name)

    X, below = _measurements(table, y.index)
    X = _screen(X, y, notes, hint=missing == "auto" and table.missing == "random")
    if not X.shape[1]:
        raise InputError(
            f"{table.name} has no column of measurements. Give a table with a number for each sample and feature."
        )
    return Study(
        X, y, pd.concat(adjusting, axis=1) if adjusting else None, groups, table.format,
        table.missing if missing == "auto" else missing, normalize or table.normalize, notes,
        _checksums(source, samples), table.log, below[X.columns],
    )  # fmt: skip


def read_cohort(source: Any, like: Study, label: str | None = None, samples: Any = None) -> Study:
    """Read a second table with the features, classes and covariates of `like`. Its labels are optional."""
    known = pd.DataFrame() if like.covariates is None else like.covariates
    wanted = [*known, *([] if like.groups is None else [str(like.groups.name)])]
    table = read_table(source, samples, [*wanted, label or str(like.y.name)], like.X.columns)
    spelled = {name.casefold(): name for name in like.X.columns.difference(table.X.columns)}
    table.X.columns = [name if name in like.X else spelled.pop(name.casefold(), name) for name in table.X]
    absent = like.X.columns.difference(table.X.columns, sort=False)
    if len(absent) == like.X.shape[1]:
        raise InputError(
            f"{table.name} has none of the study's features, {listing(like.X.columns, 4)}; it has "
            f"{listing(table.X.columns, 4) or 'no others'}. Features are matched by name, so name them alike."
        )
    X, below = _measurements(table, table.X.index, like.X)
    X = X.reindex(columns=like.X.columns)
    X.attrs["absent"] = tuple(absent)  # for `Prepare`, which must not take these gaps as low values
    tell(table.notes, f"Features of the study that {table.name} lacks", absent)

    if label is None or find([str(like.y.name)], label):  # the study's own label column may be absent
        label = find(table.about, str(like.y.name)) or design.obvious_label(table, wanted, required=False)
    labels = (
        design.categories(design.column_of(table, label, "--label"))
        if label
        else pd.Series(np.nan, X.index, object)
    )
    spelled = {name.casefold(): name for name in like.y.cat.categories}
    y = labels.map(lambda name: spelled.get(str(name).casefold())).astype(like.y.dtype).rename(like.y.name)
    tell(
        table.notes,
        "Labels that are not among the study's classes, taken as unknown",
        labels[y.isna()].dropna(),
    )
    adjusting = {name: design.covariate(table, name, y, known[name].dtype == float) for name in known}
    for name in known.select_dtypes(exclude=float):
        spelled = {level.casefold(): level for level in known[name].dropna()}
        adjusting[name] = adjusting[name].str.casefold().map(spelled).fillna(adjusting[name])
        tell(
            table.notes,
            f"Values of {name!r} that the study does not have",
            sorted(set(adjusting[name].dropna()) - set(known[name])),
        )
    subject = None if like.groups is None else find(table.about, str(like.groups.name))
    return replace(
        like, X=X, y=y, covariates=pd.DataFrame(adjusting) if adjusting else None,
        groups=design.subjects(table, subject, y, list(known)), format=table.format, notes=table.notes,
        checksums=_checksums(source, samples), below_limit=below.reindex(columns=X.columns, fill_value=False),
    )  # fmt: skip


def load_example(name: str, **options: Any) -> Study:
    """One of the two bundled studies, with any option of `read_study`."""
    defaults: dict[str, dict[str, Any]] = {
        "alzheimer": {"samples": EXAMPLES / "alzheimer.samples.csv"},
        "leukemia": {"order": None if options.get("control") else "B1,B2,B3,B4"},
    }
    if name not in defaults:
        raise InputError(f"There is no example {name!r}. {suggest(name, defaults)}")
    given = {option: value for option, value in options.items() if value is not None}
    return read_study(EXAMPLES / f"{name}.csv.gz", **defaults[name] | given)


def read_table(
    source: Any, samples: Any = None, wanted: Collection[str] = (), features: Collection[str] = ()
) -> Table:
    """Measurements and sample descriptions, with no demand on the classes. `wanted` are never features.

    A table read for known `features` is a second cohort, whose sheet may leave samples out.
    """
    wanted, sheet = list(wanted), None if samples is None else load(samples, "The sample sheet").table()
    if hasattr(source, "obs") and hasattr(source, "var_names"):
        table = _anndata(source)
    else:
        grid = load(source)
        ids = set() if sheet is None else set(map(tokens, text(sheet.cells.ravel()).unique())) - {()}
        table = read_export(grid) or plain(grid, wanted, features, ids)
    totals = [np.array([key(name) in SUMMARY for name in names], bool) for names in table.X.axes]
    empty = (table.kinds == GAP).all(axis=1) & (table.X.shape[1] > 0)
    tell(
        table.notes, "Totals and averages, left out", [*table.X.index[totals[0]], *table.X.columns[totals[1]]]
    )
    tell(table.notes, "Samples without any measurement, left out", table.X.index[empty])
    rows, columns = ~totals[0] & ~empty, ~totals[1]
    if not (rows.all() and columns.all()):
        table.X, table.kinds, table.about = (
            table.X.loc[rows, columns],
            table.kinds[rows][:, columns],
            table.about[rows],
        )
    if sheet is not None:
        table.notes += sheet.notes
        design.join(table, sheet, wanted, complete=not len(features))
        table.name += f" with {sheet.name}"
    return table


def _anndata(data: Any) -> Table:
    grid = Grid("The AnnData", np.empty((0, 0)), np.empty(0), np.empty(0))
    within(grid.name, cells=len(data.obs) * len(data.var_names))
    values = np.array(data.X.toarray() if hasattr(data.X, "toarray") else data.X, float)
    if values.ndim != 2 or np.isinf(values).any():
        raise InputError("The AnnData's X must be a matrix without infinite values. Put NaN in their place.")
    about = {clean(name): text(data.obs[name].to_numpy(object)) for name in data.obs}
    table = assemble(
        grid,
        values,
        np.where(np.isnan(values), GAP, NUMBER),
        map(clean, data.obs.index),
        map(clean, data.var_names),
        about,
    )
    return replace(table, format="AnnData")


def _declared_order(frames: list[Any], label: str, labels: pd.Series) -> list[str] | None:
    """The stages of a label that came as an ordered categorical."""
    for frame in frames:
        if (
            isinstance(frame, pd.DataFrame)
            and label in frame
            and getattr(frame[label].dtype, "ordered", False)
        ):
            return [name for name in map(clean, frame[label].cat.categories) if (labels == name).any()]
    return None


@quiet()
def _measurements(
    table: Table, samples: pd.Index, like: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples' values, with a number for each cell such as '<LOD'; and which cells were below a limit."""
    rows = table.X.index.get_indexer(samples)
    values, kinds = table.X.to_numpy()[rows], table.kinds[rows]
    if (columns := ((kinds == BELOW) | (kinds == ABOVE)).any(axis=0)).any():
        part, kind = values[:, columns], kinds[:, columns]
        seen = part if like is None else np.vstack([part, like.reindex(columns=table.X.columns[columns])])
        lowest = np.nanmin(seen, axis=0)
        floor = np.where(lowest >= 0, np.fmax(just_below(seen), lowest / 2), just_below(seen))
        values[:, columns] = np.where(
            kind == BELOW, floor, np.where((kind == ABOVE) & np.isnan(part), np.nanmax(seen, axis=0), part)
        )
        for side, how in [
            (BELOW, "below a limit were set just below the smallest value"),
            (ABOVE, "above a limit were set to that limit, or else the largest value,"),
        ]:
            tell(
                table.notes,
                f"{(kinds == side).sum():,} cells marked as {how} in these features",
                table.X.columns[(kinds == side).any(axis=0)],
            )
    return pd.DataFrame(values, samples, table.X.columns, copy=False), pd.DataFrame(
        kinds == BELOW, samples, table.X.columns
    )


def _screen(X: pd.DataFrame, y: pd.Series, notes: list[str], hint: bool) -> pd.DataFrame:
    """Drop copies of the label, and point out features that the user may want to treat otherwise."""
    values = X.to_numpy()
    parts = [values[y == name] for name in y.cat.categories]
    low, high = (np.array([extreme.reduce(part) for part in parts]) for extreme in (np.fmin, np.fmax))
    share = np.array([np.isfinite(part).mean(axis=0) for part in parts])
    copies = ((low == high) & (share > 0.5)).all(axis=0) & (low != low[0]).any(axis=0)
    tell(notes, "Columns that only repeat the label, not used as features", X.columns[copies])
    clinical = [name for name in X.columns[~copies] if name.casefold() in {"age", "sex", "gender", "bmi"}]
    tell(notes, "Columns treated as candidate markers, which --covariates would adjust for instead", clinical)
    if hint:
        one_sided = X.columns[(share.min(axis=0) < 0.1) & (share.max(axis=0) > 0.5)]
        tell(
            notes,
            "Features that one class almost lacks; if an empty cell means too low to detect, use --missing low",
            one_sided,
        )
    return X.loc[:, ~copies] if copies.any() else X


def _checksums(*sources: Any) -> dict[str, str]:
    sums: dict[str, str] = {}
    for path in (Path(source).expanduser() for source in sources if isinstance(source, str | Path)):
        with path.open("rb") as file:
            sums[str(path) if path.name in sums else path.name] = file_digest(file, "sha256").hexdigest()
    return sums
