"""What one cell means: a name, a number, a gap, or a value beyond the assay's range."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

NUMBER, GAP, BELOW, ABOVE, TEXT = range(5)

UNKNOWN = {"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "missing", "?", "not defined"}
NO_NUMBER = UNKNOWN | {
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
    "nd",
    "n.d.",
    "n/d",
    "filtered",
    "no data",
    "excluded",
}
TOO_LOW = re.compile(r"(oor ?)?[<≤].*|below .*|b?l?lo[dq]|b[dq]l|bl[dq]|not detected|undetect(ed|able)")
TOO_HIGH = re.compile(r"(oor ?)?[>≥].*|above .*|uloq")
WRITTEN = {  # a number with this decimal mark, and perhaps the other mark between thousands
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in [".,", ",."]
}


def clean(cell: Any) -> str:
    """A cell as text, without stray spaces. A spreadsheet's 7.0 is '7'."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())


def text(cells: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(cells.astype(object), use_na_sentinel=False)
    return pd.Series(np.array([clean(cell) for cell in distinct], object)[codes], dtype=object)


def key(name: Any) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def find(names: Iterable[str], *wanted: str) -> str | None:
    """The first wanted column that is there: spelled the same, or else the only one spelled alike."""
    names = list(names)
    for name in wanted:
        if name in names:
            return name
        target = key(name)
        if len(alike := [other for other in names if key(other) == target]) == 1:
            return alike[0]
    return None


def readings(word: str) -> dict[str, float]:
    """The number that a word stands for, under each decimal mark that makes it one."""
    return {
        mark: float(re.sub(rf"[^\de+{mark}-]", "", word).replace(",", "."))
        for mark, pattern in WRITTEN.items()
        if pattern.fullmatch(word)
    }


def parse(cell: Any, mark: str) -> tuple[float, int]:
    """A cell's value and kind. '1,234' is text unless the table's decimal `mark` is known."""
    word = unicodedata.normalize("NFKC", clean(cell)).casefold().replace("−", "-")
    if word in NO_NUMBER:
        return np.nan, GAP
    kind = BELOW if TOO_LOW.fullmatch(word) else ABOVE if TOO_HIGH.fullmatch(word) else NUMBER
    found = readings(word.lstrip("<>≤≥= "))
    if len(set(found.values())) > 1:
        mark = mark if isinstance(cell, str) else "."
        found = {mark: found[mark or "."]} if mark or "." in word else {}
    return (found.popitem()[1], kind) if found else (np.nan, kind or TEXT)


def decimal_mark(cells: np.ndarray, default: str) -> str:
    """The mark that a spread of the cells agree on, or '' if they do not."""
    sample = cells[:: len(cells) // 60 + 1, :: cells.shape[1] // 60 + 1].ravel().tolist()
    found = [readings(clean(cell).lower()) for cell in sample if isinstance(cell, str)]
    marks = {mark for reading in found if len(reading) == 1 for mark in reading}
    if not marks and any("," in reading and reading[","] < reading["."] for reading in found):
        return default
    return marks.pop() if len(marks) == 1 else ""


def numbers(cells: np.ndarray, default_mark: str = "") -> tuple[np.ndarray, np.ndarray]:
    """The value and kind of each cell. Plain numbers convert in blocks, and only the rest one by one."""
    values, kinds = np.full(cells.shape, np.nan), np.zeros(cells.shape, np.uint8)
    mark, step = decimal_mark(cells, default_mark), 50_000 // (len(cells) + 1) + 1
    for start in range(0, cells.shape[1], step):
        block, value, kind = (array[:, start : start + step] for array in (cells, values, kinds))
        try:
            value[:] = _plain(block, mark)
        except (ValueError, TypeError):
            pass
        rest = ~np.isfinite(value)
        codes, distinct = pd.factorize(block[rest].astype(object), use_na_sentinel=False)
        parsed = np.reshape([parse(cell, mark) for cell in distinct], (-1, 2))
        value[rest], kind[rest] = parsed[codes].T
    kinds[np.isinf(values)] = TEXT
    return values, kinds


def _plain(block: np.ndarray, mark: str) -> np.ndarray:
    """The cells that start like a number, converted at once; ValueError if any needs a closer look."""
    if "_" in str(block[:3].tolist()):  # Python reads the id '309_1' as 3091
        raise ValueError
    if block.dtype == object:
        if mark == ",":
            raise ValueError
        return np.where(block == "", np.nan, block).astype(float)
    if mark == ",":  # a point between thousands becomes a comma, which does not convert
        block = np.strings.replace(np.strings.replace(block, ".", "?"), ",", ".")
    value = np.full(block.shape, np.nan)
    np.copyto(value, block, casting="unsafe", where=(block >= "-.0") & (block < ":") & (block != "."))
    return value
