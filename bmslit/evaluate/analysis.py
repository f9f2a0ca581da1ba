"""A study, its preparation and a model, fitted together so that they can be refitted
together.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from bmslit.errors import require
from bmslit.evaluate.effects import own_effects, roles
from bmslit.ordinal.probit import OrdinalProbit
from bmslit.panel.partition import Partition
from bmslit.panel.selector import PanelSelector
from bmslit.study import Study
from bmslit.study.prepare import undetected


def split(study: Study, train: np.ndarray, test: np.ndarray) -> tuple[Study, Study]:
    """Two parts of a study, by position.

    Cells such as '<LOD' get their number afresh, from `train` alone.
    """
    if (below := study.below_limit) is not None and below.any(axis=None):
        floor = undetected(study.X.mask(below).to_numpy()[train], study.ct)
        study = replace(
            study, X=study.X.mask(below, np.broadcast_to(floor, below.shape))
        )
    return study.take(train), study.take(test)


def has_stages(study: Study) -> bool:
    return bool(study.y.cat.ordered) and len(study.y.cat.categories) > 2


class Analysis:
    """Prepares a study and fits `estimator` to it, with the study's covariates and
    subjects.

    The default is `OrdinalProbit()` for three or more ordered classes, and otherwise
    `PanelSelector()`.
    """

    def __init__(self, study: Study, estimator: Any = None) -> None:
        require(study, Study, "study")
        if estimator is None:
            estimator = OrdinalProbit() if has_stages(study) else PanelSelector()
        require(estimator, BaseEstimator, "estimator")
        self.study = study
        self.classes = list(study.y.cat.categories)
        self.preparation = study.preparation().fit(study.X)
        self.X = self.preparation.transform(study.X)
        self.of_paper = isinstance(getattr(estimator, "model", None), Partition)
        self.paired = study.paired and not self.of_paper
        self.estimator = self.fit(estimator)

    def fit(self, estimator: Any) -> Any:
        """Another estimator, fitted to the same prepared data."""
        study, groups = self.study, self.study.groups
        if (
            groups is not None and not self.paired
        ):  # a subject counts once in each class
            groups = study.subjects * len(self.classes) + study.codes
        X = self.complete(self.X)
        return clone(estimator).fit(X, study.y, study.covariates, groups)

    def restricted(self, features: pd.Index) -> "Analysis":
        """The model refitted to some of the features, prepared as they are here."""
        other = copy(self)
        vars(other).pop("markers", None)
        other.X = self.X[features]
        other.estimator = other.fit(self.estimator)
        return other

    def complete(self, X: pd.DataFrame) -> pd.DataFrame:
        """Fill the gaps for the partition models. The other models fill their own."""
        return X.fillna(self.X.mean()) if self.of_paper else X

    def predict(
        self, new: Study, fitted: Any = None, prepared: pd.DataFrame | None = None
    ) -> np.ndarray:
        """Class probabilities for new samples, in the order of `classes`."""
        fitted = fitted or self.estimator
        X = self.preparation.transform(new.X) if prepared is None else prepared
        return self.ask(fitted.predict_proba, X[fitted.feature_names_in_], new)

    def ask(
        self, method: Callable[..., np.ndarray], X: pd.DataFrame, new: Study
    ) -> np.ndarray:
        """An estimator's probabilities for `new`, whose prepared values are X."""
        X = self.complete(X)
        probability = method(X, covariates=new.covariates, groups=new.groups)
        order = pd.Index(self.estimator.classes_).get_indexer(self.classes)
        return probability[:, order]

    @property
    def panel(self) -> list[str]:
        """The recommended markers, best first."""
        table = self.estimator.markers_
        return table["marker"][table["selected"]].tolist()

    @property
    def verdict(self) -> str:
        """One of "found", "no marker" and "too few samples"."""
        return getattr(
            self.estimator, "verdict_", "found" if self.panel else "no marker"
        )

    @property
    def notes(self) -> list[str]:
        """What was done to the data."""
        notes = [*self.study.notes, *self.preparation.notes_]
        if self.study.paired and not self.paired:
            notes.append(
                "The partition models cannot use pairs, so only each feature's own "
                "test does. The default model would use them throughout."
            )
        return notes

    @cached_property
    def markers(self) -> pd.DataFrame:
        """A row for each feature analysed, best first: the model's verdict, then the
        feature's own effect.
        """
        effects = own_effects(self.X, self.study, self._doublings())
        table = self.estimator.markers_.rename(
            columns={"q_value": "rank_q_value"}
        ).join(effects, on="marker")
        # no panel can be judged, so rank the features singly
        if self.verdict == "too few samples":
            table = table.sort_values("p_value", kind="stable", ignore_index=True)
        if isinstance(self.estimator, PanelSelector):
            table = table.join(roles(self.estimator, self.X, table), on="marker")
        return table.assign(control=self.classes[0])

    def _doublings(self) -> np.ndarray:
        """What one unit of each feature is in doublings: 1, -1 for Ct, or unknown."""
        prepared = self.preparation
        doublings = np.where(prepared.log_columns_, 1.0, np.nan)
        doublings[prepared.signs_ < 0] = -1
        return doublings[prepared.columns_.get_indexer(self.X.columns)]

    def _repr_html_(self) -> str:
        return self.markers.head(max(5, len(self.panel))).to_html(
            index=False, float_format="{:.3g}".format
        )
