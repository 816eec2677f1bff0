"""A factor of a variational approximation: the distribution of one variable, or of several."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from graphlib import TopologicalSorter
from math import prod
from typing import Any

import numpy as np

from checks.claims.arguments import required
from checks.claims.laws import as_law, is_function, is_law, shape_of
from checks.core.arrays import Array, Points, count, rows, take
from checks.variational.families import (
    conditional_widener,
    probe_values,
    widened,
    without_repetition,
)
from closed_form import Joint, Law, MultivariateNormal, Normal
from closed_form.arrays import Shape


class Factor:
    """A chain of distributions, each of one variable given the earlier ones.

    A distribution may be of the variable's elements in a flat vector.
    """

    def __init__(
        self,
        shapes: Mapping[str, Shape],
        laws: Mapping[str, Any],
        parents: Mapping[str, Sequence[str]] | None = None,
        given: Any = None,
    ) -> None:
        self.shapes, self._laws = dict(shapes), dict(laws)
        self.names = tuple(laws)
        """The variables, with each after those that it is conditioned on."""
        self.parents = {name: tuple((parents or {}).get(name, ())) for name in laws}
        self.given = self._laws[self.names[0]] if given is None else given
        """The factor as the user's functions get it."""
        self.rules: dict[str, Any] = {}
        """How the expectation of each term over this factor is taken, once that is known."""

    @property
    def title(self) -> str:
        """The names of the variables, in the user's order."""
        return ", ".join(self.shapes)

    def law(self, name: str, point: Mapping[str, Array]) -> Any:
        """Return the distribution of one variable, at one value of the earlier ones."""
        if not (parents := self.parents[name]):
            return self._laws[name]
        law = self._laws[name](**{parent: np.array(point[parent])[()] for parent in parents})
        return _shaped_law(law, name, self.shapes[name])

    def log_densities(self, name: str, points: Mapping[str, Array]) -> Array:
        """Return the log density of each member of a variable's batch, in a row for each point."""
        if not self.parents[name]:
            law = self._laws[name]
            return rows(np.asarray(law.logpdf(points[name].reshape(-1, *shape_of(law)))))
        laws = (self.law(name, take(points, place)) for place in range(count(points)))
        pairs = zip(laws, points[name], strict=True)
        return np.array([np.ravel(law.logpdf(x.reshape(shape_of(law)))) for law, x in pairs])

    def logpdf(self, points: Mapping[str, Array]) -> Array:
        """Return the joint log density of each point."""
        return np.asarray(sum(self.log_densities(name, points).sum(axis=1) for name in self.names))

    def probes(self, size: int, rng: np.random.Generator) -> Points:
        """Return points like draws from the factor, at which a log density keeps its digits."""
        return self.sample(size, lambda law, size: probe_values(law, size, rng))

    def draws(self, size: int, rng: np.random.Generator) -> Points:
        """Return independent draws."""
        return self.sample(size, lambda law, size: law.rvs(size, rng=rng))

    def sample(self, size: int, draw: Callable[[Any, int], Array]) -> Points:
        """Return points, with `draw(law, size)` for the values of each variable in turn."""
        points: Points = {}
        for name in self.names:
            if self.parents[name]:
                values = [draw(self.law(name, take(points, place)), 1) for place in range(size)]
            else:
                values = list(draw(self._laws[name], size))
            points[name] = np.reshape(values, (size, *self.shapes[name]))
        return points

    def widened(self, far: bool, rng: np.random.Generator) -> Factor:
        """Return a wider factor of the same form, or this one if its class is the user's own."""
        if isinstance(self.given, Law):
            return read_factor(widened(self.given, far, rng), self.shapes)
        if type(self.given) not in (Joint, dict):
            return self
        point, parts = take(self.probes(1, rng), 0), {}
        for name, law in self._laws.items():
            if self.parents[name]:
                widen = conditional_widener(self.law(name, point), rng)
                parts[name] = _then(law, name, widen)
            else:
                parts[name] = widened(law, far, rng)
        return read_factor(type(self.given)(**parts), self.shapes)

    def __repr__(self) -> str:
        return repr(self.given)


def read_factor(given: Any, shapes: Mapping[str, Shape]) -> Factor:
    """Read what a user wrote as the factor of these variables, or raise `ValueError`."""
    title, joint = ", ".join(shapes), getattr(given, "joint", given)
    if is_law(given) and len(shapes) == 1:
        law = _shaped_law(given, title, shapes[title])
        return Factor(shapes, {title: law})
    if is_law(given):
        return _stacked(as_law(given, title), shapes)
    if not isinstance(joint, Joint | Mapping):
        kinds = "a distribution" if len(shapes) == 1 else "a closed_form.Joint or a dict"
        raise ValueError(f"the factor of {title} must be {kinds}, not {given!r:.60}")
    laws = dict(joint.factors if isinstance(joint, Joint) else joint)
    if laws.keys() != shapes.keys():
        raise ValueError(f"the factor of {title} is a distribution of {', '.join(laws)}")
    parents = getattr(joint, "parents", None) or {
        name: required(law) if is_function(law) else [] for name, law in laws.items()
    }
    if outside := {parent for names in parents.values() for parent in names} - laws.keys():
        raise ValueError(f"the factor of {title} depends on {min(outside)}, which is not in it")
    ordered = {
        name: laws[name] if parents[name] else _shaped_law(laws[name], name, shapes[name])
        for name in TopologicalSorter(parents).static_order()
    }
    return Factor(shapes, ordered, parents, given if len(shapes) > 1 else None)


def joined(factors: Sequence[Factor], size: int, rng: np.random.Generator) -> Points:
    """Return probes of all the variables of some factors."""
    return {name: x for factor in factors for name, x in factor.probes(size, rng).items()}


def _shaped_law(given: Any, name: str, shape: Shape) -> Law:
    law = as_law(given, name)
    if law.event_shape and not law.batch_shape and prod(law.event_shape) == prod(shape):
        return law
    return without_repetition(as_law(law, name, shape))


def _then(function: Callable[..., Any], name: str, widen: Callable[[Law], Law]) -> Any:
    @wraps(function)
    def widened_function(**parents: Any) -> Law:
        return widen(as_law(function(**parents), name))

    return widened_function


def _stacked(law: Law, shapes: Mapping[str, Shape]) -> Factor:
    """Return one normal distribution of several variables, end to end, as a chain."""
    sizes = [prod(shape) for shape in shapes.values()]
    if not isinstance(law, MultivariateNormal) or shape_of(law) != (sum(sizes),):
        raise ValueError(
            f"the factor of {', '.join(shapes)} must be a closed_form.Joint, a dict, or a "
            f"multivariate normal of their {sum(sizes)} elements, not {law!r}"
        )
    names, root = list(shapes), np.linalg.cholesky(law.cov())

    def conditional(place: int) -> Callable[..., Law]:
        start, stop = sum(sizes[:place]), sum(sizes[: place + 1])
        slope = root[start:stop, :start] @ np.linalg.inv(root[:start, :start])
        cov = root[start:stop, start:stop] @ root[start:stop, start:stop].T

        def given(**earlier: Array) -> Law:
            known = np.concatenate([[], *(np.ravel(earlier[name]) for name in names[:place])])
            mean = law.loc[start:stop] + slope @ (known - law.loc[:start])
            if shapes[names[place]]:
                return MultivariateNormal(mean, cov)
            return Normal(mean[0], np.sqrt(cov[0, 0]))

        return given

    laws = {name: conditional(place) for place, name in enumerate(names)}
    parents = {name: names[:place] for place, name in enumerate(names)}
    return Factor(shapes, laws | {names[0]: laws[names[0]]()}, parents, law)
