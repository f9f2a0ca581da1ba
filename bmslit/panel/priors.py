"""Priors over panels: by size, by protein, and by pairs of proteins that interact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_softmax

from bmslit.errors import InputError, suggest
from bmslit.panel.compiled import NEVER, kernel

# under the sparse prior, each size is this many times as probable as the one before,
DECAY = 1 / 2
# but no feature ever joins a panel at better odds than these, however few are left
MOST_ODDS = 1 / 3


class LogPrior(NamedTuple):
    """log prior(A) = by_size[|A|] + sum of by_feature over A + coupling x (pairs inside
    A) + a constant.
    """

    by_size: np.ndarray  # (largest + 1,), NEVER for sizes that are ruled out
    by_feature: np.ndarray  # (P,)
    pairs: np.ndarray  # (count, 2)
    coupling: float

    def score(self, panels: np.ndarray) -> np.ndarray:
        """The log prior of each row of column numbers."""
        total = self.by_size[panels.shape[1]] + self.by_feature[panels].sum(axis=1)
        for i, j in self.pairs:
            total += self.coupling * (
                (panels == i).any(axis=1) & (panels == j).any(axis=1)
            )
        return total

    def among(self, listed: np.ndarray) -> "LogPrior":
        """The same prior on the columns where `listed` is true, renumbered."""
        columns = np.flatnonzero(listed)
        pairs = np.searchsorted(columns, self.pairs[listed[self.pairs].all(axis=1)])
        return self._replace(by_feature=self.by_feature[columns], pairs=pairs)

    def allowed(self) -> list[int]:
        """The sizes that a panel may have."""
        return np.flatnonzero(self.by_size > NEVER).tolist()


@kernel
def extend_prior(
    prior: LogPrior, members: np.ndarray, inside: np.ndarray, out: np.ndarray
) -> float:
    """The log prior of `members`; adds to `out[j]` that of `members` with j added."""
    base = 0.0
    for j in members:
        base += prior.by_feature[j]
    for i, j in prior.pairs:
        base += prior.coupling * inside[i] * inside[j]
        out[i] += prior.coupling * inside[j]
        out[j] += prior.coupling * inside[i]
    grown = base + prior.by_size[len(members) + 1]
    for j in range(len(out)):
        out[j] += grown + prior.by_feature[j]
    return base + prior.by_size[len(members)]


@dataclass(frozen=True)
class PanelPrior:
    """What is believed about the panel before the data are seen. The three parts
    multiply.

    sizes: a list gives the probability of each size from 0, shared equally by the
        panels of that size. "sparse" gives even odds to "no marker" however many
        features are tried, and otherwise a geometric number of markers, with mean 2 or
        less. "uniform" makes all 2^P panels equally probable.
    odds: by feature name, a factor on the probability of every panel that holds it.
    pairs: names of interacting features. A panel is `pair_odds` times as probable for
        each pair that it leaves on one side, both in or both out.
    """

    sizes: str | Sequence[float] = "sparse"
    odds: Mapping[str, float] | None = None
    pairs: Sequence[tuple[str, str]] = ()
    pair_odds: float = 3.0

    def resolve(self, names: Sequence[str], smallest: int, largest: int) -> LogPrior:
        """The prior for these features, cut to sizes from `smallest` to `largest`."""
        position = {name: j for j, name in enumerate(names)}
        odds = dict(self.odds or {})
        if any(len(pair) != 2 or pair[0] == pair[1] for pair in self.pairs):
            raise InputError(
                "Each of the prior's pairs must name two different features."
            )
        for name in [*odds, *(name for pair in self.pairs for name in pair)]:
            if name not in position:
                raise InputError(
                    f"The prior names {name!r}, which is no feature. "
                    f"{suggest(name, names)}"
                )
        if not all(0 < factor < np.inf for factor in [*odds.values(), self.pair_odds]):
            raise InputError("The prior's odds must be positive numbers.")

        by_size = self._by_size(len(names), largest)
        by_size[:smallest] = NEVER
        allowed = np.flatnonzero(by_size > NEVER)
        if len(allowed) == 0 or np.ptp(allowed) >= len(allowed):
            raise InputError(
                "The prior must give a positive probability to an unbroken range of "
                "sizes."
            )

        # "Same side" is 1 - a - b + 2ab, where a and b are 1 for a feature in the
        # panel.
        unique = {tuple(sorted(position[name] for name in pair)) for pair in self.pairs}
        pairs = np.array(sorted(unique), dtype=np.int64).reshape(-1, 2)
        by_feature = np.log([float(odds.get(name, 1)) for name in names])
        by_feature -= np.log(self.pair_odds) * np.bincount(
            pairs.ravel(), minlength=len(names)
        )
        return LogPrior(
            by_size[: allowed[-1] + 1],
            by_feature,
            pairs,
            2 * float(np.log(self.pair_odds)),
        )

    def _by_size(self, P: int, largest: int) -> np.ndarray:
        size = np.arange(largest + 1)
        log_count = gammaln(P + 1) - gammaln(size + 1) - gammaln(P - size + 1)
        if isinstance(self.sizes, str):
            if self.sizes not in ("sparse", "uniform"):
                raise InputError(
                    f"sizes must be 'sparse', 'uniform' or a list, not {self.sizes!r}."
                )
            # for each further marker
            odds = np.minimum(DECAY * size[1:] / (P + 1 - size[1:]), MOST_ODDS)
            sparse = (
                np.r_[0, log_softmax(np.cumsum(np.log(odds)) + log_count[1:])]
                - log_count
            )
            return sparse if self.sizes == "sparse" else np.zeros(largest + 1)
        given = np.pad(np.asarray(self.sizes, float), (0, largest + 1))[size]
        if not (np.isfinite(given) & (given >= 0)).all():
            raise InputError(
                "The prior's probabilities of each size must be numbers, none negative."
            )
        return (
            np.log(given, out=np.full(largest + 1, NEVER), where=given > 0) - log_count
        )
