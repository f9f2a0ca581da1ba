"""`--include`: a description of the samples, such as age or sex, as a feature."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bmslit.errors import InputError, listing
from bmslit.study.cells import Cells
from bmslit.study.names import find
from bmslit.study.notation import Kind, categories
from bmslit.study.notes import tell
from bmslit.study.table import Table


def codings(table: Table, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each column to include: nothing if it is numbers, or else its two words."""
    coding: dict[str, tuple[str, ...]] = {}
    for name in names:
        coding[name] = ()
        if name in table.X or not Cells.of_text(table.about[name]).worded.any():
            continue
        coding[name] = tuple(sorted(categories(table.about[name]).dropna().unique()))
        if len(coding[name]) != 2:
            raise InputError(
                f"--include takes numbers or two words, and {name!r} in {table.name} "
                f"has {listing(coding[name], 4)}. Use --covariates for it."
            )
        zero, one = coding[name]
        table.notes.append(f"In {name!r}, {zero!r} was read as 0 and {one!r} as 1.")
    return coding


def bring_in(table: Table, coding: Mapping[str, tuple[str, ...]]) -> Table:
    """The table, with these descriptions of the samples moved among the features."""
    for name, words in coding.items():
        column = find(table.about, name)
        if name in table.X or column is None:
            continue
        if words:
            number = {word.casefold(): float(k) for k, word in enumerate(words)}
            cells = categories(table.about[column]).dropna()
            values = cells.str.casefold().map(number).reindex(table.X.index).to_numpy()
            tell(
                table.notes,
                f"Values of {name!r} that the study does not have",
                cells[~cells.str.casefold().isin(number)],
            )
        else:
            values = Cells.of_text(table.about[column]).values
        kinds = np.where(np.isnan(values), Kind.GAP, Kind.NUMBER)
        table = replace(
            table,
            X=table.X.assign(**{name: values}),
            kinds=np.column_stack([table.kinds, kinds]),
            about=table.about.drop(columns=column),
        )
    return table
