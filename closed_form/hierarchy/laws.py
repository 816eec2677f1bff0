"""The distributions of the hierarchical normal model: normal given τ, and averaged over it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, Shape, take
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.normal import Normal
from closed_form.hierarchy.pooling import Pooling
from closed_form.numerics.weights import draw_labels


class IndependentNormals(Law):
    """A vector of independent normals."""

    param_ndim = {"mean": 1, "sd": 1}  # noqa: RUF012

    def __init__(self, mean: Array, sd: Array) -> None:
        self._elements = Normal(*np.broadcast_arrays(mean, sd))
        self.event_shape = self._elements.batch_shape[-1:]
        super().__init__(**self._elements.params)

    def marginals(self) -> Normal:
        """Return the normal distribution of each element."""
        return self._elements

    def _logpdf(self, x: Array) -> Array:
        return self._elements.logpdf(x).sum(axis=-1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._elements._rvs(shape + self.event_shape, rng)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self._elements._normal_scores(x, rng)[..., 0]

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return self._elements.loc

    _mode = _mean

    def _var(self) -> Array:
        return self._elements.sd**2


class AveragedNormal(Mixture):
    """A normal distribution averaged over the nodes of τ."""

    tail_index: Array = np.inf
    """Moments of this order or more do not exist, although those of the finite sum do."""

    @classmethod
    def over(cls, pooling: Pooling, mean: Array, variance: Array, unbounded: Array) -> Self:
        """Build the mixture from the mean and variance at each quadrature node, along a first axis.

        `unbounded` says whether the variance grows as τ² does, and so inherits its tail.
        """
        mean, sd = np.broadcast_arrays(mean, np.sqrt(variance))
        elements = (1,) * (mean.ndim - 1 - len(pooling.shape))
        logs = np.moveaxis(pooling.rule[1], 0, -1).reshape(*pooling.shape, *elements, -1)
        normals = Normal(np.moveaxis(mean, 0, -1), np.moveaxis(sd, 0, -1))
        law = cls(normals, log_weights=logs, error=2 * float(np.max(pooling.error, initial=0.0)))
        index = np.broadcast_to(pooling.tail_index, pooling.shape).reshape(pooling.shape + elements)
        law.tail_index = np.where(unbounded, index, np.inf)
        return law

    def _mean(self) -> Array:
        return np.where(self.tail_index > 1, super()._mean(), np.nan)

    def _var(self) -> Array:
        return np.select(
            [self.tail_index > 2, self.tail_index > 1], [super()._var(), np.inf], np.nan
        )

    def __getitem__(self, index: Any) -> Self:
        part = super().__getitem__(index)
        part.tail_index = take(self.tail_index, self.batch_shape, 0, index)
        return part

    def __repr__(self) -> str:
        shown = f"batch_shape={self.batch_shape}" if self.batch_shape else ""
        return f"{type(self).__name__}({shown})"


def mu_given(pooling: Pooling, tau: Array) -> Normal:
    """Return the distribution of μ given τ."""
    mean, variance = pooling.population(tau)
    return Normal(mean, np.sqrt(variance))


def theta_given(pooling: Pooling, mu: Array, tau: Array) -> IndependentNormals:
    """Return the distribution of θ given μ and τ."""
    mean, variance, _ = pooling.unit(mu, tau)
    return IndependentNormals(mean, np.sqrt(variance))


def joint_of(pooling: Pooling) -> Joint:
    """Return the joint distribution: τ, then μ, and then θ if there are any units."""

    def representable(tau: Array) -> Array:
        return np.clip(tau, 1e-150, 1e150)

    factors: dict[str, Any] = {"mu": lambda tau: mu_given(pooling, representable(tau))}
    if pooling.estimates.shape[-1]:
        factors["theta"] = lambda mu, tau: theta_given(pooling, mu, representable(tau))
    return Joint(tau=pooling.tau, **factors)


def theta_at_nodes(pooling: Pooling) -> tuple[Array, Array]:
    """Return the mean and variance of each θⱼ at each node of τ, with μ integrated out."""
    tau = pooling.rule[0]
    centre, spread = pooling.population(tau)
    mean, variance, shrinkage = pooling.unit(centre, tau)
    return mean, variance + shrinkage**2 * spread[..., None]


class UnitMeans(Law):
    """The distribution of θ, with μ and τ integrated out."""

    def __init__(self, pooling: Pooling) -> None:
        self._pooling, self.event_shape = pooling, pooling.estimates.shape[-1:]
        self.error = 2 * float(np.max(pooling.error, initial=0.0))
        super().__init__(pooling.shape, **pooling.params)

    def marginals(self) -> AveragedNormal:
        """Return the distribution of each unit's mean."""
        return AveragedNormal.over(
            self._pooling, *theta_at_nodes(self._pooling), ~self._pooling.seen
        )

    def difference(self, first: int, second: int) -> AveragedNormal:
        """Return the distribution of θ[first] − θ[second]."""
        pooling, tau = self._pooling, self._pooling.rule[0]
        centre, spread = pooling.population(tau)
        mean, variance, shrinkage = (v[..., [first, second]] for v in pooling.unit(centre, tau))
        variance = variance.sum(axis=-1) + np.diff(shrinkage)[..., 0] ** 2 * spread
        unbounded = ~pooling.seen[..., [first, second]].all(axis=-1)
        return AveragedNormal.over(pooling, mean[..., 0] - mean[..., 1], variance, unbounded)

    def _knowing(self, theta: Array) -> Pooling:
        """Return the pooling of units whose means are known exactly."""
        return replace(self._pooling, estimates=theta, variances=np.zeros(self.event_shape))

    def _logpdf(self, x: Array) -> Array:
        """Return the log density by Bayes' rule.

        The prior of θ is the evidence of estimates that have no noise.
        """
        pooling, finite = self._pooling, np.isfinite(x).all(axis=-1)
        x = np.where(finite[..., None], x, 0.0)
        noise = Normal(pooling.estimates, np.sqrt(np.where(pooling.seen, pooling.variances, 1.0)))
        likelihood = np.where(pooling.seen, noise.logpdf(x), 0.0).sum(axis=-1)
        density = self._knowing(x).log_total + likelihood - pooling.log_total
        pole = (np.ptp(x, axis=-1) == 0) & (x.shape[-1] > 1)
        return np.select([~finite, pole], [-np.inf, np.inf], density)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        lead = shape[: len(shape) - len(self.batch_shape)]
        return joint_of(self._pooling).rvs(lead, rng)["theta"]

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # With μ and τ drawn given θ, the three have their joint law, in which θ is normal.
        known = self._knowing(x)
        nodes, logs = known.rule
        chances = np.moveaxis(logs - known.log_total, 0, -1)
        chosen = np.asarray(draw_labels(chances, known.shape, rng))
        tau = np.take_along_axis(nodes, chosen[None], axis=0)[0]
        mu = mu_given(known, tau).rvs(rng=rng)
        return theta_given(self._pooling, mu, tau).normal_scores(x)

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return self.marginals().mean()

    def _var(self) -> Array:
        return self.marginals().var()

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            return super().__getitem__(index)
        return type(self)(self._pooling[index])

    def __repr__(self) -> str:
        return f"UnitMeans(units={self.event_shape[0]})"
