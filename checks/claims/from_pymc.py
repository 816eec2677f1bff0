"""PyMC's `.dist()` objects, evaluated without compilation."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.mixture import MixtureRV
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import MeasurableOp
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform, LogTransform
from pytensor.graph import ancestors

from checks.model.program import Batched, Program, evaluate, is_random
from checks.model.rewrites import simplified
from closed_form.arrays import Array, Shape, floats
from closed_form.distributions.beta import Beta
from closed_form.distributions.circular import VonMises
from closed_form.distributions.counts import BetaBinomial, NegativeBinomial
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.positive import Pareto
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.wishart import Wishart
from closed_form.numerics.stirling import log1mexp

# By the name of PyMC's op, from its parameters.
_OURS: dict[str, Callable[..., Law]] = {
    "normal": Normal,
    "t": StudentT,
    "beta": Beta,
    "gamma": lambda shape, scale: Gamma(shape, 1 / scale),
    "exponential": lambda scale: Gamma(1, 1 / scale),
    "invgamma": InverseGamma,
    "pareto": Pareto,
    "vonmises": VonMises,
    "beta_binomial": BetaBinomial,
    "negative_binomial": lambda n, p: NegativeBinomial(n, p, 1 - p),
    "dirichlet": Dirichlet,
    "multivariate_normal": MultivariateNormal,
    "multivariate_studentt": MultivariateT,
    "wishart": lambda df, factor: Wishart(df, factor @ factor.mT),
}


def pymc_law(dist: Any) -> Law:
    """Convert a `.dist()` to our own law of that family if there is one, and else wrap it."""
    op = getattr(dist.owner, "op", None)
    if getattr(op, "name", None) in _OURS and isinstance(op, MeasurableOp):
        parameters = _fixed([*op.dist_params(dist.owner)])
        first, *rest = map(floats, evaluate(parameters))
        shape = dist.type.shape
        if None in shape:
            shape = evaluate([dist], np.random.default_rng(0))[0].shape
        law = _OURS[op.name](first, *rest)
        if law.batch_shape + law.event_shape == shape:
            return law
        batch = shape[: len(shape) - len(law.event_shape)]
        return law[tuple(np.broadcast_to(i, batch) for i in np.indices(law.batch_shape))]
    value = dist.type()
    try:
        logp = pm.logp(dist, value, warn_rvs=False)
    except NotImplementedError as error:
        raise ValueError(f"PyMC knows no density for {dist}") from error
    return (_Scalar if logp.ndim == dist.ndim else _Wrapped)(dist, value, _fixed([logp])[0])


def _fixed(outputs: list[Any]) -> list[Any]:
    """Return the graphs unchanged, or raise if they hold a random variable."""
    if is_random(outputs):
        raise ValueError("its parameters must be numbers, not random variables")
    return outputs


class _Wrapped(Law):
    """A law whose density and draws come from PyMC's graphs."""

    def __init__(self, dist: Any, value: Any, logp: Any) -> None:
        self.dist, self.discrete = dist, not dist.dtype.startswith("float")
        self._value, self._logp = value, Batched([value], simplified([logp]))
        self._draw = Program([], simplified([dist]))
        ops = [getattr(v.owner.op, "base_rv_op", v.owner.op) for v in ancestors([dist]) if v.owner]
        self.user_written = any(isinstance(op, CustomDistRV | CustomSymbolicDistRV) for op in ops)
        self.mixed = any(isinstance(op, MixtureRV) for op in ops)
        try:
            self._shape = self._draw(rng=np.random.default_rng(0))[0].shape
        except NotImplementedError as error:
            raise ValueError("PyMC cannot draw from it: claim its log density instead") from error
        self.event_shape = self._shape[logp.ndim :]
        super().__init__(self._shape[: logp.ndim])

    def _at(self, function: Batched, x: Array) -> Array:
        x = np.broadcast_to(x, np.broadcast_shapes(np.shape(x), self._shape))
        (values,) = function(x.reshape(-1, *self._shape))
        return values.reshape(x.shape[: x.ndim - len(self.event_shape)])

    def _logpdf(self, x: Array) -> Array:
        return self._at(self._logp, x)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        lead = shape[: len(shape) - len(self.batch_shape)]
        draws = [self._draw(rng=rng)[0] for _ in range(int(np.prod(lead)))]
        return np.reshape(draws, shape + self.event_shape)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError(f"{self!r} has no CDF")

    def _support(self) -> tuple[Array, Array]:
        return self._bounds

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        """The bounds of the transform that PyMC would sample under."""
        node = self.dist.owner
        transform = _default_transform(node.op, self.dist)
        if isinstance(transform, IntervalTransform):
            low, high = transform.args_fn(*node.inputs)
            ends = [-np.inf if low is None else low, np.inf if high is None else high]
            low, high = evaluate(ends)
            return floats(low), floats(high)
        if isinstance(transform, LogOddsTransform):
            return 0.0, 1.0
        return (0.0 if isinstance(transform, LogTransform) else -np.inf), np.inf

    def _mean(self) -> Array:
        return np.nan  # PyMC has no formulas for moments.

    _var = _mean

    def __repr__(self) -> str:
        return f"pm.{type(self.dist.owner.op).__name__.removesuffix('RV')}.dist"


class _Scalar(_Wrapped, ScalarLaw):
    """A wrapped law of single numbers, which may have a CDF too."""

    _normal_scores = ScalarLaw._normal_scores

    @cached_property
    def _logcdf(self) -> Batched:
        logcdf = pm.logcdf(self.dist, self._value, warn_rvs=False)
        return Batched([self._value], simplified([logcdf]))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        below = np.minimum(self._at(self._logcdf, np.clip(x, -(2.0**62), 2.0**62)), 0)
        return below, log1mexp(below)
