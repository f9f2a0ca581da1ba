import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bmslit import InputError, NoisyPartition, NormalWishart, Partition, Wishart
from bmslit.panel.conjugacy import Hyper
from bmslit.panel.moments import Moments

SEEDS = st.integers(0, 2**32)
NAMES = np.array(["b", "c", "a"])
ORDER = np.array([2, 0, 1])


def random_block(rng, d):
    root = rng.normal(size=(d, d + 3))
    return Hyper(
        rng.normal(size=d),
        rng.uniform(0.01, 5),
        d + rng.uniform(-0.5, 20),
        root @ root.T,
    )


@given(SEEDS, st.integers(1, 4), st.integers(1, 9))
def test_moments_give_the_likelihood(seed, d, n):
    rng = np.random.default_rng(seed)
    X, (mean, _, _, precision, _) = rng.normal(size=(n, d)), random_block(rng, d)
    expected = np.sum(
        stats.multivariate_normal(mean, np.linalg.inv(precision)).logpdf(X)
    )
    assert_allclose(Moments.of(X).log_likelihood(mean, precision), expected)


@given(SEEDS, st.integers(0, 6))
def test_pooling_equals_stacking(seed, cut):
    X = np.random.default_rng(seed).normal(1000, 0.03, size=(6, 3))
    pooled = Moments.of(X[:cut]).pooled(Moments.of(X[cut:]))
    assert_allclose(pooled.mean, X.mean(axis=0))
    assert_allclose(pooled.scatter, 5 * np.cov(X.T), atol=1e-12)


@given(SEEDS, st.integers(1, 4), st.integers(0, 12))
def test_evidence_is_a_product_of_student_predictives(seed, d, n):
    rng = np.random.default_rng(seed)
    prior, X = random_block(rng, d), rng.normal(size=(n, d))
    (mu, eta, nu, psi, _), expected = prior, 0.0
    for x in X:
        expected += stats.multivariate_t(
            mu, psi * (eta + 1) / (eta * (nu - d + 1)), nu - d + 1
        ).logpdf(x)
        psi = psi + eta / (eta + 1) * np.outer(x - mu, x - mu)
        mu, eta, nu = (eta * mu + x) / (eta + 1), eta + 1, nu + 1
    assert_allclose(prior.log_evidence(Moments.of(X)), expected, atol=1e-9)


@given(SEEDS, st.integers(1, 4))
def test_normaliser_matches_scipy_at_the_identity(seed, d):
    prior = random_block(np.random.default_rng(seed), d)
    density = stats.wishart(prior.nu, np.linalg.inv(prior.psi)).logpdf(np.eye(d))
    density += stats.multivariate_normal(prior.mu, np.eye(d) / prior.eta).logpdf(
        prior.mu
    )
    assert_allclose(-np.trace(prior.psi) / 2 - prior.log_normaliser(), density)


@pytest.mark.parametrize("d", [1, 3])
def test_every_block_has_the_moments_asked_for(d):
    prior = NormalWishart.from_moments(
        mean=7, mean_var=3, precision=2, precision_var=0.5
    )
    block = prior.resolve(NAMES, ORDER).block(np.arange(d))
    precision = stats.wishart(block.nu, np.linalg.inv(block.psi))
    assert_allclose(precision.mean(), 2 * np.eye(d))
    assert_allclose(np.diag(np.atleast_2d(precision.var())), 0.5)
    assert_allclose(
        stats.invwishart(block.nu, block.psi).mean() / block.eta, 3 * np.eye(d)
    )


def test_proteins_that_disagree_get_the_vaguest_prior():
    prior = NormalWishart.from_moments(0, [1, 4, 1], [1, 1, 2], 0.1).resolve(
        NAMES, np.arange(3)
    )
    assert_allclose([prior.nu, prior.eta_for(3)], [20, 20 / (4 * 16)])


def test_values_by_protein_follow_the_columns():
    matrix = pd.DataFrame([[2, 1, 0], [1, 3, 0], [0, 0, 4]], NAMES, NAMES)
    forms = [
        ([1, 2, 3], matrix.values),
        ({"a": 3, "b": 1, "z": 9, "c": 2}, matrix.iloc[::-1, [1, 0, 2]]),
    ]
    for mean, precision in [*forms, (pd.Series([1, 2, 3], NAMES), matrix.to_dict())]:
        prior = NormalWishart.from_moments(mean, 1, precision, 0.1).resolve(
            NAMES, ORDER
        )
        assert_allclose(prior.mu, [3, 1, 2])
        assert_allclose(
            prior.nu * np.linalg.inv(prior.psi), matrix.iloc[ORDER, ORDER], atol=1e-12
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"precision": 0}, "precision must be one positive number"),
        ({"precision": [[1, 2], [2, 1]]}, "positive definite"),
        ({"precision": [[2, 1], [0, 2]]}, "symmetric"),
        ({"mean": "high"}, "mean must be one finite number"),
        ({"mean": None}, "mean must be one finite number"),
        ({"mean": [1, 2]}, "lists 2 proteins, but the data have 3"),
        ({"mean": {"a": 1, "b": 2}}, "no value for 'c'"),
        (
            {"precision": [1, 1, 1], "mean_var": {"a": 1, "b": 1, "c": 1}},
            "both by name or both in order",
        ),
        (
            {"precision_var": 0.5},
            "nu = 4, but 3 proteins need nu above 4.*lower precision_var",
        ),
    ],
)
def test_bad_priors_are_refused(change, message):
    moments = {"mean": 0, "mean_var": 1, "precision": 1, "precision_var": 0.01} | change
    with pytest.raises(InputError, match=message):
        NormalWishart.from_moments(**moments).resolve(NAMES, ORDER)


def test_replicates_give_the_noise():
    rng, sample = np.random.default_rng(0), np.repeat(np.arange(900), [1, 2, 3] * 300)
    X = pd.DataFrame(
        rng.normal(0, 9, (900, 3))[sample] + rng.normal(0, [1, 2, 3], (1800, 3)),
        columns=NAMES,
    )
    for table in X, X.values:
        nu, psi = Wishart.from_replicates(table, sample).resolve(NAMES, ORDER, "noise")
        assert nu + 1 - 3 == 900
        assert_allclose(psi / 900, np.diag([9, 1, 4]), rtol=0.15)
    with pytest.raises(InputError, match="no replicates"):
        Wishart.from_replicates(X, X.index)
    with pytest.raises(InputError, match="'c' never differ"):
        Wishart.from_replicates(X.assign(c=sample / 10), sample)
    with pytest.raises(InputError, match="no gaps"):
        Wishart.from_replicates(X.where(X < 9), sample)


def test_settings_are_read_from_yaml():
    text = """
    prior:
      ill: {mean: 1e3, mean_var: 1e4, precision: 1e3, precision_var: 1e4}
      well: {mu: {a: 1e1, b: 2, c: 3}, eta: 1e-2, nu: 9, scale: [1, 2, 4e0]}
      common: {mu: 0, eta: 1, nu: 9, scale: 1}
    noise: {precision: 1e-2, precision_var: 1e-5}
    """
    model = NoisyPartition.from_settings(**yaml.safe_load(text))
    well = model.prior["well"].resolve(NAMES, ORDER)
    assert_allclose([model.prior["ill"].nu, model.noise.nu, well.eta], [200, 20, 0.01])
    assert_allclose([well.mu, np.diag(well.psi)], [[10, 2, 3], [0.25, 1, 0.5]])


OWN = {"mu": 0, "eta": 1, "nu": 9, "scale": 1}


@pytest.mark.parametrize(
    ("model", "prior", "noise", "message"),
    [
        (Partition, None, None, "'mean', 'mean_var'.*or else 'mu'.*no default"),
        (Partition, {"mean": 0, "nu": 3}, None, "it has 'mean', 'nu'"),
        (
            Partition,
            {"ill": OWN, "well": OWN | {"eta": -1}},
            None,
            "In the prior of 'well', eta must",
        ),
        (Partition, OWN, {"nu": 9, "scale": 1}, "has no noise"),
        (
            NoisyPartition,
            OWN,
            None,
            "Give noise the keys 'precision', 'precision_var', or else 'nu', 'scale'",
        ),
    ],
)
def test_bad_settings_say_what_to_write(model, prior, noise, message):
    with pytest.raises(InputError, match=message):
        model.from_settings(prior, noise)
