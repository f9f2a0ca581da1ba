"""What the text of one cell means: a number, a gap, a value out of range, or a word."""

import re
import unicodedata
from enum import IntEnum

import numpy as np
import pandas as pd


class Kind(IntEnum):
    NUMBER = 0
    STARRED = 1  # '*0.41': the software had its doubts
    BELOW = 2  # '<LOD', '<0.5'
    UNDETECTED = 3  # no signal at all, which on a Ct scale is the highest value
    ABOVE = 4
    UNFIT = 5  # meant as a number, but infinite, ambiguous or with a unit
    WORD = 6
    GAP = 7  # 'NA' and the like
    EMPTY = 8


UNKNOWN = {"", "?", "<na>", "#n/a", "not defined", "missing value", "not available"}
UNKNOWN |= set("na n/a n.a. nan null missing".split())
NO_NUMBER = re.compile(
    r"[-–—.*]+|none|n[./]?[dmafq]\.?|qns|oor|filtered|excluded|failed|invalid|#[a-z/0]+[!?]"
    r"|no (data|value|result|sample)"
    r"|not (measured|done|run|tested|determined|applicable)"
)
TOO_LOW = re.compile(r"(oor ?)?[<≤].*|(below|under) .*|b?l?lo[dq]|b[dq]l|bl[dq]")
TOO_HIGH = re.compile(r"(oor ?)?[>≥].*|(above|over) .*|uloq|saturated")
NO_CYCLE = re.compile(r"undet(ermined)?\.?|no c[tqp]|no amp(lification)?")
NO_SIGNAL = re.compile(rf"{NO_CYCLE.pattern}|(not |non-?|un)detect(ed|able)?")
WITH_UNIT = re.compile(r"[\d.,]+ ?[fpnμumk]?(g|mol|i?u)/[dmμu]?l")
DATE = re.compile(r"(\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4})([ T].*)?")
# A number with this decimal mark, and perhaps the other mark between thousands.
WRITTEN = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?"
        rf"|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in [(".", ","), (",", ".")]
}
TYPOGRAPHIC = str.maketrans("−’", "-'")
# Most words are names such as 'S017', which no rule above could match.
PLAIN_NAME = re.compile(r"[A-Za-z][\w.-]*\d[\w.;-]*")


def clean(cell: object) -> str:
    """A cell as text, without stray spaces. A spreadsheet's 7.0 is '7'."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def text(cells: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(cells.astype(object), use_na_sentinel=False)
    cleaned = np.array([clean(cell) for cell in distinct], object)
    return pd.Series(cleaned[codes], dtype=object)


def categories(column: pd.Series) -> pd.Series:
    """Text with the commonest spelling of names that differ in case; NaN if unknown."""
    column = column.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    counts = column.value_counts().sort_index()
    commonest_last = counts.sort_values(ascending=False, kind="stable").index[::-1]
    spelling = {name.casefold(): name for name in commonest_last}
    known = {word: name for word, name in spelling.items() if word not in UNKNOWN}
    return column.str.casefold().map(known).astype(object)


def readings(word: str) -> dict[str, float]:
    """The number that a word stands for, under each decimal mark that makes it one."""
    return {
        mark: float(re.sub(rf"[^\de+{mark}-]", "", word).replace(",", "."))
        for mark, pattern in WRITTEN.items()
        if pattern.fullmatch(word)
    }


def bare(cell: str) -> str:
    """A cell in lower case, without the signs that may stand around a number."""
    return _normal(cell).lstrip("<>≤≥=~* ").rstrip("%* ")


def parse(cell: str, mark: str) -> tuple[float, Kind]:
    """A cell's value and kind. '1,234' is unfit unless the decimal `mark` is known."""
    if PLAIN_NAME.fullmatch(cell):
        return np.nan, Kind.WORD
    word = _normal(cell)
    if not word:
        return np.nan, Kind.EMPTY
    if word in UNKNOWN or NO_NUMBER.fullmatch(word):
        return np.nan, Kind.GAP

    kind = _kind(word)
    found = readings(bare(word))
    if not found:
        if word.lstrip("+-") in ("inf", "infinity") or WITH_UNIT.fullmatch(word):
            return np.nan, Kind.UNFIT
        return np.nan, Kind.WORD if kind <= Kind.STARRED else kind
    if len(set(found.values())) > 1 and not mark and "," in word:
        return np.nan, Kind.UNFIT
    value = found.get(mark or ".", max(found.values()))
    return (value, kind) if np.isfinite(value) else (np.nan, Kind.UNFIT)


def _normal(cell: str) -> str:
    return unicodedata.normalize("NFKC", clean(cell)).casefold().translate(TYPOGRAPHIC)


def _kind(word: str) -> Kind:
    if NO_SIGNAL.fullmatch(word):
        return Kind.UNDETECTED
    if TOO_LOW.fullmatch(word):
        return Kind.BELOW
    if TOO_HIGH.fullmatch(word):
        return Kind.ABOVE
    return Kind.STARRED if "*" in word else Kind.NUMBER
