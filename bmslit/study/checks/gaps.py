"""What an empty cell means: too little to detect, or not measured."""

import numpy as np
import pandas as pd
from scipy import stats

from bmslit.errors import InputError, listing
from bmslit.study.cautions import Caution
from bmslit.study.checks import compare
from bmslit.study.notes import sentence
from bmslit.study.scale import medians
from bmslit.study.study import Study

SHOWN = 0.001  # the p-value at which a table shows that gaps go with low abundance
LEAST_CORRELATION = 0.25
LEVEL = 0.02  # the chance that random gaps are said to follow the class
# Differences between two classes in the share of samples that have a value. A feature
# is passed over if gaps carry most of its signal, or all of a smaller one.
LARGE, SOME = 0.5, 0.2


def gaps_are_low(X: np.ndarray) -> bool:
    """Whether the features with more gaps are those with lower values."""
    missing = np.isnan(X).mean(axis=0)
    if not missing.any():
        return False
    level = medians(X)
    measured = np.isfinite(level)
    missing, level = missing[measured], level[measured]
    if np.count_nonzero(missing) < 3 or not (np.ptp(missing) and np.ptp(level)):
        return False
    test = stats.spearmanr(missing, level, alternative="less")
    return bool(test.pvalue < SHOWN and test.statistic < -LEAST_CORRELATION)


def check_gaps(study: Study, settled: bool, codes: pd.Series, where: str) -> Study:
    """Never pass over a feature that is seen in one class and not in another.

    `settled`: whether the user or the format has said that gaps are random.
    `codes`: by feature, the number that stood for its gaps.
    """
    if study.missing == "low":
        return study
    rows = compare.representatives(study)
    seen = study.X.iloc[rows].notna()
    seen = seen.loc[:, seen.any() & ~seen.all()]
    if seen.empty:
        return study
    by_class = seen.groupby(study.y.iloc[rows], observed=True)
    hits, sizes = by_class.sum().to_numpy(), by_class.size().to_numpy()
    shares = hits / sizes[:, None]
    most, least, each = shares.argmax(0), shares.argmin(0), np.arange(seen.shape[1])
    difference = np.ptp(shares, axis=0)

    p = np.ones(len(difference))
    tested = difference >= SOME
    p[tested] = compare.fisher(
        hits[most, each][tested],
        sizes[most][tested],
        hits[least, each][tested],
        sizes[least][tested],
    )
    p *= len(sizes) * (len(sizes) - 1)  # for having chosen the two classes
    # A feature with few gaps could not have shown much, so is no rival (Tarone 1990).
    best_p = np.sort(_least_p(hits.sum(axis=0), sizes))
    rivals = np.maximum(np.searchsorted(best_p, p * (1 + 1e-9), "right"), 1)
    uneven = [
        j
        for j in np.flatnonzero(p * rivals < LEVEL)
        if difference[j] >= LARGE or not _values_differ(study, seen.columns[j])
    ]
    if not uneven:
        lacking = seen.columns[(shares.min(axis=0) < 0.1) & (shares.max(axis=0) > 0.9)]
        what = "Features that one class lacks; if gaps are too low, use --missing low"
        return study.with_notes(sentence(what, lacking)) if len(lacking) else study

    uneven.sort(key=lambda j: (-difference[j], seen.columns[j]))
    j, names, classes = uneven[0], seen.columns[uneven], by_class.size().index
    finding = (
        f"{names[0]!r} has a value in {shares[most[j], j]:.0%} of {classes[most[j]]!r} "
        f"and {shares[least[j], j]:.0%} of {classes[least[j]]!r}"
    )
    if names[0] in codes:
        finding += f" (its gaps are written as {codes[names[0]]:g})"
    if len(names) > 1:
        finding += f"; the gaps of {listing(names[1:], 4)} follow the class too"
    if not settled:
        raise InputError(
            f"In {where}, {finding}. The table does not show what a gap means. If it "
            "is too little to detect, this is a marker: use --missing low. If it is "
            "not measured, use --missing random."
        )
    advice = (
        "Gaps were taken as not measured, so they cannot make a marker. If they are "
        "too little to detect, use --missing low."
    )
    return study.with_cautions(Caution("gaps", f"{finding}. {advice}", tuple(names)))


def _values_differ(study: Study, name: str) -> bool:
    """Whether the values that were seen would make the feature a marker anyway."""
    p = compare.in_numbers(study.X[name].to_numpy(), study).p
    return p < LEVEL / study.X.shape[1]


def _least_p(seen: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The p-value if all of a feature's gaps, or all its values, were in one class."""
    total, smallest = sizes.sum(), sizes.min()
    rarer = np.minimum(seen, total - seen)
    hits = np.minimum(rarer, smallest)
    return compare.fisher(hits, smallest, rarer - hits, total - smallest)
