"""Read PyMC's `.dist()` objects as claims, without compiling them."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.distributions.mixture import MixtureRV
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import MeasurableOp
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform, LogTransform
from pytensor.graph import ancestors
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.variable import TensorConstant

from checks.claims.grid import Grid, spread_scores
from checks.claims.numerical_cdf import NumericalCDF
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import (
    BatchedInterpreter,
    GraphInterpreter,
    evaluate,
    is_random,
    substituted,
    vectorised,
)
from checks.interpreter.resizing import Draws, is_resizable, vectorised_draws
from checks.interpreter.rewrites import simplified
from checks.model.custom import is_user_written, ops_of
from closed_form.arrays import Array, Shape, floats
from closed_form.constraints import NotFinite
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

_SINGLY = 8
"""Up to this many draws are made one by one, which is quicker than building a larger graph."""
_LEAST_ATOM = 1e-9
"""A CDF that rises by more than this between neighbouring floats has a point mass there."""
# By the name of PyMC's op, from its parameters.
_OURS: dict[str, Callable[..., Law]] = {
    "normal": Normal,
    "t": lambda nu, *rest: Normal(*rest) if np.all(nu == np.inf) else StudentT(nu, *rest),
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
    "multivariate_studentt": lambda nu, *rest: (
        MultivariateNormal(*rest) if np.all(nu == np.inf) else MultivariateT(nu, *rest)
    ),
    "wishart": lambda df, factor: Wishart(df, factor @ factor.mT),
}


def pymc_law(dist: Any) -> Law:
    """Return a `.dist()` as our own distribution of that family, or else wrap it."""
    op = getattr(dist.owner, "op", None)
    if getattr(op, "name", None) in _OURS and isinstance(op, MeasurableOp):
        return _ours(dist)
    if isinstance(op, pm.DiracDelta) and not dist.ndim and dist.dtype.startswith("float"):
        (point,) = evaluate(_fixed([dist]))
        return Grid(point[None], np.ones(1), f"a point mass at {point:g}")
    return _wrapped(dist)


def _wrapped(dist: Any) -> Law:
    """Return a distribution that runs PyMC's own graphs."""
    graphs, parameters = _graphs_of(dist)
    return (_Scalar if graphs.logp_ndim == dist.ndim else _Wrapped)(graphs, parameters)


def _ours(dist: Any) -> Law:
    """Return our own distribution with the same parameters, in the shape of the `.dist()`."""
    op = dist.owner.op
    parameters = [floats(value) for value in evaluate(_fixed([*op.dist_params(dist.owner)]))]
    law = _OURS[op.name](*parameters)
    shape = dist.type.shape
    if None in shape:
        shape = evaluate([dist], np.random.default_rng(0))[0].shape
    if law.batch_shape + law.event_shape == shape:
        return law
    batch = shape[: len(shape) - len(law.event_shape)]
    return law[tuple(np.broadcast_to(i, batch) for i in np.indices(law.batch_shape))]


def _fixed(outputs: list[Any]) -> list[Any]:
    """Return the graphs unchanged, or raise if they hold a random variable."""
    if is_random(outputs):
        raise ValueError("its parameters must be numbers, not random variables")
    return outputs


def _require_finite_parameters(dist: Any) -> None:
    """Raise `NotFinite` if a constant in the graph of a `.dist()` is NaN or infinite."""
    constants = [v.data for v in ancestors([dist]) if isinstance(v, TensorConstant)]
    if not all(np.isfinite(value).all() for value in constants):
        raise NotFinite("its parameters are outside their range: one is NaN or infinite")


class _Graphs:
    """The interpreters of the log density, the draws and the log CDF of a `.dist()`."""

    def __init__(self, dist: Any) -> None:
        self.dist, self._value = dist, dist.type()
        try:
            logp = pm.logp(dist, self._value, warn_rvs=False)
        except NotImplementedError as error:
            raise ValueError(f"PyMC knows no density for {dist}") from error
        self.logp = vectorised([self._value], simplified(_fixed([logp])))
        # The log density of pm.CAR keeps an axis of length one.
        self.logp_ndim = min(logp.ndim, dist.ndim - (getattr(dist.owner.op, "ndim_supp", 0) or 0))
        self.draw = GraphInterpreter([], simplified([dist]))
        self.user_written = is_user_written(dist)
        self.mixed = any(isinstance(op, MixtureRV) for op in ops_of(dist))

    @cached_property
    def many_draws(self) -> Callable[[int, np.random.Generator], Array]:
        """A function from a count and a generator to that many draws."""
        if not is_resizable(self.dist):
            return vectorised_draws(self.dist)
        return Draws(self.dist, self.draw(rng=np.random.default_rng(0))[0].shape)

    @cached_property
    def logcdf(self) -> BatchedInterpreter | None:
        """The log CDF, or None if PyMC has none."""
        try:
            logcdf = pm.logcdf(self.dist, self._value, warn_rvs=False)
        except NotImplementedError, TypeError:  # PyMC has some for one element only.
            return None
        return BatchedInterpreter([self._value], simplified([logcdf]))


def _graphs_of(dist: Any) -> tuple[_Graphs, dict[Any, Array]]:
    """Return the interpreters of a `.dist()`, and the values to substitute for its parameters.

    A dependent factor returns a new `.dist()` at every point. Building interpreters takes far
    longer than running them, so distributions that differ only in their parameters share one set.
    """
    op = getattr(dist.owner, "op", None)
    # Some distributions with array parameters, such as pm.Interpolated, need them to be constants.
    if (
        isinstance(op, RandomVariable)
        and not is_user_written(dist)
        and (type(op).__module__.startswith("pytensor.") or not any(op.ndims_params))
    ):
        values = evaluate(_fixed([*op.dist_params(dist.owner)]))
        # PyMC gives a bound that is a constant infinity a formula of its own.
        if None not in dist.type.shape and all(np.isfinite(value).all() for value in values):
            size = dist.type.shape[: dist.ndim - op.ndim_supp]
            graphs, slots = _shared_graphs(
                threading.get_ident(), op, size, *((v.shape, v.dtype) for v in values)
            )
            return graphs, dict(zip(slots, values, strict=True))
    return _Graphs(dist), {}


@lru_cache(maxsize=32)
def _shared_graphs(
    thread: int, op: Any, size: Shape, *types: tuple[Shape, Any]
) -> tuple[_Graphs, list[Any]]:
    """Build the interpreters once for each thread, since one holds the values of its last run."""
    slots = [pytensor.shared(np.ones(shape, dtype), shape=shape) for shape, dtype in types]
    node = op.make_node(pytensor.shared(np.random.default_rng(0)), size, *slots)
    return _Graphs(node.outputs[1]), slots


class _Wrapped(Law):
    """A distribution whose density and draws come from PyMC's graphs."""

    def __init__(self, graphs: _Graphs, parameters: dict[Any, Array]) -> None:
        self._graphs, self._parameters = graphs, parameters
        # A count that is truncated by its quantile function has a float dtype.
        base = getattr(graphs.dist.owner.op, "base_rv_op", None)
        self.dist = graphs.dist
        self.discrete = not str(getattr(base, "dtype", self.dist.dtype)).startswith("float")
        self.user_written, self.mixed = graphs.user_written, graphs.mixed
        try:
            first = self._draw(np.random.default_rng(0))
        except NotImplementedError as error:
            raise ValueError("PyMC cannot draw from it: claim its log density instead") from error
        except DomainError:
            _require_finite_parameters(self.dist)
            raise
        if not np.isfinite(first).all():
            _require_finite_parameters(self.dist)
        self._shape = first.shape
        self.event_shape = self._shape[graphs.logp_ndim :]
        super().__init__(self._shape[: graphs.logp_ndim])

    def _draw(self, rng: np.random.Generator) -> Array:
        with substituted(self._parameters):
            return self._graphs.draw(rng=rng)[0]

    def _at(self, function: Callable[[Array], list[Array]], x: Array) -> Array:
        x = np.broadcast_to(x, np.broadcast_shapes(np.shape(x), self._shape))
        with substituted(self._parameters):
            (values,) = function(x.reshape(-1, *self._shape))
        return values.reshape(x.shape[: x.ndim - len(self.event_shape)])

    def _logpdf(self, x: Array) -> Array:
        return self._at(self._graphs.logp, x)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        lead = shape[: len(shape) - len(self.batch_shape)]
        if (count := int(np.prod(lead))) <= _SINGLY:
            return np.reshape([self._draw(rng) for _ in range(count)], shape + self.event_shape)
        with substituted(self._parameters):
            return self._graphs.many_draws(count, rng).reshape(shape + self.event_shape)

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
            with substituted(self._parameters):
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
    """A wrapped distribution of single numbers. If PyMC has no CDF for it, one is integrated."""

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        """Return normal scores, spread over the jump of the CDF where a value has its own mass."""
        scores = ScalarLaw._normal_scores(self, x, rng)
        if self.discrete:
            return scores
        before, after = self.log_tails(np.nextafter(x, -np.inf)), self.log_tails(x)
        on_atom = np.exp(after[0]) - np.exp(before[0]) > _LEAST_ATOM
        return np.where(on_atom[..., None], spread_scores(before, after, rng), scores)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        if self._graphs.logcdf is None:
            return self._numerical_cdf(x)
        below = np.minimum(self._at(self._graphs.logcdf, np.clip(x, -(2.0**62), 2.0**62)), 0)
        return below, log1mexp(below)

    @cached_property
    def _numerical_cdf(self) -> NumericalCDF:
        return NumericalCDF(self)
