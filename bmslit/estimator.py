"""What the estimators share: they check their input, order it, and give each subject
one row.
"""

from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bmslit.errors import InputError, listing


class Training(NamedTuple):
    """Training data with rows and columns in an order that does not depend on how they
    came.
    """

    X: np.ndarray  # (n, p), NaN where missing
    y: np.ndarray  # (n,), positions in `classes_`
    Z: np.ndarray  # (n, f), covariates as standardised numbers; f may be 0


class Standardiser:
    """Gives each column mean 0 and variance 1. Gaps become 0, and so does a column that
    was constant.
    """

    def __init__(self, X: np.ndarray) -> None:
        seen = ~np.isnan(X)
        count = np.maximum(seen.sum(axis=0), 1)
        self.mean = X.sum(axis=0, where=seen) / count
        sd = np.sqrt(((X - self.mean) ** 2).sum(axis=0, where=seen) / count)
        self.scale = np.where(sd > 1e-12 * abs(self.mean), sd, np.inf)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num((X - self.mean) / self.scale, copy=False)


class Covariates:
    """Turns a table of covariates into numbers: categories become dummies, and gaps
    take the mean.
    """

    def __init__(self, table: Any) -> None:
        frame = pd.DataFrame(table)
        self.names, coded = list(frame.columns), self._code(frame)
        self.columns = sorted(coded.columns[coded.nunique() > 1])
        self.standardise = Standardiser(coded[self.columns].to_numpy())

    def __call__(self, table: Any) -> np.ndarray:
        frame = pd.DataFrame(table)
        if absent := [name for name in self.names if name not in frame]:
            raise InputError(
                f"The model was fitted with the covariates {listing(absent)}; supply "
                "them too."
            )
        coded = self._code(frame[self.names]).reindex(
            columns=self.columns, fill_value=0.0
        )
        return self.standardise(coded.to_numpy(float))

    @staticmethod
    def _code(frame: pd.DataFrame) -> pd.DataFrame:
        return pd.get_dummies(
            frame.rename(columns=str).infer_objects(), prefix_sep="="
        ).astype(float)


class Estimator(BaseEstimator):
    """A scikit-learn estimator that takes gaps, and may take covariates and
    subjects.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training(
        self, X: Any, y: Any, covariates: Any, groups: Any, classes: Any = None
    ) -> Training:
        """Set `classes_` (sorted, unless given), `names_` and `order_`, the caller's
        column numbers.
        """
        X, y = validate_data(
            self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        check_classification_targets(y)
        self.classes_ = np.unique(y) if classes is None else np.asarray(classes)
        if len(self.classes_) < 2:
            raise InputError(
                f"There is only one class, {listing(self.classes_)}; two are needed."
            )
        y = pd.Index(self.classes_).get_indexer(y)
        self.covariates_ = None if covariates is None else Covariates(covariates)
        Z = self._covariates(covariates, len(X))

        if hasattr(self, "feature_names_in_"):
            self.names_ = self.feature_names_in_
            self.order_ = np.argsort(self.feature_names_in_)
        else:  # without names, a column is known by its values in each class
            self.names_ = np.array([f"x{j}" for j in range(X.shape[1])], dtype=object)
            self.order_ = np.lexsort(
                np.vstack([np.sort(X[y == k], axis=0) for k in np.unique(y)])
            )
        table = np.column_stack([y, Z, X[:, self.order_]])
        rows = sorted(range(len(table)), key=lambda i: table[i].tobytes())
        table = table[rows]
        if groups is not None:
            subject = pd.factorize(np.asarray(groups)[rows])[0]
            if len(groups) != len(X) or (subject < 0).any():
                raise InputError("groups must name one subject for each sample.")
            table = (
                pd.DataFrame(table).groupby([subject, table[:, 0]]).mean().to_numpy()
            )
        y, Z, X = np.split(table, [1, 1 + Z.shape[1]], axis=1)
        return Training(
            np.ascontiguousarray(X), y.ravel().astype(np.int64), np.ascontiguousarray(Z)
        )

    def _covariates(self, covariates: Any, n: int) -> np.ndarray:
        Z = (
            np.empty((n, 0))
            if self.covariates_ is None
            else self.covariates_(covariates)
        )
        if len(Z) != n:
            raise InputError(f"There are {n} samples, but covariates for {len(Z)}.")
        return Z


class Classifier(ClassifierMixin, Estimator):
    """What `PanelSelector` and `OrdinalProbit` do alike, once fitted."""

    def _new(self, X: Any, covariates: Any) -> tuple[np.ndarray, np.ndarray]:
        """New samples and their covariates, laid out as the training data were."""
        check_is_fitted(self)
        X = validate_data(
            self, X, reset=False, dtype=float, ensure_all_finite="allow-nan"
        )
        return X[:, self.order_], self._covariates(covariates, len(X))

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The most probable class of each sample."""
        probability = self.predict_proba(X, covariates)
        return self.classes_[probability.argmax(axis=1)]

    def _repr_html_inner(self) -> str:
        """What scikit-learn shows in Jupyter: once fitted, the verdict and the first
        markers.
        """
        if not hasattr(self, "markers_"):
            return super()._repr_html_inner()
        first = self.markers_.head(max(5, self.markers_["selected"].sum()))
        return (
            f"<p>{escape(self._verdict())}</p>"
            f"{first.to_html(index=False, float_format='{:.2f}'.format)}"
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}


class Prevalence:
    """How probable each class is before any marker is seen: from its share, or from the
    covariates.
    """

    def __init__(self, y: np.ndarray, Z: np.ndarray) -> None:
        self.share = (np.bincount(y) + 1) / (len(y) + y.max() + 1)
        self.model = LogisticRegression().fit(Z, y) if Z.shape[1] else None

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return (
            np.tile(self.share, (len(Z), 1))
            if self.model is None
            else self.model.predict_proba(Z)
        )


def generator(random_state: Any) -> np.random.Generator:
    """A generator that can spawn others, from any of scikit-learn's kinds of
    `random_state`.
    """
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def at_fdr(error: np.ndarray, fdr: float) -> np.ndarray:
    """The longest list of positions, surest first, whose mean chance of `error` is at
    most `fdr`.
    """
    ranked = np.argsort(error, kind="stable")
    return ranked[np.cumsum(error[ranked]) <= fdr * np.arange(1, len(ranked) + 1)]
