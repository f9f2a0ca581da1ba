"""Subjects and covariates, and the checks that a design can answer its question."""

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing
from bmslit.study.cells import NUMBER, TEXT, UNFIT, categories, numbers
from bmslit.study.labels import column_of
from bmslit.study.names import BATCH, SUBJECT, find, named
from bmslit.study.table import Table, tell


def subjects(
    table: Table, subject: str | None, y: pd.Series, taken: list[str]
) -> pd.Series | None:
    """Each sample's subject. Ignored repeats inflate the evidence, so an obvious column
    is used unasked.
    """
    if subject:
        groups = categories(column_of(table, subject, "--subject"))[y.index]
        if unknown := listing(y.index[groups.isna()]):
            raise InputError(
                f"In {table.name}, {subject!r} is empty for {unknown}. Name every "
                "subject."
            )
        return groups
    for name in named(table.about, SUBJECT):
        groups = categories(table.about[name])[y.index]
        if (
            not find(taken, name)
            and max(2, y.nunique()) < groups.nunique() < groups.count()
        ):
            table.notes.append(
                f"The column {name!r} shows that samples share subjects, so each of "
                f"its {groups.nunique():,} subjects counts once; --subject names "
                "another column."
            )
            return groups.fillna("sample " + y.index.to_series())
    stems = y.index.str.replace(
        r"(?i)(?<=\d)([ _.-](rep|r)?\d{1,2}|[ _.-]?[a-d])$", "", regex=True
    )
    if (
        2 * y.nunique() < stems.nunique() <= 0.6 * len(y)
        and y.groupby(stems).nunique().max() == 1
    ):
        table.notes.append(
            "Ids such as "
            f"{listing(y.index[stems == stems[stems.duplicated()][0]], 2)} look like "
            "repeats of one subject. If they are, the evidence is overstated until "
            "--subject names the subjects."
        )
    return None


def check_sizes(y: pd.Series, groups: pd.Series | None, where: str) -> None:
    sizes = (
        (y.index.to_series() if groups is None else groups)
        .groupby(y, observed=False)
        .nunique()
    )
    if small := listing(sizes.index[sizes < 2]):
        unit = "sample" if groups is None else f"subject (by {groups.name!r})"
        raise InputError(
            f"In the column {y.name!r} of {where}, {small} has only one {unit}: too "
            "few to validate. Correct the label, or choose other classes with "
            "--classes."
        )


def covariate(
    table: Table, name: str, y: pd.Series, numeric: bool | None = None
) -> pd.Series:
    """A covariate as numbers, or as categories if it is mostly words or is named like a
    batch.
    """
    column = column_of(table, name, "--covariates")[y.index]
    values, kinds = (array[:, 0] for array in numbers(column.to_numpy(object)[:, None]))
    if numeric is None:
        numeric = (kinds == NUMBER).sum() > (kinds == TEXT).sum() and not named(
            [name], BATCH
        )
    for sample in y.index[np.isin(kinds, [TEXT, UNFIT]) & numeric][:1]:
        raise InputError(
            f"In {table.name}, the covariate {name!r} of {sample!r} is "
            f"{column[sample]!r}, not a number. Correct it or leave it empty."
        )
    column = (
        pd.Series(values, y.index, name=column.name) if numeric else categories(column)
    )
    tell(
        table.notes,
        f"Samples with no value for the covariate {name!r}",
        y.index[column.isna()],
    )
    return column


def check_confounding(
    column: pd.Series, y: pd.Series, groups: pd.Series | None, where: str
) -> None:
    """Refuse a covariate under which some class is never seen beside another."""
    seen = pd.get_dummies(y).groupby(column).any()
    if seen.empty:
        raise InputError(
            f"In {where}, the covariate {column.name!r} is empty. Fill it in or leave "
            "it out."
        )
    people = len(y) if groups is None else groups.nunique()
    continuous = column.dtype == float and len(seen) > max(y.nunique(), people / 4)
    mixed = (seen if continuous else seen[seen.sum(axis=1) > 1]).any()
    if apart := listing(mixed.index[~mixed]):
        raise InputError(
            f"In {where}, the covariate {column.name!r} coincides with the label: no "
            f"other class shares a value with {apart}, so no marker can be told from "
            "its effect. Compare classes that overlap in it (--classes), or leave it "
            "out and treat the result as confounded."
        )


def screen(X: pd.DataFrame, y: pd.Series, table: Table, hint: bool) -> pd.DataFrame:
    """Drop copies of the label, and point out features that the user may want treated
    otherwise.
    """
    parts = (X.to_numpy()[y == name] for name in y.cat.categories)
    summaries = [
        (np.fmin.reduce(part), np.fmax.reduce(part), np.isfinite(part).mean(0))
        for part in parts
    ]
    low, high, share = np.stack(summaries, axis=1)
    copies = ((low == high) & (share > 0.5)).all(axis=0) & (low != low[0]).any(axis=0)
    if copies.all():
        raise InputError(
            f"In {table.name}, {listing(X)} only repeats the label. Add the "
            "measurements."
        )
    clinical = X.columns.str.casefold().isin(["age", "sex", "gender", "bmi"]) & ~copies
    lacking = (share.min(axis=0) < 0.1) & (share.max(axis=0) > 0.5) & hint
    for what, columns in {
        "Columns that only repeat the label, not used as features": copies,
        (
            "Columns treated as candidate markers, "
            "which --covariates would adjust for instead"
        ): clinical,
        (
            "Features that one class almost lacks; if a gap means too low to detect, "
            "use --missing low"
        ): lacking,
    }.items():
        tell(table.notes, what, X.columns[columns])
    return X.loc[:, ~copies] if copies.any() else X
