"""A study, its preparation and a model, fitted together so that they can be refitted
together.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bmslit.evaluate.effects import own_effects, roles
from bmslit.ordinal.probit import OrdinalProbit
from bmslit.panel.partition import Partition
from bmslit.panel.selector import PanelSelector
from bmslit.study import Study
from bmslit.study.prepare import under_limit


def split(study: Study, train: np.ndarray, test: np.ndarray) -> tuple[Study, ...]:
    """Two parts of a study, by position. Cells such as '<LOD' get their number afresh,
    from `train` alone.
    """
    parts = {
        name: getattr(study, name)
        for name in ("X", "y", "covariates", "groups", "below_limit")
    }
    if (below := study.below_limit) is not None and below.any(axis=None):
        floor = under_limit(study.X.mask(below).to_numpy()[train])
        parts["X"] = study.X.mask(below, np.broadcast_to(floor, below.shape))
    parts = {name: part for name, part in parts.items() if part is not None}
    return tuple(
        replace(study, **{k: part.iloc[rows] for k, part in parts.items()})
        for rows in (train, test)
    )


def has_stages(study: Study) -> bool:
    return bool(study.y.cat.ordered) and len(study.y.cat.categories) > 2


class Analysis:
    """Prepares a study and fits `estimator` to it, with the study's covariates and
    subjects.

    The default is `OrdinalProbit()` for three or more ordered classes, and otherwise
    `PanelSelector()`.
    """

    def __init__(self, study: Study, estimator: Any = None) -> None:
        if estimator is None:
            estimator = OrdinalProbit() if has_stages(study) else PanelSelector()
        self.study, self.classes = study, list(study.y.cat.categories)
        self.preparation = study.preparation().fit(study.X)
        self.X = self.preparation.transform(study.X)
        self.of_paper = isinstance(getattr(estimator, "model", None), Partition)
        self.estimator = self.fit(estimator)

    def fit(self, estimator: Any) -> Any:
        """Another estimator, fitted to the same prepared data."""
        study, X = self.study, self.complete(self.X)
        return clone(estimator).fit(
            X, study.y, covariates=study.covariates, groups=study.groups
        )

    def complete(self, X: pd.DataFrame) -> pd.DataFrame:
        # the other models fill their own gaps
        return X.fillna(self.X.mean()) if self.of_paper else X

    def predict(
        self, new: Study, fitted: Any = None, prepared: pd.DataFrame | None = None
    ) -> np.ndarray:
        """Class probabilities for new samples on the study's own scale, in the order of
        `classes`.
        """
        fitted = fitted or self.estimator
        X = self.complete(
            self.preparation.transform(new.X) if prepared is None else prepared
        )
        probability = fitted.predict_proba(
            X[fitted.feature_names_in_], covariates=new.covariates
        )
        return probability[:, pd.Index(fitted.classes_).get_indexer(self.classes)]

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
        return [*self.study.notes, *self.preparation.notes_]

    @cached_property
    def markers(self) -> pd.DataFrame:
        """A row for each feature analysed, best first: the model's verdict, then the
        feature's own effect.
        """
        effects = own_effects(
            self.X, self.study, self.preparation.log_columns_[self.preparation.kept_]
        )
        table = self.estimator.markers_.rename(
            columns={"q_value": "rank_q_value"}
        ).join(effects, on="marker")
        # no panel can be judged, so rank the features singly
        if self.verdict == "too few samples":
            table = table.sort_values("p_value", kind="stable", ignore_index=True)
        if isinstance(self.estimator, PanelSelector):
            table = table.join(roles(self.estimator, self.X, table), on="marker")
        return table.assign(control=self.classes[0])

    def _repr_html_(self) -> str:
        return self.markers.head(max(5, len(self.panel))).to_html(
            index=False, float_format="{:.3g}".format
        )
