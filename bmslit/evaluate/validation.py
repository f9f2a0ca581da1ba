"""Cross-validation that repeats everything, from preparation to selection, inside each
training fold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold

from bmslit import pairs, parallel
from bmslit.errors import InputError, check, listing, require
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


def check_size(study: Study) -> None:
    counts = pd.Series(study.subjects).groupby(study.y.to_numpy()).nunique()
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
    subjects = study.subjects
    stratum = strata(study.codes, subjects)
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
    """Validate an analysis beside its peers, and its best panel of each of `sizes`.

    There are three `repeats`, or one past 500 subjects or a million values. `verbose`
    shows progress. A paired analysis is scored on the question that it answers: given
    a new subject's samples, which is which?
    """
    require(analysis, Analysis, "analysis")
    sizes = np.atleast_1d(sizes).tolist()
    study = analysis.study
    if analysis.paired:
        study = study.take(pairs.in_several_classes(study.codes, study.subjects))
    y = study.codes
    for size in sizes:
        check({"sizes": size}, sizes=1)
    check_size(study)
    repeats = repeats or (
        3 if study.X.size <= 10**6 and study.subjects.max() < 500 else 1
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
    subjects = study.subjects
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
    predicted[PANEL] = analysis.ask(fitted.panel_proba, X, test)
    for size in sizes:
        predicted[size] = analysis.ask(_of_size(analysis, size), X, test)
    for kind in [LASSO, FOREST] + [COVARIATES] * (train.covariates is not None):
        peer = analysis.fit(Peer(kind, seed))
        predicted[kind], used[kind] = analysis.predict(test, peer, X), peer.size_
    return predicted, used, panel


def _of_size(analysis: Analysis, size: int) -> Callable[..., np.ndarray]:
    """What predicts from the best panel of this size."""
    fitted = analysis.estimator
    if isinstance(fitted, PanelSelector):
        fixed = clone(fitted).set_params(size=size, max_markers=None, fdr=None)
        return analysis.fit(fixed).panel_proba
    return partial(fitted.panel_proba, size=size)


def shuffled_panels(
    analysis: Analysis, runs: int, seed: int = 0, n_jobs: int | None = None
) -> list[list[str]]:
    """The panel that the same analysis recommends after each shuffle of the labels."""
    rng, estimator = np.random.default_rng(seed), inner(analysis.estimator)
    tasks = ((shuffled(analysis.study, rng), estimator) for _ in range(runs))
    panels = parallel.run(_panel, tasks, n_jobs)
    return list(parallel.progress(panels, "Shuffled labels", runs))


def shuffled(study: Study, rng: np.random.Generator) -> Study:
    """The study with no marker left: labels move between subjects, or within them."""
    cells, cell = np.unique([study.subjects, study.codes], axis=1, return_inverse=True)
    subjects, y = cells
    exchangeable = np.where(pairs.has_partner(subjects), subjects, -1)
    codes = y[pairs.shuffle_within(rng, exchangeable)][cell]
    labels = pd.Categorical.from_codes(codes, dtype=study.y.dtype)
    return replace(study, y=pd.Series(labels, study.y.index, name=study.y.name))


def _panel(study: Study, estimator: Any) -> list[str]:
    return Analysis(study, estimator).panel
