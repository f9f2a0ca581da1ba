"""Accuracy, AUC and sensitivity of held-out predictions, with intervals over
subjects.
"""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

SPECIFICITY = 0.9
RESAMPLES = 400


def measures(
    y: np.ndarray, probability: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each measure under each row of sample weights. With more than two classes, each
    against the rest.
    """
    right, present = probability.argmax(axis=1) == y, np.unique(y)
    found = {"accuracy": weights @ right / weights.sum(axis=1)}
    if len(present) > 1:
        recalls = [weights @ (right & (y == k)) / (weights @ (y == k)) for k in present]
        curves = [
            _roc(y == k, probability[:, k], weights)
            for k in present[len(present) == 2 :]
        ]
        found["balanced_accuracy"] = np.mean(recalls, axis=0)
        found["auc"], found["sensitivity"] = np.mean(curves, axis=0)
    return found


def _roc(
    case: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The area under the ROC curve, and the best sensitivity among thresholds that are
    specific enough.
    """
    order = np.argsort(-score, kind="stable")
    # tied scores pass a threshold together
    ends = np.flatnonzero(np.diff(score[order], append=-1))
    counts = (
        (weights * side)[:, order].cumsum(axis=1)[:, ends] for side in (case, ~case)
    )
    true, false = (np.pad(count / count[:, -1:], ((0, 0), (1, 0))) for count in counts)
    return np.trapezoid(true, false), np.where(
        false <= 1 - SPECIFICITY + 1e-9, true, 0
    ).max(axis=1)


def strata(y: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Each subject's class; for a subject sampled in several classes, the rarest of
    them.
    """
    rarity = np.argsort(np.bincount(y), kind="stable")
    return rarity[pd.Series(np.argsort(rarity)[y]).groupby(subjects).min()]


def scored(
    y: np.ndarray, repeats: np.ndarray, subjects: np.ndarray, seed: int = 0
) -> pd.Series:
    """Means over repeats of (sample, class) probabilities, each followed by a 95%
    interval.

    The interval is from a bootstrap of subjects within classes. It would have no width
    after a perfect result, so it is widened to Wilson's interval for a proportion where
    that is wider.
    """
    rng, stratum = np.random.default_rng(seed), strata(y, subjects)
    counts = np.ones((1 + RESAMPLES, len(stratum)))
    for k, n in zip(*np.unique(stratum, return_counts=True), strict=True):
        counts[1:, stratum == k] = rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)
    with np.errstate(invalid="ignore"):
        each = [
            measures(y, probability, counts[:, subjects]) for probability in repeats
        ]

    row: dict[str, float] = {}
    for name in each[0]:
        value, *resampled = np.mean([found[name] for found in each], axis=0)
        n = (
            len(np.unique(subjects[y > y.min()]))
            if name == "sensitivity"
            else len(stratum)
        )
        wilson = binomtest(round(value * n), n).proportion_ci(method="wilson")
        low, high = np.nanpercentile(resampled, [2.5, 97.5])
        row |= {
            name: value,
            f"{name}_low": min(low, wilson.low),
            f"{name}_high": max(high, wilson.high),
        }
    return pd.Series(row)
