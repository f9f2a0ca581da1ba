from fractions import Fraction
from itertools import combinations
from math import log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import multigammaln, softmax

from bmslit import (
    InputError,
    NoisyPartition,
    NormalWishart,
    PanelSelector,
    Partition,
    Wishart,
)
from bmslit.evaluate.simulation import PRIOR, Design, Studies
from bmslit.panel import noisy, partition
from bmslit.panel.moments import Moments

SEEDS, KINDS = st.integers(0, 2**32), ["diagonal", "full", "noisy"]
VAGUE, NOISE = NormalWishart.from_moments(0, 1, 1, 0.01), Wishart.from_moments(5, 1)
BOTH = [Partition(VAGUE), NoisyPartition(VAGUE, NOISE)]


def problem(kind, P, seed=0, N=30):
    """Data, and a model whose prior differs by cohort and by protein."""
    rng = np.random.default_rng(seed)
    y = np.array(["ill", "well", "well"])[np.arange(N) % 3]
    X = pd.DataFrame(rng.normal(size=(N, P)), columns=[f"p{j:02}" for j in range(P)])
    X["p00"] += y == "ill"

    def prior():
        precision = (
            np.cov(rng.normal(size=(P, 4 * P)))
            if kind == "full"
            else rng.uniform(0.5, 2, P)
        )
        return NormalWishart.from_moments(
            rng.normal(0, 0.3, P), rng.uniform(0.3, 2), precision, 1e-3
        )

    priors = {
        "common": NormalWishart(0.1, 0.7, P + 30, 1 / (P + 30)),
        "well": prior(),
        "ill": prior(),
    }
    model = (
        NoisyPartition(priors, Wishart(P + 9, rng.uniform(0.3, 1, P)))
        if kind == "noisy"
        else Partition(priors)
    )
    return model, X, y


def literal(fitted, panels):
    if isinstance(fitted, NoisyPartition):
        return noisy.log_evidence(
            fitted.priors_, fitted.moments_, panels, fitted.noise_
        )
    return partition.log_evidence(fitted.priors_, fitted.moments_, panels)


@pytest.mark.parametrize("kind", KINDS)
@given(SEEDS, st.integers(1, 7), st.integers(2, 40))
def test_compiled_evidence_equals_the_literal_formula(kind, seed, P, N):
    model, X, y = problem(kind, P, seed, N)
    fitted = PanelSelector(model).fit(X, y).model_
    for panels in Design(P, N).panels():
        assert_allclose(
            fitted.evidence_.score(panels[:, ::-1]),
            literal(fitted, panels),
            rtol=0,
            atol=1e-9,
        )


def test_noisy_evidence_is_a_gaussian_density_for_every_sample():
    model, X, y = problem("noisy", 4)
    X, marked, other = X.values, [0, 1, 2], [3]
    fitted = PanelSelector(model).fit(pd.DataFrame(X, columns=list("abcd")), y).model_

    def block(name, rows, columns):
        prior = model.prior[name]
        d = len(columns)
        n = rows.sum()
        mean = X[rows][:, columns].mean(axis=0)
        eta = prior.eta / (prior.nu - d - 1) if prior.by_size else prior.eta
        psi = np.diag((np.ones(4) / prior.scale)[columns])
        gap = mean - (np.ones(4) * prior.mu)[columns]
        Pi = psi + n * eta / (n + eta) * np.outer(gap, gap)
        factor = d / 2 * log(eta / (eta + n)) + prior.nu / 2 * log(
            np.linalg.det(psi) / np.linalg.det(Pi)
        )
        return factor, mean, Pi / (prior.nu + 1 - d)

    expected, *common = block("common", y == y, other)
    for name in "ill", "well":
        factor, mean, covariance = block(name, y == name, marked)
        Sigma = np.diag(1 / model.noise.scale) / (model.noise.nu + 1 - 4) + block_diag(
            covariance, common[1]
        )
        expected += (
            factor
            + stats.multivariate_normal([*mean, *common[0]], Sigma)
            .logpdf(X[y == name])
            .sum()
        )
    assert_allclose(
        fitted.evidence_.score(np.array([marked])), expected, rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [None, 3])
def test_searches_agree_with_brute_force(kind, size):
    model, X, y = problem(kind, 11)
    exact = PanelSelector(model, "exact", size).fit(X, y)
    groups = Design(11, 30, size=size).panels()
    posterior = softmax(
        np.concatenate([literal(exact.model_, panels) for panels in groups])
    )
    masks = np.array(
        [np.isin(range(11), panel) for panels in groups for panel in panels]
    )
    assert_allclose(exact.inclusion_, posterior @ masks, rtol=0, atol=1e-9)
    assert_allclose(
        exact.panels_["probability"][:50], np.sort(posterior)[::-1][:50], rtol=1e-9
    )
    assert list(exact.get_support()) == list(masks[posterior.argmax()])
    sampled = PanelSelector(model, "sampled", size).fit(X, y)
    assert_allclose(sampled.inclusion_, exact.inclusion_, atol=0.04)
    assert sampled.panel_ == exact.panel_


def test_noisy_walker_follows_any_path_on_a_shortlist():
    model, X, y = problem("noisy", 9)
    evidence = PanelSelector(model).fit(X, y).model_.evidence_
    columns = np.array([1, 2, 5, 7, 8])
    rng = np.random.default_rng(0)
    (extend, state), out = evidence.walker(columns, 5), np.empty(5)
    for size in rng.integers(5, size=40):
        members, others = np.split(rng.permutation(5), [size])
        assert_allclose(
            extend(state, members, out), evidence.score(columns[members][None])[0]
        )
        assert_allclose(
            out[others], evidence.score(columns[[[*members, j] for j in others]])
        )


def test_accuracy_on_the_papers_ill_conditioned_data():
    """Means 3,000 standard deviations apart, against determinants in rational
    arithmetic.
    """
    X, y = next(Studies(Design(4, 200), np.array([0, 2]), 1, 0).samples())
    fitted = PanelSelector(Partition(PRIOR)).fit(
        pd.DataFrame(X, columns=list("abcd")), y
    )

    def block(rows, columns):
        x = np.frompyfunc(Fraction, 1, 1)(X[rows][:, list(columns)])
        n = int(rows.sum())
        d = len(columns)
        eta, mean, log_det = Fraction(1, 5 * 10**4 * (199 - d)), x.sum(axis=0) / n, 0.0
        M = np.diag([Fraction(1, 5)] * d) + (x - mean).T @ (x - mean)
        M = M + n * eta / (n + eta) * np.outer(mean - 1000, mean - 1000)
        for j in range(d):
            log_det, M = log_det + log(M[j, j]), M - np.outer(M[j], M[j]) / M[j, j]
        gammas = multigammaln(100 + n / 2, d) - multigammaln(100, d) if d else 0
        return (
            gammas
            + d / 2 * (log(eta / (eta + n)) - n * log(np.pi) + 200 * log(0.2))
            - (100 + n / 2) * log_det
        )

    for panel in (panel for size in range(5) for panel in combinations(range(4), size)):
        expected = (
            block(y == 0, panel)
            + block(y == 1, panel)
            + block(y >= 0, {0, 1, 2, 3} - set(panel))
        )
        assert (
            abs(
                fitted.model_.evidence_.score(np.array([panel], dtype=int))[0]
                - expected
            )
            < 1e-5
        )
    assert fitted.panel_ == ("a", "c")


@pytest.mark.parametrize("noise", [None, Wishart.from_moments(30, 1)])
def test_posterior_is_calibrated_on_data_from_the_prior(noise):
    """The noisy model is approximate, so it is tried where it should hold: little
    noise, nu far above N.
    """
    prior = NormalWishart.from_moments(0, 0.3, 1, 0.002 if noise else 0.2)
    design = Design(3, 20, prior, noise)
    model = NoisyPartition(prior, noise) if noise else Partition(prior)
    stated, truth = [], []
    for number, panel in enumerate(
        panel for panels in design.panels() for panel in panels
    ):
        for X, y in Studies(design, panel, 100, number).samples():
            if 0 < y.sum() < len(y):
                stated.extend(PanelSelector(model, n_jobs=1).fit(X, y).inclusion_)
                truth.extend(np.isin(range(3), panel))
    stated, truth = np.array(stated), np.array(truth)
    for low, high in (0, 0.25), (0.25, 0.5), (0.5, 0.8), (0.8, 1):
        p, hit = (a[(low < stated) & (stated <= high)] for a in (stated, truth))
        assert len(p) > 100 and abs((hit - p).sum()) < 3.5 * np.sqrt(
            (p * (1 - p)).sum()
        )


@pytest.mark.parametrize("kind", KINDS)
def test_priors_by_position_move_with_their_columns(kind):
    model, X, y = problem(kind, 5)
    expected = PanelSelector(model).fit(X, y).inclusion_
    for renamed in X.set_axis(list("dbeac"), axis=1), X.values:
        assert_allclose(
            PanelSelector(model).fit(renamed, y).inclusion_, expected, atol=1e-10
        )


def test_prediction_is_the_evidence_of_one_more_sample():
    model, X, y = problem("full", 4)
    fitted = PanelSelector(model).fit(X, y).model_
    new = np.arange(8).reshape(2, 4) / 4
    panels = np.array([[0, 3]])
    for k, name in enumerate(["ill", "well"]):
        prior = fitted.priors_[k].block(panels[0])
        old = X.values[y == name][:, panels[0]]
        more = [
            prior.log_evidence(Moments.of(np.vstack([old, x[panels[0]]]))) for x in new
        ]
        assert_allclose(
            fitted.log_predictive(panels, new, None)[0, :, k],
            more - prior.log_evidence(Moments.of(old)),
        )


@pytest.mark.parametrize("model", BOTH)
def test_predictions_approach_the_bayes_rule(model):
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    X = rng.normal(0, 1.1, size=(4000, 3)) + np.outer(y, [0, 2, 0])
    ideal = 1 / (1 + np.exp(-2 * (X[:200, 1] - 1) / 1.1**2))
    assert (
        np.abs(
            PanelSelector(model).fit(X, y).predict_proba(X[:200])[:, 1] - ideal
        ).mean()
        < 0.02
    )


@pytest.mark.parametrize("model", BOTH)
def test_data_that_the_models_cannot_take(model):
    (_, X, y), selector = problem("diagonal", 3), PanelSelector(model)
    gappy = X.assign(p01=X["p01"].where(X.index > 0))
    for message, call in {
        "missing values.*'p01'": lambda: selector.fit(gappy, y),
        "no missing values": lambda: selector.fit(X, y).predict(gappy),
        "two classes.*have 3": lambda: selector.fit(X, np.arange(30) % 3),
        "no covariates": lambda: selector.fit(X, y, covariates=X[["p00"]]),
        "250 proteins need nu above 251": lambda: selector.fit(np.ones((30, 250)), y),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Partition(None), "one NormalWishart"),
        (
            Partition({"ill": VAGUE, "wel": VAGUE, "common": VAGUE}),
            "each of 'ill', 'well', 'common'",
        ),
        (NoisyPartition(VAGUE, None), "noise must be a Wishart"),
        (NoisyPartition(VAGUE, Wishart(2, 1)), "noise prior has nu = 2"),
        (NoisyPartition(VAGUE, Wishart(9, np.eye(3) + 1)), "no full matrix"),
    ],
)
def test_priors_that_the_models_cannot_take(model, message):
    with pytest.raises(InputError, match=message):
        PanelSelector(model).fit(*problem("diagonal", 3)[1:])


def test_noisy_model_warns_when_its_prior_is_in_the_wrong_units():
    _, X, y = problem("diagonal", 3)
    with pytest.warns(UserWarning, match="^'p02' spread over 3 times"):
        PanelSelector(NoisyPartition(VAGUE, NOISE)).fit(X * [1, 1, 10], y)
