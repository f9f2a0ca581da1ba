"""The full conditionals (7)-(10) of Madahian et al. 2014. Chapter 08 derives them.

W is the (n, p) design and y holds the classes 0..K-1. `edges` is (-inf, gamma_1, ..., gamma_(K-1), inf), so
that class k is the interval from edges[k] to edges[k + 1].
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bmslit.ordinal.linalg import Array, add, compiled, dot, gram, invert

Hat = tuple[Array, Array]
WIDE = 10.0  # the prior standard deviation of what is not to be shrunk, in units of the latent noise


class Prior(NamedTuple):
    """Everything that is assumed about the parameters."""

    genes: int  # this many columns of W are genes; the rest are covariates, with N(0, WIDE^2) coefficients
    rate: float  # the Laplace rate r, or its prior median
    spread: float = 0.0  # the prior standard deviation of log r; 0 fixes the rate
    tail: float = np.inf  # gene j's rate is r times a Gamma(tail, rate tail) factor; inf is the Laplace prior
    cutpoint_sd: float = np.inf  # inf is the paper's flat prior, which is safe only with a fixed rate


@compiled
def truncated_normal(rng: Generator, mean: float, sd: float, low: float, high: float) -> float:
    """One draw of N(mean, sd^2) between low and high, by rejection, however far out (Robert 1995)."""
    a, b = (low - mean) / sd, (high - mean) / sd
    if a + b < 0:  # mirror the interval, so that a is the end nearer to the mode
        a, b, sd = -b, -a, -sd
    peak = max(a, 0.0)
    decay = (peak + math.sqrt(peak**2 + 4)) / 2
    while True:
        if (b - a) * decay < 1.5:  # narrow: propose uniformly
            z = a + (b - a) * rng.random()
            penalty = (z - peak) * (z + peak) / 2
        elif a > 0:  # in the tail: propose an exponential
            z = a + rng.standard_exponential() / decay
            penalty = (z - decay) ** 2 / 2
        else:  # around the mode: propose the normal itself
            z, penalty = rng.standard_normal(), 0.0
        if not (z < a or z > b or (penalty > 0 and rng.standard_exponential() < penalty)):
            return min(max(mean + sd * z, low), high)


@compiled
def draw_latent(rng: Generator, score: Array, y: Array, edges: Array) -> Array:
    """(7): l_i ~ N(w_i' theta, 1), truncated to the interval of class y_i. `score` is W theta."""
    latent = np.empty(len(y))
    for i in range(len(y)):
        latent[i] = truncated_normal(rng, score[i], 1.0, edges[y[i]], edges[y[i] + 1])
    return latent


@compiled
def hat_matrix(W: Array, cross: Array, variance: Array) -> Hat:
    """Factors (A, B) of H = W V W' = A B', from the smaller of two inverses; T is diag(variance).

    Tall data, for which `cross` is W'W:  A = W (W'W + T^-1)^-1,    B = W
    Wide data, for which `cross` is I:    A = I - (I + W T W')^-1,  B = I
    """
    n, p = W.shape
    if p < n:
        precision = cross.copy()
        for j in range(p):
            precision[j, j] += 1 / variance[j]
        return W @ invert(precision), W
    scaled, sd = np.empty((n, p)), np.sqrt(variance)
    for i in range(n):
        for j in range(p):
            scaled[i, j] = W[i, j] * sd[j]
    covariance = gram(scaled)
    for i in range(n):
        covariance[i, i] += 1
    A = cross.copy()
    add(A.ravel(), -1.0, invert(covariance).ravel())
    return A, cross


@compiled
def residual(hat: Hat, v: Array) -> Array:
    """(I - H) v, which is also (I + W T W')^-1 v."""
    A, B = hat
    result, inner = v.copy(), np.zeros(B.shape[1])
    for i in range(len(v)):
        add(inner, v[i], B[i])
    for i in range(len(v)):
        result[i] -= dot(A[i], inner)
    return result


@compiled
def draw_coef(rng: Generator, W: Array, hat: Hat, variance: Array, latent: Array) -> Array:
    """(8): theta ~ N(V W'l, V) with V = (W'W + T^-1)^-1, without forming V (Bhattacharya et al. 2016).

    Simulate u and l* = W u + noise from the prior, then correct u by T W' (I - H) (l - l*).
    """
    n, p = W.shape
    coef, surprise, pull = np.empty(p), np.empty(n), np.zeros(p)
    for j in range(p):
        coef[j] = math.sqrt(variance[j]) * rng.standard_normal()
    for i in range(n):
        surprise[i] = latent[i] - dot(W[i], coef) - rng.standard_normal()
    for i, weight in enumerate(residual(hat, surprise)):
        add(pull, weight, W[i])
    for j in range(p):
        coef[j] += variance[j] * pull[j]
    return coef


@compiled
def draw_variance(rng: Generator, coef: float, rate: float) -> float:
    """(9): 1 / tau ~ InverseGaussian(mean r / |theta|, shape r^2).

    The two-root method of Michael et al. 1976, written for tau itself so that theta = 0 is no special case.
    """
    middle, spread = abs(coef) / rate, (rng.standard_normal() / rate) ** 2 / 2
    root = middle + spread + math.sqrt(spread * (spread + 2 * middle))
    return root if rng.random() * (root + middle) <= root else middle**2 / root


@compiled
def draw_cutpoints(rng: Generator, latent: Array, y: Array, edges: Array, sd: float) -> None:
    """(10): each gamma_k follows its prior, N(0, sd^2) or flat, in the gap between two classes."""
    for k in range(1, len(edges) - 1):
        low, high = edges[k - 1], edges[k + 1]
        for i in range(len(y)):
            if y[i] < k:
                low = max(low, latent[i])
            else:
                high = min(high, latent[i])
        if sd == np.inf:
            edges[k] = low + (high - low) * rng.random()
        else:
            edges[k] = truncated_normal(rng, 0.0, sd, low, high)


@compiled
def log_prior(rate: float, prior: Prior) -> float:
    """The normal prior density of log r, up to a constant."""
    return -((math.log(rate / prior.rate) / prior.spread) ** 2) / 2


@compiled
def draw_rate(rng: Generator, coef: Array, factor: Array, rate: float, prior: Prior) -> float:
    """Propose r ~ Gamma(p, rate sum of factor_j |theta_j|), and let the prior on r accept or refuse it."""
    total = 0.0
    for j in range(prior.genes):
        total += factor[j] * abs(coef[j])
    new = rng.standard_gamma(prior.genes) / total
    return new if rng.standard_exponential() > log_prior(rate, prior) - log_prior(new, prior) else rate


@compiled
def draw_tail(rng: Generator, coef: float, rate: float, tail: float) -> float:
    """A gene's own factor on the rate: Gamma(tail + 1, rate tail + r |theta|), or 1 for the Laplace prior."""
    return 1.0 if tail == np.inf else rng.standard_gamma(tail + 1) / (tail + rate * abs(coef))
