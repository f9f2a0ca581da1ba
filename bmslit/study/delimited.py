"""Delimited text as a rectangle of cells, without a Python string for each: they cost
more than parsing.
"""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from bmslit.errors import InputError

SEPARATORS = "\t;,|"  # in a tie the first wins, since commas also mark decimals


@dataclass(eq=False)
class Packed:
    """Stands in for a 2-D array of strings. A block of it stays packed; a row, column
    or cell is unpacked.
    """

    data: bytes  # UTF-8, with a line end after each cell
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[bytes], widths: Sequence[int]) -> "Packed":
        """Short rows are filled with empty cells."""
        width = max(widths, default=0)
        edges, offset = np.zeros((len(rows), width + 1), np.uint32), 0
        rows = [
            row + b"\n" * (width - own) for row, own in zip(rows, widths, strict=True)
        ]
        step = 10**6 // (width + 1) + 1
        for i in range(0, len(rows), step):
            part = np.frombuffer(b"".join(rows[i : i + step]), np.uint8)
            edges[i : i + step, 1:] = np.flatnonzero(part == ord("\n")).reshape(
                -1, width
            ) + (offset + 1)
            offset += len(part)
        edges[1:, 0] = edges[:-1, -1]
        return cls(b"".join(rows), edges[:, :-1], edges[:, 1:])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.starts.shape

    @property
    def T(self) -> "Packed":
        return Packed(self.data, self.starts.T, self.ends.T)

    def __len__(self) -> int:
        return len(self.starts)

    def __ne__(self, empty: Any) -> Any:
        """Only for `cells != ""`."""
        return self.ends - self.starts > 1

    def __getitem__(self, index: Any) -> Any:
        part = Packed(self.data, self.starts[index], self.ends[index])
        return (
            part
            if len(part.shape) == 2
            else part.ravel()
            if part.shape
            else part.ravel()[0]
        )

    def ravel(self) -> np.ndarray:
        return np.array(self.lines().decode().split("\n")[:-1], object)

    def lines(self) -> bytes:
        """The cells, row by row, each on a line. Neighbours in the file are copied
        together.
        """
        starts, ends = self.starts.ravel(), self.ends.ravel()
        breaks = np.flatnonzero(starts[1:] != ends[:-1])
        starts = np.r_[starts[:1], starts[breaks + 1]]
        ends = np.r_[ends[breaks], ends[-1:]]
        return b"".join(
            [
                self.data[a:b]
                for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
            ]
        )


def find_separator(lines: list[str]) -> str | None:
    """The one that gives most of the first and last lines the same number of cells."""

    def agreement(separator: str) -> int:
        rows = csv.reader(
            lines[:20] + lines[20:][-10:], delimiter=separator, skipinitialspace=True
        )
        return max(
            Counter(len(row) for row in rows if len(row) > 1).values(), default=0
        )

    # MaxQuant lists every spectrum of a protein in one cell
    csv.field_size_limit(2**31 - 1)
    scores = {separator: agreement(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def split(
    lines: list[str], separator: str, name: str
) -> Iterator[tuple[bytes, int, int]]:
    """Each row that is not empty: its cells on lines of their own, how many they are,
    and its line number.
    """
    feed = enumerate(lines, 1)
    for number, line in feed:
        row = ""
        if '"' in line:  # the csv module reads as far as the last quoted cell
            cut = -1 if line.count('"') % 2 else line.find(separator, line.rfind('"'))
            quoted, line = (line, "") if cut < 0 else (line[:cut], line[cut:])
            source = (
                part + "\n" for part in chain([quoted], (later for _, later in feed))
            )
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
            if any(
                cell.partition("\n")[2].count(separator) >= max(len(cells) - 1, 2)
                for cell in cells
            ):
                raise InputError(
                    f"{name}, row {number}: a quotation mark is never closed. Close "
                    "or remove it."
                )
            row = "\n".join(cell.replace("\n", " ") for cell in cells)
        row += line.replace(separator, "\n")
        if " " in row and (" \n" in row or row.endswith(" ")):
            row = "\n".join(map(str.strip, row.split("\n")))
        if row and not row.isspace():
            yield (row + "\n").encode(), row.count("\n") + 1, number
