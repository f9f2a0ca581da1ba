"""`PanelSelector`: a model, a prior and a search, behind scikit-learn's interface."""

from collections import defaultdict
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit, softmax
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bmslit import parallel
from bmslit.errors import InputError
from bmslit.estimator import Classifier, Prevalence
from bmslit.panel.conditional import Conditional
from bmslit.panel.exact import costs, exact_search
from bmslit.panel.model import Model, Posterior
from bmslit.panel.priors import LogPrior, PanelPrior
from bmslit.panel.sampled import sampled_search

QUICK = 0.3  # "auto" enumerates if that takes about this many seconds or fewer


class PanelSelector(SelectorMixin, Classifier):
    """The posterior over which features separate the classes.

    model: `Conditional()` by default, or `Partition(prior)`, or `NoisyPartition(prior, noise)`.
    search: "exact" visits every panel, "sampled" runs Gibbs chains, and "auto" is exact when that is quick.
    size: consider only panels of this size.
    prior: a `PanelPrior`; by default the model's own.
    max_markers: recommend the best panel of at most this many.
    fdr: recommend instead the longest list whose expected share of false markers is at most this.
    mc_error: the sampled search runs until every probability's standard error is below this.
    n_jobs: None uses every core. The result does not depend on it.
    verbose: show progress on standard error, for a search that takes over two seconds.

    After `fit`: `inclusion_` (by column), `sizes_` (by panel size), `panels_`, `markers_`, `panel_` (the
    recommended names), `verdict_` ("found", "no marker" or "too few samples"), `search_` (which ran),
    `visited_`, and `mc_error_` (0 if exact).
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
        verbose: bool = False,
    ) -> None:
        self.model, self.search, self.size, self.prior = model, search, size, prior
        self.max_markers, self.fdr, self.mc_error = max_markers, fdr, mc_error
        self.random_state, self.n_jobs, self.verbose = random_state, n_jobs, verbose

    def fit(self, X: Any, y: Any, covariates: Any = None, groups: Any = None) -> Self:
        """Markers are judged on what they add to `covariates`; samples that share a group are one subject."""
        data = self._training(X, y, covariates, groups)
        self._check(P := data.X.shape[1])
        names = self.names_[self.order_]
        with parallel.single_blas():
            self.model_ = clone(self.model or Conditional()).fit(
                data, self.names_, self.order_, self.classes_
            )
            sizes = (self.size, self.size) if self.size else (0, self.model_.largest(P))
            prior = (self.prior or self.model_.panel_prior()).resolve(names, *sizes)
            self.posterior_ = found = self._search(prior)
        self.prevalence_ = Prevalence(data.y, data.Z)
        self.sizes_, self.visited_, self.mc_error_ = found.sizes, found.visited, found.error
        self.inclusion_ = found.inclusion[np.argsort(self.order_)]

        ranked = sorted(
            found.top, key=lambda panel: (-round(found.top[panel], 8), sorted(names[list(panel)]))
        )
        markers = [tuple(sorted(names[list(panel)])) for panel in ranked]
        self.panels_ = pd.DataFrame(
            {"markers": markers, "probability": np.exp([found.top[p] for p in ranked])}
        )

        self.verdict_ = self._verdict(prior)
        chosen = self._recommend(found, ranked, data.X) if self.verdict_ == "found" else []
        self.panel_ = tuple(sorted(names[chosen]))
        self.verdict_ = "no marker" if self.verdict_ == "found" and not chosen else self.verdict_

        evidence = self.model_.evidence_
        alone = evidence.score(np.arange(P)[:, None]) - evidence.score(np.empty((1, 0), dtype=int))
        table = pd.DataFrame({"marker": names, "probability": found.inclusion})
        table = table.assign(selected=np.isin(np.arange(P), chosen), log10_bayes_factor=alone / np.log(10))
        rank = np.lexsort([-alone.round(8), ~table["selected"], -found.inclusion.round(12)])
        self.markers_ = table.iloc[rank].reset_index(drop=True)
        return self

    def _check(self, P: int) -> None:
        if self.search not in ("auto", "exact", "sampled"):
            raise InputError(f"search must be 'auto', 'exact' or 'sampled', not {self.search!r}.")
        if self.size is not None and not (isinstance(self.size, Integral) and 1 <= self.size <= P):
            raise InputError(f"size must be a whole number from 1 to {P}, the number of features.")
        if self.max_markers is not None and not (
            isinstance(self.max_markers, Integral) and self.max_markers > 0
        ):
            raise InputError("max_markers must be a whole number, 1 or more.")
        if not (self.fdr is None or 0 < self.fdr < 1) or not self.mc_error > 0:
            raise InputError("fdr and mc_error must lie between 0 and 1.")

    def _search(self, prior: LogPrior) -> Posterior:
        evidence = self.model_.evidence_
        quick = min(costs(evidence, prior)) <= QUICK or len(prior.by_feature) <= 21
        self.search_ = self.search if self.search != "auto" else "exact" if quick else "sampled"
        if self.search_ == "exact":
            return exact_search(evidence, prior, self.n_jobs, self.verbose)
        seed = check_random_state(self.random_state).randint(2**31)
        return sampled_search(evidence, prior, self.mc_error, seed, self.n_jobs, self.verbose)

    def _verdict(self, prior: LogPrior) -> str:
        """Could one perfect marker have outweighed "no marker"? If so, does the evidence found?"""
        if prior.allowed()[:2] == [0, 1]:
            odds = prior.by_size[1] - prior.by_size[0] + prior.by_feature.max() + self.model_.ceiling()
            if odds < logit(self.model_.threshold):
                return "too few samples"
        return "found" if 1 - self.sizes_[0] >= self.model_.threshold else "no marker"

    def _recommend(self, found: Posterior, ranked: list[tuple[int, ...]], X: np.ndarray) -> list[int]:
        most = self.max_markers or len(found.inclusion)
        if self.fdr is not None:
            order = np.argsort(-found.inclusion, kind="stable")[:most]
            false = np.cumsum(1 - found.inclusion[order]) / np.arange(1, len(order) + 1)
            return order[false <= self.fdr].tolist()
        # Past a threshold, "no marker" is already rejected, even if it beats each of many similar panels.
        best = next((panel for panel in ranked if panel or not self.model_.threshold), ())
        if len(best) > most:
            prior = (self.prior or self.model_.panel_prior()).resolve(self.names_[self.order_], 1, most)
            search = self.search_
            top = self._search(prior).top
            self.search_, best = search, max(top, key=top.__getitem__)
        distinct = {X[:, j].tobytes(): j for j in sorted(best, reverse=True)}
        return list(best) if self.size else sorted(distinct.values())

    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Class probabilities, averaged over panels by their posterior probability."""
        check_is_fitted(self)
        return self._average(self.posterior_.mixture, X, covariates)

    def panel_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Class probabilities from the recommended panel alone."""
        return self._average({tuple(self._members()): 1.0}, X, covariates)

    def swaps(self) -> pd.DataFrame:
        """The share of each chosen marker's contribution to the log evidence that each other feature can supply."""
        members, score, names = self._members(), self.model_.evidence_.score, self.names_[self.order_]
        others, shares = np.setdiff1d(np.arange(len(names)), members), {}
        for i, member in enumerate(members):
            rest = np.delete(members, i)[None]
            swapped = np.column_stack([rest.repeat(len(others), axis=0), others])
            shares[names[member]] = (score(swapped) - score(rest)) / max(
                1, *score(members[None]) - score(rest)
            )
        return pd.DataFrame(shares, names[others])

    def _members(self) -> np.ndarray:
        return np.flatnonzero(self.get_support()[self.order_])

    def _average(self, mixture: dict[tuple[int, ...], float], X: Any, covariates: Any) -> np.ndarray:
        X, Z = self._new(X, covariates)
        by_size = defaultdict(list)
        for panel, weight in mixture.items():
            if weight > 1e-9:
                by_size[len(panel)].append(panel)
        log_prior = np.log(self.prevalence_(Z) + 1e-300)
        total = mixture.get((), 0.0) * np.exp(log_prior)
        with parallel.single_blas():
            for size in by_size.keys() - {0}:
                step = max(1, 2**22 // (size * max(size, len(X))))
                for panels in (by_size[size][i : i + step] for i in range(0, len(by_size[size]), step)):
                    each = softmax(log_prior + self.model_.log_predictive(np.array(panels), X, Z), axis=2)
                    total += np.tensordot([mixture[panel] for panel in panels], each, 1)
        return total / total.sum(axis=1, keepdims=True)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(self.names_, self.panel_)
