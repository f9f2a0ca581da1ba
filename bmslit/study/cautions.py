"""What a reader must know to judge an answer, when no option can mend it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    """One reason to doubt an answer, with the columns or samples that it concerns."""

    kind: str  # such as "imbalance"; docs/checks.md lists them
    text: str
    columns: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text
