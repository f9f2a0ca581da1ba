"""Files in, a `Study` out: the one path that every format takes."""

from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, check, listing, suggest
from bmslit.study import roles
from bmslit.study.cells import categories, clean
from bmslit.study.checks import Source, check_design
from bmslit.study.checks.subjects import find_subjects
from bmslit.study.covariates import covariate
from bmslit.study.labels import choose_classes, column_of, names_in, obvious_label
from bmslit.study.names import find
from bmslit.study.source import measurements, read_table, without_codes
from bmslit.study.study import Study
from bmslit.study.table import tell

LOG = {"yes": True, "no": False, True: True, False: False}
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
    log: bool | str = "auto",
    include: Any = None,
    exclude: Any = None,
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
    subject : the column that links repeated samples; by default, what the values show
    normalize : "none" or "median"; by default, "median" for counts and for wide tables
        that the instrument's software has not normalised
    missing : what a gap means, "low" or "random"; by default, what the format or the
        values show
    log : "yes" or "no" (or True or False), to overrule the choice of a logarithm
    include : columns such as age, to offer as markers although they are not assays
    exclude : columns to leave out
    """
    check(
        locals(),
        ["normalize"],
        normalize=["none", "median"],
        missing=["auto", "low", "random"],
        log=["auto", *LOG],
    )
    label = None if label is None else clean(label)
    subject = None if subject is None else clean(subject)
    covariates = list(dict.fromkeys(names_in(covariates)))
    taken = [name for name in [*covariates, subject, label] if name]
    table = read_table(source, samples, taken, unwanted=names_in(exclude))
    excluded = roles.resolve(table, names_in(exclude), "--exclude")
    included = roles.resolve(table, names_in(include), "--include")

    label = label or obvious_label(table, [*taken, *excluded], required=True)
    column = column_of(table, str(label), "--label")
    _check_one_use([*taken, str(column.name)], included, excluded)
    coding = roles.codings(table, included)
    table = roles.bring_in(roles.set_aside(table, excluded), coding)
    codes = without_codes(table)
    table = roles.only_measurements(table, keep=included)
    if order is None and control is None:
        order = _declared_order([samples, getattr(source, "obs", source)], column)
    y = choose_classes(table, column, control, classes, order)

    adjusting = [covariate(table, name, y.index) for name in covariates]
    unused = [name for name in table.spare if name not in [y.name, *coding, *excluded]]
    what = "Columns taken as ids or descriptions of the samples, not as features"
    tell(table.notes, what, unused)
    tell(table.notes, "Columns left out by --exclude", excluded)
    X, below = measurements(table, y.index)
    study = Study(
        X=X,
        y=y,
        covariates=pd.concat(adjusting, axis=1) if adjusting else None,
        format=table.format,
        missing=table.missing if missing == "auto" else missing,
        normalize=normalize or table.normalize,
        notes=table.notes,
        checksums=_checksums(source, samples),
        log=LOG.get(log, table.log),
        below_limit=below,
        about=table.about.loc[y.index],
        included=coding,
    )
    named = column_of(table, subject, "--subject")[y.index] if subject else None
    written = table.X.loc[y.index] if below.any(axis=None) else X
    return check_design(study, Source(table.name, named, excluded, written, codes))


def _check_one_use(taken: list[str], included: list[str], excluded: list[str]) -> None:
    twice = [name for name in [*included, *excluded] if find(taken, name)]
    twice += [name for name in included if name in excluded]
    if twice:
        raise InputError(
            f"{listing(twice)} is given two uses. Name a column in only one of "
            "--label, --subject, --covariates, --include and --exclude."
        )


def read_cohort(
    source: Any, like: Study, label: str | None = None, samples: Any = None
) -> Study:
    """Read a second table with the features, classes and covariates of `like`. Its
    labels are optional.
    """
    known = pd.DataFrame() if like.covariates is None else like.covariates
    subject = [] if like.groups is None else [str(like.groups.name)]
    taken = [*known, *subject]
    table = read_table(
        source, samples, [*taken, label or str(like.y.name)], like.X.columns
    )
    table.X.columns = _respell(table.X.columns, like.X.columns)
    table = roles.bring_in(table, like.included)
    without_codes(table, like.X)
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
            table, taken, required=False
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
        {name: covariate(table, name, y.index, known[name]) for name in known}
    )
    for name in known.select_dtypes(exclude=float):
        covariates[name] = pd.Series(
            _respell(covariates[name], known[name].dropna()), X.index, object
        )
        new = covariates[name][~covariates[name].isin(known[name])].dropna()
        tell(table.notes, f"Values of {name!r} that the study does not have", new)
    cohort = replace(
        like,
        X=X,
        y=y.mask(foreign).astype(like.y.dtype),
        covariates=None if like.covariates is None else covariates,
        groups=None,
        format=table.format,
        notes=table.notes,
        checksums=_checksums(source, samples),
        below_limit=below.reindex(columns=X.columns, fill_value=False),
        cautions=[],
        about=table.about.drop(columns=list(known), errors="ignore"),
    )
    found = find_subjects(cohort)
    return replace(cohort, groups=found.groups, notes=found.notes)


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
