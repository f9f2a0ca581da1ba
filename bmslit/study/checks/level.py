"""Do whole samples differ in level between the classes, as with depth or loading?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmslit.study.cautions import Caution
from bmslit.study.checks import compare
from bmslit.study.checks.likeness import spread_of_features
from bmslit.study.prepare import Prepare
from bmslit.study.study import Study

LEVEL = 0.005  # the chance that classes of one level are said to differ
LEAST_SHIFT = (
    0.25  # in a typical feature's standard deviations; less is not worth saying
)
# Unlevelled, a table must have this many features, and this share must move together,
# before the move says more about the samples than about the features.
FEWEST_FEATURES, NEARLY_ALL = 30, 0.85


def check_level(study: Study) -> Study:
    """Report a difference in overall level as a finding of its own."""
    X = spread_of_features(study)
    if X.shape[1] < FEWEST_FEATURES and study.normalize == "none" or X.empty:
        return study
    leveller = Prepare(study.log, "median", study.missing).fit(X)
    shifts = pd.Series(leveller.levels(X), X.index)
    if compare.in_numbers(shifts.to_numpy(), study).p >= LEVEL:
        return study

    by_class = shifts.groupby(study.y, observed=True).mean()
    low, high = by_class.idxmin(), by_class.idxmax()
    gap = by_class[high] - by_class[low]
    values = Prepare(study.log, "none", study.missing).fit_transform(X)
    means = values.groupby(study.y, observed=True).mean()
    typical = leveller.transform(X).std().median()
    rising = np.mean(means.loc[high] > means.loc[low])

    size = f"{gap:.2g} higher in {high!r} than"
    if leveller.in_logs_.any():
        size = f"{2**gap:.2g} times as high in {high!r} as"
    finding = f"Overall, the values are {size} in {low!r}"
    if study.normalize == "median":
        if gap < LEAST_SHIFT * typical and not leveller.logged_ or gap < 0.1:
            return study
        study = replace(study, common_limit=True)
        advice = (
            "as when samples differ in depth or loading. Normalising removed that, so "
            "markers are relative to it. If it is biology, use --normalize none."
        )
    elif rising >= NEARLY_ALL and gap >= LEAST_SHIFT * typical:
        advice = (
            f"and {rising:.0%} of the features rise with them. If that is depth or "
            "loading, any marker may be false: use --normalize median."
        )
    else:
        return study
    return study.with_cautions(Caution("overall level", f"{finding}, {advice}"))
