"""Files in, a `Study` out."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from bmslit.errors import InputError, suggest
from bmslit.study.study import Study

EXAMPLES = Path(__file__).parent / "examples"


def _table(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    return pd.read_csv(source, sep="," if ".csv" in str(source) else "\t", index_col=0, dtype={0: str})


def _names(names: Any) -> list[str]:
    return names.split(",") if isinstance(names, str) else list(names or [])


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
    """Read a table with a row for each sample."""
    table, label, covariates = _table(source), label or "label", _names(covariates)
    about = table if samples is None else table.join(_table(samples), rsuffix=" (sheet)")
    for name in [label, *covariates, *_names(subject)]:
        if name not in about:
            raise InputError(f"{source} has no column {name!r}. {suggest(name, about)}")
    y = about[label].astype(str)
    levels = _names(order or classes) or sorted(set(y), key=lambda c: (c not in ("Control", "Healthy"), c))
    levels.sort(key=lambda c: c != control)
    about = about[y.isin(levels)]
    X = table.loc[about.index].drop(columns=[label, subject, *covariates], errors="ignore")
    files = [Path(s) for s in (source, samples) if isinstance(s, str | Path)]
    return Study(
        X.select_dtypes("number").astype(float).copy(),
        y[about.index].astype(pd.CategoricalDtype(levels, ordered=bool(order))),
        about[covariates] if covariates else None,
        about[subject] if subject else None,
        missing="random" if missing == "auto" else missing,
        normalize=normalize or "none",
        checksums={f.name: sha256(f.read_bytes()).hexdigest() for f in files},
    )


def read_cohort(source: Any, like: Study, label: str | None = None, samples: Any = None) -> Study:
    """Read a second table, with the features and classes of `like`."""
    new = read_study(
        source, label, samples=samples, covariates=None if like.covariates is None else list(like.covariates)
    )
    return Study(
        new.X.reindex(columns=like.X.columns), new.y.astype(str).astype(like.y.dtype), new.covariates
    )


def load_example(name: str, **options: Any) -> Study:
    """One of the two bundled studies, `alzheimer` or `leukemia`."""
    defaults: dict[str, Any] = (
        {"samples": EXAMPLES / "alzheimer.samples.csv"} if name == "alzheimer" else {"order": "B1,B2,B3,B4"}
    )
    return read_study(EXAMPLES / f"{name}.csv.gz", **defaults | options)
