"""PyMC's own log density, term by term, and states at which it is finite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph import graph_inputs
from scipy import special

from checks.core.arrays import Array, Points
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.fits import Fit
from checks.symbolic.joint import LogJoint, Variable
from checks.symbolic.shrinking import Cut
from checks.symbolic.supports import is_default

_FRACTIONS = (1.0, 0.3, 0.03, 0.001)
"""How far a variable moves towards a random value: the first that keeps the density finite."""
_FIRST_VALUES = 32
"""A discrete variable is tried among this many of its lowest values, which no cut removes."""
_ORDINARY = 1e-30, 1e30
"""Draws beyond these magnitudes, as a vague prior gives, are too extreme to be a state."""
INVALID = ValueError, np.linalg.LinAlgError
"""What a distribution raises when its parameters are out of range."""


class Reference:
    """A model's terms as PyMC computes them, perhaps with the long axes cut short."""

    def __init__(self, joint: LogJoint, cut: Cut, rng: np.random.Generator) -> None:
        self.joint, self.rng, self._cut = joint, rng, cut
        terms = _with_transforms(joint)
        inputs, outputs = cut.graphs(joint.density.space.values, list(terms.values()))
        free = set(inputs)
        self._terms = {}
        for name, output in zip(terms, outputs, strict=True):
            own = [v for v in graph_inputs([output]) if v in free]
            self._terms[name] = own, GraphInterpreter(own, [output])
        self._ends = {
            name: (Formula(v.lowest), Formula(v.highest)) for name, v in joint.variables.items()
        }
        known = {name: a.value for name, a in joint.arrays.items() if a.value is not None}
        self._data = {name: cut.array(value) for name, value in known.items()}

    def values(self, state: Points) -> Values:
        """Return what a formula reads at a state."""
        return Values(self.joint, self._data | state, self._cut.length)

    def log_density(
        self, terms: Iterable[str], state: Points, jitter: np.random.Generator | None = None
    ) -> float:
        """Return the sum of some terms at a state: minus infinity outside the support."""
        logp = 0.0
        for name in terms:
            inputs, term = self._terms[name]
            try:
                (each,) = term(*(np.asarray(state[v.name], v.dtype) for v in inputs), jitter=jitter)
            except DomainError:
                return -np.inf
            logp += float(each.sum())
        return -np.inf if np.isnan(logp) else logp

    def states(self, fits: Mapping[str, Fit]) -> Iterator[Points]:
        """Yield two scattered states, and then one near the posterior, where rounding is least."""
        state = {name: self._cut.array(value) for name, value in self.joint.start.items()}
        for name, variable in self.joint.variables.items():
            if variable.support == "simplex":
                state[name] = state[name] / state[name].sum(axis=-1, keepdims=True)
        for name in [*reversed(state)] * 2:
            if not self._possible(name, state):
                self._redraw(fits.get(name), state)
        for _ in range(2):
            for variable in self.joint.variables.values():
                moves = (state | {variable.name: x} for x in self.moves(variable, state))
                state = next((new for new in moves if self._possible(variable.name, new)), state)
            yield dict(state)
        for variable in [*self.joint.variables.values()] * 3:
            if not self._redraw(fits.get(variable.name), state) and not variable.discrete:
                scaled = [
                    state | {variable.name: state[variable.name] * 100.0**n} for n in range(-3, 4)
                ]
                state = max(scaled, key=lambda new: self._blanket(variable.name, new))
        yield state

    def moves(self, variable: Variable, state: Points) -> Iterator[Array]:
        """Yield values of a variable, each nearer than the last to its present one."""
        now = state[variable.name]
        for fraction in _FRACTIONS:
            far = self.anywhere(variable, state)
            if variable.support == "other":
                yield far
            elif variable.discrete:
                yield np.where(self.rng.random(now.shape) < max(fraction, 2 / now.size), far, now)
            else:
                yield now + fraction * (far - now)

    def anywhere(self, variable: Variable, state: Points) -> Array:
        """Return a random value of moderate size in a variable's support."""
        now, rng = state[variable.name], self.rng
        z = np.asarray(rng.normal(size=now.shape))
        match variable.support:
            case "real" | "circle":
                return z if variable.support == "real" else np.arctan(z) * 2
            case "positive":
                return np.asarray(np.exp(z / 2))
            case "unit":
                return np.asarray(special.expit(z))
            case "simplex":
                return np.asarray(special.softmax(z, axis=-1))
            case "matrix":
                return np.asarray(z @ z.mT / len(z.T) + np.eye(len(z.T)) / 2)
            case "other":
                draws = self._prior_draws.get(variable.name, now[None])
                return np.asarray(draws[rng.integers(len(draws))])
        low, high = (end(self.values(state)) for end in self._ends[variable.name])
        if np.isinf(high):
            return np.asarray(np.maximum(now + rng.integers(-3, 8, now.shape), low), int)
        return np.asarray(
            low + rng.integers(min(high - low + 1, _FIRST_VALUES), size=now.shape), int
        )

    @cached_property
    def _prior_draws(self) -> Points:
        return self.joint.density.prior_sample or {}

    def _blanket(self, name: str, state: Points) -> float:
        return self.log_density(self.joint.blanket[name], state)

    def _possible(self, name: str, state: Points) -> bool:
        return bool(np.isfinite(self._blanket(name, state)))

    def _redraw(self, fit: Fit | None, state: Points) -> bool:
        """Draw a variable afresh from its derived distribution, and return whether that worked."""
        with suppress(*INVALID, IndexError):
            if fit is not None:
                name = fit.variable.name
                draw = np.asarray(fit.law(self.values(state)).rvs(rng=self.rng))
                kept = is_ordinary(draw) | fit.variable.discrete
                state[name] = np.where(kept.all() if fit.event else kept, draw, state[name])
                return True
        return False


def is_ordinary(values: Array) -> Array:
    """Return where values are neither huge, nor tiny, nor rounded onto the bound 1."""
    return np.asarray((abs(values) > _ORDINARY[0]) & (abs(values) < _ORDINARY[1]) & (values != 1))


def cuts_for(joint: LogJoint) -> Sequence[Cut]:
    """Return the cuts to try in turn. The last leaves the model whole."""
    arrays = joint.arrays.values()
    lengths = {n for a in arrays if a.value is not None for n in a.value.shape}
    lengths |= {n for value in joint.start.values() for n in value.shape}
    if any(a.role == "computed" for a in arrays) or not Cut(lengths):
        return [Cut()]
    return [*(Cut(lengths, joint.arrays.indexed, spread) for spread in (True, False)), Cut()]


def _with_transforms(joint: LogJoint) -> dict[str, object]:
    """Return PyMC's terms, each minus infinity wherever a variable's transform rules it out."""
    terms, space = dict(joint.density.terms), joint.density.space
    for rv, value in space.stand_ins.items():
        if not is_default(transform := joint.model.rvs_to_transforms[rv], rv):
            (free,) = replace_vars_in_graphs(
                [transform.forward(value, *rv.owner.inputs)], space.stand_ins
            )
            (outside,) = simplified([pt.isnan(tensor(free)).any()])
            terms[rv.name] = pt.switch(outside, -np.inf, terms[rv.name].sum())
    return terms
