"""The generalised inverse Gaussian distribution,
and the generalised hyperbolic distribution that it mixes.

Densities and means are closed forms. Distribution functions are numerical.
"""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, choose, every
from closed_form.constraints import POSITIVE, REAL
from closed_form.distributions.axis import HALF_LINE, LINE
from closed_form.distributions.law import Law
from closed_form.distributions.numerical import NumericalLaw
from closed_form.numerics.bessel import log_height, peak, tilt
from closed_form.numerics.quadrature import Integrals
from closed_form.numerics.stirling import LOG_2PI


class GeneralisedInverseGaussian(NumericalLaw):
    """Density (a / b)^(p / 2) x^(p − 1) exp(−(ax + b / x) / 2) / (2 Kₚ(√(ab))) on x > 0."""

    __getitem__, __repr__ = Law.__getitem__, Law.__repr__

    def __init__(self, p: ArrayLike, a: ArrayLike, b: ArrayLike) -> None:
        self.p, self.a, self.b = REAL.check("p", p), POSITIVE.check("a", a), POSITIVE.check("b", b)
        with np.errstate(all="ignore"):
            top = peak(self.p, self.a, self.b)
        self._curvature = top.right + top.left
        table = Integrals(log_height, top[1:], step=(1 + self._curvature) ** -0.5)
        super().__init__("x", table, HALF_LINE, density=log_height, scale=top.x)
        self.params = {"p": self.p, "a": self.a, "b": self.b}

    def _logpdf(self, x: Array) -> Array:
        return choose(x > 0, super()._logpdf(x), -np.inf)

    def _moment_of(self, power: int) -> Array:
        x, rest = tilt(self.p, self.a, self.b, power, 0.0, 0.0)
        return x**power * np.exp(rest)

    def _mean(self) -> Array:
        return self._moment_of(1)

    def _var(self) -> Array:
        # The difference of moments cancels when the law is narrow, where quadrature is easy.
        wide, direct = self._curvature < 1e3, self._moment_of(2) - self._mean() ** 2
        return direct if every(wide) else choose(wide, direct, super()._var())

    def _mode(self) -> Array:
        return peak(self.p - 1, self.a, self.b).x


def _log_hyperbolic(deviation: Array, p: Array, a: Array, b: Array, skew: Array) -> Array:
    v, rest = tilt(p, a, b, -0.5, skew**2, deviation**2)
    return rest - (LOG_2PI + np.log(v) + (deviation - skew * v) ** 2 / v) / 2


class GeneralisedHyperbolic(NumericalLaw):
    """The distribution of loc + skew V + √V Z, for V ~
    GeneralisedInverseGaussian(p, a, b), Z ~ N(0, 1).

    This is SciPy's `genhyperbolic(p, √((a + skew²) b), skew √b, loc, √b)`.
    """

    __getitem__, __repr__ = Law.__getitem__, Law.__repr__

    def __init__(
        self, p: ArrayLike, a: ArrayLike, b: ArrayLike, skew: ArrayLike = 0.0, loc: ArrayLike = 0.0
    ) -> None:
        self.mixing = mixing = GeneralisedInverseGaussian(p, a, b)
        self.skew, self.loc = REAL.check("skew", skew), REAL.check("loc", loc)
        args, v = [*mixing.params.values(), self.skew], mixing.mode()
        table = Integrals(_log_hyperbolic, args, start=self.skew * v, step=np.sqrt(v))
        super().__init__("x", table, LINE, density=_log_hyperbolic, shift=self.loc)
        self.params = {**mixing.params, "skew": self.skew, "loc": self.loc}

    def _mean(self) -> Array:
        return self.loc + self.skew * self.mixing.mean()

    def _var(self) -> Array:
        return self.mixing.mean() + self.skew**2 * self.mixing.var()

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        v = self.mixing._rvs(shape, rng)
        return self.loc + self.skew * v + np.sqrt(v) * rng.standard_normal(shape)
