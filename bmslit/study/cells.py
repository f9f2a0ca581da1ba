"""What one cell means: a name, a number, a gap, or a value beyond the assay's range."""

import re
import unicodedata
from csv import QUOTE_NONE
from io import BytesIO
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

# UNFIT: meant as a number, but infinite or ambiguous
NUMBER, BELOW, ABOVE, UNFIT, TEXT, GAP = range(6)

UNKNOWN = {
    "",
    "na",
    "n/a",
    "#n/a",
    "n.a.",
    "<na>",
    "nan",
    "null",
    "missing",
    "?",
    "not defined",
}
DASHES = {"-", "--", "–", "—", "."}
NO_NUMBER = (
    UNKNOWN | DASHES | {"none", "nd", "n.d.", "n/d", "filtered", "no data", "excluded"}
)
DATE = re.compile(r"(\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4})([ T].*)?")
TOO_LOW = re.compile(
    r"(oor ?)?[<≤].*|below .*|b?l?lo[dq]|b[dq]l|bl[dq]|not detected|undetect(ed|able)"
)
TOO_HIGH = re.compile(r"(oor ?)?[>≥].*|above .*|uloq")
# a number with this decimal mark, and perhaps the other mark between thousands
WRITTEN = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?"
        rf"|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in [(".", ","), (",", ".")]
}


def clean(cell: Any) -> str:
    """A cell as text, without stray spaces. A spreadsheet's 7.0 is '7'."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def text(cells: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return pd.Series(
        np.array([clean(cell) for cell in distinct], object)[codes], dtype=object
    )


def categories(column: pd.Series) -> pd.Series:
    """Text with one spelling, the commonest, for names that differ only in case; NaN
    where unknown.
    """
    column = column.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    spellings = (
        column.value_counts()
        .sort_index()
        .sort_values(ascending=False, kind="stable")
        .index
    )
    spelling = {
        name.casefold(): name
        for name in spellings[::-1]
        if name.casefold() not in UNKNOWN
    }
    return column.str.casefold().map(spelling).astype(object)


def readings(word: str) -> dict[str, float]:
    """The number that a word stands for, under each decimal mark that makes it one."""
    return {
        mark: float(re.sub(rf"[^\de+{mark}-]", "", word).replace(",", "."))
        for mark, pattern in WRITTEN.items()
        if pattern.fullmatch(word)
    }


def parse(cell: Any, mark: str) -> tuple[float, int]:
    """A cell's value and kind. '1,234' is unfit unless the table's decimal `mark` is
    known.
    """
    word = unicodedata.normalize("NFKC", clean(cell)).casefold().replace("−", "-")
    if word in NO_NUMBER:
        return np.nan, GAP
    kind = (
        BELOW
        if TOO_LOW.fullmatch(word)
        else ABOVE
        if TOO_HIGH.fullmatch(word)
        else NUMBER
    )
    found = readings(word.lstrip("<>≤≥= "))
    if not found:
        return np.nan, UNFIT if word.lstrip("+-") in (
            "inf",
            "infinity",
        ) else kind or TEXT
    if len(set(found.values())) > 1 and not mark and "," in word:
        return np.nan, UNFIT
    value = found.get(mark or ".", max(found.values()))
    return (value, kind) if np.isfinite(value) else (np.nan, UNFIT)


def decimal_mark(cells: Any, default: str) -> str:
    """The mark that a spread of the cells agree on, or '' if they do not."""
    sample = (
        cells[:: len(cells) // 60 + 1, :: cells.shape[1] // 60 + 1].ravel().tolist()
    )
    found = [readings(clean(cell).lower()) for cell in sample if isinstance(cell, str)]
    marks = {mark for reading in found if len(reading) == 1 for mark in reading}
    if not marks and any(
        "," in reading and reading[","] < reading["."] for reading in found
    ):
        return default
    return marks.pop() if len(marks) == 1 else ""


def numbers(cells: Any, default_mark: str = "") -> tuple[np.ndarray, np.ndarray]:
    """The value and kind of each cell. Plain numbers convert in blocks, and only the
    rest one by one.
    """
    values, kinds = np.empty(cells.shape), np.zeros(cells.shape, np.uint8)
    mark = decimal_mark(cells, default_mark)
    height = 100_000 // min(cells.shape[1] + 1, 200)
    # words are mostly at the left
    spans = pairwise([0, *range(8, cells.shape[1], 200), cells.shape[1]])
    for i, (j, k) in product(range(0, len(cells), height), spans):
        block, value, kind = (
            array[i : i + height, j:k] for array in (cells, values, kinds)
        )
        value[:] = _plain(block, mark).reshape(block.shape)
        if (rest := ~np.isfinite(value)).any():
            codes, distinct = pd.factorize(block[rest], use_na_sentinel=False)
            value[rest], kind[rest] = np.array(
                [parse(cell, mark) for cell in distinct]
            )[codes].T
    return values, kinds


def _plain(block: Any, mark: str) -> np.ndarray:
    """The plain numbers of a block, by pandas' parser, and NaN for each cell that needs
    a closer look.
    """
    if isinstance(block, np.ndarray):
        plain = pd.to_numeric(block.ravel(), errors="coerce").astype(float)
        return (
            np.where([isinstance(c, str) for c in block.flat], np.nan, plain)
            if mark == ","
            else plain
        )
    lines = (
        block.lines().translate(bytes.maketrans(b".,", b"?."))
        if mark == ","
        else block.lines()
    )
    try:
        options: dict[str, Any] = {
            "sep": "\1",
            "quoting": QUOTE_NONE,
            "skip_blank_lines": False,
        }
        return pd.read_csv(
            BytesIO(lines), names=["cell"], dtype=float, **options
        ).to_numpy()
    except ValueError:
        return pd.to_numeric(
            np.array(lines.decode().split("\n")[:-1], object), errors="coerce"
        )
