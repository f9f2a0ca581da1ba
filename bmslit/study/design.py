"""Who each sample is: its row of the sample sheet, its class, its subject and its covariates."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError, listing, suggest
from bmslit.study.cells import NUMBER, TEXT, UNKNOWN, clean, find, key, numbers
from bmslit.study.grid import Grid
from bmslit.study.layouts import BATCH, ID, LABEL, SAMPLE, SUBJECT, Table, named, tell, tokens

CONTROLS = [  # names of a control class, the plainest first, matched against its words
    r"\b(controls?|ctrl|ctl|healthy|normal|hc|reference)\b",
    r"\b(benign|wt|wild ?type|untreated|vehicle|placebo|sham|mock|baseline|unaffected)\b",
    r"^(non?|not|neg|negative|false)\b|^non|^0$",
]


def names_in(option: Any) -> list[str]:
    """An option given as a list, or as one string with commas."""
    if option is None:
        return []
    names = option.split(",") if isinstance(option, str) else option if np.iterable(option) else [option]
    return [name for name in map(clean, names) if name]


def join(table: Table, sheet: Grid, wanted: list[str], complete: bool) -> None:
    """Add the sheet's columns to `table.about`, by the column of the sheet that names most samples."""
    ids = table.X.index.to_series()
    ranked = dict.fromkeys([*named(sheet.header, SAMPLE, SUBJECT, ID), *sheet.header])
    theirs = {
        name: sheet.column(name) for name in ranked if name not in wanted or named([name], SAMPLE, SUBJECT)
    }
    ours = [ids, *(table.about[name] for name in table.about if name == "title" or named([name], SUBJECT))]
    tries = []
    for mine in ours:
        for loose in [str, tokens]:
            if (left := mine.map(loose)).nunique() == mine.nunique():
                tries += [
                    (left, column[column != ""].map(loose), loose is tokens) for column in theirs.values()
                ]
    left, right, loosely = max(
        tries, key=lambda pair: pair[0].isin(set(pair[1])).sum(), default=(ids, ids[:0], False)
    )
    listed = left.isin(set(right))
    if not listed.any():
        raise InputError(
            f"No column of {sheet.name} names the samples of {table.name}, which are {listing(ids, 4)}. "
            "Both need a column of the same sample ids; they are never matched by position."
        )
    if complete and not listed.all():
        raise InputError(
            f"The column {right.name!r} of {sheet.name} lacks samples of {table.name}: {listing(ids[~listed])}. "
            "Add a row for each; leave its label empty to leave the sample out."
        )
    rows = pd.DataFrame({name: sheet.column(name) for name in sheet.header}).loc[right.index]
    used = right.isin(set(left))
    tell(table.notes, f"Samples in {sheet.name} that are not in the table", rows.loc[~used, right.name])
    rows = rows[used].drop_duplicates()
    if (repeated := right[rows.index].duplicated()).any():
        raise InputError(
            f"{sheet.name} repeats the sample ids {listing(rows.loc[repeated, right.name])}. Keep one row for each."
        )
    if loosely:
        table.notes.append(
            f"Sample ids were matched to {sheet.name} without regard to case, punctuation or leading zeros."
        )
    place = dict(zip(right[rows.index], rows.index, strict=True))
    rows = rows.reindex([place.get(name, -1) for name in left], fill_value="").set_axis(ids.index)
    for name in rows:
        if (own := find(table.about, name)) is not None:
            ours_, theirs_ = categories(table.about.pop(own)), categories(rows[name])
            differ = ours_.notna() & theirs_.notna() & (ours_.str.casefold() != theirs_.str.casefold())
            if name != right.name and differ.any() and (find(wanted, name) or named([name], LABEL)):
                raise InputError(
                    f"{table.name} and {sheet.name} disagree on {name!r} for {listing(ids[differ])}. Correct or rename one column."
                )
            rows[name] = theirs_.fillna(ours_).fillna("")
    table.about = table.about.join(rows)


def categories(column: pd.Series) -> pd.Series:
    """Text with one spelling, the commonest, for names that differ only in case; NaN where unknown."""
    column = column.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    spellings = column.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    spelling = {name.casefold(): name for name in spellings[::-1] if name.casefold() not in UNKNOWN}
    return column.str.casefold().map(spelling).astype(object)


def column_of(table: Table, name: str, option: str) -> pd.Series:
    if (found := find(table.about, name)) is None:
        raise InputError(
            f"{table.name} has no column {name!r} with one value for each sample ({option}). "
            + suggest(name, [*table.about, *table.X])
            + ("" if table.about.shape[1] > 1 else " A sample sheet is given with --samples.")
        )
    return table.about[found]


def obvious_label(table: Table, taken: list[str], required: bool) -> str | None:
    """The column named 'label', or else the only one that is named like a label."""
    levels = {name: categories(table.about[name]).nunique() for name in table.about if not find(taken, name)}
    likely = [name for name in named(levels, LABEL) if 0 < levels[name] < max(len(table.X), 3)]
    likely = [name for name in likely if levels[name] > 1] or likely
    if found := find(likely, "label") or (len(likely) == 1 and likely[0]):
        table.notes.append(f"The classes come from the column {found!r}.")
        return found
    if not required:
        return None
    if likely := likely or [name for name, count in levels.items() if 1 < count <= len(table.X) / 2]:
        raise InputError(
            f"Which column of {table.name} holds the classes? Name one of {listing(likely)} with --label."
        )
    raise InputError(
        f"{table.name} has no column of classes for its samples, {listing(table.X.index, 4)}. "
        "Name one with --label, or give a sheet of sample ids and classes with --samples."
    )


def class_order(
    labels: pd.Series, where: str, notes: list[str], control: Any, classes: Any, order: Any
) -> list[str]:
    """The classes to compare, with the control first."""
    counts = labels.value_counts().sort_index()
    known = {name.casefold(): name for name in counts.index}

    def resolve(option: str, typed: Any) -> list[str]:
        names = (
            [clean(typed)] if isinstance(typed, str) and clean(typed).casefold() in known else names_in(typed)
        )
        for name in names:
            if name.casefold() not in known:
                raise InputError(
                    f"--{option} names {name!r}, which is not a class in {where}. {suggest(name, counts.index)}"
                )
        if len({name.casefold() for name in names}) < len(names):
            raise InputError(f"--{option} names a class twice: {listing(names)}. Name each once.")
        return [known[name.casefold()] for name in names]

    first, chosen, stages = resolve("control", control), resolve("classes", classes), resolve("order", order)
    levels = chosen or list(counts.index)
    if stages:
        if absent := [name for name in levels if name not in stages]:
            raise InputError(
                f"--order leaves out {listing(absent)} of {where}. List every class, or choose some with --classes."
            )
        levels = [name for name in stages if name in levels]
    if len(levels) < 2:
        raise InputError(
            f"There is {'only one' if levels else 'no'} class to compare in {where}: {listing(levels) or 'it is empty'}. Two or more are needed."
        )
    if first and (len(first) > 1 or first[0] not in (levels[:1] if stages else levels)):
        raise InputError(
            f"--control must be one of --classes, and the first of --order; here the classes are {listing(levels)}."
        )
    if not (first or chosen or stages):
        obvious = [
            name
            for pattern in CONTROLS
            for name in levels
            if re.search(pattern, name.replace("_", " "), re.I)
        ]
        first = obvious[:1] or [min(levels, key=str.casefold)]
        why = "by its name" if obvious else "as it is first in the alphabet"
        notes.append(f"{first[0]!r} was taken as the control class, {why}; --control chooses another.")
    return first + [name for name in levels if name not in first]


def subjects(table: Table, subject: str | None, y: pd.Series, taken: list[str]) -> pd.Series | None:
    """The subject of each sample. Ignoring repeats inflates the evidence, so a plain subject column is used."""
    if subject is not None:
        groups = categories(column_of(table, subject, "--subject"))[y.index]
        if groups.isna().any():
            raise InputError(
                f"In {table.name}, {subject!r} is empty for {listing(y.index[groups.isna()])}. Name each sample's subject."
            )
        return groups
    for name in named(table.about, SUBJECT):
        groups = categories(table.about[name])[y.index]
        if not find(taken, name) and max(2, y.nunique()) < groups.nunique() < groups.count():
            table.notes.append(
                f"The column {name!r} shows that samples share subjects, so each of its {groups.nunique():,} "
                "subjects counts once; --subject names another column."
            )
            return groups.fillna("sample " + y.index.to_series())
    stems = y.index.str.replace(r"[ _.-](rep|r)?(\d{1,2}|[a-d])$", "", regex=True, flags=re.I)
    if 2 * y.nunique() < stems.nunique() <= len(y) * 0.75:
        table.notes.append(
            f"Ids such as {listing(y.index[stems == stems[stems.duplicated()][0]], 2)} look like repeats of one "
            "subject. If they are, the evidence is overstated until --subject names the subjects."
        )
    return None


def covariate(table: Table, name: str, y: pd.Series, numeric: bool | None = None) -> pd.Series:
    """A covariate as numbers, or as categories if it is mostly words or is named like a batch."""
    column = column_of(table, name, "--covariates")[y.index]
    values, kinds = (array[:, 0] for array in numbers(column.to_numpy(object)[:, None]))
    if numeric is None:
        numeric = (kinds == NUMBER).sum() > (kinds == TEXT).sum() and not (
            BATCH.fullmatch(key(name)) and "order" not in key(name)
        )
    for sample in y.index[(kinds == TEXT) & numeric][:1]:
        raise InputError(
            f"In {table.name}, the covariate {name!r} of {sample!r} is {column[sample]!r}, not a number. Correct it or leave it empty."
        )
    column = pd.Series(values, y.index, name=column.name) if numeric else categories(column)
    tell(table.notes, f"Samples with no value for the covariate {name!r}", y.index[column.isna()])
    return column


def check_confounding(column: pd.Series, y: pd.Series, where: str) -> None:
    """Refuse a covariate under which some class is never seen beside another."""
    seen = pd.crosstab(column, y).reindex(columns=y.cat.categories, fill_value=0) > 0
    continuous = column.dtype == float and len(seen) > max(y.nunique(), len(y) / 4)
    apart = ~seen.any() if continuous else ~seen[seen.sum(axis=1) > 1].any()
    if apart.any():
        raise InputError(
            f"In {where}, the covariate {column.name!r} coincides with the label: {listing(apart.index[apart])} shares "
            "none of its values with another class, so no marker can be told from its effect. Compare classes "
            "that overlap in it (--classes), or leave it out and treat the result as confounded."
        )
