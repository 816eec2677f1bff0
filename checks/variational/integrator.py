"""The expectation of a term of the log density over independent factors.

For each factor it finds the smallest rule of `cubature` that is exact for the term. The factors
that have none are sampled together, by quasi-Monte Carlo.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
from scipy import special

from checks.core.arrays import CHUNK, Array, Points, count, take
from checks.expectations.scores import REPLICATES, from_scores, quasi_random_scores, score_count
from checks.variational import cubature
from checks.variational.cubature import Nodes, Table, table_of
from checks.variational.estimate import NOTHING, Estimate
from checks.variational.factors import Factor, joined
from checks.variational.terms import Term, is_additive, owners

type Method = Callable[[Any, bool], Nodes | None]
"""From a distribution, and whether the second form is wanted, to its nodes."""

_ROUNDING, _AGREEMENT = 2e-14, 1e-9
"""Relative to the sum of absolute values: the rounding, and the most that two forms may differ."""
_WORK = 6e6
"""The most nodes times elements in one expectation, beyond which factors are sampled."""
_SAMPLES, _LOOPED_SAMPLES = (8, 1024), 32
"""The least and most draws in a replicate, and the most if each needs a call of a function."""


@dataclass(frozen=True)
class _Rule:
    points: Points
    weights: Array
    """A row for each point: one weight, or one for each element of the term."""
    gap: float = 0.0
    """The relative difference between the two forms of the rule."""


class Integrator:
    """Takes expectations, and remembers how each term depends on each variable."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._known: dict[tuple[Any, ...], Any] = {}

    @np.errstate(all="ignore")
    def expectation(
        self,
        term: Term,
        factors: Sequence[Factor],
        at: Points | None = None,
        *,
        member: tuple[int, int] | None = None,
        at_mean: Collection[str] = (),
    ) -> Estimate:
        """Return the expectation, with axes for replicates, for the points `at`, and for elements.

        The variables in `at` are held at its points. If `member` gives a place and the size of a
        batch, only that member is held, and the rest of the batch follows its factor. The variables
        in `at_mean` are put at their means, which is the commonest mistake in such an expectation.
        """
        at = at or {}
        involved = [f for f in factors if set(f.names) & set(term.variables)]
        rules = {f: self._rule(term, f, involved, at, at_mean) for f in involved}
        exact = {factor: rule for factor, rule in rules.items() if rule}
        elements = self._known.get(("elements", term.name), 1)
        while True:
            work = elements * prod(len(rule.weights) for rule in exact.values())
            sampled = [factor for factor in involved if factor not in exact]
            least = REPLICATES * _SAMPLES[0]
            largest = max(exact, key=lambda f: len(exact[f].weights), default=None)
            too_many = work * (least if sampled else 1) > _WORK and len(exact) + len(sampled) > 1
            if not too_many or largest is None or len(exact[largest].weights) < least / 4:
                break
            del exact[largest]
        chosen = list(exact.values())
        if sampled:
            chosen.insert(0, self._sampled(sampled, _WORK / work / REPLICATES))
        values, sizes = _weighted_sum(term, chosen, at, member, REPLICATES if sampled else 1)
        relative = _ROUNDING + 10 * sum(rule.gap for rule in chosen)
        return Estimate(values, relative * np.nan_to_num(sizes, posinf=0).mean(axis=0))

    def entropy(self, factor: Factor, at_mean: Collection[str] = ()) -> Estimate:
        """Return the entropy of a factor."""
        if len(factor.names) == 1 and (table := table_of(factor.law(factor.names[0], {}))):
            return Estimate(special.entr(table.probabilities).sum().reshape(1, 1), np.zeros(1))
        parts = (
            Term(
                f"log q({name})", (*factor.parents[name], name), partial(factor.log_densities, name)
            )
            for name in factor.names
        )
        found = (self.expectation(term, [factor], at_mean=at_mean).summed() for term in parts)
        return sum(found, NOTHING) * -1

    def is_additive(self, term: Term, name: str, law: Any, points: Callable[[], Points]) -> bool:
        """Return whether a term is a sum over the members of a variable's batch."""
        key = "additive", term.name, name, law.batch_shape
        if key not in self._known:
            self._known[key] = is_additive(term, name, law.batch_shape, points())
        return bool(self._known[key])

    def owners(self, term: Term, name: str, table: Table, points: Callable[[], Points]) -> Any:
        """Return the member that each element of a term reads, or None if it reads several."""
        key = "owners", term.name, name
        if key not in self._known:
            values = table.values.reshape(len(table.values), *points()[name].shape[1:])
            self._known[key] = owners(term, name, values, points(), self.rng)
        return self._known[key]

    def background(self, factors: Sequence[Factor], at: Points, size: int = 3) -> Points:
        """Return ordinary values of all the variables, at which to study the form of a term."""
        points = {name: np.resize(x, (size, *x.shape[1:])) for name, x in at.items()}
        points |= joined(factors, size, self.rng)
        for factor in factors:
            name = factor.names[0]
            if len(factor.names) == 1 and (table := table_of(factor.law(name, {}))):
                # Every possible label is tried, however improbable: it may switch a term on.
                possible = table.probabilities > 0
                chances = possible * self.rng.random((size, *possible.shape))
                chances[0, -1] *= 1e9
                points[name] = table.chosen(chances.argmax(axis=1)).reshape(points[name].shape)
        return points

    def _rule(
        self,
        term: Term,
        factor: Factor,
        involved: Sequence[Factor],
        at: Points,
        at_mean: Collection[str],
    ) -> _Rule | None:
        """Return a rule that is exact for a term, or None if there is none."""
        if term.name not in factor.rules:
            factor.rules[term.name] = self._search(term, factor, self.background(involved, at))
        methods, rule = factor.rules[term.name]
        if not set(at_mean) & set(factor.names):
            return rule  # type: ignore[no-any-return]
        return _nested(factor, methods | {n: _mean for n in methods if n in at_mean}, False)

    def _search(
        self, term: Term, factor: Factor, points: Points
    ) -> tuple[dict[str, Method], _Rule | None]:
        last = max(factor.names.index(name) for name in term.variables if name in factor.names)
        names, point = factor.names[: last + 1], take(points, 0)
        options = [
            list(self._methods(term, name, factor.law(name, point), points, len(names) == 1))
            for name in names
        ]
        known = ("elements", term.name) in self._known and (
            "tried",
            term.name,
            *names,
        ) in self._known
        others = {name: x[: 1 if known else 3] for name, x in points.items() if name not in names}
        self._known["tried", term.name, *names] = True
        for chosen in product(*options):
            methods = dict(zip(names, chosen, strict=True))
            if not (first := _nested(factor, methods, False)):
                continue
            if chosen == (_listed,):  # A sum over every value needs no second form.
                return methods, self._by_owner(term, names[0], first)
            if not (second := _nested(factor, methods, True)):
                continue
            (one, size), (other, _) = (_weighted_sum(term, [r], others) for r in (first, second))
            self._known["elements", term.name] = one.shape[-1]
            gap = float(abs(one - other).sum() / (size.sum() + 1))
            if gap <= _AGREEMENT or np.array_equal(one, other):
                return methods, replace(first, gap=np.nan_to_num(gap))
        return dict.fromkeys(names, lambda law, second: None), None

    def _methods(
        self, term: Term, name: str, law: Any, points: Points, alone: bool
    ) -> Iterator[Method]:
        """Yield the rules that might suit one variable, the smallest first."""
        batch, rng = law.batch_shape, self.rng
        if table := table_of(law):
            if prod(batch) == 1 or (
                alone and self.owners(term, name, table, lambda: points) is not None
            ):
                yield _listed
            else:
                yield partial(_anchored, _listed, True)
                if name not in term.variables or self.is_additive(term, name, law, lambda: points):
                    yield partial(_anchored, _listed, False)
            return
        matched = partial(cubature.matched, rng=rng)
        if name not in term.variables or self.is_additive(term, name, law, lambda: points):
            yield matched
            yield from (partial(cubature.dense, rng=rng, step=step) for step in (0.4, 0.1))
        elif isinstance(law, cubature.GAUSSIAN):
            yield partial(cubature.quadratic, rng=rng)
        else:
            yield partial(_anchored, matched, True)

    def _by_owner(self, term: Term, name: str, rule: _Rule) -> _Rule:
        """Give each element of a term the probabilities of the member that it reads."""
        if rule.weights.shape[1] == 1:
            return rule
        return replace(rule, weights=rule.weights[:, self._known["owners", term.name, name]])

    def _sampled(self, factors: Sequence[Factor], affordable: float) -> _Rule:
        """Return replicates of draws from some factors, quasi-random as far as they can be."""
        looped = any(len(factor.names) > 1 for factor in factors)
        size = np.clip(affordable, _SAMPLES[0], _LOOPED_SAMPLES if looped else _SAMPLES[1])
        size = 2 ** int(np.log2(size))
        roots = [factor.law(factor.names[0], {}) for factor in factors]
        counts = [0 if isinstance(law, Table) else score_count(law) or 0 for law in roots]
        scores = np.split(quasi_random_scores(size, sum(counts), self.rng), np.cumsum(counts), 1)
        points: Points = {}
        for factor, root, own in zip(factors, roots, scores, strict=False):

            def draw(law: Any, total: int, root: Any = root, own: Array = own) -> Array:
                quasi = law is root and own.size
                return from_scores(law, own) if quasi else np.asarray(law.rvs(total, rng=self.rng))

            points |= factor.sample(REPLICATES * size, draw)
        return _Rule(points, np.full((REPLICATES * size, 1), 1 / size))


def _listed(law: Any, second: bool) -> Nodes | None:
    table = table_of(law)
    return Nodes(table.values, table.probabilities) if table else None


def _mean(law: Any, second: bool) -> Nodes:
    return Nodes(np.asarray(law.mode() if law.discrete else law.mean())[None], np.ones(1))


def _anchored(method: Method, pairs: bool, law: Any, second: bool) -> Nodes | None:
    each = method(law, second)
    return each and cubature.anchored(each, law.batch_shape, second, pairs)


def _nested(factor: Factor, methods: Mapping[str, Method], second: bool) -> _Rule | None:
    """Return the rule of a chain: each variable's nodes, at each node of the earlier ones."""
    found: list[tuple[Points, Array]] = [({}, np.ones(1))]
    for name, method in methods.items():
        extended = []
        for point, weight in found:
            if (nodes := method(factor.law(name, point), second)) is None:
                return None
            for value, own in zip(nodes.values, nodes.weights, strict=True):
                value = np.reshape(value, factor.shapes[name])
                extended.append((point | {name: value}, weight * np.ravel(own)))
        found = extended
        if len(found) * sum(np.size(value) for value in found[0][0].values()) > _WORK:
            return None
    points = {name: np.array([point[name] for point, _ in found]) for name in methods}
    return _Rule(points, np.array([weight for _, weight in found]))


def _weighted_sum(
    term: Term,
    rules: Sequence[_Rule],
    at: Points,
    member: tuple[int, int] | None = None,
    replicates: int = 1,
) -> tuple[Array, Array]:
    """Sum a term over the product of some rules, and its absolute value likewise.

    The points of the first rule may be several replicates, end to end.
    """
    shape = (count(at) if at else 1, *(len(rule.weights) for rule in rules))
    sources = [at, *(rule.points for rule in rules)]
    width = sum(x[0].size for source in sources for x in source.values())
    step, run = max(1, CHUNK // max(width, 256)), prod(shape[1:]) // replicates
    totals: Any = None
    for start in range(0, prod(shape), step):
        flat = np.arange(start, min(start + step, prod(shape)))
        held, *places = np.unravel_index(flat, shape)
        points, weights = take(at, held), np.ones((len(flat), 1))
        for rule, place in zip(rules, places, strict=True):
            weights, drawn = weights * rule.weights[place], take(rule.points, place)
            for name in drawn.keys() & points.keys() if member else ():
                drawn[name] = _with_member(drawn[name], points[name], *member or ())
            points |= drawn
        values = np.where(weights == 0, 0, weights * term.function(points))
        if totals is None:
            totals = np.zeros((2, shape[0] * replicates, values.shape[1]))
        groups, firsts = np.unique(flat // run, return_index=True)
        totals[0, groups] += np.add.reduceat(values, firsts)
        totals[1, groups] += np.add.reduceat(abs(values), firsts)
    sums, sizes = totals.reshape(2, shape[0], replicates, -1).swapaxes(1, 2)
    return sums, sizes


def _with_member(values: Array, source: Array, place: int, members: int) -> Array:
    """Return the values with one member of each taken from `source`."""
    mixed = values.reshape(len(values), members, -1).copy()
    mixed[:, place] = source.reshape(mixed.shape)[:, place]
    return mixed.reshape(values.shape)
