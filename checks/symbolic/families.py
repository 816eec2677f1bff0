"""The families that a derived distribution may be in, each with all that is said about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sympy import Expr, Integer

import closed_form as cf
from checks.conjugacy.gaussian import upper_cholesky
from checks.core.arrays import Array
from checks.symbolic.algebra import log, log_gamma
from checks.symbolic.densities import LOG_2PI, log_beta
from checks.symbolic.nodes import AtMost, Call
from closed_form.distributions.categorical import IntegerTable
from closed_form.distributions.spread import Spread
from closed_form.distributions.truncated import TruncatedNormal


@dataclass(frozen=True)
class Family:
    """A family of distributions. The templates take the parameters by name."""

    name: str
    """The name of its class in `closed_form`."""
    law: Callable[..., cf.Law]
    draw: str
    """NumPy code for a draw of shape `size`."""
    notation: str
    """LaTeX for the family's name."""
    letters: str
    """A letter for each parameter that a paper shows."""
    convention: str
    """LaTeX that says what the parameters mean."""
    log_normaliser: Callable[..., Expr] | None = None
    """For a family of scalars, the logarithm of the integral of its kernel."""
    log_kernel: Callable[..., Expr] | None = None
    """The log kernel of one element x, from x and the parameters in order."""


def _multivariate_normal(precision: Array, shift: Array) -> cf.Law:
    spread = Spread(Spread(upper_cholesky(precision)).inverse_factor.mT)
    white = np.einsum("...ab,...a->...b", spread.factor, shift)
    return cf.MultivariateNormal(spread.colour(white), spread)


def _wishart(df: Array, inverse_scale: Array) -> cf.Law:
    return cf.Wishart(df, Spread(Spread(upper_cholesky(inverse_scale)).inverse_factor.mT))


def _categorical(log_weights: Array, low: Array) -> cf.Law:
    table = integer_table(log_weights, low)
    return table if np.any(low) else cf.Categorical(special.softmax(table.log_weights, axis=-1))


def integer_table(log_weights: Array, low: Any) -> IntegerTable:
    """Return the distribution with these log weights, where NaN marks an impossible value."""
    return IntegerTable(np.where(np.isnan(log_weights), -np.inf, log_weights), low)


def _gamma_integral(shape: Expr, **second: Expr) -> Expr:
    return log_gamma(shape) - shape * log(*second.values())


NORMAL = Family(
    "Normal",
    lambda precision, shift: cf.Normal(shift / precision, precision**-0.5),
    "rng.normal({mean}, {sd}{size})",
    r"\mathcal{N}",
    "m v",
    r"\text{has mean } m \text{ and variance } v",
    lambda precision, shift: (shift**2 / precision - log(precision) + LOG_2PI) / 2,
)
TRUNCATED_NORMAL = Family(
    "TruncatedNormal",
    lambda precision, shift, **ends: TruncatedNormal(shift / precision, precision**-0.5, **ends),
    "draw_truncated_normal(rng, {mean}, {sd}, {lower}, {upper}{size})",
    r"\mathcal{TN}",
    "m v l u",
    r"\text{is the normal of mean } m \text{ and variance } v \text{ on } [l, u]",
)
MULTIVARIATE_NORMAL = Family(
    "MultivariateNormal",
    _multivariate_normal,
    "draw_normal(rng, {precision}, {shift})",
    r"\mathcal{N}",
    "m V",
    r"\text{has mean } m \text{ and covariance matrix } V",
)
GAMMA = Family(
    "Gamma",
    cf.Gamma,
    "rng.gamma({shape}, 1 / {rate}{size})",
    r"\operatorname{Gamma}",
    "a b",
    r"\text{has shape } a \text{ and rate } b \text{: density} \propto x^{a - 1} e^{-b x}",
    _gamma_integral,
    lambda x, a, b: (a - 1) * log(x) - b * x,
)
INVERSE_GAMMA = Family(
    "InverseGamma",
    cf.InverseGamma,
    "{scale} / rng.gamma({shape}, 1{size})",
    r"\operatorname{InvGamma}",
    "a b",
    r"\text{has shape } a \text{ and scale } b \text{: density} \propto x^{-a - 1} e^{-b / x}",
    _gamma_integral,
    lambda x, a, b: -(a + 1) * log(x) - b / x,
)
ROOT_INVERSE_GAMMA = Family(
    "RootInverseGamma",
    cf.RootInverseGamma,
    "np.sqrt({scale} / rng.gamma({shape}, 1{size}))",
    INVERSE_GAMMA.notation,
    INVERSE_GAMMA.letters,
    INVERSE_GAMMA.convention,
    lambda shape, scale: _gamma_integral(shape, scale=scale) - log(Integer(2)),
    lambda x, a, b: -(2 * a + 1) * log(x) - b / x**2,
)
GENERALISED_INVERSE_GAUSSIAN = Family(
    "GeneralisedInverseGaussian",
    cf.GeneralisedInverseGaussian,
    "draw_gig(rng, {p}, {a}, {b}{size})",
    r"\operatorname{GIG}",
    "p a b",
    r"\text{has density} \propto x^{p - 1} e^{-(a x + b / x) / 2}",
)
BETA = Family(
    "Beta",
    cf.Beta,
    "rng.beta({alpha}, {beta}{size})",
    r"\operatorname{Beta}",
    "a b",
    r"\text{has density} \propto x^{a - 1} (1 - x)^{b - 1}",
    lambda alpha, beta: log_beta(alpha, beta),
    lambda x, a, b: (a - 1) * log(x) + (b - 1) * log(1 - x),
)
PARETO = Family(
    "Pareto",
    cf.Pareto,
    "{scale} * (1 + rng.pareto({shape}{size}))",
    r"\operatorname{Pareto}",
    "a b",
    r"\text{has density} \propto x^{-a - 1} \text{ for } x \geq b",
    lambda shape, scale: -log(shape) - shape * log(scale),
    lambda x, a, b: -(a + 1) * log(x) + log(AtMost(b, x)),
)
VON_MISES = Family(
    "VonMises",
    cf.VonMises,
    "rng.vonmises({mean}, {kappa}{size})",
    r"\operatorname{VonMises}",
    "m kappa",
    r"\text{has density} \propto e^{\kappa \cos(x - m)}",
    lambda mean, kappa: LOG_2PI + log(Call.of("i0", kappa)),
)
DIRICHLET = Family(
    "Dirichlet",
    cf.Dirichlet,
    "draw_dirichlet(rng, {alpha})",
    r"\operatorname{Dirichlet}",
    "a",
    r"\text{has density} \propto \textstyle\prod_k x_k^{a_k - 1}",
    log_kernel=lambda x, a: (a - 1) * log(x),
)
WISHART = Family(
    "Wishart",
    _wishart,
    "draw_wishart(rng, {df}, {inverse_scale})",
    r"\operatorname{Wishart}",
    "nu V",
    r"\text{has } \nu \text{ degrees of freedom and mean } \nu V",
)
CATEGORICAL = Family(
    "Categorical", _categorical, "{low} + draw_category(rng, {log_weights})", "", "", ""
)
