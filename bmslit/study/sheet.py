"""Joining a sample sheet to a table: by name, and never by position."""

import pandas as pd

from bmslit.errors import InputError, listing
from bmslit.study.cells import categories
from bmslit.study.grid import Grid
from bmslit.study.names import (
    COUNTER,
    ID,
    LABEL,
    SAMPLE,
    SUBJECT,
    find,
    key,
    loose,
    named,
)
from bmslit.study.table import Table, tell


def join(table: Table, sheet: Grid, roles: list[str], complete: bool) -> None:
    """Add the sheet's columns to `table.about`. If `complete`, the sheet must list
    every sample.
    """
    ids = table.X.index.to_series()
    rows = pd.DataFrame(
        {name: sheet.column(name) for name in sheet.header}
    ).drop_duplicates()
    ours, theirs = _keys(table, rows, roles)
    listed, used = ours.isin(set(theirs)), theirs.isin(set(ours))
    if not listed.any():
        raise InputError(
            f"No column of {sheet.name} names the samples of {table.name}, which are "
            f"{listing(ids, 4)}. Both need a column of the same sample ids; they are "
            "never matched by position."
        )
    if complete and not listed.all():
        raise InputError(
            f"The column {theirs.name!r} of {sheet.name} lacks samples of "
            f"{table.name}: {listing(ids[~listed])}. Add a row for each; leave its "
            "label empty to leave the sample out."
        )
    typed = rows.loc[theirs.index, theirs.name]
    if repeated := listing(typed[used & theirs.duplicated()]):
        raise InputError(
            f"{sheet.name} repeats the sample ids {repeated}. Keep one row for each."
        )
    table.notes += sheet.notes
    if isinstance(ours.iloc[0], tuple):
        table.notes.append(
            "Sample ids were matched without regard to case, punctuation or leading "
            "zeros."
        )
    if complete:
        tell(
            table.notes,
            f"Samples in {sheet.name} that were not among those read",
            typed[~used],
        )

    place = dict(zip(theirs, theirs.index, strict=True))
    rows = rows.reindex([place.get(name, -1) for name in ours], fill_value="").set_axis(
        ids.index
    )
    for name in rows:
        if (own := find(table.about, name)) is not None:
            old, new = categories(table.about.pop(own)), categories(rows[name])
            differ = (
                old.notna() & new.notna() & (old.str.casefold() != new.str.casefold())
            )
            if (
                differ.any()
                and name != theirs.name
                and (find(roles, name) or named([name], LABEL))
            ):
                raise InputError(
                    f"{table.name} and {sheet.name} disagree on {name!r} for "
                    f"{listing(ids[differ])}. Correct or rename one of the two "
                    "columns."
                )
            rows[name] = rows[name].where(new.notna(), old.fillna(""))
    table.about = table.about.join(
        rows.drop(columns=theirs.name) if named([theirs.name], LABEL) else rows
    )
    table.name += f" with {sheet.name}"


def _keys(
    table: Table, rows: pd.DataFrame, roles: list[str]
) -> tuple[pd.Series, pd.Series]:
    """The likeliest pair of columns that links most samples, in the spelling that links
    them best.
    """
    ranked = [
        *named(rows, SAMPLE, SUBJECT, ID),
        *(name for name in rows if not find(roles, name)),
    ]
    ranked = sorted(
        dict.fromkeys(ranked), key=lambda name: bool(named([name], COUNTER))
    )
    ids, subjects = table.X.index.to_series(), named(table.about, SUBJECT)
    others = [
        c
        for name, c in table.about.items()
        if name in subjects or c.is_unique and not c.str.isdigit().all()
    ]
    pairs = [(mine, name) for mine in [ids, *others] for name in ranked]
    pairs.sort(
        key=lambda pair: (
            not (key(pair[0].name) == key(pair[1]) or named(pair[1:], SAMPLE))
        )
    )
    best, most = (ids, ids[:0]), 0
    for mine, name in pairs:
        for spell in [str, loose]:
            ours, theirs = mine.map(spell), rows.loc[rows[name] != "", name].map(spell)
            if (
                ours.nunique() == mine.nunique()
                and (linked := ours.isin(set(theirs)).sum()) > most
            ):
                best, most = (ours, theirs), linked
        if most > len(ids) / 2:
            break
    return best
