"""The moves that make the sampler fast. Chapter 08 shows that each leaves the posterior unchanged.

With theta integrated out, l ~ N(0, (I - H)^-1). The first three moves work on that distribution.
"""

import math

import numpy as np
from numpy.random import Generator

from bmslit.ordinal.conditionals import WIDE, Hat, Prior, log_prior, residual, truncated_normal
from bmslit.ordinal.linalg import Array, add, compiled, dot


@compiled
def sweep_latent(rng: Generator, hat: Hat, latent: Array, y: Array, edges: Array) -> None:
    """Draw each l_i given the others: N(l_i - ((I - H) l)_i / (1 - H_ii), 1 / (1 - H_ii)), truncated."""
    A, B = hat
    inner = np.zeros(B.shape[1])  # B'l, kept up to date
    for i in range(len(y)):
        add(inner, latent[i], B[i])
    for i in range(len(y)):
        variance = 1 / (1 - dot(A[i], B[i]))
        mean = latent[i] - variance * (latent[i] - dot(A[i], inner))
        new = truncated_normal(rng, mean, math.sqrt(variance), edges[y[i]], edges[y[i] + 1])
        add(inner, new - latent[i], B[i])
        latent[i] = new


@compiled
def draw_factor(rng: Generator, m: int, a: float, b: float) -> float:
    """One draw of g > 0 with density g^(m - 1) exp(b g - a g^2 / 2), by rejection from a gamma."""
    mode = (b + math.sqrt(b**2 + 4 * a * m)) / (2 * a)
    while True:
        g = rng.standard_gamma(m) * mode / m
        if not rng.standard_exponential() < a * (g - mode) ** 2 / 2:
            return g


@compiled
def stretch(
    rng: Generator, hat: Hat, latent: Array, edges: Array, sd: float, low: float, high: float
) -> None:
    """Stretch the axis between low and high by a factor g, carrying l and gamma along; no class changes.

    A point x moves to x + (g - 1) v(x), where v is x clipped to [low, high], less its mean over l. The
    Jacobian is g^m, where m + 1 points lie in the interval (Liu and Sabatti 2000).
    """
    cutpoints, v, u, m = edges[1:-1], latent.copy(), edges[1:-1].copy(), -1
    for points in (v, u):
        for i in range(len(points)):
            m += low <= points[i] <= high
            points[i] = min(max(points[i], low), high)
    if m > 0:
        centre = v.sum() / len(v)
        for points in (v, u):
            for i in range(len(points)):
                points[i] -= centre
        pull = residual(hat, v)
        a = dot(pull, v) + dot(u, u) / sd**2
        g = draw_factor(rng, m, a, a - dot(pull, latent) - dot(u, cutpoints) / sd**2)
        add(latent, g - 1, v)
        add(cutpoints, g - 1, u)


@compiled
def shift(rng: Generator, hat: Hat, latent: Array, edges: Array, sd: float) -> None:
    """Slide l and gamma along the axis together, by a distance whose conditional is normal."""
    cutpoints, ones = edges[1:-1], np.ones(len(latent))
    pull = residual(hat, ones)
    precision = pull.sum() + len(cutpoints) / sd**2
    mean = -(dot(pull, latent) + cutpoints.sum() / sd**2) / precision
    distance = mean + rng.standard_normal() / math.sqrt(precision)
    add(latent, distance, ones)
    for k in range(len(cutpoints)):
        cutpoints[k] += distance


@compiled
def log_likelihood(genes: Array, rest: Array, y: Array, edges: Array, g: float, h: float) -> float:
    """(1) and (3) up to a constant, with the genes' score times g, and the covariates' and gamma times h."""
    total = 0.0
    for i in range(len(y)):
        a, b = h * (edges[y[i]] - rest[i]) - g * genes[i], h * (edges[y[i] + 1] - rest[i]) - g * genes[i]
        if a + b < 0:  # subtract in the tail where both terms are small
            a, b = -b, -a
        total += math.log(math.erfc(a / math.sqrt(2)) - math.erfc(b / math.sqrt(2)))
    return total


@compiled
def rescale(
    rng: Generator, W: Array, y: Array, coef: Array, edges: Array, rate: float, prior: Prior
) -> float:
    """Metropolis steps, with l integrated out, that multiply theta by g and divide the rate by g.

    Every other step also multiplies the cutpoints and the covariates' coefficients. Returns the new rate.
    """
    p, cutpoints = prior.genes, edges[1:-1]
    genes, rest = np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        genes[i], rest[i] = dot(W[i, :p], coef[:p]), dot(W[i, p:], coef[p:])
    count = len(cutpoints) + len(coef) - p
    squares = dot(cutpoints, cutpoints) / prior.cutpoint_sd**2 + dot(coef[p:], coef[p:]) / WIDE**2
    g, h, current = 1.0, 1.0, -np.inf
    for step in range(9):
        factor = math.exp(rng.standard_normal() * 4 / math.sqrt(len(y))) if step else 1.0
        new_g, new_h = g * factor, h * factor if step % 4 else h
        proposed = log_likelihood(genes, rest, y, edges, new_g, new_h) + log_prior(rate / new_g, prior)
        proposed += count * math.log(new_h) - squares * new_h**2 / 2
        if rng.standard_exponential() > current - proposed:
            g, h, current = new_g, new_h, proposed
    for j in range(len(coef)):
        coef[j] *= g if j < p else h
    add(cutpoints, h - 1, cutpoints)
    return rate / g
