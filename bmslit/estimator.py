"""What the estimators share: checked input, in order, with one row for each subject."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bmslit import pairs
from bmslit.errors import InputError, listing
from bmslit.inputs import Covariates, Standardiser, aligned, subject_numbers


class Training(NamedTuple):
    """Training data, in an order that does not depend on how rows and columns came."""

    X: np.ndarray  # (n, p), NaN where missing
    y: np.ndarray  # (n,), class numbers
    Z: np.ndarray  # (n, f), covariates as standardised numbers; f may be 0
    # In a paired design, each row's subject. X and Z then hold differences from the
    # subject's mean, so each subject has used up one degree of freedom.
    subjects: np.ndarray | None = None


class Estimator(BaseEstimator):
    """A scikit-learn estimator that takes gaps, covariates and subjects."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training(
        self,
        X: Any,
        y: Any,
        covariates: Any,
        groups: Any,
        stages: np.ndarray | None = None,
        use_pairs: bool = True,
    ) -> Training:
        """Check and arrange what `fit` was given.

        Sets `classes_` (sorted), `names_`, `order_` (the caller's column numbers) and
        `paired_`. Classes are numbered in the order of `stages`, if there are any.
        """
        X, y, covariates, groups = aligned(
            X=X, y=y, covariates=covariates, groups=groups
        )
        X, y = validate_data(
            self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError(
                f"There is only one class, {listing(self.classes_)}; two are needed."
            )
        self._numbered = self.classes_ if stages is None else stages
        y = pd.Index(self._numbered).get_indexer(y)
        self.covariates_ = None if covariates is None else Covariates(covariates)
        Z = self._covariates(covariates, len(X))
        self._order_columns(X, y)

        table = np.column_stack([y, Z, X[:, self.order_]])
        rows = sorted(range(len(table)), key=lambda i: table[i].tobytes())
        values, y = table[rows, 1:], y[rows]
        self.paired_ = False
        if groups is not None:
            subjects = pd.factorize(subject_numbers(groups, len(X))[rows])[0]
            values, y, subjects = pairs.subject_means(values, y, subjects)
            self.paired_ = use_pairs and pairs.is_paired(y, subjects)

        Z, X = map(np.ascontiguousarray, np.hsplit(values, [Z.shape[1]]))
        if not self.paired_:
            return Training(X, y.astype(np.int64), Z)
        self._unpaired = Training(X, y, Z)
        kept = pairs.has_partner(subjects)
        subjects = pd.factorize(subjects[kept])[0]
        X, Z = pairs.within(X[kept], subjects), pairs.within(Z[kept], subjects)
        return Training(X, y[kept].astype(np.int64), Z, subjects)

    def _order_columns(self, X: np.ndarray, y: np.ndarray) -> None:
        if hasattr(self, "feature_names_in_"):
            self.names_ = self.feature_names_in_
            self.order_ = np.argsort(self.feature_names_in_)
        else:  # without names, a column is known by its values in each class
            self.names_ = np.array([f"x{j}" for j in range(X.shape[1])], dtype=object)
            by_class = [np.sort(X[y == k], axis=0) for k in np.unique(y)]
            self.order_ = np.lexsort(np.vstack(by_class))

    def _covariates(self, covariates: Any, n: int) -> np.ndarray:
        if self.covariates_ is None:
            return np.empty((n, 0))
        Z = self.covariates_(covariates)
        if len(Z) != n:
            raise InputError(f"There are {n} samples, but covariates for {len(Z)}.")
        return Z


class Classifier(ClassifierMixin, Estimator):
    """What `PanelSelector` and `OrdinalProbit` do alike, once fitted."""

    def predict(self, X: Any, covariates: Any = None, groups: Any = None) -> np.ndarray:
        """The most probable class of each sample."""
        probability = self.predict_proba(X, covariates, groups)
        return self.classes_[probability.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples that are predicted rightly."""
        return super().score(*aligned(X=X, y=y, sample_weight=sample_weight))

    def _members(self) -> np.ndarray:
        """The recommended features, as columns of the training data."""
        return np.flatnonzero(self.get_support()[self.order_])

    def _new(self, X: Any, covariates: Any) -> tuple[np.ndarray, np.ndarray]:
        """New samples and their covariates, laid out as the training data were."""
        check_is_fitted(self)
        if absent := getattr(X, "attrs", {}).get("absent"):
            markers = self.names_[self.order_[self._members()]]
            if lacking := listing(name for name in markers if name in absent):
                raise InputError(
                    f"The table lacks the markers {lacking}. Add them, or use "
                    "predict_cohort, which refits the model without them."
                )
        X, covariates = aligned(X=X, covariates=covariates)
        X = validate_data(
            self, X, reset=False, dtype=float, ensure_all_finite="allow-nan"
        )
        return X[:, self.order_], self._covariates(covariates, len(X))

    def _probabilities(
        self,
        model: Callable[[np.ndarray, np.ndarray], np.ndarray],
        X: Any,
        covariates: Any,
        groups: Any,
    ) -> np.ndarray:
        """What `model(X, Z)` says of new samples, with a column for each of `classes_`.

        After a paired fit, the model judges differences within subjects. It cannot
        judge a sample with no partner, which gets a logistic regression on the panel.
        """
        X, covariates, groups = aligned(X=X, covariates=covariates, groups=groups)
        X, Z = self._new(X, covariates)
        if self.paired_:
            probability = self._without_partner(X, Z)
            if groups is not None:
                subjects = subject_numbers(groups, len(X))
                if (rows := pairs.has_partner(subjects)).any():
                    X, Z = pairs.within(X, subjects), pairs.within(Z, subjects)
                    probability[rows] = model(X[rows], Z[rows])
        else:
            probability = model(X, Z)
        return probability[:, pd.Index(self._numbered).get_indexer(self.classes_)]

    def _without_partner(self, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
        known, members = self._unpaired, self._members()
        standardise = Standardiser(known.X[:, members])
        old = np.column_stack([standardise(known.X[:, members]), known.Z])
        new = np.column_stack([standardise(X[:, members]), Z])
        return Prevalence(known.y, old)(new)

    def _repr_html_inner(self) -> str:
        """What Jupyter shows: once fitted, the verdict and the first markers."""
        if not hasattr(self, "markers_"):
            return super()._repr_html_inner()
        first = self.markers_.head(max(5, self.markers_["selected"].sum()))
        table = first.to_html(index=False, float_format="{:.2f}".format)
        return f"<p>{escape(self._verdict())}</p>{table}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}


class Prevalence:
    """How probable each class is: from its share, or from the columns of Z."""

    def __init__(self, y: np.ndarray, Z: np.ndarray) -> None:
        self.share = (np.bincount(y) + 1) / (len(y) + y.max() + 1)
        self.model = LogisticRegression().fit(Z, y) if Z.shape[1] else None

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        if self.model is None:
            return np.tile(self.share, (len(Z), 1))
        return self.model.predict_proba(Z)


def generator(random_state: Any) -> np.random.Generator:
    """A generator that can spawn others, from any kind of `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def at_fdr(error: np.ndarray, fdr: float) -> np.ndarray:
    """The longest list of positions, surest first, with a mean `error` within `fdr`."""
    ranked = np.argsort(error, kind="stable")
    return ranked[np.cumsum(error[ranked]) <= fdr * np.arange(1, len(ranked) + 1)]
