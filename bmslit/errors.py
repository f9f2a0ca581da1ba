"""The one error that users are meant to read, and the checks of a setting that raise
it.
"""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher, get_close_matches
from numbers import Integral, Real
from typing import Any

MAKERS = {
    "Study": "bmslit.read_study makes one from a table, and read_cohort a second one.",
    "Analysis": "bmslit.Analysis(study) makes one.",
    "BaseEstimator": "Give one such as PanelSelector() or OrdinalProbit().",
}


class InputError(ValueError):
    """Bad input. The message names the file, the column or cell, and the fix."""


def suggest(typed: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    names = {str(name).casefold(): str(name) for name in known}
    if close := get_close_matches(typed := str(typed).casefold(), names):
        # "lable"
        swapped = max(
            close, key=lambda name: SequenceMatcher(None, typed, name).quick_ratio()
        )
        return f"Did you mean {names[swapped]!r}?"
    return f"Choose from {listing(names.values())}."


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [
        repr(name if len(name) <= 80 else name[:79] + "…") for name in map(str, names)
    ]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def check(
    values: Mapping[str, Any], optional: Iterable[str] = (), **rules: Any
) -> None:
    """A rule is a list of choices, the least whole number, or a float that bounds a
    positive number.
    """
    for name, rule in rules.items():
        if (value := values[name]) is None and name in optional:
            continue
        if isinstance(rule, list):
            fits, wanted = value in rule, " or ".join(map(repr, rule))
        elif isinstance(rule, int):
            fits = isinstance(value, Integral) and int(value) >= rule
            wanted = f"a whole number from {rule}"
        else:
            fits = isinstance(value, Real) and 0 < float(value) < rule
            wanted = f"between 0 and {rule:g}"
        if not fits:
            raise InputError(f"{name} must be {wanted}, not {value!r}.")


def require(value: object, kind: type, name: str) -> None:
    """Refuse an argument of the wrong class, and say where the right one comes from."""
    if not isinstance(value, kind):
        source = MAKERS.get(kind.__name__, "")
        raise InputError(
            f"{name} must be of type {kind.__name__}, not {type(value).__name__}. "
            f"{source}"
        )
