"""BMS-AS-N, the model of Dridi et al. for concentrations that are measured with noise
(chapter 04).
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from bmslit.errors import InputError, listing
from bmslit.estimator import Training
from bmslit.panel.compiled import FLAGS, inlined, kernel, log
from bmslit.panel.conjugacy import Hyper, NormalWishart, Wishart
from bmslit.panel.moments import Moments, log_det, submatrix
from bmslit.panel.partition import Partition, blocks, read_prior


def gaussian(
    prior: Hyper, data: Moments, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A block's Pi = psi + (n eta / (n + eta)) b b', and its covariance Sigma = noise +
    Pi / (nu + 1 - d).
    """
    Pi = prior.updated(data._replace(scatter=np.zeros(()))).psi
    return Pi, noise + Pi / (prior.nu + 1 - Pi.shape[-1])


def log_evidence(
    priors: Sequence[Hyper],
    data: Sequence[Moments],
    panel: np.ndarray,
    noise: np.ndarray,
) -> Any:
    """Equation (17), re-derived and literal. `noise` is the diagonal matrix psi_e /
    (nu_e + 1 - P).
    """
    total = 0.0
    for prior, moments, columns in blocks(priors, data, panel):
        Pi, Sigma = gaussian(prior, moments, submatrix(noise, columns))
        total += columns.shape[-1] / 2 * np.log(prior.eta / (prior.eta + moments.n))
        total += prior.nu / 2 * (log_det(prior.psi) - log_det(Pi))
        total += moments.log_likelihood(moments.mean, np.linalg.inv(Sigma))
    return total


class NoisyPartition(Partition):
    """`Partition`, with Gaussian noise whose precision has the prior `noise`. Every
    scale is diagonal.

    The covariances come from the priors and not from the data, so the priors must be
    about right.
    """

    def __init__(
        self, prior: NormalWishart | Mapping[Any, NormalWishart], noise: Wishart
    ) -> None:
        self.prior, self.noise = prior, noise

    @classmethod
    def from_settings(cls, prior: Any, noise: Any = None) -> Self:
        return cls(read_prior(prior), read_prior(noise, Wishart, "noise"))

    def fit(
        self, data: Training, names: np.ndarray, order: np.ndarray, classes: np.ndarray
    ) -> Self:
        self._read(data, names, order, classes)
        if not isinstance(self.noise, Wishart):
            raise InputError(
                "noise must be a Wishart: see Wishart.from_moments and "
                "Wishart.from_replicates."
            )
        nu, psi = self.noise.resolve(names, order, "noise prior")
        if any(
            np.count_nonzero(M) > len(M)
            for M in [psi, *(prior.psi for prior in self.priors_)]
        ):
            raise InputError(
                "The noisy model takes no full matrix: give one scale or precision "
                "per protein."
            )
        self.noise_ = psi / (nu + 1 - len(psi))
        self._check_units(np.diag(self.noise_))
        cohorts = list(zip(self.priors_[:2], self.moments_, strict=False))
        expected = sum(m.n * (self.noise_ + p.psi / p.nu) for p, m in cohorts)
        if (
            wide := np.diag(sum(m.scatter for _, m in cohorts))
            > 3**2 * np.diag(expected)
        ).any():
            message = (
                f"{listing(self.names_[wide])} spread over 3 times as widely "
                "as the priors say"
            )
            warnings.warn(
                f"{message}, which breeds false markers. Lower their precision.",
                stacklevel=3,
            )
        tables = map(_tables, self.priors_, self.moments_, [np.diag(self.noise_)] * 3)
        self.evidence_ = RankOne(*map(np.array, zip(*tables, strict=True)))
        return self

    def _density(
        self, prior: Hyper, data: Moments, panels: np.ndarray, X: np.ndarray
    ) -> np.ndarray:
        """The Gaussian that equation (17) gives to each of the cohort's samples."""
        Sigma = gaussian(prior, data, submatrix(self.noise_, panels))[1]
        gap = X - data.mean[:, None]
        return (
            -(
                (gap @ np.linalg.inv(Sigma) * gap).sum(axis=-1)
                + log_det(2 * np.pi * Sigma)[:, None]
            )
            / 2
        )


class RankOne(NamedTuple):
    """Equation (17) with no factorisation, since each block's Sigma is a diagonal D
    plus c b b'.

    With u = b / D, and sums over the block's d proteins, a block scores
        sum(linear) - (nu/2) log(1 + sum(pull)) - (n/2) log(1 + sum(spike)) + u'Su / (2
        (1 + sum(spike))).
    """

    # (block, d, 4, P): linear, pull = kappa b^2 / psi, spike = c b^2 / D, and sqrt(c) u
    terms: np.ndarray
    scatter: np.ndarray  # (block, P, P)
    nu: np.ndarray  # (block,), as is n
    n: np.ndarray

    def score(self, panels: np.ndarray) -> np.ndarray:
        return _score(self, np.ascontiguousarray(panels, dtype=np.int64))

    def walker(
        self, columns: np.ndarray, largest: int
    ) -> tuple[Callable[..., float], tuple]:
        # by block and size, as u depends on both
        held, Su = np.zeros((2, *self.terms[:, :, 0].shape))
        return extend, (self, self.scatter.diagonal(0, 1, 2).copy(), columns, held, Su)


def _tables(prior: Hyper, data: Moments, noise: np.ndarray) -> tuple:
    """One block's share of `RankOne`, for every size d that it could have."""
    d, n = np.arange(len(noise) + 1)[:, None], data.n
    eta, psi, b = prior.eta_for(d), np.diag(prior.psi), data.mean - prior.mu
    kappa, D = n * eta / (n + eta), noise + psi / (prior.nu + 1 - d)
    c = kappa / (prior.nu + 1 - d)
    linear = (
        -(np.log1p(n / eta) + n * np.log(2 * np.pi * D) + np.diag(data.scatter) / D) / 2
    )
    terms = np.stack(
        [linear, kappa * b**2 / psi, c * b**2 / D, np.sqrt(c) * b / D], axis=1
    )
    return terms, data.scatter, float(prior.nu), float(n)


@inlined
def _block(
    nu: float, n: float, linear: float, pull: float, spike: float, quadratic: float
) -> float:
    """A block's score, from its sums. The floors only keep the unused entries of
    `extend` finite.
    """
    pull, spike = 1 + max(pull, 0.0), 1 + max(spike, 0.0)
    return linear - (nu * log(pull) + n * log(spike) - quadratic / spike) / 2


@kernel
def _score(model: RankOne, panels: np.ndarray) -> np.ndarray:
    terms, S, (count, size), P = (
        model.terms,
        model.scatter,
        panels.shape,
        model.scatter.shape[1],
    )
    out, listed = np.zeros(count), np.empty(P + 1, dtype=np.uint64)
    inside = np.full(P, -1)
    for row in range(count):
        for a in range(size):  # list the panel, and then the other proteins
            listed[a], inside[panels[row, a]] = panels[row, a], row
        end = size
        for j in range(P):
            listed[end] = j
            end += inside[j] != row
        for k in range(3):
            first, d = (0, size) if k < 2 else (size, P - size)
            linear = pull = spike = quadratic = 0.0
            for a in range(first, first + d):
                i = listed[a]
                half = terms[k, d, 3, i] * S[k, i, i] / 2
                for before in range(first, a):
                    half += terms[k, d, 3, listed[before]] * S[k, i, listed[before]]
                linear, pull = linear + terms[k, d, 0, i], pull + terms[k, d, 1, i]
                spike = spike + terms[k, d, 2, i]
                quadratic = quadratic + 2 * terms[k, d, 3, i] * half
            out[row] += _block(model.nu[k], model.n[k], linear, pull, spike, quadratic)
    return out


@inlined
def _sums(
    terms: np.ndarray,
    S: np.ndarray,
    inside: np.ndarray,
    held: np.ndarray,
    Su: np.ndarray,
) -> tuple:
    """The sums over the proteins `inside` a block. Su was last computed for those
    `held`, and is mended.
    """
    for i in range(len(S)):
        if inside[i] != held[i]:
            change, held[i] = (inside[i] - held[i]) * terms[3, i], inside[i]
            for j in range(len(S)):
                Su[j] += change * S[i, j]
    linear = pull = spike = quadratic = 0.0
    for j in range(len(S)):
        linear, pull = linear + inside[j] * terms[0, j], pull + inside[j] * terms[1, j]
        spike = spike + inside[j] * terms[2, j]
        quadratic = quadratic + inside[j] * terms[3, j] * Su[j]
    return linear, pull, spike, quadratic


@register_jitable(**FLAGS)
def extend(state: tuple, members: np.ndarray, out: np.ndarray) -> float:
    """A new marker joins two blocks and leaves the third. Given Su, each candidate
    costs O(1).
    """
    (terms, S, nu, n), diagonal, columns, held, Su = state
    P, base = S.shape[1], 0.0
    panel, rest, grown = np.zeros(P), np.ones(P), np.zeros(P)
    for place in members:
        panel[columns[place]], rest[columns[place]] = 1.0, 0.0
    for k in range(3):
        inside, d, sign = (
            (panel, len(members), 1) if k < 2 else (rest, P - len(members), -1)
        )
        base += _block(
            nu[k], n[k], *_sums(terms[k, d], S[k], inside, held[k, d], Su[k, d])
        )
        t, product = terms[k, d + sign], Su[k, d + sign]
        linear, pull, spike, quadratic = _sums(
            t, S[k], inside, held[k, d + sign], product
        )
        for j in range(P):
            change = t[3, j] * (2 * sign * product[j] + t[3, j] * diagonal[k, j])
            sums = (
                linear + sign * t[0, j],
                pull + sign * t[1, j],
                spike + sign * t[2, j],
                quadratic + change,
            )
            grown[j] += _block(nu[k], n[k], *sums)
    for place in range(len(out)):
        out[place] = grown[columns[place]]
    return base
