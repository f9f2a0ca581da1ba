"""The paper's first step: an ordinal logistic regression for each gene, with
Benjamini-Hochberg.
"""

import math
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from bmslit.errors import InputError
from bmslit.estimator import Estimator, generator
from bmslit.inputs import Standardiser
from bmslit.ordinal.association import LEVEL, Association
from bmslit.ordinal.linalg import Array, add, cholesky, compiled, dot, invert
from bmslit.ordinal.stages import stage_order


@compiled
def derivatives(D: Array, y: Array, point: Array) -> tuple[float, Array, Array]:
    """The log likelihood, score and information of P(y <= k) = expit(gamma_k - d'beta),
    at (beta, gamma).
    """
    (n, q), size = D.shape, len(point)
    total, score, information = 0.0, np.zeros(size), np.zeros((size, size))
    for i in range(n):
        up, low, linear = q + y[i], q + y[i] - 1, dot(D[i], point)
        above = 1 / (1 + math.exp(linear - point[up])) if up < size else 1.0
        below = 1 / (1 + math.exp(linear - point[low])) if low >= q else 0.0
        total += math.log(above - below)
        # the logistic densities at the two ends
        a, b = above * (1 - above), below * (1 - below)
        for j in range(q):
            score[j] += (above + below - 1) * D[i, j]
            for k in range(j, q):
                information[j, k] += (a + b) * D[i, j] * D[i, k]
        for end, density, sign in ((up, a, 1.0), (low, b, -1.0)):
            if q <= end < size:
                score[end] += sign * density / (above - below)
                information[end, end] += density + a * b / (above - below) ** 2
                for j in range(q):
                    information[j, end] -= density * D[i, j]
        if low >= q and up < size:
            information[low, up] -= a * b / (above - below) ** 2
    return total, score, information


@compiled
def maximise(D: Array, y: Array, point: Array) -> tuple[float, Array]:
    """Newton's method with step halving. If a gene separates the stages, it stops near
    the supremum.
    """
    best, step, trial = -np.inf, np.zeros(len(point)), point.copy()
    for _ in range(60):
        total, score, information = derivatives(D, y, trial)
        if total >= best:
            best, point = total, trial.copy()
            # a constant has no information
            root = invert(cholesky(information, 1e-8, np.eye(len(point))))
            step = root @ (score @ root)
            if dot(step, score) < 1e-10:
                break
            add(trial, 1.0, step)
        else:
            add(step, -0.5, step)
            add(trial, -1.0, step)
    return best, point


def ordinal_logistic(X: Array, y: Array, Z: Array) -> tuple[Array, Array]:
    """Each gene's slope beside the covariates Z, and its likelihood-ratio p-value."""
    D = np.column_stack([np.zeros(len(y)), Z])
    cutpoints = special.logit(np.bincount(y).cumsum()[:-1] / len(y))
    null, start = maximise(D, y, np.r_[np.zeros(D.shape[1]), cutpoints])
    slopes, gains = np.empty((2, X.shape[1]))
    for j, D[:, 0] in enumerate(X.T):
        best, point = maximise(D, y, start)
        slopes[j], gains[j] = point[0], best - null
    return slopes, stats.chi2.sf(2 * gains, 1)


class OrdinalScreen(SelectorMixin, Estimator):
    """Keeps the genes that differ between ordered stages, at a false discovery rate
    `fdr`.

    `test="trend"` is the paper's ordinal logistic regression. `test="any"` is an F test
    on normal scores, which also finds a gene that rises and then falls. `order` lists
    the stages, if y does not order them.

    A later step cannot tell chosen genes from real ones, so nothing passes unless the
    whole table shows a signal (`signal_`, a permutation p-value). `transform` then
    gives one column of zeros, and a Pipeline still runs. Also fitted: `pvalues_`,
    `qvalues_` and `coef_`, the slope per unit of each gene.
    """

    def __init__(
        self,
        fdr: float = 0.05,
        test: str = "trend",
        order: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.fdr = fdr
        self.test = test
        self.order = order
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, covariates: Any = None, groups: Any = None
    ) -> "OrdinalScreen":
        """Test each gene for what it adds to the covariates. Gaps take the gene's
        mean.
        """
        if self.test not in ("trend", "any") or not 0 < self.fdr <= 1:
            raise InputError(
                "test must be 'trend' or 'any', and fdr above 0 and at most 1."
            )
        stages = stage_order(y, self.order)
        X, y, Z, subjects = self._training(X, y, covariates, groups, stages)
        standardise, back = Standardiser(X), np.argsort(self.order_)
        X = standardise(X)
        association = Association(X, y, Z, subjects)
        slopes, pvalues = ordinal_logistic(X, y, Z)
        if self.test == "any":
            pvalues = association.pvalues()[1]
        elif self.paired_:  # the regression takes its rows for independent
            pvalues = association.pvalues()[0]
        self.coef_ = (slopes / standardise.scale)[back]
        self.pvalues_ = pvalues[back]
        self.qvalues_ = stats.false_discovery_control(self.pvalues_)
        self.signal_ = association.signal(generator(self.random_state))
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return (self.qvalues_ <= self.fdr) & (self.signal_ <= LEVEL)

    def _transform(self, X: Any) -> Any:
        return (
            super()._transform(X)
            if self.get_support().any()
            else np.zeros((X.shape[0], 1))
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = super().get_feature_names_out(input_features)
        return names if len(names) else np.array(["no gene passed"], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
