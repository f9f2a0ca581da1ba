"""A file or DataFrame as a rectangle of cells, before anything is known of what it
holds.
"""

import csv
import gzip
import re
import warnings
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from bmslit.errors import InputError, listing
from bmslit.study.cells import NUMBER, TEXT, UNFIT, clean, numbers, readings, text
from bmslit.study.delimited import SEPARATORS, Packed, find_separator, split
from bmslit.study.names import FEATURE, SAMPLE, find, named

LIMITS = {
    "bytes": 10**9,
    "cells": 200_000_000,
    "rows": 20_000_000,
    "features": 1_000_000,
    "samples": 100_000,
}
# given more, short files get misjudged
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]
RESAVE = "Export or copy it again, as CSV, TSV or xlsx."


def within(name: str, **sizes: int) -> None:
    for what, size in sizes.items():
        if size > LIMITS[what]:
            raise InputError(
                f"{name} has more than {LIMITS[what]:,} {what}, the limit. Export a "
                "part of it."
            )


@dataclass
class Grid:
    name: str
    cells: Any  # `Packed` text, or an array of a spreadsheet's objects; '' where empty
    lines: np.ndarray  # each row's number in the file
    widths: np.ndarray  # how many fields each row had
    mark: str = ""  # the decimal mark to assume if the cells do not show it
    ended: bool = True  # whether the last line has a line end
    header: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, rows: Any) -> "Grid":
        return replace(
            self,
            cells=self.cells[rows],
            lines=self.lines[rows],
            widths=self.widths[rows],
        )

    def column(self, *names: str) -> pd.Series:
        """The first of these columns that is there, as text; all '' if none is."""
        if (name := find(self.header, *names)) is None:
            return pd.Series("", range(len(self.cells)), object)
        return text(self.cells[:, self.header.index(name)]).rename(name)

    def numbers(self, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The values and kinds in columns that must hold measurements."""
        values, kinds = numbers(self.cells[:, columns], self.mark)
        for row, column in np.argwhere(np.isin(kinds, [TEXT, UNFIT]))[:1]:
            raise self.not_a_number(row, np.arange(len(self.header))[columns][column])
        return values, kinds

    def quantity(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The same for one column, found by name."""
        values, kinds = self.numbers(
            [self.header.index(str(find(self.header, *names)))]
        )
        return values[:, 0], kinds[:, 0]

    def not_a_number(self, row: int, column: int) -> InputError:
        cell = clean(self.cells[row, column])
        place = f"{self.name}, row {self.lines[row]}, column {self.header[column]!r}"
        if len(set(readings(cell).values())) > 1:
            return InputError(
                f"{place}: in {cell!r}, is the comma for decimals or thousands? Write "
                "as 1234.5."
            )
        return InputError(
            f"{place}: {cell[:40]!r} is not a finite number. Correct the cell or "
            "leave it empty."
        )

    def below(
        self, row: int, ragged: bool = False, header: list[str] | None = None
    ) -> "Grid":
        """The rows under a header row. Each is as wide as the header, unless `ragged`
        lets it end early.
        """
        body, header = self[row + 1 :], header or text(self.cells[row]).tolist()
        if not len(body.cells):
            raise InputError(f"{self.name} has a header but no rows of data. {RESAVE}")
        width = max(j + 1 for j, name in enumerate(header) if name or not j)
        if (body.widths == self.widths[row] + 1).all() and (
            body.cells[:, width:] != ""
        ).any():
            # R gives its row names no header
            header, width = ["", *header[:-1]], width + 1
        short = body.widths < width
        short[: len(short) - (not self.ended)] &= not ragged
        for i in np.flatnonzero(short | (body.cells[:, width:] != "").any(axis=1))[:1]:
            raise InputError(
                f"{self.name}, row {body.lines[i]} has {body.widths[i]} cells, but "
                f"the header names {width}. The file is cut short, a separator is "
                "misplaced or a column has no name. Mend or replace it."
            )
        return replace(body, cells=body.cells[:, :width], header=header[:width])

    def header_row(self) -> int:
        """The first row that is nearly full of different names; titles and group
        headings are not.
        """
        top = self.cells[:100, :200]
        top = top[:, (top != "").any(axis=0)]
        filled = (top[:, 1:] != "").sum(axis=1) + 1
        full = np.flatnonzero(
            filled > 0.7 * np.median(filled[filled > filled.max() / 2])
        )
        for row in full[:2]:
            names = [name for name in top[row].tolist() if name != ""]
            worded = (numbers(top[[row]])[1] != NUMBER).all() or named(
                [str(top[row, 0])], SAMPLE, FEATURE
            )
            if (worded or row == full[0]) and len(set(names)) > 0.7 * len(names):
                return row
        return full[0]

    def table(self, ragged: bool = False) -> "Grid":
        """The header and body, without the titles above and the remarks below."""
        start, end = self.header_row(), len(self.cells)
        while end > start + 1 and not (self.cells[end - 1, 1:] != "").any():
            if not re.search("^[#`*]| .* ", clean(self.cells[end - 1, 0])):
                break
            end -= 1
        if skipped := [*self.lines[:start], *self.lines[end:]]:
            self.notes.append(
                f"Rows of {self.name} skipped as titles or remarks: {listing(skipped)}."
            )
        return self[:end].below(start, ragged)


def read_bytes(source: str | Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    path = Path(source).expanduser()
    try:
        within(path.name, bytes=path.stat().st_size)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(LIMITS["bytes"] + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path.name} is damaged or cut short ({error}). {RESAVE}"
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {source}: {error.strerror}. Check the path."
        ) from None
    within(f"{path.name}, unpacked,", bytes=len(data))
    return data


def load(source: Any, called: str) -> Grid:
    if isinstance(source, pd.DataFrame):
        return _frame(source, called)
    if not isinstance(source, str | Path):
        raise InputError(
            "Give a path, a DataFrame or an AnnData; this is of type "
            f"{type(source).__name__}."
        )
    path, data = Path(source), read_bytes(source)
    try:
        grid = (
            _workbook if data.startswith((b"PK\3\4", b"\xd0\xcf\x11")) else _delimited
        )(data, path.name)
    except (
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        CalamineError,
        csv.Error,
    ) as error:
        raise InputError(
            f"{path.name} is damaged, cut short or not a table ({error}). {RESAVE}"
        ) from None
    if not len(grid.cells):
        raise InputError(f"{path.name} is empty. {RESAVE}")
    return grid


def _objects(cells: np.ndarray, name: str) -> Grid:
    rows = np.flatnonzero((cells != "").any(axis=1))
    return Grid(name, cells[rows], rows + 1, np.full(len(rows), cells.shape[1]))


def _frame(frame: pd.DataFrame, name: str) -> Grid:
    if frame.empty:
        raise InputError(f"{name} is empty. Give a DataFrame with rows and columns.")
    within(name, cells=frame.size)
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.copy().reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    cells = np.where(frame.isna(), "", frame.to_numpy(object))
    return _objects(
        np.vstack([frame.columns.to_flat_index().to_numpy(object), cells]), name
    )


def _workbook(data: bytes, name: str) -> Grid:
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(BytesIO(data))
        within(
            f"{name}, unpacked,",
            bytes=sum(part.file_size for part in archive.infolist()),
        )
        # a sheet is held as a full rectangle, however few its cells
        for part in archive.infolist():
            if corner := re.search(
                rb'<dimension ref="\w+:([A-Z]+)(\d+)', archive.open(part).read(4096)
            ):
                width = sum(
                    (letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1])
                )
                within(name, cells=width * int(corner[2]))
    # about merged cells
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        sheet = max(
            map(book.get_sheet_by_name, book.sheet_names),
            key=lambda s: s.height * s.width,
        )
    grid = _objects(
        np.array(sheet.to_python(skip_empty_area=False), object, ndmin=2), name
    )
    if len(book.sheet_names) > 1:
        grid.notes.append(
            f"Of the sheets in {name}, the largest, {sheet.name!r}, was read."
        )
    return grid


def lines_of(data: bytes, name: str) -> list[str]:
    if (
        decoded := from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    ) is None:
        raise InputError(f"{name} is neither text nor a spreadsheet. {RESAVE}")
    content = str(decoded).lstrip("\ufeff").replace("\0", "")
    content = (
        content.replace("\r\n", "\n").replace("\r", "\n")
        if "\r" in content
        else content
    )
    return content.split("\n", LIMITS["rows"])


def _delimited(data: bytes, name: str) -> Grid:
    lines = lines_of(data, name)
    within(
        name, rows=len(lines), features=max(map(max(lines, key=len).count, SEPARATORS))
    )
    separator, ended = find_separator(lines), not lines[-1]
    if separator is None:
        problem = (
            "has no columns split by commas, semicolons or tabs"
            if any(lines)
            else "is empty"
        )
        raise InputError(f"{name} {problem}. {RESAVE}")
    rows, widths, numbered = list(zip(*split(lines, separator, name), strict=True)) or [
        (),
        (),
        (),
    ]
    del lines  # as large as the file
    within(name, cells=max(widths, default=0) * len(rows))
    mark = "," if separator == ";" else ""
    return Grid(
        name, Packed.of(rows, widths), np.array(numbered), np.array(widths), mark, ended
    )
