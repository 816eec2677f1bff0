"""Distributions of one number whose normalising constant or distribution
function needs quadrature.
"""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from closed_form.arrays import Array, Shape, every, show_call, take
from closed_form.distributions.axis import Axis
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.quadrature import Integrals, Kernel

LIMIT = 1e-4
"""The largest numerical error that is reported. Beyond it, an error is raised."""
_FLAT = 1e-9
"""A tail's power this close to that of an infinite moment is taken for it."""


def require_unit_mass(log_mass: Array, error: Array) -> None:
    """Raise unless a density that was given as normalised is so."""
    if not every(error < LIMIT):
        raise ValueError(f"the density is too rough for float64 to integrate it to {LIMIT:g}")
    if not every(abs(log_mass) <= 1e-7 + 10 * error):
        raise ValueError(
            f"the predictive must have a total probability of 1, but it has {np.exp(log_mass)}: "
            "check that log_partition, log_base and support describe a normalised density"
        )


def _beyond(u: Array, weights: Array, terms: Array) -> float:
    """Estimate what a sum of terms lacks where floats end before they die away.

    The nodes `u` run outward.

    In a power-law tail the log of a term over its spacing goes on as a line in u.
    """
    last = np.flatnonzero((weights > 1e-290) & (terms != 0))[-1]
    spacing = abs(np.gradient(u))
    logs = np.log(abs(terms / spacing)[last - 2 : last + 1])
    before, fall = -np.diff(logs) / abs(np.diff(u[last - 2 : last + 1]))
    if not fall > _FLAT:
        return float(terms[last] * np.inf)
    if abs(before - fall) > 1e-4 * fall:
        raise ValueError(
            "the tail is too heavy, and too unlike a power law, for its moments to be found"
        )
    line = np.exp(logs[-1] - fall * abs(u - u[last])) * spacing * np.sign(terms[last])
    return float(np.nansum((line - terms)[last + 1 :]))


class NumericalLaw(ScalarLaw):
    """The distribution of `shift + scale × axis.natural(u)`, where u has density ∝ exp(kernel).

    `density`, if given, is that kernel already normalised, so that `logpdf` needs no integral.
    `error` is what the kernel itself may be off by.
    """

    _lenient = False
    """Whether a member of the batch that cannot be integrated gives NaN and not an error."""

    def __init__(
        self,
        name: str,
        integrals: Integrals,
        axis: Axis,
        *,
        density: Kernel | None = None,
        shift: Array = 0.0,
        scale: Array = 1.0,
        error: float = 0.0,
    ) -> None:
        self._name, self._integrals, self._axis, self._density = name, integrals, axis, density
        self._shift, self._scale, self._given_error = shift, scale, error
        self._rows = np.arange(len(integrals.start)).reshape(integrals.shape)
        super().__init__(np.broadcast(self._rows, shift, scale).shape)

    @property
    def error(self) -> float:  # type: ignore[override]
        """A bound on the absolute error of `logpdf`."""
        own = 0.0 if self._density else np.max(self._integrals.error, initial=0.0)
        return float(self._given_error + own)

    @cached_property
    def _table(self) -> Integrals:
        log_mass = self._integrals.log_total if self._density else 0.0
        if self._density or not self._lenient:
            require_unit_mass(log_mass, self._integrals.error + self._given_error)
        return self._integrals

    def _flat(self, function: Callable[[Array, Array], Any], values: Array) -> Array:
        rows, values = np.broadcast_arrays(self._rows, values)
        result = np.asarray(function(rows.ravel(), values.ravel()))
        return result.reshape(result.shape[:-1] + rows.shape)

    def _free(self, x: Array) -> Array:
        u = self._axis.free(np.clip((x - self._shift) / self._scale, *vars(self._axis).values()))
        return np.nan_to_num(u, posinf=700.0, neginf=-700.0)

    def _natural(self, u: Array) -> Array:
        return self._shift + self._scale * self._axis.natural(u)

    def _support(self) -> tuple[Array, Array]:
        return self._natural(-np.inf), self._natural(np.inf)

    def _logpdf(self, x: Array) -> Array:
        u = self._free(x)
        kernel = self._flat(lambda r, u: self._integrals.at(r, u[:, None], self._density)[:, 0], u)
        total = 0.0 if self._density else self._integrals.log_total
        return np.fmax(kernel - total - self._axis.log_slope(u) - np.log(self._scale), -np.inf)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        below, above = self._flat(self._table.log_tails, self._free(x))
        return below, above

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self._natural(self._flat(self._table.quantile, special.ndtri(q) * (1 - 2 * upper)))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._natural(self._flat(self._table.quantile, rng.standard_normal(shape)))

    def _about(self, centre: Array, power: int, margin: int = 0) -> Array:
        """Return E (natural(u) − centre)^power for each integral."""
        moments = np.full(len(centre), np.nan)
        rough = self._density not in (None, self._integrals.kernel)
        for rows, u, log_weights in self._table.rules(margin):
            weights = special.softmax(log_weights, axis=1)
            terms = weights * (self._axis.natural(u) - centre[rows, None]) ** power
            kept = (weights > 0) & np.isfinite(terms)
            terms = np.where(kept, terms, 0.0)
            places = np.stack([kept.argmax(axis=1), -1 - kept[:, ::-1].argmax(axis=1)], axis=1)
            ends = np.take_along_axis(terms, places, axis=1)
            size = abs(terms).sum(axis=1, keepdims=True)
            heavy = (abs(ends) > 1e-10 * size) & (np.take_along_axis(weights, places, 1) < 1e-14)
            if rough and (np.where(weights < 1e-14, abs(terms), 0) > 1e-7 * size).any():
                raise ValueError(f"the tail of {self!r} is too heavy for its moments to be found")
            if heavy.any() and not margin:
                return self._about(centre, power, margin=3)
            moments[rows] = terms.sum(axis=1)
            for row, side in np.argwhere(heavy):
                outward = slice(None, None, 1 if side else -1)
                moments[rows[row]] += _beyond(*(v[row, outward] for v in (u, weights, terms)))
        return moments

    @cached_property
    def _centre(self) -> Array:
        return self._about(np.zeros(len(self._integrals.start)), 1)

    def _mean(self) -> Array:
        return self._shift + self._scale * self._centre[self._rows]

    def _var(self) -> Array:
        spread = np.where(np.isinf(self._centre), np.inf, self._about(self._centre, 2))
        return self._scale**2 * spread[self._rows]

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            raise IndexError(f"{self!r} is one law, not a batch")
        rows, shift, scale = (
            take(value, self.batch_shape, 0, index)
            for value in (self._rows, self._shift, self._scale)
        )
        part = copy.copy(self)
        part.__dict__.pop("_centre", None)
        part.__dict__.pop("_table", None)
        NumericalLaw.__init__(
            part,
            self._name,
            self._integrals.take(rows),
            self._axis,
            density=self._density,
            shift=shift,
            scale=scale,
            error=self._given_error,
        )
        return part

    def __repr__(self) -> str:
        shown = {"batch_shape": self.batch_shape} if self.batch_shape else {}
        return show_call(type(self).__name__, {"of": self._name, **shown})
