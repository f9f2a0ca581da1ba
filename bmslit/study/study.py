"""A study as read: measurements, labels and design, with an account of what reading
did.
"""

from dataclasses import dataclass, field
from html import escape

import pandas as pd

from bmslit.study.prepare import Prepare


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `read_study` returns. `X`, `y`, `covariates` and `groups` share one index of
    sample ids.
    """

    X: pd.DataFrame  # samples x features, on the file's scale, NaN where missing
    y: pd.Series  # categorical; the first category is the control class
    covariates: pd.DataFrame | None = None
    groups: pd.Series | None = None  # the subject of each sample
    format: str = "table"
    missing: str = "random"  # what a gap means: "low" or "random"
    normalize: str = "none"  # "none" or "median"
    notes: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)  # file name -> SHA-256
    log: bool | str = "auto"  # False for formats that are logged already
    # True for cells of X that stand in for '<LOD' and the like
    below_limit: pd.DataFrame | None = None

    def preparation(self) -> Prepare:
        """An unfitted `Prepare` with this study's settings."""
        return Prepare(log=self.log, normalize=self.normalize, missing=self.missing)

    def __repr__(self) -> str:
        counts = [
            f"{name} ({n})" for name, n in self.y.value_counts(sort=False).items()
        ]
        classes = (" < " if self.y.cat.ordered else ", ").join(counts)
        return (
            f"Study of {len(self.X):,} samples and {self.X.shape[1]:,} features: "
            f"{classes}"
        )

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<p><b>{escape(repr(self))}</b></p><ul>{notes}</ul>"
