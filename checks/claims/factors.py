"""A factor of a joint claim that the user wrote as a function of other variables."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from checks.claims.arguments import Values, raised, required, with_integers
from checks.claims.laws import as_law
from checks.core.arrays import Array, Points, count, take
from checks.core.progress import progress
from closed_form.arrays import Shape
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_COMPARED = 3
"""The number of points at which one call for all of them is compared with single calls."""
_KEPT, _KEPT_NUMBERS = 1024, 2**22
"""The most results to cache, and the most numbers in them if each has a covariance matrix."""


class Conditional:
    """A user's function of one point, wrapped so that it takes many, as `Joint` requires."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        shapes: Mapping[str, Shape],
        discrete: Collection[str] = (),
    ) -> None:
        self.name, self.function, self.shapes = name, function, shapes
        self.parents, self._discrete = required(function), discrete
        self._most_kept = min(_KEPT, _KEPT_NUMBERS // prod(shapes[name]) ** 2)
        self._laws: dict[bytes, Law] = {}
        """Results are cached by point, since a claim's own draws are tested at the same ones."""

    def __call__(self, **values: Array) -> Law:
        parent, values = self.parents[0], with_integers(values, self._discrete)
        if np.ndim(values[parent]) == len(self.shapes[parent]):
            return self.at(values)
        if all((each == each[0]).all() for each in values.values()):
            shape = (count(values), *self.shapes[self.name])
            return as_law(self.at(take(values, 0)), self.name, shape)
        return self._at_once(values) or self._one_by_one(values)

    def at(self, point: Points) -> Law:
        """Call the function at one point, and read its result as a distribution."""
        key = b"".join(np.asarray(point[name], float).tobytes() for name in self.parents)
        if key in self._laws:
            return self._laws[key]
        try:
            claim = self.function(**Values(point))
        except Exception as error:
            raise raised(self.name, error, point) from error
        law = as_law(claim, self.name, self.shapes[self.name])
        if len(self._laws) < self._most_kept:
            self._laws[key] = law
        return law

    def _at_once(self, points: Points) -> Law | None:
        """Try one call for all the points, and return its result if single calls confirm it.

        No signature tells whether a function takes arrays, and one call a point is far slower. Each
        parent gets the axes that it needs to broadcast against the variable. Whatever the function
        raises here, it raises again point by point if that was a real error.
        """
        size, shape = count(points), self.shapes[self.name]
        lined_up = {
            name: np.expand_dims(values, tuple(range(1, 2 + len(shape) - values.ndim)))
            for name, values in points.items()
        }
        with suppress(Exception):
            law = as_law(self.function(**Values(lined_up)), self.name, (size, *shape))
            draws, places = law.rvs(rng=0), np.linspace(0, size - 1, _COMPARED).astype(int)
            singly = [self.at(take(points, i)).logpdf(draws[i]) for i in places]
            if np.allclose(law.logpdf(draws)[places], singly, rtol=1e-12, atol=0, equal_nan=True):
                return law
        return None

    def _one_by_one(self, points: Points) -> Law:
        """Call the function at each point. Only at the first, a typical one, must it succeed."""
        laws: list[Law | None] = [self.at(take(points, 0))]
        with progress(f"Calling the claim for {self.name}", count(points)) as advance:
            for place in range(1, count(points)):
                try:
                    laws.append(self.at(take(points, place)))
                except ValueError:  # Far out in a tail, a right formula may overflow.
                    laws.append(None)
                advance()
        return _Stack(laws)


def calls_the_user(claim: Joint) -> bool:
    """Return whether each point may cost a call of a user's function."""
    return any(isinstance(factor, Conditional) for factor in claim.factors.values())


class _Stack(Law):
    """A batch with one distribution for each point. Where there is none, the density is NaN."""

    def __init__(self, laws: Sequence[Any]) -> None:
        self._laws, first = laws, laws[0]
        self.event_shape, self.discrete = first.event_shape, first.discrete
        super().__init__((len(laws), *first.batch_shape))

    def _each(self, quantity: Callable[[Law, int], Array]) -> Array:
        values = []
        with progress("Evaluating the claim point by point", len(self._laws)) as advance:
            for place, law in enumerate(self._laws):
                values.append(law and quantity(law, place))
                advance()
        missing = np.full(np.shape(values[0]), np.nan)
        return np.stack([missing if value is None else value for value in values])

    def _logpdf(self, x: Array) -> Array:
        return self._each(lambda law, place: law.logpdf(x[place]))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._each(lambda law, _: law.rvs(rng=rng))

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self._each(lambda law, place: law.normal_scores(x[place], rng))

    def _support(self) -> tuple[Array, Array]:
        bounds = self._each(lambda law, _: np.array(law.support()))
        return bounds[:, 0], bounds[:, 1]

    def _mean(self) -> Array:
        return self._each(lambda law, _: law.mean())

    def _var(self) -> Array:
        return self._each(lambda law, _: law.var())
