"""A density after a change of variables: to one element, a stacked block or a Deterministic."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from checks.core.arrays import Array, Points, count, rows, stack, take
from checks.model.density import Density
from checks.model.labels import element_name
from checks.model.space import Space


class ChangeOfVariables(ABC):
    """One new variable, `name`, in place of `sources`. Arrays have a first axis over points."""

    name: str
    sources: Sequence[str]
    places: Any = slice(None)
    """The columns of the old unconstrained rows that still move."""

    @abstractmethod
    def forward(self, points: Mapping[str, Array]) -> Array: ...

    @abstractmethod
    def backward(self, values: Array) -> Points:
        """Return the sources at these values, with NaN where no value of theirs gives them."""

    @abstractmethod
    def slope(self, old: Points, slopes: Points) -> Array:
        """Return the gradient of the new log density, given that of the old one."""

    def log_jacobian(self, old: Points) -> Array:
        """Return log |d old / d new| at each point."""
        return np.zeros(count(old))


class Element(ChangeOfVariables):
    """One element or row of a space's only variable, with the rest as they are."""

    def __init__(self, space: Space, index: tuple[int, ...]) -> None:
        (source,), (free,) = space.names, space.free_shapes
        self.name, self.sources = element_name(space.model, source, index), [source]
        self._at: Any = (slice(None), *index)
        self._whole = space.support_point()[source]
        if free[: len(index)] != self._whole.shape[: len(index)]:
            raise ValueError(
                f"the elements of {source} are tied together, so the others leave {self.name} no "
                f"freedom: check {source} as a whole"
            )
        self.places = np.ravel(np.arange(prod(free)).reshape(free)[index])

    def forward(self, points: Mapping[str, Array]) -> Array:
        return np.asarray(points[self.sources[0]][self._at])

    def backward(self, values: Array) -> Points:
        whole = np.repeat(self._whole[None], len(values), axis=0).astype(float)
        whole[self._at] = values
        return {self.sources[0]: whole}

    def slope(self, old: Points, slopes: Points) -> Array:
        return self.forward(slopes)


class Stack(ChangeOfVariables):
    """Several variables as one vector, in the given order."""

    def __init__(self, space: Space, names: Sequence[str]) -> None:
        if discrete := sorted(space.discrete):
            raise ValueError(
                f"one distribution for a block needs continuous variables, and {discrete[0]} is "
                "discrete: return a dict of distributions"
            )
        self.name, self.sources = f"({', '.join(names)})", names
        self._shapes = {name: space.shapes[name] for name in names}

    def forward(self, points: Mapping[str, Array]) -> Array:
        return np.hstack([rows(points[name]) for name in self.sources])

    def backward(self, values: Array) -> Points:
        ends = np.cumsum([prod(shape) for shape in self._shapes.values()])
        parts = zip(self._shapes.items(), np.split(values, ends[:-1], axis=1), strict=True)
        return {name: part.reshape(len(values), *shape) for (name, shape), part in parts}

    def slope(self, old: Points, slopes: Points) -> Array:
        return self.forward(slopes)


class _Space(Space):
    """The new variables, unconstrained by the old ones' transforms."""

    def __init__(self, old: Space, change: ChangeOfVariables) -> None:
        self._old, self._change, self.model = old, change, old.model
        first, *_ = change.sources
        kept = [name for name in old.names if name == first or name not in change.sources]
        self.names = [change.name if name == first else name for name in kept]
        self.discrete = {
            new for new, name in zip(self.names, kept, strict=True) if name in old.discrete
        }
        self._row = old.unconstrain(stack([old.support_point()]))[0]
        self._places = np.arange(old.dim)[change.places]
        same = len(kept) == len(old.names) and len(self._places) == old.dim
        self.free_shapes = old.free_shapes if same else [self._places.shape]

    def new(self, old: Points) -> Points:
        values = self._change.forward(old)
        return {name: values if name == self._change.name else old[name] for name in self.names}

    def old(self, points: Mapping[str, Array]) -> Points:
        both = {**points, **self._change.backward(points[self._change.name])}
        return {name: both[name] for name in self._old.names}

    def of_model(self, points: Mapping[str, Array]) -> Mapping[str, Array]:
        return self._old.of_model(self.old(points))

    def support_point(self, rng: np.random.Generator | None = None) -> Points:
        return take(self.new(stack([self._old.support_point()])), 0)

    def unconstrain(self, points: Mapping[str, Array]) -> Array:
        return self._old.unconstrain(self.old(points))[:, self._places]

    def constrain(self, flat: Array) -> Points:
        points = self.new(self._old.constrain(self.filled(flat.reshape(-1, flat.shape[-1]))))
        return {name: v.reshape(flat.shape[:-1] + v.shape[1:]) for name, v in points.items()}

    def log_jacobians(self, flat: Array) -> Points:
        filled, change = self.filled(flat), self._change
        terms = self._old.log_jacobians(filled)
        own = sum(terms[name] for name in change.sources)
        terms[change.name] = own - change.log_jacobian(self._old.constrain(filled))
        return {name: terms[name] for name in self.names}

    def filled(self, flat: Array) -> Array:
        filled = np.tile(self._row, (len(flat), 1))
        filled[:, self._places] = flat
        return filled


class TransformedDensity(Density):
    """The density of the new variables. `old` holds all but its own variables at some state."""

    space: _Space

    def __init__(self, old: Density, change: ChangeOfVariables) -> None:
        self._old, self._change = old, change
        super().__init__(old.model, _Space(old.space, change))
        self.prior_sample = old.prior_sample and self.space.new(old.prior_sample)

    @np.errstate(all="ignore")
    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        old = self.space.old(points)
        return self._with_jacobian(self._old(old, jitter), old)

    strictly = __call__

    def by_pytensor(self, points: Mapping[str, Array]) -> Array:
        old = self.space.old(points)
        return self._with_jacobian(self._old.by_pytensor(old), old)

    @np.errstate(all="ignore")
    def _with_jacobian(self, logp: Array, old: Points) -> Array:
        # Where the Jacobian has overflowed, nothing is known.
        jacobian = np.nan_to_num(
            self._change.log_jacobian(old), nan=np.nan, posinf=np.nan, neginf=np.nan
        )
        return np.where(np.isneginf(logp), logp, logp + jacobian)

    def unconstrained(self, flat: Array) -> Array:
        """Return the old density's values, since the two share their unconstrained rows."""
        return self._old.unconstrained(self.space.filled(flat))

    @property
    def differentiable(self) -> bool:
        return self._old.differentiable

    @np.errstate(all="ignore")
    def gradient(self, points: Mapping[str, Array]) -> Points:
        old = self.space.old(points)
        slopes = self._old.gradient(old)
        return slopes | {self._change.name: self._change.slope(old, slopes)}

    def of_terms(self, terms: Mapping[str, Any]) -> TransformedDensity:
        density = TransformedDensity(self._old.of_terms(terms), self._change)
        density.terms = dict(terms)
        return density

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The old density's terms, with those of the sources summed under the new name."""
        terms = dict(self._old.terms)
        own = [terms.pop(name) for name in self._change.sources]
        return terms | {self._change.name: own[0] if len(own) == 1 else sum(t.sum() for t in own)}

    @property
    def data_size(self) -> int:
        return self._old.data_size

    @property
    def constants(self) -> list[Array]:
        return self._old.constants
