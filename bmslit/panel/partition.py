"""BMS-AS-D, the noiseless model of Dridi et al.: markers and other proteins are
independent (chapter 03).

Lists of three run over the blocks: the first class's markers, the second's, and
everyone's other proteins.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy import stats
from scipy.linalg import qr, solve_triangular

from bmslit.errors import InputError, listing
from bmslit.estimator import Training
from bmslit.panel.conjugacy import Hyper, NormalWishart, log_gammas
from bmslit.panel.minors import Minors
from bmslit.panel.model import Model
from bmslit.panel.moments import Moments, log_det

MOST = 2000  # proteins; both models hold several P x P matrices
# A prior is in the wrong units if a protein's mean is this many of its standard
# deviations away; or if spreads are off by these factors, and by more than is RARE.
WRONG_MEAN = 5
SPREAD_OF_MOST, SPREAD_OF_ONE, RARE = 10, 100, 1e-6


def blocks(
    priors: Sequence[Hyper], data: Sequence[Moments], panel: np.ndarray
) -> list[tuple]:
    """Each block's prior, data and columns. `panel` holds column numbers, and may be a
    batch of panels.
    """
    inside = (panel[..., None] == np.arange(len(priors[0].mu))).any(axis=-2)
    rest = np.argsort(inside, axis=-1, kind="stable")[
        ..., : inside.shape[-1] - panel.shape[-1]
    ]
    return [
        (p.block(c), m.block(c), c)
        for p, m, c in zip(priors, data, [panel, panel, rest], strict=True)
    ]


def log_evidence(
    priors: Sequence[Hyper], data: Sequence[Moments], panel: np.ndarray
) -> Any:
    """Equation (10), literally: the product of three integrals (9)."""
    return sum(
        prior.log_evidence(moments) for prior, moments, _ in blocks(priors, data, panel)
    )


class Partition(Model):
    """Each block is Gaussian, with a mean and a precision of its own.

    prior: one `NormalWishart`, or a mapping with one for each class name and one for
        "common".
    """

    def __init__(self, prior: NormalWishart | Mapping[Any, NormalWishart]) -> None:
        self.prior = prior

    @classmethod
    def from_settings(cls, prior: Any, noise: Any = None) -> Self:
        """From the plain mappings under `prior:` and `noise:` in a YAML file."""
        if noise is not None:
            raise InputError(
                "The partition model has no noise: remove 'noise', or choose the "
                "noisy model."
            )
        return cls(read_prior(prior))

    def fit(
        self, data: Training, names: np.ndarray, order: np.ndarray, classes: np.ndarray
    ) -> Self:
        samples = self._read(data, names, order, classes)
        self._check_units(0.0)
        parts = [
            part
            for k in range(3)
            for part in _block(self.priors_[k], samples[k], outside=k == 2)
        ]
        self.evidence_ = _product(parts)
        return self

    def _read(
        self, data: Training, names: np.ndarray, order: np.ndarray, classes: np.ndarray
    ) -> list:
        """Check the data, set each block's `priors_` and `moments_`, and return its
        samples.
        """
        if len(classes) != 2 or data.Z.shape[1] or len(names) > MOST:
            raise InputError(
                "The partition models take two classes, no covariates and at most "
                f"{MOST} proteins. These data have {len(classes)} classes, "
                f"{'some' if data.Z.size else 'no'} covariates and {len(names)} "
                "proteins: use the conditional model."
            )
        self.names_, wanted = names[order], [*map(str, classes), "common"]
        given = (
            self.prior
            if isinstance(self.prior, Mapping)
            else dict.fromkeys(wanted, self.prior)
        )
        priors = {str(name): prior for name, prior in given.items()}
        if set(priors) != set(wanted) or not all(
            isinstance(p, NormalWishart) for p in priors.values()
        ):
            raise InputError(
                "The prior must be one NormalWishart, or one for each of "
                f"{listing(wanted)}."
            )
        samples = [data.X[data.y == 0], data.X[data.y == 1], self._complete(data.X)]
        self.priors_ = [priors[name].resolve(names, order) for name in wanted]
        self.moments_ = [Moments.of(X) for X in samples]
        return samples

    def _check_units(self, noise: np.ndarray | float) -> None:
        """Refuse a prior that rules out the data. `noise` is the noise's variances."""
        first, second, everyone = self.moments_
        total = np.diag(everyone.scatter) / (everyone.n - 1)
        inside = np.diag(first.scatter + second.scatter) / max(everyone.n - 2, 1)
        means = np.array([prior.mu for prior in self.priors_])
        variances = np.array([np.diag(p.psi) / p.nu + noise for p in self.priors_])
        etas = np.array([[prior.eta_for(1)] for prior in self.priors_])

        distance = abs(means - everyone.mean) / np.sqrt(variances / etas + total)
        least_nu = min(prior.nu for prior in self.priors_)
        usual = stats.f.ppf([RARE, 1 - RARE], everyone.n - 1, least_nu)
        smaller, larger = total / variances.min(axis=0), inside / variances.max(axis=0)
        factor = np.where(larger > usual[1], larger, 1.0)
        np.divide(1, smaller, out=factor, where=(smaller < usual[0]) & (total > 0))
        allowed = (
            SPREAD_OF_MOST if np.median(factor) > SPREAD_OF_MOST**2 else SPREAD_OF_ONE
        )
        wrong = (distance.min(axis=0) > WRONG_MEAN) | (factor > allowed**2)
        if wrong.any():
            j = wrong.argmax()
            raise InputError(
                f"The prior is not in the units of {listing(self.names_[wrong], 4)}. "
                f"It expects {self.names_[j]!r} near {means[2, j]:.3g} with a standard "
                f"deviation of {variances[2, j] ** 0.5:.3g}, and the data have "
                f"{everyone.mean[j]:.3g} and {total[j] ** 0.5:.3g}. State the prior's "
                "mean and precision in the data's units."
            )

    def _complete(self, X: np.ndarray) -> np.ndarray:
        if (gaps := np.isnan(X).any(axis=0)).any():
            raise InputError(
                "The partition models take no missing values, and "
                f"{listing(self.names_[gaps])} have some. Fill them in, or use the "
                "conditional model."
            )
        return X

    def log_predictive(
        self, panels: np.ndarray, X: np.ndarray, Z: np.ndarray
    ) -> np.ndarray:
        """The common block is the same in both classes, so only the markers count."""
        X = self._complete(X).T[panels].mT  # (panels, samples, size)
        cohorts = zip(self.priors_[:2], self.moments_, strict=False)
        return np.stack(
            [
                self._density(p.block(panels), m.block(panels), panels, X)
                for p, m in cohorts
            ],
            -1,
        )

    def _density(
        self, prior: Hyper, data: Moments, panels: np.ndarray, X: np.ndarray
    ) -> np.ndarray:
        """The evidence of one more sample under the posterior, which is a multivariate
        t density.
        """
        post, d = prior.updated(data), panels.shape[1]
        gap, weight = X - post.mu[:, None], post.eta / (post.eta + 1)
        distance = (gap @ np.linalg.inv(post.psi) * gap).sum(axis=-1)
        constant = _constants(post, 1, d)[d] - log_det(post.psi) / 2
        return constant[:, None] - (post.nu + 1) / 2 * np.log1p(weight * distance)


def _constants(prior: Hyper, n: int, most: int) -> np.ndarray:
    """For each block size up to `most`, the part of log I that holds no determinant."""
    d = np.arange(most + 1)
    gammas = log_gammas((prior.nu + n) / 2, most) - log_gammas(prior.nu / 2, most)
    return gammas - d / 2 * (np.log1p(n / prior.eta_for(d)) + n * np.log(np.pi))


def _block(prior: Hyper, X: np.ndarray, outside: bool) -> list[Minors]:
    """log I = constants - ((nu + n)/2) log|M + kappa b b'| + (nu/2) log|psi|.

    Here M = psi + S, b = mean - mu and kappa = n eta / (n + eta).
    """
    (n, P), mean, root = X.shape, X.mean(axis=0), np.linalg.cholesky(prior.psi).T
    kappa, zeros = 1 / (1 / n + 1 / prior.eta_for(np.arange(P + 1))), np.zeros(P + 1)
    # M = R'R, without squaring its condition number
    R = qr(np.vstack([root, X - mean]), mode="r")[0][:P]
    return [
        as_minors(
            R,
            mean - prior.mu,
            kappa,
            -(prior.nu + n) / 2,
            _constants(prior, n, P),
            outside,
        ),
        as_minors(root, np.zeros(P), zeros, prior.nu / 2, zeros, outside),
    ]


def _product(parts: list[Minors]) -> Minors:
    """The product of several evidences. A diagonal psi is all in `by_feature`, so its
    matrix is left out.
    """
    kept = [
        part
        for part in parts
        if part.slope.any() or np.count_nonzero(part.factor) > part.border.size
    ]
    stacked = ["factor", "border", "weight", "offset", "slope"]
    fields = {
        name: np.concatenate([getattr(part, name) for part in kept]) for name in stacked
    }
    fields |= {
        name: np.sum([getattr(p, name) for p in parts], axis=0)
        for name in ["by_size", "by_feature"]
    }
    return Minors(**fields, determinants=True)


def as_minors(
    R: np.ndarray,
    b: np.ndarray,
    kappa: np.ndarray,
    weight: float,
    by_size: np.ndarray,
    outside: bool,
) -> Minors:
    """by_size + weight log(|M| (1 + kappa q)) for M = R'R, on the panel A or on the
    proteins c outside it.

    For those outside, Jacobi's identity gives |M_cc| = |M| |inv(M)_AA|, and q_c = q -
    g_A' inv(inv(M)_AA) g_A with g = inv(M) b.
    """
    factor, offset, slope = R.T, np.ones_like(kappa), kappa
    if outside:
        factor = solve_triangular(R, np.eye(len(R)))
        z = b @ factor
        b, offset, slope = factor @ z, 1 + kappa[::-1] * (z @ z), -kappa[::-1]
        by_size = by_size[::-1] + weight * np.log(np.diag(R) ** 2).sum()
    length = np.linalg.norm(factor, axis=1)
    return Minors(
        factor=np.array([factor / length[:, None]], order="C"),
        border=np.array([b / length]),
        weight=np.full((1, len(kappa)), weight),
        offset=np.array([offset]),
        slope=np.array([slope]),
        by_size=by_size,
        by_feature=2 * weight * np.log(length),
        determinants=True,
    )


def read_prior(settings: Any, kind: Any = NormalWishart, what: str = "prior") -> Any:
    """A prior from a mapping of its moments or of its own parameters; or such a mapping
    for each cohort.
    """
    forms = {
        make: [
            p.name
            for p in inspect.signature(make).parameters.values()
            if p.default is p.empty
        ]
        for make in (kind.from_moments, kind)
    }
    given = settings if isinstance(settings, Mapping) else {}
    for make, keys in forms.items():
        if set(given) == set(keys):
            try:
                return make(**given)
            except InputError as error:
                raise InputError(f"In {what}, {error}") from None
    by_cohort = any(
        isinstance(each, Mapping) and {"nu", "precision"} & set(each)
        for each in given.values()
    )
    if by_cohort and what == "prior":
        return {
            name: read_prior(each, kind, f"the prior of {name!r}")
            for name, each in given.items()
        }
    found = f"it has {listing(given)}" if given else "there is no default"
    raise InputError(
        f"Give {what} the keys {', or else '.join(map(listing, forms.values()))}; "
        f"{found}."
    )
