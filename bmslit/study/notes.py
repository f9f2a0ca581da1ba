"""Notes say what reading did. Nothing is left out of a study without one."""

from collections.abc import Iterable

from bmslit.errors import listing


def sentence(what: str, names: Iterable[object]) -> str:
    """How many things, and which, something was done to."""
    names = list(dict.fromkeys(names))
    return f"{what} ({len(names):,}): {listing(names)}."


def tell(notes: list[str], what: str, names: Iterable[object]) -> None:
    """Add that sentence to the notes, if there are any such things."""
    if names := list(names):
        notes.append(sentence(what, names))
