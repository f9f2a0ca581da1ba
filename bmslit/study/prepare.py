"""From values as read to values fit for a model: logs, normalisation and gaps. Labels
are never used.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bmslit.errors import InputError, check, listing
from bmslit.estimator import Estimator

LARGEST_LOG = 100  # no logarithm of a measurement, and no percentage, is larger
FEWEST_VALUES = 3  # a feature that was measured less often says nothing


def observed(summary: Callable[..., Any], X: np.ndarray, axis: int = 0) -> np.ndarray:
    """One of NumPy's nan-summaries, without its warning (which threads cannot silence)
    where all is NaN.
    """
    empty = np.isnan(X).all(axis, keepdims=True)
    return np.where(
        empty.squeeze(axis),
        np.nan,
        summary(np.where(empty, 0, X) if empty.any() else X, axis),
    )


def looks_raw(X: np.ndarray) -> bool:
    """Whether the values are amounts on a linear scale, and not logarithms or
    fractions.
    """
    seen = X[np.isfinite(X)]
    if not seen.size or np.mean(seen < 0) > 0.1 or seen.max() <= 1:
        return False
    X = X[:, observed(np.nanstd, X) > 0]
    if not X.size:
        return False
    centred = X - np.nanmean(X, axis=0)
    skewed = (
        np.nanmedian(
            np.nanmean(centred**2 * centred, axis=0) / np.nanvar(X, axis=0) ** 1.5
        )
        > 0.75
    )
    large = np.mean(seen > LARGEST_LOG) > 0.02
    if seen.min() < 0:  # intensities with a background subtracted
        return bool(large and (skewed or seen.mean() > 2 * np.median(seen)))
    counts = seen.max() > 10 and (seen == seen.round()).all()
    # logarithms vary less
    spread = np.nanmedian(np.nanstd(X, axis=0) - 0.25 * np.nanmean(X, axis=0)) > 0
    return bool(
        large or skewed and spread and (seen.min() > 0 or counts or seen.max() > 30)
    )


def just_below(X: np.ndarray) -> np.ndarray:
    """For each column, its smallest value less half a standard deviation (less 1, if it
    does not vary).
    """
    spread = observed(np.nanstd, X)
    return np.fmin.reduce(X) - np.where(spread > 1e-12, spread / 2, 1.0)


def under_limit(X: np.ndarray) -> np.ndarray:
    """For each column, the number that stands for '<LOD': just below the rest, and
    positive if they are.
    """
    half = np.fmin.reduce(X) / 2
    return np.fmax(just_below(X), np.where(half >= 0, half, np.nan))


class Prepare(TransformerMixin, Estimator):
    """Takes logs, levels the samples, fills values below the detection limit and drops
    empty features.

    Parameters
    ----------
    log : "auto", True or False
        Take log2; "auto" does so if the values look like raw amounts.
    normalize : "none" or "median"
        "median" shifts each sample by its median difference from the features' training
        medians.
    missing : "random" or "low"
        "low" puts a gap just below the feature's smallest training value; "random"
        leaves it NaN.
    """

    def __init__(
        self, log: bool | str = "auto", normalize: str = "none", missing: str = "random"
    ) -> None:
        self.log, self.normalize, self.missing = log, normalize, missing

    def fit(self, X: Any, y: Any = None) -> "Prepare":
        check(
            vars(self),
            log=["auto", True, False],
            normalize=["none", "median"],
            missing=["low", "random"],
        )
        frame = pd.DataFrame(X)
        values = frame.to_numpy(float)
        self.columns_ = frame.columns
        self.n_features_in_ = frame.shape[1]
        self.logged_ = looks_raw(values) if self.log == "auto" else bool(self.log)
        self.log_columns_ = self.logged_ & (np.mean(values < 0, axis=0) <= 0.25)
        # Among logged intensities, which lie far above zero, a zero also stands for
        # "not detected".
        others = values[np.isfinite(values) & (values != 0)]
        far = others.size > 0 and others.min() > 5 and others.max() <= LARGEST_LOG
        self.zero_is_low_ = self.log_columns_ | far

        values, low = self._scale(values)
        self.centre_ = (
            observed(np.nanmedian, values) if self.normalize == "median" else None
        )
        filled = np.where(low, -np.inf, values)
        varies = np.fmax.reduce(filled) > np.fmin.reduce(filled)
        self.kept_ = varies & (
            np.isfinite(values).sum(axis=0) >= min(FEWEST_VALUES, len(values) // 2)
        )
        if not self.kept_.any():
            raise InputError(
                "Every feature is constant or almost never measured. Check the "
                "table's values."
            )
        values = self._level(values)
        self.floor_ = np.where(
            self.log_columns_, np.fmin.reduce(values) - 1, just_below(values)
        )
        self.dropped_ = list(frame.columns[~self.kept_])
        self.notes_ = list(
            self._notes(low[:, self.kept_], np.isnan(filled[:, self.kept_]))
        )
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Features are matched by name. Those that a cohort lacks stay NaN: not
        measured is not low.
        """
        check_is_fitted(self)
        frame = pd.DataFrame(X)
        absent = getattr(X, "attrs", {}).get("absent", ())
        measured = self.columns_.isin(frame.columns) & ~self.columns_.isin(absent)
        if not measured.any():
            raise InputError(
                f"The table has none of the fitted features, {listing(self.columns_)}."
            )
        values, low = self._scale(frame.reindex(columns=self.columns_).to_numpy(float))
        values = np.where(low & measured, self.floor_, self._level(values))
        return pd.DataFrame(
            values[:, self.kept_], frame.index, self.columns_[self.kept_]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.columns_[self.kept_].to_numpy(object)

    def _scale(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values on the scale of the analysis, and where they are below the
        detection limit.
        """
        zero = (X <= 0) & self.zero_is_low_
        X = np.where(zero, np.nan, X)
        np.log2(X, out=X, where=self.log_columns_)
        return X, np.isnan(X) if self.missing == "low" else zero

    def _level(self, X: np.ndarray) -> np.ndarray:
        if self.centre_ is None:
            return X
        alike = self.log_columns_ == self.logged_
        return X - np.outer(
            np.nan_to_num(observed(np.nanmedian, (X - self.centre_)[:, alike], 1)),
            alike,
        )

    def _notes(self, low: np.ndarray, gaps: np.ndarray) -> Iterator[str]:
        if self.logged_:
            yield (
                f"The raw amounts of {self.log_columns_.sum():,} features were "
                "logged (log2)."
            )
        else:
            yield (
                "The values were used on the scale that they came in; "
                "no logarithm was taken."
            )
        if self.centre_ is not None:
            yield f"Each of the {len(low):,} samples was normalised to a common median."
        if low.any():
            yield (
                f"{low.sum():,} values ({low.mean():.1%}) were taken as below the "
                "detection limit, and set just below the feature's smallest value."
            )
        if gaps.any():
            yield (
                f"{gaps.sum():,} values ({gaps.mean():.1%}) were taken as missing at "
                "random; the model puts the feature's mean in their place."
            )
        if self.dropped_:
            yield (
                "Features dropped as constant or almost never measured "
                f"({len(self.dropped_):,}): {listing(self.dropped_)}."
            )
