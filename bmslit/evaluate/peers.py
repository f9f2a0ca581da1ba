"""The classifiers that a researcher would otherwise use, fed the same subjects and
covariates as ours.
"""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.multiclass import OneVsRestClassifier

from bmslit.estimator import Classifier
from bmslit.inputs import Standardiser

LASSO = "L1 logistic regression"
FOREST = "Random forest"
COVARIATES = "Covariates alone"
# features that the L1 model is offered, chosen by F test in the training data
MOST = 2000


def _lasso(y: np.ndarray, seed: int) -> LogisticRegressionCV:
    """Penalties run from one that keeps almost nothing to one a thousand times
    weaker.
    """
    penalties = 2.5 * np.sqrt(len(y)) / np.logspace(0, 3, 8)
    solver: dict[str, Any] = {"alphas": penalties, "solver": "newton-cd"}
    # scikit-learn before 1.10, as on Python 3.11
    if "alphas" not in LogisticRegressionCV().get_params():
        solver = dict(
            Cs=1 / penalties,
            solver="liblinear",
            intercept_scaling=10,
            use_legacy_attributes=False,
        )
    solver["cv"] = min(5, np.bincount(y).min())
    return LogisticRegressionCV(
        l1_ratios=[1], scoring="neg_log_loss", tol=1e-3, random_state=seed, **solver
    )


class Peer(Classifier):
    """One of `LASSO`, with its penalty tuned by inner cross-validation, `FOREST` and
    `COVARIATES`.
    """

    def __init__(self, kind: str = LASSO, random_state: int = 0) -> None:
        self.kind, self.random_state = kind, random_state

    @np.errstate(all="ignore")
    def fit(self, X: Any, y: Any, covariates: Any = None, groups: Any = None) -> Self:
        X, y, Z, _ = self._training(X, y, covariates, groups)
        self.standardise_ = Standardiser(X)
        X = self.standardise_(X)
        self.columns_ = np.flatnonzero(X.any(axis=0) & (self.kind != COVARIATES))
        if self.kind == LASSO and len(self.columns_) > MOST:
            self.columns_ = self.columns_[
                np.argsort(-f_classif(X[:, self.columns_], y)[0])[:MOST]
            ]
        X = np.column_stack([X[:, self.columns_], Z])

        if self.kind == LASSO:
            self.model_ = OneVsRestClassifier(_lasso(y, self.random_state)).fit(X, y)
            used = np.any([fit.coef_[0] for fit in self.model_.estimators_], axis=0)
            self.size_ = used[: len(self.columns_)].sum()
        elif self.kind == FOREST:
            self.model_ = RandomForestClassifier(
                200, random_state=self.random_state
            ).fit(X, y)
            self.size_ = np.count_nonzero(
                self.model_.feature_importances_[: len(self.columns_)]
            )
        else:
            self.model_, self.size_ = LogisticRegression().fit(X, y), 0
        return self

    def predict_proba(
        self, X: Any, covariates: Any = None, groups: Any = None
    ) -> np.ndarray:
        return self._probabilities(self._predict, X, covariates, groups)

    def _predict(self, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
        features = self.standardise_(X)[:, self.columns_]
        return self.model_.predict_proba(np.column_stack([features, Z]))

    def _members(self) -> np.ndarray:
        return self.columns_
