"""Put every feature on one scale, without looking at the labels."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from bmslit.inputs import Standardiser


class NormalScores:
    """Replace each value by the normal quantile of its rank, so that skew and outliers
    cannot pose as signal.

    Ranks hide a gap between two clusters. A feature with kurtosis below 2 is far
    flatter than a Gaussian and has no tail to fear, so it keeps its values. Either way
    the result is centred and scaled, and a missing value becomes 0, the mean. A column
    that is mostly gaps or ties is not scaled up beyond `STRETCH`, which would make
    outliers of its few other values.
    """

    STRETCH = 2**0.5

    def __init__(self, X: np.ndarray) -> None:
        seen = ~np.isnan(X)
        count = np.maximum(seen.sum(axis=0), 1)
        values = Standardiser(X)(X)
        flat = (values**2 * values**2).sum(axis=0) < 2 * count
        ranks = rankdata(np.where(seen, X, np.inf), axis=0)
        scores = np.where(
            seen, np.where(flat, values, ndtri((ranks - 0.5) / count)), 0.0
        )
        scores -= seen * scores.sum(axis=0) / count
        scores /= np.maximum(scores.std(axis=0), 1 / self.STRETCH)
        self.X, self.scores = X, scores

    def transform(self, X: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Scores for these columns of new samples, read off between the training
        values.
        """
        out = np.zeros((len(X), len(columns)))
        for k, j in enumerate(columns):
            seen = ~np.isnan(self.X[:, j])
            values, first = np.unique(self.X[seen, j], return_index=True)
            if len(values):
                out[:, k] = np.nan_to_num(
                    np.interp(X[:, j], values, self.scores[seen, j][first])
                )
        return out
