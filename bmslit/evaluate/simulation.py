"""The simulation of Dridi et al., section 4.1: studies drawn from the prior, and how
often a method errs.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bmslit import parallel
from bmslit.panel import noisy, partition
from bmslit.panel.conjugacy import Hyper, NormalWishart, Wishart
from bmslit.panel.moments import Moments

PRIOR = NormalWishart.from_moments(
    mean=1e3, mean_var=1e4, precision=1e3, precision_var=1e4
)
NOISE = Wishart.from_moments(precision=1e-2, precision_var=1e-5)
CHUNK = 5000  # studies drawn at a time


class Design(NamedTuple):
    """N people and P proteins, of which `size` are markers if it is given."""

    P: int
    N: int
    prior: NormalWishart = PRIOR
    noise: Wishart | None = None
    size: int | None = None

    def panels(self) -> list[np.ndarray]:
        """The possible true panels: one (count, size) array for each size."""
        sizes = range(self.P + 1) if self.size is None else [self.size]
        return [
            np.array(list(combinations(range(self.P), size)), dtype=int)
            for size in sizes
        ]

    def resolve(self) -> tuple[Hyper, Any]:
        """The prior of all P proteins, and the noise's (nu, psi) if there is noise."""
        order = np.arange(self.P)
        return self.prior.resolve(order, order), self.noise and self.noise.resolve(
            order, order, "noise"
        )


def wishart(nu: np.ndarray, root: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bartlett's draw of the scatter of nu samples of N(0, root root'), even if they
    are fewer than d.
    """
    d = root.shape[-1]
    left = nu[..., None] - np.arange(d)
    A = np.tril(rng.standard_normal((*nu.shape, d, d)), -1)
    A[..., range(d), range(d)] = np.sqrt(rng.chisquare(np.where(left > 0, left, 1)))
    A = root @ (A * (left > 0)[..., None, :])
    return A @ A.mT


class Studies:
    """`draws` studies in which `panel` holds the markers. `n`, `mean` and `root` are by
    (cohort, draw).
    """

    def __init__(
        self, design: Design, panel: np.ndarray, draws: int, seed: Any
    ) -> None:
        self.design, self.rng, P = design, np.random.default_rng(seed), design.P
        rng, (prior, noise) = self.rng, design.resolve()

        def covariance(nu: float, psi: np.ndarray) -> np.ndarray:
            return np.linalg.inv(
                wishart(np.full(draws, nu), np.linalg.cholesky(np.linalg.inv(psi)), rng)
            )

        cases = rng.binomial(design.N, rng.random(draws))
        self.n, self.mean = np.array([design.N - cases, cases]), np.zeros((2, draws, P))
        spread = np.zeros((2, draws, P, P))
        for cohorts, columns in (
            ([0], panel),
            ([1], panel),
            ([0, 1], np.setdiff1d(range(P), panel)),
        ):
            block = prior.block(columns)
            C = covariance(block.nu, block.psi)
            mean = block.mu + self._normal(np.linalg.cholesky(C / block.eta))
            for k in cohorts:
                self.mean[k][:, columns], spread[k][:, columns[:, None], columns] = (
                    mean,
                    C,
                )
        self.root = np.linalg.cholesky(spread + (covariance(*noise) if noise else 0))

        # The moments have known distributions, so a study costs the same whatever N is.
        means = (
            self.mean
            + self._normal(self.root) / np.sqrt(np.maximum(self.n, 1))[..., None]
        )
        first, second = map(Moments, self.n, means, wishart(self.n - 1, self.root, rng))
        self.moments = [first, second, first.pooled(second)]

    def _normal(self, root: np.ndarray) -> np.ndarray:
        return (root * self.rng.standard_normal(root.shape[:-1])[..., None, :]).sum(
            axis=-1
        )

    def samples(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(X, y) from each study's true parameters, drawn afresh, for methods that need
        more than moments.
        """
        for n, mean, root in zip(
            *(a.swapaxes(0, 1) for a in (self.n, self.mean, self.root)), strict=True
        ):
            X = [
                mean[k] + self.rng.standard_normal((n[k], self.design.P)) @ root[k].T
                for k in (0, 1)
            ]
            yield np.vstack(X), np.repeat([0, 1], n)


def log_evidences(studies: Studies, assumed: Design) -> np.ndarray:
    """(draws, panels): equation (17) if the `assumed` design has noise, and equation
    (10) if not.
    """
    prior, noise = assumed.resolve()
    formula: Callable[..., Any] = (
        noisy.log_evidence if noise else partition.log_evidence
    )
    extra = [noise[1] / (noise[0] + 1 - assumed.P)] if noise else []
    each = (panel for panels in assumed.panels() for panel in panels)
    return np.column_stack(
        [formula([prior] * 3, studies.moments, panel, *extra) for panel in each]
    )


def most_probable(scores: np.ndarray, design: Design) -> np.ndarray:
    """(draws, P): the markers of the best panel. A tie goes to the first, whatever
    rounding did to it.
    """
    masks = np.vstack(
        [np.eye(design.P, dtype=bool)[panels].any(axis=1) for panels in design.panels()]
    )
    return masks[(scores >= scores.max(axis=1, keepdims=True) - 1e-6).argmax(axis=1)]


class Errors(NamedTuple):
    """Percentages of all studies; arrays, for a method that tries several
    thresholds.
    """

    rate: Any  # the paper's tau
    standard_error: Any
    empty: Any  # the part of tau from studies in which a cohort is empty
    studies: int


# which proteins it selects: (draws, P) or (draws, thresholds, P)
Method = Callable[[Studies], np.ndarray]


def error_rates(
    design: Design,
    methods: Mapping[str, Method],
    draws: int,
    seed: int = 0,
    n_jobs: int | None = None,
) -> dict[str, Errors]:
    """How often each method misses the true partition, over `draws` studies from every
    partition.
    """
    truths = [panel for panels in design.panels() for panel in panels]
    tasks = (
        (design, methods, panel, min(CHUNK, draws - done), [seed, number, done])
        for number, panel in enumerate(truths)
        for done in range(0, draws, CHUNK)
    )
    counts = list(parallel.run(_count, tasks, n_jobs))
    total = draws * len(truths)
    found = {}
    for name in methods:
        rate, empty = np.sum([count[name] for count in counts], axis=0) / total
        found[name] = Errors(
            100 * rate, 100 * np.sqrt(rate * (1 - rate) / total), 100 * empty, total
        )
    return found


def _count(
    design: Design,
    methods: Mapping[str, Method],
    panel: np.ndarray,
    draws: int,
    seed: Any,
) -> dict:
    studies = Studies(design, panel, draws, seed)
    truth = np.isin(range(design.P), panel)
    wrong = {
        name: (method(studies) != truth).any(axis=-1)
        for name, method in methods.items()
    }
    empty = studies.n.min(axis=0) == 0
    return {
        name: np.array([each.sum(axis=0), each[empty].sum(axis=0)])
        for name, each in wrong.items()
    }
