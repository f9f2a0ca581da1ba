"""What the third stage gives: measurements, and what the file says of each sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmslit.study.layout import Format


@dataclass(frozen=True, eq=False)
class Table:
    """A study before its classes are chosen."""

    X: pd.DataFrame  # samples x features: the number in each cell, if it has one
    kinds: np.ndarray  # of each cell of X
    about: pd.DataFrame  # text, a row for each sample
    name: str
    format: Format
    notes: list[str]
    decisions: dict[str, str]  # what each stage decided, for `bmslit check`
    orders: dict[str, list[str]]  # of the columns that came as ordered categories
    annotations: list[str]  # columns of the file that are in neither X nor `about`
