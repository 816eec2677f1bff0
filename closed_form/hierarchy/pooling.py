"""Units' estimates pooled through a normal population, given its sd τ and with τ integrated out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import BLOCK, Array, Shape, batch_shape_of, choose, every, take
from closed_form.distributions.axis import HALF_LINE
from closed_form.distributions.numerical import LIMIT
from closed_form.distributions.peaked import Pieces
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import LOG_2PI
from closed_form.numerics.weights import log_sum

_NDIMS = {"mean": 0, "sd": 0, "scale": 0, "estimates": 1, "variances": 1}
_DROP = 45.0
"""Nodes are left out where the log integrand has fallen this far."""
_SCAN = 0.15
"""The step in log τ of the search for the mass."""


@dataclass(frozen=True, eq=False)
class Pooling:
    """μ ~ Normal(mean, sd²), τ ~ HalfCauchy(scale), and estimateⱼ ~ Normal(μ, τ² + varianceⱼ).

    An infinite `sd` or `scale` is a flat prior, and an infinite variance is a unit with no data.
    """

    mean: Array
    sd: Array
    scale: Array
    estimates: Array
    variances: Array

    @property
    def params(self) -> dict[str, Array]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in _NDIMS}

    @cached_property
    def shape(self) -> Shape:
        """The shape of the batch."""
        return batch_shape_of(self.params, _NDIMS)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(take(v, self.shape, _NDIMS[k], index) for k, v in self.params.items()))

    def spread(self, shape: Shape) -> Self:
        """Return this batch, repeated as needed to fill `shape`."""
        return replace(self, mean=np.broadcast_to(self.mean, shape))

    @cached_property
    def seen(self) -> Array:
        """Whether each unit has data."""
        return self.variances < np.inf

    @property
    def tail_index(self) -> Array:
        """k, where P(τ > t) falls as t⁻ᵏ. There is no finite integral unless k > 0."""
        return self.seen.sum(axis=-1) - np.isinf(self.sd) + 2 * np.isfinite(self.scale) - 1

    def _weights(self, tau: Array) -> Array:
        return 1 / (self.variances + np.expand_dims(tau, -1) ** 2)

    def population(self, tau: Array) -> tuple[Array, Array]:
        """Return the mean and variance of μ given τ."""
        weights = self._weights(tau)
        variance = 1 / (self.sd**-2 + weights.sum(axis=-1))
        pull = (weights * (self.estimates - self.mean[..., None])).sum(axis=-1)
        return self.mean + variance * pull, variance

    def unit(self, mu: Array, tau: Array) -> tuple[Array, Array, Array]:
        """Return the mean and variance of each θⱼ given μ and τ,
        and the weight of μ in that mean.
        """
        mu, tau2 = np.expand_dims(mu, -1), np.expand_dims(tau, -1) ** 2
        shrinkage, trust = 1 / (1 + tau2 / self.variances), tau2 / (tau2 + self.variances)
        return shrinkage * mu + trust * self.estimates, shrinkage * tau2, shrinkage

    def log_joint(self, log_tau: Array) -> Array:
        """Return log p(log τ, estimates), with μ and θ integrated out."""
        tau = np.exp(log_tau)
        weights, (centre, variance) = self._weights(tau), self.population(tau)
        terms = weights * (self.estimates - centre[..., None]) ** 2 - np.log(weights) + LOG_2PI
        of_mu = ((centre - self.mean) / self.sd) ** 2 + 2 * np.log(self.sd)
        of_mu = choose(np.isinf(self.sd), -LOG_2PI, of_mu) - np.log(variance)
        of_tau = np.log(2 / np.pi / self.scale) - np.log1p((tau / self.scale) ** 2)
        of_tau = choose(np.isinf(self.scale), 0.0, of_tau) + log_tau
        return of_tau - (of_mu + np.where(self.seen, terms, 0.0).sum(axis=-1)) / 2

    @cached_property
    def _smallest(self) -> Array:
        """A value of τ well below every length in the problem,
        where all distributions cease to change.
        """
        deviations = abs(self.estimates - self.estimates[..., :1])
        lengths = np.where(self.variances > 0, np.sqrt(self.variances), deviations)
        least = np.min(lengths, axis=-1, initial=np.inf, where=lengths > 0)
        least = np.minimum(least, np.minimum(self.sd, self.scale))
        return least / 2 / np.sqrt(1 + self.estimates.shape[-1])

    def _at_nodes(self, t: Array) -> tuple[Array, Array]:
        """Return log τ and the log integrand at `t`, whose first axis runs over nodes.

        log τ = log(smallest) + t − e⁻ᵗ, which crowds the long, dull left tail into a few nodes.
        """
        log_tau = np.log(self._smallest) + t - np.exp(-t)
        step = max(1, 16 * BLOCK // max(1, log_tau[0].size * self.estimates.shape[-1]))
        logs = [self.log_joint(log_tau[i : i + step]) for i in range(0, len(t), step)]
        return log_tau, np.fmax(np.concatenate(logs), -np.inf) + np.log1p(np.exp(-t))

    @cached_property
    @np.errstate(all="ignore")
    def rule(self) -> tuple[Array, Array]:
        """Nodes τ along a first axis, and the log of the mass at each.

        This is the trapezoid rule, evenly spaced in log τ so that it also resolves the far tails
        of θ. No peak is narrower than 1 / √(2 × units), which fixes the step.
        """
        units = self.estimates.shape[-1]
        lengths = abs(self.estimates - self.mean[..., None]) + np.sqrt(self.variances)
        largest = np.max(np.where(self.seen, lengths, 0.0), axis=-1, initial=0.0)
        for length in (self.sd, self.scale):
            largest = np.maximum(largest, np.nan_to_num(length, posinf=0.0))
        end = np.max(np.log(largest / self._smallest), initial=0.0) + _DROP
        t = np.arange(-4, end, _SCAN).reshape(-1, *(1,) * len(self.shape)) + np.zeros(self.shape)
        log_tau, logs = self._at_nodes(t)
        # The moments of τ that are finite, up to the second, must be resolved too.
        tilted = logs + np.clip(self.tail_index - 1, 0, 2) * log_tau
        drop = _DROP + units * _SCAN**2  # the scan can step over the top of a narrow peak
        kept = (logs > logs.max(axis=0) - drop) | (tilted > tilted.max(axis=0) - drop)
        low = np.min(t, axis=0, where=kept, initial=np.inf) - _SCAN
        high = np.max(t, axis=0, where=kept, initial=-np.inf) + _SCAN
        count = int(np.max(high - low, initial=0.0) * np.sqrt(3 * units + 40)) + 2
        log_tau, logs = self._at_nodes(np.linspace(low, high, count))
        return np.exp(log_tau), logs + np.log((high - low) / (count - 1))

    @cached_property
    def log_total(self) -> Array:
        """log p(estimates)."""
        return log_sum(np.moveaxis(self.rule[1], 0, -1))

    @cached_property
    def _integrals(self) -> Pieces:
        """The same integral by an adaptive rule, which also gives tails and quantiles of τ."""
        tau, logs = (np.moveaxis(values, 0, -1) for values in self.rule)
        return Pieces(self._kernel, np.log(tau), logs)

    @np.errstate(all="ignore")
    def _kernel(self, log_tau: Array, row: Array) -> Array:
        return (self[np.unravel_index(row, self.shape)] if self.shape else self).log_joint(log_tau)

    @cached_property
    def error(self) -> Array:
        """A bound on the absolute error of `log_total`, from the gap between the two rules."""
        return abs(self.log_total - self._integrals.log_total) + self._integrals.error

    @cached_property
    def tau(self) -> ScalarLaw:
        """The distribution of τ."""
        if not every(self.error < LIMIT):
            raise ValueError(f"the law of tau is too rough for float64 to find it to {LIMIT:g}")
        return self._integrals.law("tau", HALF_LINE)
