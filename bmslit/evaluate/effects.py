"""Each feature by itself, and the part that each chosen marker plays in its panel."""

import numpy as np
import pandas as pd
from scipy import stats

from bmslit.estimator import Covariates, Standardiser
from bmslit.panel.selector import PanelSelector
from bmslit.study import Study

ALONE = 3  # a marker differs by itself if its own Bayes factor is at least this
# a stand-in has at least this rank correlation with a marker, and this share of its
# evidence
ALIKE = 0.5


def by_subject(table: pd.DataFrame, study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """One row for each subject in each class, and that row's class number."""
    codes = study.y.cat.codes.to_numpy()
    if study.groups is None:
        return table, codes
    means = table.groupby([study.groups.to_numpy(), codes]).mean()
    return means, means.index.get_level_values(1).to_numpy()


@np.errstate(all="ignore")
def own_effects(X: pd.DataFrame, study: Study, in_log2: np.ndarray) -> pd.DataFrame:
    """Least squares of each feature's observed values on the covariates and the class,
    with an F test.

    With more than two classes, the effect is that of the class that differs most from
    the control.
    """
    classes, names = study.y.cat.categories, X.columns
    means, y = by_subject(X, study)
    Z = (
        np.empty((len(X), 0))
        if study.covariates is None
        else Covariates(study.covariates)(study.covariates)
    )
    nuisance = np.column_stack([np.ones(len(y)), by_subject(pd.DataFrame(Z), study)[0]])
    seen = means.notna().to_numpy(float)
    values = (means - means.mean()).fillna(0.0).to_numpy()

    def regress(D: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        gram = (seen.T @ (D[:, :, None] * D[:, None, :]).reshape(len(D), -1)).reshape(
            -1, *D.shape[1:] * 2
        )
        inverse = np.linalg.pinv(gram, rtol=1e-10, hermitian=True)
        beta = (inverse @ (values.T @ D)[..., None])[..., 0]
        rank = np.einsum("pij,pji->p", inverse, gram).round()
        return beta, (seen * (values - D @ beta.T) ** 2).sum(axis=0), rank

    indicators = np.eye(len(classes))[y]
    beta, residual, rank = regress(np.column_stack([nuisance, indicators[:, 1:]]))
    _, residual_null, rank_null = regress(nuisance)
    dof, counts = seen.sum(axis=0) - rank, seen.T @ indicators
    p = stats.f.sf(
        (residual_null - residual) / (rank - rank_null) / (residual / dof),
        rank - rank_null,
        dof,
    )
    q = np.full(len(p), np.nan)
    q[np.isfinite(p)] = stats.false_discovery_control(p[np.isfinite(p)])

    shifts = np.where(
        counts[:, 1:] * counts[:, :1] > 0, beta[:, nuisance.shape[1] :], np.nan
    )
    furthest = np.nan_to_num(abs(shifts)).argmax(axis=1)
    difference = shifts[np.arange(len(p)), furthest]
    table = {
        "effect_size": difference / np.sqrt(residual / dof),
        "difference": difference,
        "fold_change": np.where(in_log2, 2**difference, np.nan),
        "p_value": p,
        "q_value": q,
        "versus": classes[1:][furthest],
    }
    gaps = missing_by_class(study)[names]
    return pd.DataFrame(
        table | {f"missing_{name}": gaps.loc[name] for name in classes}, index=names
    )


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
