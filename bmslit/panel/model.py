"""The contract between models and searches: a model scores a subset, a search picks the
subsets.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator

from bmslit.estimator import Training
from bmslit.panel.priors import PanelPrior

Panel = tuple[int, ...]  # column numbers, sorted


def with_each(panel: Panel, columns: np.ndarray) -> np.ndarray:
    """The panel with each of these columns added in turn, as rows."""
    return np.column_stack(
        [np.tile(np.array(panel, dtype=int), (len(columns), 1)), columns]
    )


class Evidence(Protocol):
    """The log evidence of any panel, for one set of data."""

    def score(self, panels: np.ndarray) -> np.ndarray:
        """The log evidence of each row of `panels`, a (count, size) array of column
        numbers.
        """

    def walker(
        self, columns: np.ndarray, largest: int
    ) -> tuple[Callable[..., float], Any]:
        """For a chain among `columns`: a `register_jitable` function `extend`, and its
        first argument.

        `extend(state, members, out)` returns the log evidence of `members` (positions
        in `columns`), and writes to `out[j]` that of `members` with j added.
        """


class Posterior(NamedTuple):
    """What a search finds."""

    inclusion: np.ndarray  # (P,)
    sizes: np.ndarray  # (largest + 1,)
    top: dict[Panel, float]  # the best panels, with their log posterior probabilities
    # weights that stand in for the whole posterior in predictions
    mixture: dict[Panel, float]
    visited: int  # panels scored by an exact search; steps taken by a sampled one
    # the largest Monte Carlo standard error in `inclusion` and `sizes`
    error: float = 0.0

    def ranked(self) -> list[Panel]:
        """The best panels in order. Ties go by column, and columns are in order of
        name.
        """
        return [
            panel
            for _, panel in sorted(
                zip(-np.round([*self.top.values()], 8), self.top, strict=True)
            )
        ]


class Model(BaseEstimator):
    """A model for `PanelSelector`. The defaults here are the decision rule of Dridi et
    al.
    """

    evidence_: Evidence
    threshold = 0.0  # recommend a panel only if P(some marker) is at least this
    use_pairs = False  # whether it can judge differences within subjects
    lean = 1.0  # in predictions, a panel's weight gains this factor for each member

    def fit(
        self, data: Training, names: np.ndarray, order: np.ndarray, classes: np.ndarray
    ) -> Self:
        """Set `evidence_`. `data.X[:, j]` is the caller's column `order[j]`, named
        `names[order[j]]`.
        """
        raise NotImplementedError

    def log_predictive(
        self, panels: np.ndarray, X: np.ndarray, Z: np.ndarray
    ) -> np.ndarray:
        """log p(sample | class, panel), up to a term that classes share: (panels,
        samples, classes).
        """
        raise NotImplementedError

    def panel_prior(self) -> PanelPrior:
        """The prior over panels when the user gives none."""
        return PanelPrior(sizes="uniform")

    def largest(self, features: int) -> int:
        """The largest panel that the fitted model can judge."""
        return features

    def ceiling(self) -> float:
        """The log Bayes factor of a feature that separated these classes perfectly."""
        return np.inf
