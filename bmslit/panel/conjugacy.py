"""The priors of Dridi et al. as a user states them, and their conjugate algebra
(chapter 02).

A value "by protein" is one number for all, a list in the order of the data's columns,
or a mapping or Series by name. A scale or a precision may also be a full matrix: an
array, or a DataFrame by name.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bmslit.errors import InputError, listing
from bmslit.inputs import aligned
from bmslit.panel.moments import Moments, log_det, outer, submatrix


class Hyper(NamedTuple):
    """Normal-Wishart hyperparameters for particular proteins. psi is the inverse of the
    paper's scale.
    """

    mu: np.ndarray  # (..., d)
    eta: Any
    nu: Any
    psi: np.ndarray  # (..., d, d)
    # whether a block of d proteins has eta / (nu - d - 1), as equation (20) asks
    by_size: bool = False

    def eta_for(self, d: Any) -> Any:
        return self.eta / (self.nu - d - 1 if self.by_size else np.ones_like(d))

    def block(self, columns: np.ndarray) -> "Hyper":
        """The prior of a block of these proteins."""
        eta = self.eta_for(columns.shape[-1])
        return Hyper(self.mu[..., columns], eta, self.nu, submatrix(self.psi, columns))

    def updated(self, data: Moments) -> "Hyper":
        """A block's posterior. The prior pools with the data as if it were eta samples
        with scatter psi.
        """
        eta, gap = self.eta + data.n, data.mean - self.mu
        psi = self.psi + data.scatter + outer(gap, data.n * self.eta / eta)
        return Hyper(
            self.mu + np.asarray(data.n / eta)[..., None] * gap,
            eta,
            self.nu + data.n,
            psi,
        )

    def log_normaliser(self) -> np.ndarray:
        """Equation (24): K = (2 pi / eta)^(d/2) 2^(nu d/2) |psi|^(-nu/2)
        Gamma_d(nu/2).
        """
        d = self.mu.shape[-1]
        wishart = (
            self.nu / 2 * (d * np.log(2) - log_det(self.psi))
            + log_gammas(self.nu / 2, d)[..., d]
        )
        return d / 2 * np.log(2 * np.pi / self.eta) + wishart

    def log_evidence(self, data: Moments) -> np.ndarray:
        """Equation (9), for a block: I = (2 pi)^(-n d/2) K(posterior) / K(prior)."""
        ratio = self.updated(data).log_normaliser() - self.log_normaliser()
        return ratio - data.n * self.mu.shape[-1] / 2 * np.log(2 * np.pi)


def log_gammas(a: Any, most: int) -> np.ndarray:
    """log Gamma_d(a) for d = 0, ..., most, along a new last axis."""
    j = np.arange(most)
    terms = gammaln(np.asarray(a)[..., None] - j / 2) + j / 2 * np.log(np.pi)
    return np.insert(terms.cumsum(axis=-1), 0, 0.0, axis=-1)


@dataclass(eq=False)
class Wishart:
    """A prior on a precision matrix, with mean nu x scale. `scale` is by protein.

    marginal: nu counts the degrees of freedom of each protein alone, so P proteins have
        nu + P - 1.
    """

    nu: float
    scale: Any
    marginal: bool = False

    def __post_init__(self) -> None:
        self.nu = _numbers("nu", self.nu, 0)
        self.scale = _numbers("scale", self.scale, 2)

    @classmethod
    def from_moments(cls, precision: Any, precision_var: Any) -> Self:
        """Equations (18) and (21): nu = 2 precision^2 / precision_var, and scale =
        precision / nu.

        There is one nu for all proteins. If they ask for different ones, the smallest
        (vaguest) is used.
        """
        precision = _numbers("precision", precision, 2)
        nu = _least(2 * _diagonal(precision) ** 2, "precision_var", precision_var)
        return cls(nu, precision / nu)

    @classmethod
    def from_replicates(cls, X: Any, samples: Any) -> Self:
        """A noise prior from technical replicates: rows of X with the same entry in
        `samples`.

        Each protein gets the posterior of its own noise precision, under the prior 1 /
        precision.
        """
        X, samples = aligned(X=X, samples=samples)
        table = pd.DataFrame(_numbers("replicates", X, 2, False))
        sample = pd.factorize(np.asarray(samples))[0]
        if len(sample) != len(table) or (sample < 0).any():
            raise InputError(
                f"samples must name the sample behind each of the {len(table)} rows."
            )
        if (groups := table.groupby(sample)).ngroups == len(table):
            raise InputError(
                "There are no replicates: at least one sample must be measured twice."
            )
        if (same := (groups.nunique() == 1).all()).any():
            raise InputError(
                f"The replicates of {listing(table.columns[same])} never differ; drop "
                "them."
            )
        scale = 1 / ((table - groups.transform("mean")) ** 2).sum()
        return cls(
            len(table) - groups.ngroups,
            scale if isinstance(X, pd.DataFrame) else scale.values,
            True,
        )

    def resolve(
        self, names: np.ndarray, order: np.ndarray, what: str, spare: int = -1
    ) -> tuple[float, np.ndarray]:
        """nu and psi for the columns `order` of data with these names. nu must exceed P
        + spare.
        """
        P, scale = len(order), _arranged("scale or precision", self.scale, names, order)
        nu, need = self.nu + self.marginal * (P - 1), P + spare
        if nu <= need:
            raise InputError(
                f"The {what} has nu = {nu:.4g}, but {P} proteins need nu above "
                f"{need}. Use fewer proteins, or raise nu (that is, lower "
                f"precision_var) by a factor above {need / nu:.3g}."
            )
        return nu, np.diag(1 / scale) if scale.ndim == 1 else np.linalg.inv(scale)


@dataclass(eq=False)
class NormalWishart:
    """Equation (23): precision ~ Wishart(nu, scale), and the mean is N(mu, inv(eta x
    precision)).

    `mu` and `scale` are by protein. by_size: a block of d proteins has eta / (nu - d -
    1).
    """

    mu: Any
    eta: float
    nu: float
    scale: Any
    by_size: bool = False

    def __post_init__(self) -> None:
        self.mu = _numbers("mu", self.mu, 1, False)
        self.eta = _numbers("eta", self.eta, 0)
        self.nu = _numbers("nu", self.nu, 0)
        self.scale = _numbers("scale", self.scale, 2)

    @classmethod
    def from_moments(
        cls, mean: Any, mean_var: Any, precision: Any, precision_var: Any
    ) -> Self:
        """Equations (18) to (21), solved for the parameters: mu = mean, eta = psi /
        (mean_var (nu - d - 1)).

        As with nu, proteins that ask for different values of eta all get the smallest.
        """
        wishart = Wishart.from_moments(precision, precision_var)
        scale = wishart.scale
        # the 0 keeps any names
        psi = 1 / scale if np.ndim(scale) < 2 else scale * 0 + np.linalg.inv(scale)
        eta = _least(_diagonal(psi), "mean_var", mean_var)
        return cls(
            _numbers("mean", mean, 1, False), eta, wishart.nu, scale, by_size=True
        )

    def resolve(self, names: np.ndarray, order: np.ndarray) -> Hyper:
        """The hyperparameters for the columns `order` of data with these names."""
        nu, psi = Wishart(self.nu, self.scale).resolve(
            names, order, "prior", 1 if self.by_size else -1
        )
        return Hyper(
            _arranged("mean", self.mu, names, order), self.eta, nu, psi, self.by_size
        )


def _numbers(what: str, value: Any, axes: int, positive: bool = True) -> Any:
    """A float, an array, or a Series or DataFrame by name. Text counts, since YAML
    reads 1e3 as text.
    """
    try:
        if isinstance(value, Mapping):
            nested = any(isinstance(row, Mapping) for row in value.values())
            value = pd.DataFrame(value) if nested else pd.Series(value)
        named = isinstance(value, pd.Series | pd.DataFrame)
        value = value.astype(float) if named else np.asarray(value, float)[()]
        if value.ndim == 2 and positive:
            value = value.loc[value.columns] if named else value
            np.linalg.cholesky(value)
            valid = np.allclose(
                value, value.T, atol=1e-12 * np.abs(np.asarray(value)).max()
            )
        else:
            valid = not positive or bool(np.all(value > 0))
        if (
            valid
            and value.ndim <= axes
            and value.size
            and np.isfinite(np.asarray(value)).all()
        ):
            return value if value.ndim else float(value)
    except (TypeError, ValueError, KeyError):
        pass
    forms = [
        f"one {'positive' if positive else 'finite'} number",
        "one for each protein",
    ]
    forms += [
        "a symmetric positive definite matrix"
        if positive
        else "a table of them with no gaps"
    ]
    raise InputError(f"{what} must be {', or '.join(forms[: axes + 1])}.")


def _diagonal(value: Any) -> Any:
    if np.ndim(value) < 2:
        return value
    return (
        pd.Series(np.diag(value), value.index)
        if isinstance(value, pd.DataFrame)
        else np.diag(value)
    )


def _least(above: Any, what: str, below: Any) -> float:
    """The smallest ratio over the proteins."""
    below = _numbers(what, below, 1)
    alike = type(above) is type(below) and np.shape(above) == np.shape(below)
    if (
        not (alike or np.ndim(above) * np.ndim(below) == 0)
        or np.isnan(np.asarray(above / below)).any()
    ):
        raise InputError(
            f"{what} and precision must list the same proteins, both by name or both "
            "in order."
        )
    return float(np.min(above / below))


def _arranged(
    what: str, value: Any, names: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """A value by protein, as a vector or a matrix for the columns `order`."""
    if isinstance(value, pd.Series | pd.DataFrame):
        position = {str(name): j for j, name in enumerate(value.index)}
        if absent := [name for name in names if name not in position]:
            raise InputError(
                f"The prior's {what} has no value for {listing(absent)}; add one."
            )
        order = np.array([position[name] for name in names[order]])
    elif np.ndim(value) == 0:
        return np.full(len(order), value)
    elif len(value) != len(names):
        raise InputError(
            f"The prior's {what} lists {len(value)} proteins, but the data have "
            f"{len(names)}."
        )
    return np.asarray(value)[np.ix_(*[order] * value.ndim)]
