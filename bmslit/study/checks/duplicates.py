"""Repeats that no id gives away, found as samples that lie far too close together.

Sort a sample's distances to the others, d[1] <= d[2] <= ... Among scattered points in
any number of dimensions, the step m log(d[m + 1] / d[m]) has one exponential
distribution for every m (Levina and Bickel 2004). A sample with m repeats has a far
larger step at m.
"""

import numpy as np
from scipy import sparse, stats

from bmslit.study.checks.likeness import evenly

FEWEST_SAMPLES, FEWEST_FEATURES = 8, 4  # with fewer, a close neighbour shows nothing
MOST_REPEATS = 30
PROBES = 1000  # samples that are searched first, in a larger study
BLOCK = 4_000_000  # distances that are held at once
LEAST_SHARE = 0.01  # rarer duplicates cannot make a marker
LEVEL = 0.001  # the false discovery rate among samples that are judged singly
ALONE, TOGETHER = 0.7, 0.25  # the correlation that repeats need, singly or as the rule
DAMPING = 3  # factors with this many times the mean variance lose half their weight


def near_duplicates(profiles: np.ndarray) -> np.ndarray:
    """A group number for each row of `Likeness.profiles`, shared by repeats."""
    count, features = profiles.shape
    everyone = np.arange(count)
    if count < FEWEST_SAMPLES or features < FEWEST_FEATURES:
        return everyone
    whitened = _whitened(profiles)
    repeats = _repeats(profiles, whitened, evenly(count, PROBES))
    if np.mean(repeats[:, 0] >= 0) < LEAST_SHARE:
        return everyone
    if count > PROBES:
        repeats = _repeats(profiles, whitened, everyone)

    rows, places = np.nonzero(repeats >= 0)
    links = (np.ones(len(rows)), (rows, repeats[rows, places]))
    graph = sparse.csr_array(links, shape=(count, count))
    mutual = graph * graph.T
    return sparse.csgraph.connected_components(mutual)[1]


def _whitened(profiles: np.ndarray) -> np.ndarray:
    """The profiles, with the few strong factors that strangers share made weak."""
    directions, lengths, _ = np.linalg.svd(profiles, full_matrices=False)
    variances = lengths**2
    weights = variances / (variances + DAMPING * variances.mean() + 1e-12)
    whitened = (directions * np.sqrt(weights)).astype(np.float32)
    return whitened / np.maximum(np.linalg.norm(whitened, axis=1)[:, None], 1e-9)


def _repeats(
    profiles: np.ndarray, whitened: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each of these rows, the rows that repeat it, and then -1."""
    most = min(MOST_REPEATS, len(profiles) // 3)
    distances, neighbours = _nearest(whitened, rows, most + 1)
    neighbours, m = neighbours[:, :most], np.arange(1, most + 1)
    steps = m * np.diff(np.log(distances), axis=1)
    steps /= max(np.median(steps) / np.log(2), 1e-9)  # now their mean is 1
    products = (profiles[rows] * profiles[column] for column in neighbours.T)
    correlations = np.column_stack([product.sum(axis=1) for product in products])

    # One sample's step may be too large for chance. The weights m (m + 1) pay for
    # having tried every m.
    p = np.where(correlations >= ALONE, np.exp(-steps) * m * (m + 1), 1).clip(max=1)
    sure = stats.false_discovery_control(p.min(axis=1)) < LEVEL
    counts = np.where(sure, p.argmin(axis=1) + 1, 0)

    # Or most samples may have a large step: at the same m, or each at its own. The
    # median of n exponentials is log 2, with a standard error of 1 / sqrt(n); real
    # studies vary a little more.
    steps = np.where(correlations >= TOGETHER, steps, 0)
    margin = max(5 / np.sqrt(len(rows)), 0.5)
    typical, own = np.median(steps, axis=0), steps - np.log(m * (m + 1))
    if typical.max() > np.log(2) + margin:
        counts[~sure] = typical.argmax() + 1
    elif np.median(own.max(axis=1)) > np.log(2) / 2 + margin:
        counts[~sure] = own.argmax(axis=1)[~sure] + 1
    return np.where((m <= counts[:, None]) & (correlations >= TOGETHER), neighbours, -1)


def _nearest(
    profiles: np.ndarray, rows: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Distances (one less the correlation) to the nearest rows, and which they are."""
    distances, neighbours = [], []
    for block in np.array_split(rows, len(rows) * len(profiles) // BLOCK + 1):
        distance = 1 - profiles[block] @ profiles.T
        distance[np.arange(len(block)), block] = np.inf
        nearest = np.argpartition(distance, most, axis=1)[:, :most]
        distance = np.take_along_axis(distance, nearest, axis=1)
        distances.append(np.sort(distance, axis=1))
        neighbours.append(np.take_along_axis(nearest, distance.argsort(1), axis=1))
    return np.maximum(np.vstack(distances), 1e-4), np.vstack(neighbours)
