"""Does a gene differ between the stages, and does any gene at all? Rank tests, derived
in chapter 09.
"""

import numpy as np
from numpy.random import Generator
from scipy import linalg, special, stats

from bmslit import pairs

SHUFFLES = 399
LEVEL = 0.025  # the chance that labels unrelated to the genes are said to show a signal
# the prior variance of a real gene's z score, beyond the 1 that noise gives
EFFECT = 4.0


class Association:
    """Each gene's normal scores beside K - 1 contrasts of the stages.

    Both are freed of the covariates Z and, in a paired design, of the `subjects`.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        Z: np.ndarray,
        subjects: np.ndarray | None = None,
    ) -> None:
        self.subjects = subjects
        intercepts = 1 if subjects is None else subjects.max() + 1
        self.known = linalg.orth(self._centred(Z), rcond=1e-9)
        self.freedom = max(len(y) - intercepts - self.known.shape[1], 1)
        ranks = stats.rankdata(self._unexplained(X).round(9), axis=0)
        scores = self._unexplained(special.ndtri((ranks - 0.5) / len(y)))
        self.scores = (
            scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-3)
        ).astype(np.float32)
        self.stages = self._unexplained(
            np.column_stack([y, *(y == k for k in range(1, y.max()))])
        )

    def _centred(self, A: np.ndarray) -> np.ndarray:
        if self.subjects is None:
            return A - A.mean(axis=0)
        return pairs.within(A, self.subjects)

    def _unexplained(self, A: np.ndarray) -> np.ndarray:
        A = self._centred(A)
        return A - self.known @ (self.known.T @ A)

    def _shuffled(self, rng: Generator) -> np.ndarray:
        if self.subjects is None:
            return rng.permutation(self.stages)
        return self.stages[pairs.shuffle_within(rng, self.subjects)]

    def squares(self, stages: np.ndarray) -> np.ndarray:
        """z^2 for each contrast and gene. The first contrast is the trend, and the rest
        are orthogonal.
        """
        contrasts = np.linalg.qr(self._unexplained(stages))[0].astype(np.float32)
        return self.freedom * (contrasts.T @ self.scores) ** 2

    def pvalues(self) -> tuple[np.ndarray, np.ndarray]:
        """For each gene, the F tests of a trend and of any difference between the
        stages.
        """
        share = (
            self.squares(self.stages).astype(float).cumsum(axis=0) / self.freedom
        ).clip(0, 1)
        trend, difference = (
            special.betaincc(d / 2, max(self.freedom - d, 1) / 2, share[d - 1])
            for d in (1, len(share))
        )
        return trend, difference

    def qvalues(self) -> np.ndarray:
        """Benjamini-Hochberg on the better of each gene's two tests, which pays for
        having had a choice.
        """
        return stats.false_discovery_control(
            np.minimum(2 * np.minimum(*self.pvalues()), 1)
        )

    def evidence(self, stages: np.ndarray) -> float:
        """The log Bayes factor, up to a constant, that one gene has a trend, or any
        difference at all.

        With d contrasts, a gene's is (1 + EFFECT)^(-d / 2) exp(sum of z^2 / 2 * EFFECT
        / (1 + EFFECT)).
        """
        terms = self.squares(stages) * (EFFECT / (1 + EFFECT) / 2) - float(
            np.log1p(EFFECT) / 2
        )
        log_factors = np.concatenate([terms[0], terms.sum(axis=0)])
        return float(
            log_factors.max() + np.log(np.exp(log_factors - log_factors.max()).sum())
        )

    def signal(self, rng: Generator) -> float:
        """The permutation p-value of "no gene is related to the stages", over every
        gene at once.
        """
        observed = self.evidence(self.stages) - 1e-4  # a tie counts against the signal
        as_strong = sum(
            self.evidence(self._shuffled(rng)) >= observed for _ in range(SHUFFLES)
        )
        return (1 + as_strong) / (1 + SHUFFLES)
