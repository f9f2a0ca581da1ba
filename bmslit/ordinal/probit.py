"""`OrdinalProbit`: screen, sample, rank, and choose a small panel."""

import warnings
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bmslit import pairs
from bmslit.errors import InputError, check
from bmslit.estimator import Classifier, at_fdr, generator
from bmslit.inputs import Standardiser, aligned, subject_numbers
from bmslit.ordinal import sampler
from bmslit.ordinal.association import LEVEL, Association
from bmslit.ordinal.conditionals import WIDE, Prior
from bmslit.ordinal.linalg import Array
from bmslit.ordinal.posterior import Posterior, probits
from bmslit.ordinal.projection import forward_path, panel_size
from bmslit.ordinal.stages import stage_order
from bmslit.parallel import single_blas

TAILS = {"laplace": np.inf, "pareto": 3.0}
# the prior median of the genes' joint effect, in standard deviations of the latent
# noise
SIGNAL = 2.0


class OrdinalProbit(Classifier):
    """The sparse Bayesian probit of Madahian et al. (2014) for ordered stages, with a
    small panel of genes.

    Parameters
    ----------
    form : "sequential" has its own coefficients at each boundary; "cumulative", the
        paper's, has one set.
    prior : "laplace", the paper's, or "pareto", the generalised double Pareto, with
        heavier tails.
    rate : the Laplace rate on standardised genes, with flat cutpoints as in the paper.
        None learns it.
    screen : how many genes enter the model, or None for all. "auto" is all with a fixed
        rate, and otherwise 400, falling to 50 as the samples rise from 250 to 2,000.
    max_markers : select the best panel of at most this many genes, and predict with
        that panel refitted.
    fdr : select a list at this Bayesian false discovery rate, in place of the
        recommended panel.
    order : the stages from first to last; not needed for integers or an ordered
        categorical.
    chains, warmup, draws : the run. With `draws=None` it lasts until it has converged.
    min_ess : the effective sample size that counts as converged, with R-hat at most 1 +
        4 / min_ess.
    verbose : show progress on standard error.
    sampler : "collapsed", or "textbook" for the paper's four steps alone.
    n_jobs : how many chains run at once; None is every core. The result does not depend
        on it.

    Attributes
    ----------
    markers_ : a row for every gene: the selected ones, then by size of coefficient,
        then the screened out. `probability` is that of the coefficient's sign given the
        other genes; `q_value` tests the gene alone.
    coef_ : posterior means (medians for "pareto"), (p,) or (K - 1, p); 0 for genes that
        were screened out.
    stages_ : the classes from first to last. `classes_` has them sorted, as
        scikit-learn expects, and is the order of `predict_proba`'s columns.
    boundaries_ : the name of each row of `coef_`.
    posterior_ : draws for ArviZ, for the genes at the positions `kept_`.
    path_ : the positions of up to 50 genes; the first k are the best panel of k.
    full_, predictor_ : the `Posterior` of all kept genes, and the one that predicts.
    signal_ : the permutation p-value of any signal in the table. Above 0.025, nothing
        is selected.
    rhat_, ess_, steps_, converged_ : the worst R-hat and bulk ESS, the longest chain,
        and the verdict.
    """

    def __init__(
        self,
        form: str = "sequential",
        prior: str = "laplace",
        rate: float | None = None,
        *,
        screen: int | str | None = "auto",
        max_markers: int | None = None,
        fdr: float | None = None,
        order: Any = None,
        chains: int = 4,
        warmup: int = 200,
        draws: int | None = None,
        min_ess: int = sampler.MIN_ESS,
        sampler: str = "collapsed",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.form = form
        self.prior = prior
        self.rate = rate
        self.screen = screen
        self.order = order
        self.max_markers = max_markers
        self.fdr = fdr
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.sampler = sampler
        self.min_ess, self.verbose = min_ess, verbose

    def fit(
        self, X: Any, y: Any, covariates: Any = None, groups: Any = None
    ) -> "OrdinalProbit":
        """Covariates are not shrunk, so genes are judged on what they add. `groups`
        names each subject.
        """
        check(
            vars(self),
            form=["sequential", "cumulative"],
            sampler=["collapsed", "textbook"],
        )
        check(
            vars(self),
            ["draws"],
            prior=list(TAILS),
            chains=1,
            warmup=0,
            draws=20,
            min_ess=10,
        )
        check(
            vars(self),
            ["rate", "fdr", "max_markers"],
            rate=np.inf,
            fdr=1.0,
            max_markers=1,
        )
        if self.screen not in ("auto", None):
            check(vars(self), screen=1)
        stages = stage_order(y, self.order)
        X, y, Z, subjects = self._training(X, y, covariates, groups, stages)
        self.stages_ = self._numbered
        self.standardise_, rng = Standardiser(X), generator(self.random_state)
        steps = [f"{a} to {b}" for a, b in pairwise(self.stages_)]
        self.boundaries_ = steps if self.form == "sequential" else ["all"]
        most: Any = self.screen
        if most == "auto":
            most = None if self.rate else np.clip(100_000 // len(y), 50, 400)
        with single_blas():
            X = self.standardise_(X)
            association = Association(X, y, Z, subjects)
            self.signal_, qvalues = association.signal(rng), association.qvalues()
            self._genes = np.sort(
                np.argsort(association.pvalues()[1], kind="stable")[:most]
            )
            self._W = np.column_stack([X[:, self._genes], Z])
            self._y = y
            self._seed = rng.integers(2**31)
            self.full_ = self._sample(np.arange(len(self._genes)))
            coef, table = self.full_.summary(
                len(self._genes), self.boundaries_, self.prior != "laplace"
            )
            panel = self._select(
                coef, table["probability"].to_numpy(), qvalues[self._genes]
            )
        self._tabulate(coef, table, panel, qvalues)
        self.predictor_ = self._sample(panel) if self.max_markers else self.full_
        runs = self.full_.verdicts + self.predictor_.verdicts
        self.rhat_ = max(run.rhat for run in runs)
        self.ess_ = min(run.ess for run in runs)
        self.steps_ = max(run.steps for run in runs)
        self.converged_ = all(run.meets(self.min_ess) for run in runs)
        if not self.converged_:
            warnings.warn(
                f"{self._verdict()} Raise `draws` before you use this fit.",
                ConvergenceWarning,
                2,
            )
        return self

    def _prior(self, genes: int) -> Prior:
        """Independent genes with Laplace rate r have a joint effect of standard
        deviation sqrt(2 p) / r.
        """
        if self.rate or not genes:
            return Prior(genes, float(self.rate or 1), 0.0, TAILS[self.prior], np.inf)
        return Prior(genes, (2 * genes) ** 0.5 / SIGNAL, 1.0, TAILS[self.prior], WIDE)

    def _sample(self, genes: Array, brief: bool = False) -> Posterior:
        """The posterior given the covariates and these kept genes; if `brief`, from one
        short chain.
        """
        rng, prior = np.random.default_rng(self._seed), self._prior(len(genes))
        chains, draws, min_ess = (
            (1, 300, 0) if brief else (self.chains, self.draws, self.min_ess)
        )

        def run(W: Array, y: Array) -> tuple[Array, sampler.Verdict]:
            streams, n_jobs = rng.spawn(chains), self.n_jobs if chains > 1 else 1
            starts = [
                sampler.Chain.start(r, W, y, prior, self.sampler != "textbook")
                for r in streams
            ]
            return sampler.sample(
                streams, starts, self.warmup, draws, n_jobs, min_ess, self.verbose
            )

        columns = np.r_[genes, len(self._genes) : self._W.shape[1]].astype(int)
        return Posterior.fit(self._W, self._y, columns, self.form, run)

    def _select(self, coef: Array, probability: Array, qvalues: Array) -> Array:
        """The selected genes, as positions among the kept ones."""
        # unscreened, a sure sign vouches for a gene by itself
        if len(qvalues) == self.n_features_in_ and not self.paired_:
            qvalues = np.minimum(qvalues, 2 * coef.size * (1 - probability))
        designs = [self._W[rows] for rows, _ in probits(self._y, self.form)]
        credible = qvalues <= 0.05
        penalty = self._prior(len(qvalues)).rate ** 2 / 2
        size = max(self.max_markers or 0, 50)
        self._path, shares = forward_path(designs, coef, penalty, credible, size)
        if self.signal_ > LEVEL:
            return self._path[:0]
        # a sign is the best of two on each axis; and the posterior knows nothing of the
        # screen
        if self.fdr:
            error = np.where(
                qvalues <= self.fdr, 2 * len(coef) * (1 - probability), np.inf
            )
            return at_fdr(error, self.fdr)[: self.max_markers]
        return self._path[
            : panel_size(shares, credible[self._path].sum(), self.max_markers)
        ]

    def _tabulate(
        self, coef: Array, table: pd.DataFrame, panel: Array, qvalues: Array
    ) -> None:
        """Set what is reported, in the caller's column order."""
        genes, back = self._genes, np.argsort(self.order_)
        self.kept_ = np.sort(self.order_[genes])
        self.path_ = self.order_[genes[self._path]]
        self.support_ = np.isin(back, genes[panel])
        everywhere = np.zeros((len(coef), len(back)))
        everywhere[:, genes] = coef
        self.coef_ = everywhere[0 if self.form == "cumulative" else slice(None), back]
        by_size = genes[np.argsort(-abs(table["coefficient"]))]
        rest = np.argsort(qvalues, kind="stable")
        best = pd.unique(np.r_[genes[panel], by_size, rest])
        table = (
            table.set_axis(genes)
            .reindex(best)
            .assign(q_value=qvalues[best])
            .reset_index(drop=True)
        )
        table.insert(0, "marker", self.names_[self.order_[best]])
        table.insert(2, "selected", table.index < len(panel))
        self.markers_ = table.fillna(
            {"probability": 0.5, "coefficient": 0.0, "boundary": ""}
        )

    @property
    def posterior_(self) -> dict[str, Array]:
        check_is_fitted(self)
        axis: Any = 0 if self.form == "cumulative" else slice(None)
        full, coef = self.full_, self.full_.coef[:, :, axis]
        draws = {
            "coef": coef[..., np.argsort(self.order_[self._genes])],
            "cutpoints": full.cutpoints,
        }
        draws |= (
            {}
            if self.covariates_ is None
            else {"covariates": coef[..., len(self._genes) :]}
        )
        return draws | ({} if self.rate else {"rate": full.rate[:, :, axis]})

    def _design(self, X: Array, Z: Array) -> Array:
        return np.column_stack([self.standardise_(X)[:, self._genes], Z])

    def _predict(self, posterior: Posterior, X: Array, Z: Array) -> Array:
        return posterior.predict_proba(self._design(X, Z))

    def predict_proba(
        self, X: Any, covariates: Any = None, groups: Any = None
    ) -> Array:
        """The probability of each of `classes_`, averaged over the posterior."""
        check_is_fitted(self)
        whole = partial(self._predict, self.predictor_)
        return self._probabilities(whole, X, covariates, groups)

    def panel_proba(
        self,
        X: Any,
        size: int | None = None,
        covariates: Any = None,
        groups: Any = None,
    ) -> Array:
        """The same from the selected genes, or the first `size` of `path_`.

        The panel is refitted with one short chain.
        """
        check_is_fitted(self)
        selected = np.flatnonzero(self.support_[self.order_[self._genes]])
        genes = selected if size is None else self._path[:size]
        alone = partial(self._predict, self._sample(genes, brief=True))
        return self._probabilities(alone, X, covariates, groups)

    def latent(
        self, X: Any, covariates: Any = None, groups: Any = None
    ) -> tuple[Array, Array]:
        """The posterior mean score of each sample, as (sample, axis), and the K - 1
        mean cutpoints.
        """
        X, covariates, groups = aligned(X=X, covariates=covariates, groups=groups)
        X, Z = self._new(X, covariates)
        if self.paired_ and groups is not None:
            subjects = subject_numbers(groups, len(X))
            X, Z = pairs.within(X, subjects), pairs.within(Z, subjects)
        elif self.paired_:
            raise InputError("The model was fitted within subjects. Pass their groups.")
        W = self._design(X, Z)
        return self.predictor_.score(W), self.predictor_.cutpoints.mean(
            axis=(0, 1), dtype=float
        )

    def get_support(self, indices: bool = False) -> Array:
        """Which genes are selected, as a mask or as positions. None are when the table
        shows no signal.
        """
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def _verdict(self) -> str:
        state = "converged" if self.converged_ else "have NOT converged"
        return (
            f"The chains {state}: worst R-hat {self.rhat_:.3f}, "
            f"least ESS {self.ess_:.0f}."
        )
