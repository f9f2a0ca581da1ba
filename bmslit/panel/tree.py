"""All 2^P principal minors at a constant cost each, by Schur complements (Griffin and Tsatsomeros 2006).

A feature that joins the panel is one pivot; a feature that does not is simply ignored. Subsets are
visited by counting in binary. Each number is an earlier one plus its lowest set bit, so each subset is
one pivot away from a stored matrix, and that matrix has a row only for each bit below the pivot: half
the time none. Many subtrees ("lanes") are walked in step, as the innermost loop, which vectorises.
"""

import heapq

import numpy as np

from bmslit.panel.compiled import NEVER, exp, inlined, kernel, largest, log, total
from bmslit.panel.minors import Minors, gram
from bmslit.panel.priors import LogPrior

LANE_BITS = 8


def subtrees(minors: Minors, prior: LogPrior, free: int, first: int, keep: int) -> tuple[np.ndarray, ...]:
    """Visit the subsets whose high bits run from `first` across the lanes, with `free` low bits each.

    Returns a log scale; the sums of exp(score - scale) by feature and by size; and the `keep` best
    scores with their subsets as bit masks.
    """
    P = len(minors.by_feature)
    lanes = 2 ** min(LANE_BITS, P - free)
    masks = (first + np.arange(lanes)) << free
    joins = (masks >> np.arange(P)[:, None] & 1).astype(float)  # (P, lanes)
    size = np.arange(free + 1)[:, None] + joins.sum(axis=0).astype(int)  # by (low bits set, lane)

    bordered = np.zeros((len(minors.factor), P + 1, P + 1))  # row 0 is the border, row j + 1 is feature j
    bordered[:, 1:, 0] = minors.border
    bordered[:, 1:, 1:] = gram(minors.factor.copy())  # off a network it may be unaligned, and round otherwise
    coupling = np.zeros((P, P))
    coupling[prior.pairs[:, 0], prior.pairs[:, 1]] = prior.coupling
    by_feature = (minors.by_feature + prior.by_feature)[:, None] + coupling @ joins
    by_size = minors.by_size + np.pad(prior.by_size, (0, P), constant_values=NEVER)[: P + 1]

    scale, low, totals, best = _walk(
        bordered[:, *np.tril_indices(P + 1)].copy(),
        joins,
        by_size[size] + (by_feature * joins).sum(axis=0),
        by_feature,
        coupling,
        np.stack([minors.weight, minors.offset, minors.slope]).take(size, axis=2),
        minors.determinants,
        keep,
    )
    inclusion = np.pad(low, (0, P - free)) + joins @ totals.sum(axis=0)
    sizes = np.bincount(size.ravel(), totals.ravel(), P + 1)[: len(prior.by_size)]
    return scale, inclusion, sizes, best[:, 0], best[:, 2].astype(int) | masks[best[:, 1].astype(int)]


@inlined
def _pivot(
    schur: np.ndarray, det: np.ndarray, parent: int, j: int, joins: np.ndarray, inverse: np.ndarray
) -> None:
    """Eliminate feature j from the parent's matrix, in the lanes where it joins. Triangles are packed."""
    old, new = _start(parent), _start(j)
    row = old + (j + 1) * (j + 2) // 2
    corner, before, after = schur[row + j + 1], det[parent], det[j]
    for lane in range(len(joins)):
        inverse[lane] = joins[lane] / corner[lane]
        after[lane] = before[lane] * (corner[lane] if joins[lane] else 1.0)
    entry = 0
    for a in range(j + 1):
        for b in range(a + 1):
            out, was, left, right = schur[new + entry], schur[old + entry], schur[row + a], schur[row + b]
            for lane in range(len(joins)):
                out[lane] = was[lane] - left[lane] * right[lane] * inverse[lane]
            entry += 1


@inlined
def _start(j: int) -> int:
    """Where the matrix left by pivoting feature j is stored: after those of the features below it."""
    return j * (j + 1) * (j + 2) // 6


@kernel
def _walk(
    packed: np.ndarray,
    joins: np.ndarray,
    by_size: np.ndarray,
    by_feature: np.ndarray,
    coupling: np.ndarray,
    terms: np.ndarray,
    determinants: bool,
    keep: int,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    matrices, (P, lanes), free = len(packed), joins.shape, len(by_size) - 1
    schur, det = np.empty((matrices, _start(P + 1), lanes)), np.ones((matrices, P + 1, lanes))
    always, scratch, score = np.ones(lanes), np.empty(lanes), np.empty(lanes)
    for m in range(matrices):  # each lane's root: the whole matrix, with its high bits pivoted
        for entry in range(packed.shape[1]):
            schur[m, _start(P) + entry] = packed[m, entry]
        for j in range(P - 1, free - 1, -1):
            _pivot(schur[m], det[m], j + 1, j, joins[j], scratch)

    path = np.full(free + 1, free)  # the root, then the low bits that are set, highest first
    linear = np.zeros((free + 1, lanes))
    inclusion, totals = np.zeros(free), np.zeros((free + 1, lanes))
    best = [(NEVER / 2, 0.0, 0.0)] * keep
    scale, s, j = NEVER / 2, 0, free
    for subset in range(2**free):
        if subset:
            j = 0
            while not subset >> j & 1:
                j += 1
            s += 1 - j  # counting clears the j bits below the new one
            path[s] = j
            paired = 0.0
            for i in range(1, s):
                paired += coupling[j, path[i]]
            now, before = linear[s], linear[s - 1]
            for lane in range(lanes):
                now[lane] = before[lane] + by_feature[j, lane] + paired
            for m in range(matrices):
                _pivot(schur[m], det[m], path[s - 1], j, always, scratch)

        for lane in range(lanes):
            score[lane] = by_size[s, lane] + linear[s, lane]
        for m in range(matrices):
            corner = schur[m, _start(j)]  # pivoting has left -q here
            for lane in range(lanes):
                term = terms[1, m, s, lane] - terms[2, m, s, lane] * corner[lane]
                score[lane] += terms[0, m, s, lane] * log(term * det[m, j, lane] if determinants else term)

        top = largest(score)
        if top > best[0][0]:
            for lane in range(lanes):
                if score[lane] > best[0][0]:
                    heapq.heapreplace(best, (score[lane], float(lane), float(subset)))
        if top > scale:
            shrink, scale = exp(scale - top), top
            inclusion *= shrink
            totals *= shrink
        for lane in range(lanes):
            scratch[lane] = exp(score[lane] - scale)
            totals[s, lane] += scratch[lane]
        weight = total(scratch)
        for i in range(1, s + 1):
            inclusion[path[i]] += weight
    return scale, inclusion, totals, np.array(best)
