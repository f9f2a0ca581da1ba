"""Files in, a `Study` out: the one path that every format takes."""

from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, check, listing, suggest
from bmslit.study import design
from bmslit.study.cells import categories, clean
from bmslit.study.labels import choose_classes, column_of, names_in, obvious_label
from bmslit.study.names import find
from bmslit.study.source import measurements, read_table
from bmslit.study.study import Study
from bmslit.study.table import tell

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
    label : the column of classes, in the table or the sheet; by default, the obvious
        one
    samples : a sample sheet, as a path or DataFrame, joined to the table by sample id
    control : the class that effects are measured against
    classes : the classes to compare; samples of the others are left out
    order : the classes as stages, lowest first
    covariates : columns that markers must add to, such as age or site
    subject : the column that links repeated samples of one subject
    normalize : "none" or "median"; by default, "median" only for formats that are not
        normalised
    missing : what a gap means, "low" or "random"; by default, what it means in the
        format
    """
    check(
        locals(),
        ["normalize"],
        normalize=["none", "median"],
        missing=["auto", "low", "random"],
    )
    label, subject = (
        None if name is None else clean(name) for name in (label, subject)
    )
    covariates = list(dict.fromkeys(names_in(covariates)))
    roles = [name for name in [*covariates, subject, label] if name]
    table = read_table(source, samples, roles)
    column = column_of(
        table, label or str(obvious_label(table, roles, required=True)), "--label"
    )
    if order is None and control is None:
        order = _declared_order([samples, getattr(source, "obs", source)], column)
    y = choose_classes(table, column, control, classes, order)
    groups = design.subjects(table, subject, y, [*covariates, str(y.name)])
    design.check_sizes(y, groups, table.name)
    adjusting = [design.covariate(table, name, y) for name in covariates]
    for covariate in adjusting:
        design.check_confounding(covariate, y, groups, table.name)

    unused = (
        name
        for name in table.spare
        if name not in (y.name, getattr(groups, "name", None))
    )
    tell(
        table.notes,
        "Columns taken as ids or descriptions of the samples, not as features",
        unused,
    )
    X, below = measurements(table, y.index)
    X = design.screen(X, y, table, hint=missing == "auto" and table.missing == "random")
    return Study(
        X=X,
        y=y,
        covariates=pd.concat(adjusting, axis=1) if adjusting else None,
        groups=groups,
        format=table.format,
        missing=table.missing if missing == "auto" else missing,
        normalize=normalize or table.normalize,
        notes=table.notes,
        checksums=_checksums(source, samples),
        log=table.log,
        below_limit=below[X.columns],
    )


def read_cohort(
    source: Any, like: Study, label: str | None = None, samples: Any = None
) -> Study:
    """Read a second table with the features, classes and covariates of `like`. Its
    labels are optional.
    """
    known = pd.DataFrame() if like.covariates is None else like.covariates
    subject = [] if like.groups is None else [str(like.groups.name)]
    roles = [*known, *subject]
    table = read_table(
        source, samples, [*roles, label or str(like.y.name)], like.X.columns
    )
    table.X.columns = _respell(table.X.columns, like.X.columns)
    absent = like.X.columns.difference(table.X.columns, sort=False)
    if len(absent) == like.X.shape[1]:
        raise InputError(
            f"None of the study's features, {listing(like.X.columns, 4)}, is in "
            f"{table.name}, which has {listing(table.X.columns, 4)}. Features are "
            "matched by name, so name them alike."
        )
    tell(table.notes, f"Features of the study that {table.name} lacks", absent)
    X, below = measurements(table, table.X.index, like.X)
    X = X.reindex(columns=like.X.columns)
    # for `Prepare`, which must not take these gaps as low values
    X.attrs["absent"] = frozenset(absent)

    # the study's own label column may be absent
    if label is None or find([str(like.y.name)], label):
        label = find(table.about, str(like.y.name)) or obvious_label(
            table, roles, required=False
        )
    labels = (
        categories(column_of(table, label, "--label")) if label else [np.nan] * len(X)
    )
    y = pd.Series(_respell(labels, like.y.cat.categories), X.index, object, like.y.name)
    foreign = y.notna() & ~y.isin(like.y.cat.categories)
    tell(
        table.notes,
        "Labels that are not among the study's classes, taken as unknown",
        y[foreign],
    )
    covariates = pd.DataFrame(
        {
            name: design.covariate(table, name, y, known[name].dtype == float)
            for name in known
        }
    )
    for name in known.select_dtypes(exclude=float):
        covariates[name] = pd.Series(
            _respell(covariates[name], known[name].dropna()), X.index, object
        )
        new = covariates[name][~covariates[name].isin(known[name])].dropna()
        tell(table.notes, f"Values of {name!r} that the study does not have", new)
    return replace(
        like,
        X=X,
        y=y.mask(foreign).astype(like.y.dtype),
        covariates=None if like.covariates is None else covariates,
        groups=design.subjects(table, find(table.about, *subject), y, list(known)),
        format=table.format,
        notes=table.notes,
        checksums=_checksums(source, samples),
        below_limit=below.reindex(columns=X.columns, fill_value=False),
    )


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


def _declared_order(frames: list[Any], column: pd.Series) -> list[str] | None:
    """The stages of a label that came as an ordered categorical."""
    for frame in frames:
        if isinstance(frame, pd.DataFrame) and getattr(
            frame.dtypes.get(column.name), "ordered", False
        ):
            return [
                name
                for name in map(clean, frame[column.name].cat.categories)
                if name in set(column)
            ]
    return None


def _respell(names: Any, like: Any) -> list[Any]:
    """The names, in the case that `like` gives them wherever that is beyond doubt."""
    spelling = {name.casefold(): name for name in set(like) - set(names)}
    unmatched = sorted(set(pd.Series(names, dtype=object).dropna()) - set(like))
    new = {name: spelling.pop(name.casefold(), name) for name in unmatched}
    return [new.get(name, name) for name in names]


def _checksums(*sources: Any) -> dict[str, str]:
    sums: dict[str, str] = {}
    for path in (
        Path(source).expanduser()
        for source in sources
        if isinstance(source, str | Path)
    ):
        with path.open("rb") as file:
            sums[str(path) if path.name in sums else path.name] = file_digest(
                file, "sha256"
            ).hexdigest()
    return sums
