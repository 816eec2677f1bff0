"""Turn the parts of a PyMC distribution into NumPy functions: draws, logp, CDFs and transform."""

from collections.abc import Callable, Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Ordered
from pymc.logprob.abstract import _logccdf
from pymc.logprob.basic import conditional_logp
from pymc.pytensorf import constant_fold, replace_vars_in_graphs
from pytensor.compile import SharedVariable
from pytensor.graph import graph_inputs, graph_replace, rewrite_graph

from checks.core.arrays import Array
from checks.distributions.logp_graph import LogpGraph
from checks.interpreter.graph import (
    BatchedInterpreter,
    GraphInterpreter,
    evaluate,
    is_random,
    vectorised,
)
from checks.interpreter.resizing import (
    Draw,
    Draws,
    interpreted_draw,
    is_resizable,
    vectorised_draws,
)
from checks.interpreter.rewrites import simplified, tensor
from checks.model.custom import is_user_written
from checks.model.space import named_like
from checks.model.transforms import default_transform

DEFAULT = object()
"""This stands for the transform that PyMC would choose."""


class Uncheckable(Exception):
    """A distribution lacks a part without which it cannot be checked."""


def is_improper(rv: Any) -> bool:
    """Return whether the variable has one of PyMC's improper priors."""
    op = getattr(rv.owner.op, "core_op", rv.owner.op)
    return isinstance(op, (pm.Flat, pm.HalfFlat, pm.ICAR))


class Transform:
    """A variable's transform, as functions over a leading axis of points."""

    def __init__(self, transform: Any, rv: Any, parents: Mapping[Any, Any]) -> None:
        def function(method: Callable[..., Any], like: Any) -> Callable[[Array], Array]:
            value = pt.tensor(shape=(None,) * like.ndim, dtype="float64")
            output = tensor(method(named_like(like, value), *rv.owner.inputs))
            batched = BatchedInterpreter(
                [value], simplified(replace_vars_in_graphs([output], parents))
            )
            return lambda values: batched(values)[0]

        free = transform.forward(rv.type(), *rv.owner.inputs)
        self.forward = function(transform.forward, rv)
        self.backward = function(transform.backward, free)
        self.log_jacobian = function(transform.log_jac_det, free)
        links = getattr(transform, "transform_list", [transform])
        self.orders = any(isinstance(link, Ordered) for link in links)
        """Whether it is meant to narrow the support to vectors that are in order."""


class DistributionFunctions:
    """The functions of one variable, with shared variables in place of its parents.

    Each graph is built once for all values of the parents. By default nothing is compiled.
    """

    def __init__(
        self,
        name: str,
        rv: Any,
        *,
        parents: Mapping[Any, Any] | None = None,
        transform: Any = DEFAULT,
        role: str = "alone",
    ) -> None:
        self.name = name
        self.role = role
        """One of "alone", "free" and "observed"."""
        self._parents = dict(parents or {})
        self._original, self._rv = rv, self._detached(rv)
        self._transform = transform
        self.mode: str | None = None
        """PyTensor's mode in which to compile the draws. Set it before the first is made."""
        self.improper = is_improper(rv)
        self.user_written = is_user_written(self._rv)
        self.integer = not rv.dtype.startswith("float")
        dtype = "int64" if self.integer else "float64"
        self._value = pt.tensor(name, shape=rv.type.shape, dtype=dtype)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of one draw."""
        shape: tuple[Any, ...] = self._rv.type.shape
        if None in shape:
            lengths = constant_fold(tuple(tensor(self._rv).shape), raise_not_constant=False)
            shape = tuple(map(int, evaluate(lengths, np.random.default_rng(0))))
        return shape

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` draws, or raise `NotImplementedError` if the distribution has none."""
        return self._draws(count, rng)

    def logp(self, values: Array, jitter: np.random.Generator | None = None) -> Array:
        """Return the terms of the log density, with one flat row for each point."""
        return self._logp(values, jitter).reshape(len(values), -1)

    @cached_property
    def cumulative(self) -> dict[str, Callable[[Array], Array]]:
        """Whichever of logcdf, logccdf and icdf exist, each as a function of one value."""
        functions = {}
        for name, method in (("logcdf", pm.logcdf), ("logccdf", _own_logccdf), ("icdf", pm.icdf)):
            value = self._value.type() if name != "icdf" else self._value.astype("float64").type()
            try:
                output = tensor(method(self._rv, named_like(self._rv, value)))
            except NotImplementedError, TypeError:  # PyMC has some for one element only.
                continue
            functions[name] = _first_output(
                GraphInterpreter([value], simplified([output])), value.dtype
            )
        return functions

    @cached_property
    def transform(self) -> Transform | None:
        """The transform that samplers use for the variable, if there is one."""
        transform = default_transform(self._rv) if self._transform is DEFAULT else self._transform
        return (
            None
            if transform is None or self.integer
            else Transform(transform, self._rv, self._parents)
        )

    def _detached(self, rv: Any) -> Any:
        """Return the variable with the shared variables in place of its parents."""
        return replace_vars_in_graphs([rv], self._parents)[0] if self._parents else rv

    @cached_property
    def _draws(self) -> Callable[[int, np.random.Generator], Array]:
        def build(rv: Any) -> Draw:
            rv = tensor(self._detached(rv))
            return _compiled(rv, self.mode) if self.mode else interpreted_draw(rv)

        if self.mode or is_resizable(self._rv):
            # The original is resized, since resizing gives a CustomDist its parents back.
            return Draws(self._original, self.shape, build)
        return vectorised_draws(self._rv)

    @cached_property
    def graph(self) -> LogpGraph:
        """The graph of the log density, which can be asked about its branches and overflows."""
        return LogpGraph(self._value, self._term)

    @cached_property
    def _term(self) -> Any:
        value = named_like(self._rv, self._value.astype(self._rv.dtype))
        try:
            (term,) = conditional_logp({self._rv: value}, warn_rvs=False).values()
        except (NotImplementedError, RuntimeError) as error:
            raise Uncheckable(f"it has no logp ({error})") from None
        (term,) = simplified([tensor(term)])
        if is_random([term]):
            raise Uncheckable(
                "its logp is itself random (a simulator, or an unnamed .dist() as a parameter)"
            )
        return term

    @cached_property
    def _logp(self) -> Callable[[Array, np.random.Generator | None], Array]:
        term = self._term
        if isinstance(self._rv.owner.op, (pm.GARCH11, pm.CAR)):
            # PyTensor cannot batch a scan or a sparse product, and these broadcast by themselves.
            values = pt.tensor(shape=(None, *self._value.type.shape), dtype="float64")
            terms = rewrite_graph(pm.logp(self._rv, values), clone=True)
            program = GraphInterpreter([values], simplified([terms]))
            return lambda points, jitter: program(points, jitter=jitter)[0]
        batched = vectorised([self._value], [term])
        return lambda points, jitter: batched(points, jitter=jitter)[0]

    @property
    def size(self) -> int:
        """The number of elements in one draw."""
        return prod(self.shape)


def _compiled(rv: Any, mode: str) -> Callable[[np.random.Generator], Array]:
    """Return a function that draws by the code that `pm.draw` runs, with its own generators."""
    shared = [root for root in graph_inputs([rv]) if isinstance(root, SharedVariable)]
    copies = [type(root)(root.type, root.get_value(), strict=False) for root in shared]
    current = GraphInterpreter([], shared)  # It seeds the generators, and reads substituted values.
    own = graph_replace(rv, dict(zip(shared, copies, strict=True)), strict=False)
    function = pm.compile([], own, mode=mode)

    def draw(rng: np.random.Generator) -> Array:
        for copy, value in zip(copies, current(rng=rng), strict=True):
            copy.set_value(value.item() if value.dtype == object else value)
        return np.asarray(function())

    return draw


def _first_output(program: GraphInterpreter, dtype: str) -> Callable[[Array], Array]:
    return lambda value: program(np.asarray(value, dtype=dtype))[0]


def _own_logccdf(rv: Any, value: Any) -> Any:
    """Return the op's own logccdf. `pm.logccdf` would fall back on logcdf, and prove nothing."""
    return _logccdf(rv.owner.op, value, *rv.owner.inputs)
