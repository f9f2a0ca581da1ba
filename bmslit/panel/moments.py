"""All that a Gaussian model needs from a set of samples: their count, mean and scatter
(chapter 01).

The formulas here and in `conjugacy` take leading batch axes, so that one call can treat
many studies.
"""

from typing import Any, NamedTuple

import numpy as np


class Moments(NamedTuple):
    """The scatter is n times the empirical covariance R of Dridi et al."""

    n: Any  # (...), a count
    mean: np.ndarray  # (..., d)
    scatter: np.ndarray  # (..., d, d)

    @classmethod
    def of(cls, X: np.ndarray) -> "Moments":
        """The moments of the rows of X. Centring first keeps a small spread around a
        large mean.
        """
        mean = X.sum(axis=-2) / max(X.shape[-2], 1)
        centred = X - mean[..., None, :]
        return cls(X.shape[-2], mean, centred.mT @ centred)

    def pooled(self, other: "Moments") -> "Moments":
        """The moments of both sets together: S = S_1 + S_2 + (n_1 n_2 / n) gap gap'."""
        n, gap = self.n + other.n, other.mean - self.mean
        share = np.asarray(other.n / np.maximum(n, 1))
        scatter = self.scatter + other.scatter + outer(gap, self.n * share)
        return Moments(n, self.mean + share[..., None] * gap, scatter)

    def block(self, columns: np.ndarray) -> "Moments":
        """The moments of some proteins only."""
        return Moments(
            self.n, self.mean[..., columns], submatrix(self.scatter, columns)
        )

    def log_likelihood(self, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """Equations (5) and (22): the sum of log N(x; mean, precision) over the
        samples.
        """
        spread = self.scatter + outer(self.mean - mean, self.n)
        constant = log_det(precision) - self.mean.shape[-1] * np.log(2 * np.pi)
        return (self.n * constant - (precision * spread).sum(axis=(-2, -1))) / 2


def outer(v: np.ndarray, weight: Any = 1.0) -> np.ndarray:
    """weight v v'"""
    return np.asarray(weight)[..., None, None] * v[..., :, None] * v[..., None, :]


def submatrix(M: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The rows and columns of M that `columns` names."""
    return M[..., columns[..., :, None], columns[..., None, :]]


def log_det(M: np.ndarray) -> np.ndarray:
    """log|M|, which is 0 for a matrix with no rows."""
    return np.linalg.slogdet(M)[1]
