"""The default model: the panel's means differ by class, and other features depend on it
alike in every class.

That shared dependence cancels against the model with no marker, which leaves a Bayes
factor that involves the panel alone. Chapter 06 derives everything here.
"""

from typing import Self

import numpy as np
from scipy.linalg import orth

from bmslit import pairs
from bmslit.errors import InputError
from bmslit.estimator import Training
from bmslit.panel.minors import Minors
from bmslit.panel.model import Model
from bmslit.panel.priors import PanelPrior
from bmslit.panel.scores import NormalScores


class Conditional(Model):
    """Gaussian classes with a shared covariance, on normal scores.

    eta: a class's mean is a priori N(0, covariance / eta), so a larger value expects
        weaker markers. The default expects the effects that a study of this size has
        the power to see: N / 20, kept between 1 and 8, or class differences of between
        1.4 and 0.5 standard deviations.
    nu: the covariance of s features is a priori inverse-Wishart((nu - 1) I, nu + s), so
        a larger value expects weaker correlations.
    threshold: recommend a panel only if P(some marker) is at least this.
    """

    # a prediction loses more by a weak marker left out than by an idle one let in
    lean = 4 / 3
    use_pairs = True

    def __init__(
        self, eta: float | None = None, nu: float = 3.0, threshold: float = 0.9
    ) -> None:
        self.eta, self.nu, self.threshold = eta, nu, threshold

    def fit(
        self, data: Training, names: np.ndarray, order: np.ndarray, classes: np.ndarray
    ) -> Self:
        self.eta_ = (
            float(np.clip(len(data.y) / 20, 1, 8)) if self.eta is None else self.eta
        )
        if not (self.eta_ > 0 and self.nu > 1):
            raise InputError("Conditional needs eta above 0 and nu above 1.")
        self.scores_ = NormalScores(data.X)
        self.covariate_scores_ = NormalScores(data.Z)
        self.design_ = self._design(np.eye(len(classes))[data.y], data.Z)
        X = self.scores_.scores
        known, Y = np.hsplit(self.design_, [-len(classes)])
        self.blocks_ = 0
        if data.subjects is not None:  # each subject has an intercept of its own
            X, known, Y = (pairs.within(A, data.subjects) for A in (X, known, Y))
            self.blocks_ = data.subjects.max() + 1
        nuisance = orth(known, rcond=1e-6)
        X, Y = (A - nuisance @ (nuisance.T @ A) for A in (X, Y))
        contrasts, lengths, _ = np.linalg.svd(Y, full_matrices=False)
        if (lengths > 1e-6).sum() < len(classes) - 1:
            raise InputError(
                "The covariates coincide with the classes, so no marker can be told "
                "from them."
            )
        self.contrasts_, self.information_ = contrasts[:, :-1], lengths[:-1] ** 2
        self.dof_ = len(X) - self.blocks_ - nuisance.shape[1]
        self.ridge_ = (
            self.nu - 1 + np.maximum(len(X) - (self.scores_.scores**2).sum(axis=0), 0)
        )
        self.evidence_ = self._minors(X, self.ridge_)
        return self

    def _design(self, Y: np.ndarray, Z: np.ndarray) -> np.ndarray:
        """An intercept, the covariates, powers of the continuous ones' scores, and the
        class indicators Y.

        A feature that follows a covariate along a curve, as a feature's normal scores
        often do, would leave a residual that knows the class. The powers take that up,
        as far as the samples can afford.
        """
        known = self.covariate_scores_
        continuous = np.flatnonzero(
            [len(np.unique(column)) > 2 for column in known.X.T]
        )
        degree = min(4, len(known.X) // (25 * len(continuous) or 1))
        scores = known.transform(Z, continuous)
        return np.column_stack(
            [np.ones(len(Z)), Z, *(scores ** (k + 1) for k in range(degree)), Y]
        )

    def _minors(self, X: np.ndarray, ridge: np.ndarray) -> Minors:
        """log BF(A) = (s / 2) sum_b log(eta / (eta + l_b)) - ((nu + s + n) / 2)
        log(|W_AA| / |T_AA|).

        T = ridge + X'X. W is T less one term u_b u_b' for each class contrast, whose
        information is l_b. Taking those off in turn, the determinant lemma makes |W_AA|
        / |T_AA| a product of 1 - q_b.
        """
        varies = (X**2).sum(axis=0) > 1e-12
        factors, borders, size = [], [], np.arange(X.shape[1] + 1)
        for contrast, information in zip(
            self.contrasts_.T, self.information_, strict=True
        ):
            shrinkage, projection = self.eta_ / (self.eta_ + information), contrast @ X
            scale = np.sqrt(ridge + (X**2).sum(axis=0))
            factors.append((X / scale).T)
            borders.append(np.sqrt(1 - shrinkage) * projection / scale)
            X = X - (1 - np.sqrt(shrinkage)) * np.outer(contrast, projection)
        ones = np.ones((len(factors), len(size)))
        return Minors(
            factor=np.ascontiguousarray(factors),
            border=np.array(borders),
            weight=-ones * (self.nu + size + self.dof_) / 2,
            offset=ones,
            slope=-ones,
            by_size=size
            / 2
            * np.log(self.eta_ / (self.eta_ + self.information_)).sum(),
            by_feature=np.where(varies, 0.0, -100.0),  # a constant cannot be a marker
            determinants=False,
        )

    def log_predictive(
        self, panels: np.ndarray, X: np.ndarray, Z: np.ndarray
    ) -> np.ndarray:
        """Multivariate t densities: a conjugate regression of the panel on the
        covariates and the class.
        """
        columns, panels = np.unique(panels, return_inverse=True)
        old = self.scores_.scores[:, columns]
        new = self.scores_.transform(X, columns)
        D = self.design_
        K, s = len(self.information_) + 1, panels.shape[1]
        shrinkage = np.diag([0] * (D.shape[1] - K) + [self.eta_] * K)
        inverse = np.linalg.pinv(D.T @ D + shrinkage, 1e-12, hermitian=True)
        coefficients = inverse @ D.T @ old
        W = np.diag(self.ridge_[columns]) + old.T @ (old - D @ coefficients)
        precision = np.linalg.inv(W[panels[:, :, None], panels[:, None, :]])

        out = np.empty((len(panels), len(X), K))
        # The rows of a pair mirror each other, as those of a new pair will.
        power = (self.nu + s + self.dof_ + self.blocks_ + 1) / 2
        for k in range(K):
            design = self._design(np.eye(K)[[k] * len(X)], Z)
            spread = 1 + (design @ inverse * design).sum(axis=1)
            residual = (new - design @ coefficients).T[panels]  # (panels, s, samples)
            distance = (residual * (precision @ residual)).sum(axis=1)
            out[..., k] = -s / 2 * np.log(spread) - power * np.log1p(distance / spread)
        return out

    def panel_prior(self) -> PanelPrior:
        return PanelPrior(sizes="sparse")

    def largest(self, features: int) -> int:
        """N / 5, or N / log P if that is less. Larger panels can be found that fit any
        labels.
        """
        return min(features, max(1, int((self.dof_ + 1) / max(5, np.log(features)))))

    def ceiling(self) -> float:
        perfect = self.contrasts_[:, :1] * np.sqrt(len(self.design_))
        return float(
            self._minors(perfect, np.array([self.nu - 1])).score(np.array([[0]]))[0]
        )
