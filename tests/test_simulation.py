import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import lars_path

from bmslit import NormalWishart, Wishart
from bmslit.evaluate.baselines import bhattacharyya, fohsic, lasso, t_test
from bmslit.evaluate.simulation import (
    Design,
    Studies,
    error_rates,
    log_evidences,
    most_probable,
    wishart,
)
from bmslit.panel.moments import Moments

SEEDS = st.integers(0, 2**32)


def study(seed, P=4):
    rng, y = np.random.default_rng(seed), (np.arange(25) < 10).astype(int)
    X = rng.normal(size=(25, P)) @ rng.normal(size=(P, P)) + np.outer(
        y, rng.normal(size=P)
    )
    return X, y, Moments.of(X[y == 0]), Moments.of(X[y == 1])


def bayes(studies):
    return most_probable(log_evidences(studies, studies.design), studies.design)


@given(SEEDS)
def test_t_test_matches_scipy(seed):
    X, y, first, second = study(seed)
    assert_allclose(t_test(first, second), stats.ttest_ind(X[y == 0], X[y == 1]).pvalue)


def test_bhattacharyya_is_minus_the_log_of_the_overlap():
    X, y, first, second = study(0)
    f, g = (
        stats.norm(X[y == k].mean(axis=0), X[y == k].std(axis=0, ddof=1))
        for k in (0, 1)
    )
    overlap = integrate.quad_vec(lambda x: np.sqrt(f.pdf(x) * g.pdf(x)), -40, 40)[0]
    assert_allclose(bhattacharyya(first, second), -np.log(overlap))


@given(SEEDS, st.booleans(), st.sampled_from([0, 1000]))
def test_lasso_matches_least_angle_regression(seed, standardise, gap):
    X, y, *_ = study(seed)
    X[:, :2] += gap * y[:, None]  # two markers, all but collinear
    penalties = np.logspace(-4, 0, 9)
    Z = (X - X.mean(axis=0)) / (X.std(axis=0) if standardise else 1)
    knots, _, path = lars_path(Z, 1e6 * (y - y.mean()), method="lasso")
    expected = (
        np.abs([np.interp(1e6 * penalties, knots[::-1], beta[::-1]) for beta in path]).T
        > 1e-9
    )
    assert (
        lasso(Moments.of(X[y == 0]), Moments.of(X[y == 1]), penalties, standardise)
        == expected
    ).all()


@given(SEEDS)
def test_fohsic_follows_the_matrix_form_of_the_estimator(seed):
    X, y, *_ = study(seed, 6)
    Z, n, chosen = stats.zscore(X), len(y), []

    def hsic(columns):
        K = np.exp(
            -cdist(Z[:, columns], Z[:, columns], "sqeuclidean") / (2 * len(columns))
        ) - np.eye(n)
        L = (y[:, None] == y) - np.eye(n)
        return (
            np.trace(K @ L)
            + K.sum() * L.sum() / ((n - 1) * (n - 2))
            - 2 * (K @ L).sum() / (n - 2)
        )

    for _ in range(4):
        chosen.append(
            max(set(range(6)) - set(chosen), key=lambda j: hsic([*chosen, j]))
        )
    assert fohsic(X, y, 4) == chosen


def test_an_empty_cohort_gives_the_baselines_nothing():
    X, _, first, _ = study(0)
    nobody = Moments.of(X[:0])
    assert (t_test(first, nobody) == 1).all() and (
        bhattacharyya(first, nobody) == 0
    ).all()
    assert not lasso(first, nobody, np.array([1e-6])).any()


@pytest.mark.parametrize("nu", [0, 1, 2, 7])
def test_bartlett_draws_have_the_rank_and_moments_of_a_scatter(nu):
    root = np.array([[1, 0, 0], [0.5, 1, 0], [0.6, 0.4, 1]])
    draws = wishart(np.full(40_000, nu), root, np.random.default_rng(0))
    C = root @ root.T
    assert (np.linalg.matrix_rank(draws[:99], tol=1e-10) == min(nu, 3)).all()
    assert_allclose(draws.mean(axis=0), nu * C, rtol=0.05)
    assert_allclose(
        draws.var(axis=0), nu * (C**2 + np.outer(np.diag(C), np.diag(C))), rtol=0.1
    )


def test_drawn_moments_are_distributed_as_those_of_samples():
    design = Design(
        3, 6, NormalWishart.from_moments(5, 2, 1, 0.2), Wishart.from_moments(1, 0.2)
    )
    drawn = Studies(design, np.array([0, 2]), 4000, 0).moments[2]
    direct = Moments.of(
        np.array([X for X, _ in Studies(design, np.array([0, 2]), 4000, 1).samples()])
    )
    for a, b in (drawn.mean, direct.mean), (drawn.scatter, direct.scatter):
        assert (
            stats.ks_2samp(a.reshape(4000, -1), b.reshape(4000, -1)).pvalue.min() > 1e-3
        )


def test_stated_confidence_equals_the_share_of_right_answers():
    design = Design(2, 15, NormalWishart.from_moments(0, 1, 1, 0.2))
    truths = [panel for panels in design.panels() for panel in panels]
    scores = np.vstack(
        [
            log_evidences(Studies(design, panel, 9000, k), design)
            for k, panel in enumerate(truths)
        ]
    )
    doubt = 100 * np.mean(
        1 - 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
    )
    errors = error_rates(design, {"bayes": bayes}, 9000)["bayes"]
    assert abs(errors.rate - doubt) < 4 * errors.standard_error


def test_error_rate_counts_whole_partitions_and_ignores_n_jobs():
    methods = {"bayes": bayes, "none": lambda s: np.zeros((s.n.shape[1], 2), bool)}
    serial, threaded = (
        error_rates(Design(2, 9), methods, 6000, n_jobs=jobs) for jobs in (1, 2)
    )
    assert (
        serial == threaded
        and serial["none"].rate == 75
        and serial["none"].studies == 24_000
    )
    assert_allclose(serial["none"].empty, 75 * 2 / (9 + 1), rtol=0.05)
