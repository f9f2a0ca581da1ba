"""The per-gene tests against statsmodels and SciPy, and the test of any signal against
its level.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.multitest import multipletests

from bmslit import InputError, OrdinalProbit, OrdinalScreen
from bmslit.ordinal.association import Association


@parametrize_with_checks([OrdinalScreen()])
def test_screen_follows_scikit_learn(estimator, check):
    check(estimator)


@settings(max_examples=8)
@given(st.integers(2, 5), st.integers(0, 2), st.integers(0, 99))
def test_trend_test_matches_statsmodels(classes, covariates, seed):
    rng, y = np.random.default_rng(seed), np.arange(60) % classes
    X = 3 * rng.normal(size=(60, 2)) + np.outer(y, [1, 0])
    Z = rng.normal(size=(60, covariates))
    screen = OrdinalScreen().fit(X, y, covariates=Z if covariates else None)

    def fit(design):
        return OrderedModel(y, design, distr="logit").fit(method="newton", disp=False)

    fits = [fit(np.column_stack([x, Z])) for x in X.T]
    null = fit(Z).llf if covariates else fits[0].llnull
    assert screen.coef_ == pytest.approx([f.params[0] for f in fits], abs=1e-5)
    assert screen.pvalues_ == pytest.approx(
        [stats.chi2.sf(2 * (f.llf - null), 1) for f in fits], rel=1e-4
    )
    assert screen.qvalues_ == pytest.approx(
        multipletests(screen.pvalues_, method="fdr_bh")[1]
    )


def test_any_test_is_an_analysis_of_variance_and_finds_a_peak():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(60, 40))
    X[:, 7] += 3 * (y == 1)
    scores = special.ndtri((stats.rankdata(X, axis=0) - 0.5) / 60)
    screen = OrdinalScreen(test="any").fit(X, y)
    assert screen.pvalues_ == pytest.approx(
        stats.f_oneway(*[scores[y == k] for k in range(3)])[1], rel=1e-3
    )
    assert screen.get_support()[7] and not OrdinalScreen().fit(X, y).get_support()[7]


def test_separating_constant_and_empty_genes():
    y = np.arange(30) % 3
    X = pd.DataFrame(
        {"perfect": y + np.linspace(0, 0.5, 30), "flat": 0.1, "empty": np.nan}
    )
    X["patchy"] = X["perfect"].mask(np.arange(30) < 3)
    screen = OrdinalScreen().set_output(transform="pandas").fit(X, y)
    assert screen.pvalues_[0] == pytest.approx(
        stats.chi2.sf(60 * np.log(3), 1), rel=1e-3
    )
    assert screen.pvalues_[1:3] == pytest.approx(1)
    pd.testing.assert_frame_equal(screen.transform(X), X[["perfect", "patchy"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_runs_when_no_gene_passes(output):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 50))).add_prefix("g")
    y = np.arange(30) % 3
    pipeline = make_pipeline(
        OrdinalScreen().set_output(transform=output), OrdinalProbit(n_jobs=1)
    ).fit(X, y)
    assert not pipeline[0].get_support().any() and not pipeline[1].get_support().any()
    assert np.allclose(pipeline.predict_proba(X), 1 / 3, atol=0.03)


def test_unknown_test_is_refused():
    with pytest.raises(InputError, match="'trend' or 'any'"):
        OrdinalScreen(test="wald").fit(np.eye(4), [0, 0, 1, 1])


@pytest.mark.parametrize("confounded", [False, True])
def test_signal_p_value_is_uniform_on_skewed_correlated_noise(confounded):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(120):
        Z = rng.normal(size=(40, int(confounded)))
        y = np.searchsorted([-0.5, 1.2], Z.sum(axis=1) + rng.normal(size=40))
        X = (
            np.exp(rng.normal(size=(40, 30)) + rng.normal(size=(40, 1)))
            + 2 * Z.sum(axis=1)[:, None]
        )
        pvalues.append(Association(X, y, Z).signal(rng))
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01
