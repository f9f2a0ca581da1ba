"""Each feature by itself, and the part that each chosen marker plays in its panel."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bmslit import pairs
from bmslit.inputs import Covariates, Standardiser
from bmslit.panel.selector import PanelSelector
from bmslit.study import Study

ALONE = 3  # a marker differs by itself if its own Bayes factor is at least this
# a stand-in has at least this rank correlation with a marker, and this share of its
# evidence
ALIKE = 0.5


def by_subject(table: pd.DataFrame, study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each subject in each class, indexed by subject; and its class."""
    if study.groups is None:
        return table, study.codes
    means, y, subjects = pairs.subject_means(
        table.to_numpy(), study.codes, study.subjects
    )
    return pd.DataFrame(means, subjects, table.columns), y


class Regression(NamedTuple):
    """Least squares of every feature on one design."""

    coefficients: np.ndarray  # (features, columns of the design)
    residual: np.ndarray  # each feature's sum of squares
    rank: np.ndarray  # of the design, on the rows where the feature was seen


def regress(values: np.ndarray, design: np.ndarray) -> Regression:
    """Each feature is fitted on the rows where it is not NaN."""
    seen, values = np.isfinite(values).astype(float), np.nan_to_num(values)
    rows, columns = design.shape
    products = (design[:, :, None] * design[:, None, :]).reshape(rows, -1)
    gram = (seen.T @ products).reshape(-1, columns, columns)
    inverse = np.linalg.pinv(gram, rtol=1e-10, hermitian=True)
    coefficients = np.einsum("pij,pj->pi", inverse, values.T @ design)
    residual = (seen * (values - design @ coefficients.T) ** 2).sum(axis=0)
    rank = np.einsum("pij,pji->p", inverse, gram).round()
    return Regression(coefficients, residual, rank)


@np.errstate(all="ignore")
def own_effects(X: pd.DataFrame, study: Study, doublings: np.ndarray) -> pd.DataFrame:
    """Least squares of each feature on the covariates and the class, with an F test.

    In a paired design each subject has its own intercept, which for two classes is the
    paired t test. With more classes, the effect is that of the class that differs most
    from the control. `doublings` turns each feature's difference into a fold change.
    """
    classes, names = study.y.cat.categories, X.columns
    means, y = by_subject(X, study)
    Z = np.empty((len(X), 0))
    if study.covariates is not None:
        Z = Covariates(study.covariates)(study.covariates)
    nuisance = np.column_stack([np.ones(len(y)), by_subject(pd.DataFrame(Z), study)[0]])
    indicators = np.eye(len(classes))[y]
    design = np.column_stack([nuisance, indicators[:, 1:]])
    values, intercepts = (means - means.mean()).to_numpy(), 0
    if study.paired:  # a subject with a gap in a feature is left out of its test
        subjects = means.index.to_numpy()
        complete = means.notna().groupby(subjects).transform("all")
        values = pairs.within(means.where(complete).to_numpy(), subjects)
        design = pairs.within(design, subjects)
        intercepts = complete.groupby(subjects).all().sum().to_numpy()

    full = regress(values, design)
    null = regress(values, design[:, : nuisance.shape[1]])
    seen, contrasts = np.isfinite(values), full.rank - null.rank
    freedom = seen.sum(axis=0) - intercepts - full.rank
    variance = full.residual / freedom
    p = stats.f.sf(
        (null.residual - full.residual) / contrasts / variance, contrasts, freedom
    )
    q = np.full(len(p), np.nan)
    q[np.isfinite(p)] = stats.false_discovery_control(p[np.isfinite(p)])

    counts = seen.T @ indicators
    comparable = counts[:, 1:] * counts[:, :1] > 0
    shifts = np.where(comparable, full.coefficients[:, nuisance.shape[1] :], np.nan)
    furthest = np.nan_to_num(abs(shifts)).argmax(axis=1)
    difference = shifts[np.arange(len(p)), furthest]
    table = {
        "effect_size": np.where(doublings < 0, -difference, difference)
        / np.sqrt(variance),
        "difference": difference,
        "fold_change": 2 ** (doublings * difference),
        "p_value": p,
        "q_value": q,
        "versus": classes[1:][furthest],
    }
    gaps = missing_by_class(study)[names]
    missing = {f"missing_{name}": gaps.loc[name] for name in classes}
    return pd.DataFrame(table | missing, index=names)


def missing_by_class(study: Study) -> pd.DataFrame:
    """The share of each class in which each feature has no value, or one below the
    detection limit.
    """
    gaps = study.X.isna().to_numpy() | (
        False if study.below_limit is None else study.below_limit.to_numpy()
    )
    shares = [gaps[study.y == name].mean(axis=0) for name in study.y.cat.categories]
    return pd.DataFrame(shares, study.y.cat.categories, study.X.columns)


def roles(
    selector: PanelSelector, X: pd.DataFrame, table: pd.DataFrame
) -> pd.DataFrame:
    """For each chosen marker: whether it differs by itself or helps another, and what
    could replace it.
    """
    panel = list(selector.panel_)
    alone = table.set_index("marker")["log10_bayes_factor"] >= np.log10(ALONE)
    if not panel:
        return pd.DataFrame(columns=["role", "stand_ins"])
    ranks = X.rank().to_numpy()
    ranks = pd.DataFrame(Standardiser(ranks)(ranks), columns=X.columns)
    alike, kept, rows = (ranks.T @ ranks[panel]).abs() / len(X), selector.swaps(), {}
    for marker in panel:
        partners = alike[marker][
            [other for other in panel if other != marker and alone[other]]
        ]
        if alone[marker] or len(panel) == 1:
            role = "differs by itself"
        else:
            role = (
                f"helps {partners.idxmax()}"
                if partners.max() > 0.2
                else "counts only with the others"
            )
        good = kept[marker][
            (kept[marker] >= ALIKE) & (alike[marker][kept.index] >= ALIKE)
        ]
        rows[marker] = (
            role,
            ", ".join(good.sort_values(ascending=False, kind="stable").index[:5]),
        )
    return pd.DataFrame.from_dict(rows, "index", columns=["role", "stand_ins"])
