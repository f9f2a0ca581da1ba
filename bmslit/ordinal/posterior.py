"""The two forms of the model, as one or several probits on the one sampler, and what
their draws predict.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bmslit.ordinal.linalg import Array
from bmslit.ordinal.sampler import Verdict


def probits(y: Array, form: str) -> list[tuple[Array, Array]]:
    """The samples and labels of each probit. Sequential: of those who reached stage k,
    who went further?
    """
    if form == "cumulative":
        return [(np.arange(len(y)), y)]
    return [
        (np.flatnonzero(y >= k), (y[y >= k] > k).astype(np.int64))
        for k in range(y.max())
    ]


class Posterior(NamedTuple):
    """Draws for some columns of a design. The cumulative form has one axis, and the
    sequential K - 1.
    """

    columns: Array
    coef: Array  # (chain, draw, axis, column)
    cutpoints: Array  # (chain, draw, K - 1)
    rate: Array  # (chain, draw, axis)
    verdicts: list[Verdict]  # one for each axis

    @classmethod
    def fit(
        cls, W: Array, y: Array, columns: Array, form: str, sample: Callable
    ) -> "Posterior":
        """`sample(W, y)` runs one probit on centred samples; its cutpoints are then
        moved back.
        """
        parts, cutpoints, rates, verdicts = probits(y, form), [], [], []
        for axis, (rows, labels) in enumerate(parts):
            design = W[np.ix_(rows, columns)]
            draws, verdict = sample(design - design.mean(axis=0), labels)
            rate, theta, gamma = np.split(draws, [1, 1 + len(columns)], axis=2)
            if not axis:
                coef = np.empty(
                    (*theta.shape[:2], len(parts), len(columns)), np.float32
                )
            coef[:, :, axis] = theta
            cutpoints.append(
                gamma + theta @ design.mean(axis=0, dtype=np.float32)[:, None]
            )
            rates.append(rate.copy())
            verdicts.append(verdict)
            # before the next probit needs as much memory again
            del draws, rate, theta, gamma
        return cls(columns, coef, np.dstack(cutpoints), np.dstack(rates), verdicts)

    def summary(
        self, genes: int, axes: list[str], median: bool
    ) -> tuple[Array, pd.DataFrame]:
        """Estimates as (axis, gene), and a row for each gene on the axis where its sign
        is surest.
        """
        draws, figures = self.coef[..., :genes], []
        for k in range(len(axes)):
            theta = draws[:, :, k]
            # sorting copies its input
            blocks = np.array_split(theta, genes // 1000 + 1, axis=2)
            low, middle, high = np.hstack(
                [np.quantile(b, [0.025, 0.5, 0.975], axis=(0, 1)) for b in blocks]
            )
            estimate = middle if median else theta.mean(axis=(0, 1), dtype=float)
            # never quite 0 or 1
            positive = ((theta > 0).sum(axis=(0, 1)) + 0.5) / (theta[..., 0].size + 1)
            figures.append([np.maximum(positive, 1 - positive), estimate, low, high])
        probability, coef = (table := np.array(figures))[:, 0], table[:, 1]
        surest = np.argmax(probability + 1e-6 * abs(coef), axis=0)
        names = ["probability", "coefficient", "low", "high"]
        rows = pd.DataFrame(table[surest, :, np.arange(genes)], columns=names)
        return coef, rows.assign(boundary=np.array(axes)[surest])

    def score(self, W: Array) -> Array:
        """The posterior mean of w' theta, as (sample, axis)."""
        return W[:, self.columns] @ self.coef.mean(axis=(0, 1), dtype=float).T

    def predict_proba(self, W: Array) -> Array:
        """(3), averaged over draws. Sequential: P(y > k) is the product of Phi(w'
        theta_j - gamma_j) to k.
        """
        step = max(self.coef.shape[1] // 250, 1)  # neighbouring draws add little
        coef = np.concatenate(self.coef[:, ::step], dtype=float)
        cutpoints = np.concatenate(self.cutpoints[:, ::step])[..., None]
        beyond = []
        for block in np.array_split(W[:, self.columns], len(W) // 500 + 1):
            # (draw, K - 1, sample)
            passes = ndtr(np.tensordot(coef, block.T, 1) - cutpoints)
            beyond.append(
                (passes if coef.shape[1] == 1 else passes.cumprod(axis=1)).mean(axis=0)
            )
        return abs(np.diff(np.hstack(beyond).T, prepend=1, append=0))
