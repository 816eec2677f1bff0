"""The Dirichlet distribution of proportions, and the distributions of counts and
categories drawn with them.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape
from closed_form.constraints import CONCENTRATIONS, COUNT
from closed_form.distributions.beta import Beta
from closed_form.distributions.counts import BetaBinomial
from closed_form.distributions.law import Law
from closed_form.numerics.incomplete import beta_log_tails_at_logit
from closed_form.numerics.integrals import later, log_dirichlet_multinomial
from closed_form.numerics.sampling import log_gamma_draws
from closed_form.numerics.stirling import deviance, gamma_rest, probit

_OFF_SIMPLEX = 1e-9


def others(values: Array) -> Array:
    """Return, for each element of the last axis, the sum of the rest, without subtracting."""
    rest = np.zeros(values.shape)
    rest[..., :-1] += later(values)
    rest[..., 1:] += np.cumsum(values[..., :-1], axis=-1)
    return rest


class Dirichlet(Law):
    """Density ∏ xₖ^(αₖ − 1) / B(α) of the first K − 1 of K proportions that sum to 1."""

    param_ndim = {"alpha": 1}  # noqa: RUF012

    def __init__(self, alpha: ArrayLike) -> None:
        self.alpha = CONCENTRATIONS.check("alpha", alpha)
        self.event_shape = self.alpha.shape[-1:]
        super().__init__(alpha=self.alpha)

    def marginals(self) -> Beta:
        """Return the beta distribution of each proportion."""
        return Beta(self.alpha, others(self.alpha))

    def _support(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def _logpdf(self, x: Array) -> Array:
        a, total = self.alpha, self.alpha.sum(axis=-1, keepdims=True)
        inner = -deviance(a, total * x) - np.log(x)
        terms = np.where(x > 0, inner, special.xlogy(a - 1, 0.0) + np.log(total) + 1) - gamma_rest(
            a
        )
        possible = (x >= 0).all(axis=-1) & (abs(x.sum(axis=-1) - 1) <= _OFF_SIMPLEX)
        possible = possible & (terms > -np.inf).all(axis=-1)
        return np.where(possible, terms.sum(axis=-1) + gamma_rest(total[..., 0]), -np.inf)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # A proportion that rounding may have spoilt is drawn afresh from its law below that floor.
        floor = np.minimum(1e-13, 1e-8 / self.alpha.sum(axis=-1, keepdims=True))
        logs, spoilt = np.log(x), (x >= 0) & (x < floor)
        if spoilt.any():
            fresh = np.log(floor) - rng.standard_exponential(x.shape) / self.alpha
            logs = np.where(spoilt, fresh, logs)
        logit = logs[..., :-1] - np.logaddexp.accumulate(logs[..., :0:-1], axis=-1)[..., ::-1]
        return probit(*beta_log_tails_at_logit(self.alpha[..., :-1], later(self.alpha), logit))

    def _mean(self) -> Array:
        return self.marginals().mean()

    def _var(self) -> Array:
        return self.marginals().var()

    def _mode(self) -> Array:
        if (self.alpha < 1).any() or (self.alpha == 1).all(axis=-1).any():
            raise ValueError(f"{self!r} has no single mode: it is flat or unbounded at an edge")
        return (self.alpha - 1) / (self.alpha - 1).sum(axis=-1, keepdims=True)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return special.softmax(log_gamma_draws(self.alpha, shape + self.event_shape, rng), axis=-1)


class DirichletMultinomial(Law):
    """Counts in K categories from n trials: mass n! / ∏ yₖ! × B(α + y) / B(α)."""

    discrete = True
    param_ndim = {"alpha": 1}  # noqa: RUF012

    def __init__(self, trials: ArrayLike, alpha: ArrayLike) -> None:
        self.trials, self.alpha = (
            COUNT.check("trials", trials),
            CONCENTRATIONS.check("alpha", alpha),
        )
        self.event_shape = self.alpha.shape[-1:]
        super().__init__(trials=self.trials, alpha=self.alpha)

    def marginals(self) -> BetaBinomial:
        """Return the beta-binomial distribution of each count."""
        return BetaBinomial(self.trials[..., None], self.alpha, others(self.alpha))

    def _support(self) -> tuple[Array, Array]:
        return 0.0, self.trials[..., None]

    def _logpdf(self, x: Array) -> Array:
        possible = COUNT.test(x).all(axis=-1) & (x.sum(axis=-1) == self.trials)
        return np.where(possible, log_dirichlet_multinomial(self.alpha, x), -np.inf)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        possible = (COUNT.test(x).all(axis=-1) & (x.sum(axis=-1) == self.trials))[..., None]
        x = np.where(possible, x, 0)
        steps = BetaBinomial(x[..., :-1] + later(x), self.alpha[..., :-1], later(self.alpha))
        return np.where(possible, steps.normal_scores(x[..., :-1], rng)[..., 0], np.nan)

    def _mean(self) -> Array:
        return self.marginals().mean()

    def _var(self) -> Array:
        return self.marginals().var()

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return rng.multinomial(self.trials.astype(np.int64), Dirichlet(self.alpha)._rvs(shape, rng))
