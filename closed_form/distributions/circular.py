"""Distributions of angles, in radians.

The density takes any angle. The cdf, quantiles, draws and variance refer to the turn centred on
the mean, from mean − π to mean + π, so an interval is never cut in two.
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, blockwise
from closed_form.constraints import NON_NEGATIVE, REAL
from closed_form.distributions.normal import Normal
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import LOG_2PI, log_tails_from

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
_DROP = 42.0
"""The integrals stop where the log density has fallen this far."""


class _Symmetric(ScalarLaw):
    """A distribution that falls away on both sides of `loc`,
    as a function of h = sin²(distance / 2).
    """

    circular = True
    loc: Array
    concentrations: tuple[Array, ...]

    @staticmethod
    @abstractmethod
    def _log_density(h: Array, *concentrations: Array) -> Array: ...

    @staticmethod
    @abstractmethod
    def _reach(h: Array, *concentrations: Array) -> Array:
        """Return the further rise in h over which the log density falls by `_DROP`."""

    def _log_beyond(self, distance: Array, power: int) -> Array:
        """Return log ∫ t^power × density(t) dt from `distance` to π, by Gauss-Legendre."""

        def integral(start: Array, *concentrations: Array) -> Array:
            h = np.sin(start / 2) ** 2
            stop = 2 * np.arcsin(np.sqrt(np.minimum(h + self._reach(h, *concentrations), 1)))
            half = np.maximum(stop - start, np.spacing(start)) / 2
            t = start[:, None] + half[:, None] * (1 + _NODES)
            logs = self._log_density(np.sin(t / 2) ** 2, *(c[:, None] for c in concentrations))
            return logs[:, 0] + np.log(half * (np.exp(logs - logs[:, :1]) * t**power @ _WEIGHTS))

        return blockwise(integral, distance, *self.concentrations, block=512)

    def _support(self) -> tuple[Array, Array]:
        return self.loc - np.pi, self.loc + np.pi

    def _logpdf(self, x: Array) -> Array:
        return self._log_density(np.sin((x - self.loc) / 2) ** 2, *self.concentrations)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return log_tails_from(self._log_beyond(abs(x - self.loc), 0), x > self.loc)

    def _mean(self) -> Array:
        return self.loc

    _mode = _mean
    hdi = Normal.hdi

    def _var(self) -> Array:
        return 2 * np.exp(self._log_beyond(0.0, 2))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._wrap(self.loc + sum(rng.vonmises(0, c, shape) for c in self.concentrations))


class VonMises(_Symmetric):
    """Density exp(kappa cos(x − mean)) / (2π I₀(kappa)); uniform if kappa is 0."""

    def __init__(self, mean: ArrayLike, kappa: ArrayLike) -> None:
        self.loc, self.kappa = REAL.check("mean", mean), NON_NEGATIVE.check("kappa", kappa)
        self.concentrations = (self.kappa,)
        super().__init__(mean=self.loc, kappa=self.kappa)

    @staticmethod
    def _log_density(h: Array, *concentrations: Array) -> Array:
        (kappa,) = concentrations
        return -2 * kappa * h - (np.log(special.i0e(kappa)) + LOG_2PI)

    @staticmethod
    def _reach(h: Array, *concentrations: Array) -> Array:
        return _DROP / (2 * concentrations[0])


class VonMisesSum(_Symmetric):
    """A VonMises(μ, concentration) angle with μ ~ VonMises(mean, kappa).

    The density is I₀(R) / (2π I₀(kappa) I₀(concentration)), where R is the length of the sum of
    a vector of length kappa at `mean` and one of length `concentration` at x.
    """

    def __init__(self, mean: ArrayLike, kappa: ArrayLike, concentration: ArrayLike) -> None:
        self.loc, self.kappa = REAL.check("mean", mean), NON_NEGATIVE.check("kappa", kappa)
        self.concentrations = (self.kappa, NON_NEGATIVE.check("concentration", concentration))
        super().__init__(mean=self.loc, kappa=self.kappa, concentration=self.concentrations[1])

    @staticmethod
    def _log_density(h: Array, *concentrations: Array) -> Array:
        a, b = concentrations
        length = _resultant(h, a, b)
        shortfall = 4 * a * b * h / np.maximum(length + a + b, 1e-300)
        return np.log(special.i0e(length) / (special.i0e(a) * special.i0e(b))) - shortfall - LOG_2PI

    @staticmethod
    def _reach(h: Array, *concentrations: Array) -> Array:
        a, b = concentrations
        length = _resultant(h, a, b)
        return np.where(length > _DROP, _DROP * (2 * length - _DROP) / (4 * a * b), 1.0)


def _resultant(h: Array, a: Array, b: Array) -> Array:
    return np.sqrt((a - b) ** 2 + 4 * a * b * (1 - h))
