"""Cross-validation that repeats everything, from preparation to selection, inside each
training fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold

from bmslit import parallel
from bmslit.errors import InputError, listing
from bmslit.evaluate.analysis import Analysis, split
from bmslit.evaluate.metrics import scored, strata
from bmslit.evaluate.peers import COVARIATES, FOREST, LASSO, Peer
from bmslit.panel.selector import PanelSelector
from bmslit.study import Study

OURS, PANEL = "bmslit, whole posterior", "bmslit, chosen panel alone"


@dataclass(frozen=True, repr=False)
class Validation:
    """Held-out predictions of each method, on the same folds."""

    y: pd.Series
    # by method, or by panel size: (repeat, sample, class)
    probabilities: dict[Any, np.ndarray]
    # a row for each method: its mean number of markers, and its measures
    scores: pd.DataFrame
    by_fold: pd.DataFrame  # each fold's accuracy, with a column for each method
    chosen: pd.Series  # the share of folds that chose each feature
    folds: int
    repeats: int

    def _repr_html_(self) -> str:
        return self.scores.to_html(float_format="{:.2f}".format)


def subjects_of(study: Study) -> np.ndarray:
    """A number for each sample's subject, in order of name, so that the order of the
    rows does not matter.
    """
    return pd.factorize(
        (study.X.index if study.groups is None else study.groups).astype(str), sort=True
    )[0]


def check_size(study: Study) -> None:
    counts = pd.Series(subjects_of(study)).groupby(study.y.to_numpy()).nunique()
    if (counts < 3).any():
        raise InputError(
            f"The classes {listing(counts.index[counts < 3])} of {study.y.name!r} are "
            "too small to validate: each needs 3 subjects. Choose other classes with "
            "--classes, or rank features with bmslit select."
        )


def splits(
    study: Study, repeats: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to five stratified folds, repeated. All of a subject's samples stay in one
    fold.
    """
    subjects = subjects_of(study)
    stratum = strata(study.y.cat.codes.to_numpy(), subjects)
    count = int(np.clip(np.unique(stratum, return_counts=True)[1].min(), 3, 5))
    folds = RepeatedStratifiedKFold(
        n_splits=count, n_repeats=repeats, random_state=seed
    )
    tests = (np.isin(subjects, test) for _, test in folds.split(stratum, stratum))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def inner(estimator: Any) -> Any:
    """The estimator as one task among many: serial and silent, with as much precision
    as a fold needs.
    """
    estimator = clone(estimator).set_params(n_jobs=1, verbose=False)
    if isinstance(estimator, PanelSelector):
        estimator.set_params(mc_error=max(estimator.mc_error, 0.03), max_steps=250_000)
    else:
        most = {"chains": 2, "warmup": 100, "min_ess": 40}
        estimator.set_params(
            **{name: min(getattr(estimator, name), most[name]) for name in most}
        )
    return estimator


def cross_validate(
    analysis: Analysis,
    sizes: Sequence[int] = (),
    repeats: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Validation:
    """Validate an analysis beside its peers; for ordered stages, also its best panel of
    each of `sizes`.

    There are three `repeats`, or one past 500 subjects or a million values. `verbose`
    shows progress.
    """
    study, y = analysis.study, analysis.study.y.cat.codes.to_numpy()
    check_size(study)
    repeats = repeats or (
        3 if study.X.size <= 10**6 and subjects_of(study).max() < 500 else 1
    )
    folds = splits(study, repeats, seed)
    tasks = (
        (*split(study, a, b), inner(analysis.estimator), sizes, seed) for a, b in folds
    )
    results = [
        *parallel.progress(
            parallel.run(_fold, tasks, n_jobs), "Validating", len(folds), verbose
        )
    ]

    probabilities = {
        name: np.empty((repeats, len(y), len(analysis.classes)))
        for name in results[0][0]
    }
    by_fold = []
    for i, ((_, test), (predicted, _, _)) in enumerate(
        zip(folds, results, strict=True)
    ):
        for name in predicted:
            probabilities[name][i * repeats // len(folds), test] = predicted[name]
        by_fold.append(
            {
                name: np.mean(p.argmax(axis=1) == y[test])
                for name, p in predicted.items()
            }
        )
    subjects = subjects_of(study)
    scores = pd.DataFrame(
        {name: scored(y, p, subjects, seed) for name, p in probabilities.items()}
    ).T
    scores.insert(0, "markers", pd.DataFrame([used for _, used, _ in results]).mean())
    chosen = pd.Series(
        [name for *_, panel in results for name in panel]
    ).value_counts() / len(folds)
    count = len(folds) // repeats
    return Validation(
        study.y, probabilities, scores, pd.DataFrame(by_fold), chosen, count, repeats
    )


def _fold(
    train: Study, test: Study, estimator: Any, sizes: Sequence[int], seed: int
) -> tuple:
    """Each method's predictions for the test samples, how many markers it used, and our
    panel.
    """
    analysis = Analysis(train, estimator)
    X = analysis.preparation.transform(test.X)
    panel = analysis.panel
    fitted = analysis.estimator
    predicted: dict[Any, np.ndarray] = {OURS: analysis.predict(test, prepared=X)}
    used: dict[Any, float] = {PANEL: len(panel)} | {size: size for size in sizes}
    order = pd.Index(fitted.classes_).get_indexer(analysis.classes)
    predicted[PANEL] = fitted.panel_proba(
        analysis.complete(X), covariates=test.covariates
    )[:, order]
    predicted |= {
        size: fitted.panel_proba(X, size, test.covariates)[:, order] for size in sizes
    }
    for kind in [LASSO, FOREST] + [COVARIATES] * (train.covariates is not None):
        peer = analysis.fit(Peer(kind, seed))
        predicted[kind], used[kind] = analysis.predict(test, peer, X), peer.size_
    return predicted, used, panel


def shuffled_panels(
    analysis: Analysis, runs: int, seed: int = 0, n_jobs: int | None = None
) -> list[list[str]]:
    """The panel that the same analysis recommends after each shuffle of the labels
    among subjects.
    """
    study = analysis.study
    subjects = subjects_of(analysis.study)
    rng = np.random.default_rng(seed)
    stratum = strata(study.y.cat.codes.to_numpy(), subjects)
    codes = (rng.permutation(stratum)[subjects] for _ in range(runs))
    labels = (
        pd.Categorical.from_codes(shuffled, dtype=study.y.dtype) for shuffled in codes
    )
    tasks = (
        (replace(study, y=pd.Series(y, study.y.index)), inner(analysis.estimator))
        for y in labels
    )
    return list(
        parallel.progress(parallel.run(_panel, tasks, n_jobs), "Shuffled labels", runs)
    )


def _panel(study: Study, estimator: Any) -> list[str]:
    return Analysis(study, estimator).panel
