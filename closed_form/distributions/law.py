"""The protocol that every distribution speaks: SciPy's frozen names, with event axes last.

A distribution of vectors or matrices calls `super().__init__(name=array, ...)` with its validated
parameters, declares their non-batch axes in `param_ndim`, sets `event_shape`, and supplies
`_logpdf`, `_rvs`, `_normal_scores`, `_support`, `_mean`, `_var` and, if it has them, `_mode` and
`marginals`. The underscored methods run with floating-point warnings off, and what they return is
broadcast to the full shape.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import (
    Array,
    Seed,
    Shape,
    Size,
    as_shape,
    batch_shape_of,
    floats,
    show_call,
    take,
)
from closed_form.core.labels import Labels, brief
from closed_form.core.tables import in_order, is_labelled
from closed_form.distributions.origin import Origin, places_in

if TYPE_CHECKING:
    from closed_form.distributions.scalar import ScalarLaw


def _origin_of(law: Law) -> Origin:
    """Return where a distribution came from.

    One of vectors that no model gave is its own source.
    """
    return law.origin or Origin(law, places_in(law.batch_shape), "x", law, 0)


def _indexing[Method: Callable[..., Any]](method: Method) -> Method:
    """Wrap `__getitem__` so that it also takes a label, and hands the origin on to the part."""

    @wraps(method)
    def getitem(law: Law, index: Any) -> Any:
        if isinstance(index, str):
            index = law._place_of(index)
        part = method(law, index)
        if law.origin is not None or law.event_shape:
            part.origin = _origin_of(law).part(law.batch_shape, index)
        return part

    return cast(Method, getitem)


def _splitting(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `marginals` or `diagonal` so that its result knows that its members belong together."""

    @wraps(method)
    def elements(law: Law) -> Any:
        parts = method(law)
        if law.event_shape:
            parts.origin = _origin_of(law).split(law, parts.batch_shape[len(law.batch_shape) :])
        return parts

    return elements


_KEEPING_ORIGIN: dict[str, Any] = {
    "__getitem__": _indexing,
    "marginals": _splitting,
    "diagonal": _splitting,
}


class Law(ABC):
    """A probability distribution, or a batch of independent ones."""

    event_shape: Shape = ()
    discrete: bool = False
    error: float = 0.0
    """A bound on the absolute error of `logpdf` that comes from quadrature."""
    param_ndim: ClassVar[Mapping[str, int]] = {}
    """The trailing axes of a parameter that are not batch axes, where there are any."""

    origin: Origin | None = None
    """Set on a distribution that a model gave, and on the elements of a vector."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, keeping_origin in _KEEPING_ORIGIN.items():
            if name in vars(cls):
                setattr(cls, name, keeping_origin(vars(cls)[name]))

    def __init__(self, batch_shape: Shape | None = None, /, **params: Any) -> None:
        self.params: dict[str, Array] = params
        self.batch_shape: Shape = (
            batch_shape_of(params, self.param_ndim) if batch_shape is None else batch_shape
        )

    @abstractmethod
    def _logpdf(self, x: Array) -> Array:
        """Return the log density, -inf outside the support."""

    @abstractmethod
    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        """Return draws of shape `shape + event_shape`; `shape` already ends in `batch_shape`."""

    @abstractmethod
    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        """Return `normal_scores` of an `x` that is already broadcast against the batch."""

    @abstractmethod
    def _support(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def _mean(self) -> Array: ...

    @abstractmethod
    def _var(self) -> Array: ...

    def _mode(self) -> Array:
        raise NotImplementedError(f"{type(self).__name__} has no closed-form mode")

    def _labelled_axes(self) -> dict[int, Labels]:
        """Return the labels along each axis of the batch that has any. Axes count from the end."""
        return {} if self.origin is None else self.origin.labelled_axes(self.batch_shape)

    def _place_of(self, label: str) -> tuple[Any, ...]:
        axes = self._labelled_axes()
        for axis, labels in axes.items():
            if label in labels:
                return (..., labels.index(label), *[slice(None)] * (-1 - axis))
        known = " and ".join(map(brief, axes.values())) or "none"
        raise KeyError(f"{label!r} is unknown: the labels of this batch of laws are {known}")

    def _ordered(self, x: Any, name: str = "x") -> Array:
        """Return `x` as floats, its last axis in this distribution's order if
        both have labels for it.
        """
        if self.origin is None or not is_labelled(x):
            return floats(x)
        values = floats(x)
        wanted = self.origin.elements if self.event_shape else self._labelled_axes().get(-1)
        if wanted is None or values.shape[-1] != len(wanted):
            return values
        given = tuple(x.columns if values.ndim == 2 else x.index)
        if len(self.event_shape) == 2 and hasattr(x, "index"):
            values = values[in_order(name, tuple(x.index), wanted, "the law's labels")]
        return values[..., in_order(name, given, wanted, "the law's labels")]

    def _values(self, x: ArrayLike) -> Array:
        values = self._ordered(x)
        if values.shape[values.ndim - len(self.event_shape) :] != self.event_shape:
            raise ValueError(
                f"x must end in the event shape {self.event_shape}, but its shape is {values.shape}"
            )
        return values

    def _full(self, value: Array) -> Array:
        shape = self.batch_shape + self.event_shape
        value = floats(value)
        return value if value.shape == shape else np.broadcast_to(value, shape).copy()

    def _moment(self, formula: Callable[[], Array]) -> Array:
        with np.errstate(all="ignore"):
            return self._full(formula())

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log density, or log mass of a discrete distribution:
        -inf outside the support.
        """
        values = self._values(x)
        event_axes = tuple(range(-len(self.event_shape), 0))
        with np.errstate(all="ignore"):
            return np.where(np.isnan(values).any(axis=event_axes), np.nan, self._logpdf(values))[()]

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density, or the mass of a discrete distribution."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def logpmf(self, x: ArrayLike) -> Array:
        """Return the log mass of a discrete distribution."""
        if not self.discrete:
            raise TypeError(f"{self!r} is continuous: use pdf or logpdf")
        return self.logpdf(x)

    def pmf(self, x: ArrayLike) -> Array:
        """Return the mass of a discrete distribution."""
        return np.exp(self.logpmf(x))

    def rvs(self, size: Size = None, rng: Seed = None) -> Array:
        """Return draws of shape `size + batch_shape + event_shape`."""
        with np.errstate(all="ignore"):
            draws = self._rvs(as_shape(size) + self.batch_shape, np.random.default_rng(rng))
        return np.asarray(draws)[()]

    def normal_scores(self, x: ArrayLike, rng: Seed = None) -> Array:
        """Map draws from this distribution to independent standard normals
        (Rosenblatt, then probit).

        The last axis of the result runs over the free dimensions of the event. `rng` spreads
        discrete values, and values that float64 has rounded onto a boundary, over their mass.
        """
        values = self._values(x)
        shape = np.broadcast_shapes(values.shape, self.batch_shape + self.event_shape)
        with np.errstate(all="ignore"):
            return self._normal_scores(np.broadcast_to(values, shape), np.random.default_rng(rng))

    def support(self) -> tuple[Array, Array]:
        """Return the lowest and highest value of each element."""
        low, high = self._support()
        return self._full(low), self._full(high)

    def mean(self) -> Array:
        """Return the mean of each element: inf if it is infinite, NaN if it is undefined."""
        return self._moment(self._mean)

    def var(self) -> Array:
        """Return the variance of each element: inf if it is infinite, NaN if it is undefined."""
        return self._moment(self._var)

    def std(self) -> Array:
        """Return the standard deviation of each element."""
        return np.sqrt(self.var())

    def mode(self) -> Array:
        """Return a point of highest density."""
        return self._moment(self._mode)

    def marginals(self) -> ScalarLaw:
        """Return the distributions of the elements, as one batch of shape
        `batch_shape + event_shape`.
        """
        raise NotImplementedError(f"the elements of {type(self).__name__} have no closed-form law")

    def median(self) -> Array:
        """Return the median of each element."""
        return self.marginals().ppf(0.5)

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Array, Array]:
        """Return the equal-tailed interval of each element."""
        return self.marginals().interval(confidence)

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """Return the shortest interval that holds `mass`, for each element."""
        return self.marginals().hdi(mass)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the density or mass of each element on Matplotlib axes, and return them."""
        from closed_form.distributions.plotting import plot_law

        return plot_law(self.marginals(), ax, **style)

    @_indexing
    def __getitem__(self, index: Any) -> Self:
        """Return part of a batch."""
        if not self.batch_shape:
            raise IndexError(f"{self!r} is one law, not a batch; see marginals() for its elements")
        parts: dict[str, Any] = {
            name: take(value, self.batch_shape, self.param_ndim.get(name, 0), index)
            for name, value in self.params.items()
        }
        return type(self)(**parts)

    def __repr__(self) -> str:
        return show_call(type(self).__name__, self.params)
