"""`PanelSelector`: a model, a prior and a search, behind scikit-learn's interface."""

from collections import defaultdict
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit, softmax
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from bmslit import parallel
from bmslit.errors import InputError, check
from bmslit.estimator import Classifier, Prevalence, Training, at_fdr, generator
from bmslit.panel.conditional import Conditional
from bmslit.panel.decision import DOMINANT, consensus, gains
from bmslit.panel.exact import costs, exact_search
from bmslit.panel.model import Model, Panel, Posterior
from bmslit.panel.priors import LogPrior, PanelPrior
from bmslit.panel.sampled import sampled_search

QUICK = 0.3  # "auto" enumerates if that takes about this many seconds or fewer


class PanelSelector(SelectorMixin, Classifier):
    """The posterior over which features separate the classes.

    model: `Conditional()` by default, or `Partition(prior)`, or `NoisyPartition(prior,
        noise)`.
    search: "exact" visits every panel, "sampled" runs Gibbs chains, and "auto" is exact
        when that is quick.
    size: consider only panels of this size.
    prior: a `PanelPrior`; by default the model's own.
    max_markers: recommend the best panel of at most this many.
    fdr: recommend instead the longest list whose expected share of false markers is at
        most this.
    mc_error, max_steps: the sampled search doubles in length until every probability's
        standard error is below the first, or it has passed the second, and then it
        warns.
    n_jobs: None uses every core. The result does not depend on it.
    verbose: show progress on standard error, for a search that takes over two seconds.

    After `fit`: `inclusion_` (by column), `sizes_` (by panel size), `panels_`,
    `markers_`, `panel_` (the recommended names), `verdict_` ("found", "no marker" or
    "too few samples"), `search_` (which ran), `visited_`, and `mc_error_` (0 if exact).
    """

    def __init__(
        self,
        model: Model | None = None,
        search: str = "auto",
        size: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        prior: PanelPrior | None = None,
        max_markers: int | None = None,
        fdr: float | None = None,
        mc_error: float = 0.01,
        max_steps: int = 8_000_000,
        verbose: bool = False,
    ) -> None:
        self.model, self.search, self.size, self.prior = model, search, size, prior
        self.max_markers = max_markers
        self.fdr = fdr
        self.mc_error = mc_error
        self.max_steps = max_steps
        self.random_state, self.n_jobs, self.verbose = random_state, n_jobs, verbose

    def fit(self, X: Any, y: Any, covariates: Any = None, groups: Any = None) -> Self:
        """Markers are judged on what they add to `covariates`.

        `groups` names each sample's subject. Repeats count once, and subjects that
        were seen in several classes are compared with themselves.
        """
        data = self.fit_model(X, y, covariates, groups)
        P, names = data.X.shape[1], self.names_[self.order_]
        self.prevalence_ = Prevalence(data.y, data.Z)
        with parallel.single_blas():
            prior = self._prior(self.size or 0, self.size or self.model_.largest(P))
            self.search_, found = self._search(prior)
        self.posterior_ = found
        self.inclusion_ = found.inclusion[np.argsort(self.order_)]
        self.sizes_ = found.sizes
        self.visited_ = found.visited
        self.mc_error_ = found.error
        ranked = found.ranked()
        self.panels_ = pd.DataFrame(
            {"markers": [tuple(sorted([names[j] for j in p])) for p in ranked]}
        )
        self.panels_["probability"] = np.exp([found.top[panel] for panel in ranked])

        enough = self._enough_samples(prior)
        sure = 1 - found.sizes[0] >= self.model_.threshold
        chosen = self._recommend(ranked[0], prior, data.X) if enough and sure else []
        self.panel_ = tuple(sorted(names[chosen]))
        self.verdict_ = (
            "found" if chosen else "no marker" if enough else "too few samples"
        )

        alone = gains(self.model_.evidence_, (), np.arange(P))
        selected = np.isin(np.arange(P), chosen)
        table = {"marker": names, "probability": found.inclusion, "selected": selected}
        rank = np.lexsort([-alone.round(8), ~selected, -found.inclusion.round(12)])
        self.markers_ = pd.DataFrame(
            table | {"log10_bayes_factor": alone / np.log(10)}
        ).iloc[rank]
        self.markers_ = self.markers_.reset_index(drop=True)
        return self

    def fit_model(
        self, X: Any, y: Any, covariates: Any = None, groups: Any = None
    ) -> Training:
        """The first half of `fit`: check everything and set `model_`."""
        self.model_ = clone(self.model or Conditional())
        data = self._training(X, y, covariates, groups, use_pairs=self.model_.use_pairs)
        self._check(data.X.shape[1])
        with parallel.single_blas():
            self.model_.fit(data, self.names_, self.order_, self.classes_)
        return data

    def _check(self, P: int) -> None:
        check(vars(self), search=["auto", "exact", "sampled"], mc_error=np.inf)
        check(
            vars(self), ["size", "max_markers", "fdr"], size=1, max_markers=1, fdr=1.0
        )
        if (self.size or 0) > P:
            raise InputError(
                f"size must be a whole number from 1 to {P}, the number of features."
            )
        if self.size and (self.max_markers or self.size) < self.size:
            raise InputError(
                f"No panel has exactly {self.size} markers and at most "
                f"{self.max_markers}."
            )

    def _prior(self, smallest: int, largest: int) -> LogPrior:
        return (self.prior or self.model_.panel_prior()).resolve(
            self.names_[self.order_], smallest, largest
        )

    def _search(self, prior: LogPrior) -> tuple[str, Posterior]:
        evidence = self.model_.evidence_
        quick = min(costs(evidence, prior)) <= QUICK or len(prior.by_feature) <= 21
        if self.search == "exact" or self.search == "auto" and quick:
            return "exact", exact_search(evidence, prior, self.n_jobs, self.verbose)
        run = (
            self.mc_error,
            self.max_steps,
            generator(self.random_state),
            self.n_jobs,
            self.verbose,
        )
        return "sampled", sampled_search(evidence, prior, *run)

    def _enough_samples(self, prior: LogPrior) -> bool:
        """Could one perfect marker have outweighed "no marker"?"""
        odds = (
            prior.by_size[1] - prior.by_size[0] + prior.by_feature.max()
            if len(prior.by_size) > 1
            else 0
        )
        return prior.allowed()[0] > 0 or odds + self.model_.ceiling() >= logit(
            self.model_.threshold
        )

    def _recommend(self, best: Panel, prior: LogPrior, X: np.ndarray) -> list[int]:
        """The most probable panel, unless it is one of a crowd, too large, or holds a
        feature twice.
        """
        found, most = self.posterior_, self.max_markers or X.shape[1]
        if self.fdr is not None:
            return list(at_fdr(1 - found.inclusion, self.fdr)[:most])
        plain = (
            self.size
            or not self.model_.threshold
            or self.prior
            and str(self.prior.sizes) != "sparse"
        )
        if not plain and (not best or found.top[best] < np.log(DOMINANT)):
            best = consensus(self.model_.evidence_, prior, found.inclusion)
        if len(best) > most:
            best = self._search(self._prior(1, most))[1].ranked()[0]
        if plain or len(best) < 2:
            return list(best)
        copies = np.triu(
            pd.DataFrame(X[:, best]).corr("spearman").abs() > 1 - 1e-9, 1
        ).any(axis=0)
        return np.array(best)[~copies].tolist()

    def predict_proba(
        self, X: Any, covariates: Any = None, groups: Any = None
    ) -> np.ndarray:
        """Class probabilities, averaged over panels.

        A panel's weight is its posterior probability, tilted by the model's `lean`.
        After a paired fit, `groups` says which samples to compare with each other.
        """
        check_is_fitted(self)
        weights = {
            panel: p * self.model_.lean ** len(panel)
            for panel, p in self.posterior_.mixture.items()
        }
        average = partial(self._average, weights)
        return self._probabilities(average, X, covariates, groups)

    def panel_proba(
        self, X: Any, covariates: Any = None, groups: Any = None
    ) -> np.ndarray:
        """Class probabilities from the recommended panel alone."""
        alone = partial(self._average, {tuple(self._members()): 1.0})
        return self._probabilities(alone, X, covariates, groups)

    def swaps(self) -> pd.DataFrame:
        """The share of each chosen marker's gain in evidence that each other feature
        could supply.
        """
        members, names, shares = self._members(), self.names_[self.order_], {}
        others = np.setdiff1d(np.arange(len(names)), members)
        for member in members:
            rest = tuple(j for j in members if j != member)
            gain = gains(self.model_.evidence_, rest, np.r_[member, others])
            shares[names[member]] = gain[1:] / max(gain[0], 1)
        return pd.DataFrame(shares, names[others])

    def _average(
        self, mixture: dict[Panel, float], X: np.ndarray, Z: np.ndarray
    ) -> np.ndarray:
        by_size = defaultdict(list)
        for panel, weight in mixture.items():
            if weight > 1e-9:
                by_size[len(panel)].append(panel)
        log_prior = np.log(self.prevalence_(Z) + 1e-300)
        total = mixture.get((), 0.0) * np.exp(log_prior)
        with parallel.single_blas():
            for size in by_size.keys() - {0}:
                step = max(1, 2**22 // (size * max(size, len(X))))
                for panels in (
                    by_size[size][i : i + step]
                    for i in range(0, len(by_size[size]), step)
                ):
                    each = softmax(
                        log_prior + self.model_.log_predictive(np.array(panels), X, Z),
                        axis=2,
                    )
                    total += np.tensordot([mixture[panel] for panel in panels], each, 1)
        return total / total.sum(axis=1, keepdims=True)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(self.names_, self.panel_)

    def _verdict(self) -> str:
        return (
            f"{self.search_.title()} search: {', '.join(self.panel_) or self.verdict_}."
        )
