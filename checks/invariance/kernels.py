"""One step of a chain, in each form that `verify_step` takes, applied to a batch of cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from pymc.step_methods.compound import BlockedStep, CompoundStep

from checks.core.arrays import Array, Points, count, rows, take
from checks.core.signatures import signature_of
from checks.interpreter.errors import GraphError
from checks.model.simulation import Simulator
from checks.samplers.base import NotApplicable
from checks.samplers.target import Target

_FIRST_FAILURES = 10
"""A step that raises at this many starts in a row, from the first, is tried no further."""


@dataclass(frozen=True)
class VectorStep:
    """A kernel on the unconstrained vector, for `verify_step`: `kernel(target, x, rng) -> x`.

    `target` is what a sampler is given. With `rows=True`, `x` has a row for each of many
    independent exact draws on the same data, as an ensemble move or a vectorised kernel needs.
    """

    kernel: Callable[[Target, Array, np.random.Generator], Array]
    rows: bool = False


@dataclass(frozen=True)
class Extra:
    """A value that a step returned under a name that is no free variable's."""

    name: str
    value: Any
    case: Points
    """The state after that call, with its data, as a batch of one."""
    omitted: frozenset[str]
    """The free variables that the call gave no value for."""


@dataclass
class Moves:
    """The result of applying a step to a batch of cases."""

    values: Points = field(default_factory=dict)
    """Each variable that it returned or changed in place. A failed case keeps its start."""
    failures: dict[int, BaseException] = field(default_factory=dict)
    extras: list[Extra] = field(default_factory=list)
    """The first value of each other name, for each set of variables that it came with."""

    def applied_to(self, cases: Points) -> Points:
        """Return the cases after the step, with each variable in its own dtype."""
        return cases | {n: values.astype(cases[n].dtype) for n, values in self.values.items()}


type Transition = Callable[[Points, np.random.Generator], Moves]


def steps_in(step: Any) -> dict[str, Any]:
    """Return one step or a list of them, by the names that messages use."""
    steps = list(step) if isinstance(step, Sequence) and not isinstance(step, str) else [step]
    if not steps or not all(callable(one) or _is_wrapped(one) for one in steps):
        raise ValueError(
            "step must be a function step(state, data, rng), a PyMC step method, a VectorStep, "
            f"or a list of them, not {step!r:.80}"
        )
    names = [_name(one) for one in steps]
    return {
        name if len(steps) == 1 else f"step {place} ({name})": one
        for place, (name, one) in enumerate(zip(names, steps, strict=True), start=1)
    }


def is_function_of_state(step: Any) -> bool:
    """Return whether a step is a plain `step(state, data, rng)`."""
    maker = step.func if isinstance(step, partial) else step
    return not (isinstance(maker, type) or _is_wrapped(step))


def takes_rows(step: Any) -> bool:
    """Return whether a step moves many exact draws in one call."""
    return isinstance(step, VectorStep) and step.rows


def needs_fixed_data(step: Any) -> bool:
    """Return whether a step is tied to the model's own data, as a built step method is."""
    return step.rows if isinstance(step, VectorStep) else _is_wrapped(step)


@contextmanager
def transition(step: Any, simulator: Simulator) -> Iterator[Transition]:
    """Yield the step as a function of a batch. A PyMC step method is then put back as it was."""
    if isinstance(step, VectorStep):
        yield partial(_on_vectors, step, simulator)
        return
    maker = step.func if isinstance(step, partial) else step
    if isinstance(maker, type) and issubclass(maker, BlockedStep):
        model, own = simulator.density.model, signature_of(step).parameters.get("vars")
        # PyMC's steps for labels have no default for the variables that they update.
        needed = own is not None and own.default is own.empty
        step = step(model=model, **({"vars": model.discrete_value_vars} if needed else {}))
    if not _is_wrapped(step):
        yield partial(_on_states, step, simulator)
        return
    before = step.sampling_state
    try:
        yield partial(_on_points, step, simulator)
    finally:
        step.sampling_state = before


def in_turn(steps: Sequence[Transition]) -> Transition:
    """Return one sweep that applies the steps in order."""

    def sweep(cases: Points, rng: np.random.Generator) -> Moves:
        whole = Moves()
        for step in steps:
            moves = step(cases, rng)
            whole.values |= moves.values
            whole.failures |= moves.failures
            cases = moves.applied_to(cases)
        return whole

    return sweep


def ignores_data(step: Any, simulator: Simulator, case: Points, updated: Sequence[str]) -> bool:
    """Return whether a function never reads `data`, though what it updates depends on them."""
    needed = {term for name in updated for term in simulator.blanket(name)} & {*simulator.observed}
    if not (is_function_of_state(step) and needed):
        return False
    data = _Watched(take(simulator.data(case), 0))
    state = {name: case[name].copy()[0] for name in simulator.names}
    with suppress(Exception, SystemExit):  # What it had read by then is all that is asked.
        step(state, data, np.random.default_rng(0))
    return not data.read


class _Watched(Mapping[str, Array]):
    """A mapping that notes whether any value was read."""

    def __init__(self, values: Points) -> None:
        self._values, self.read = values, False

    def __getitem__(self, name: str) -> Array:
        self.read = True
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _is_wrapped(step: Any) -> bool:
    return isinstance(step, VectorStep | BlockedStep | CompoundStep)


def _name(step: Any) -> str:
    step = step.kernel if isinstance(step, VectorStep) else step
    step = step.func if isinstance(step, partial) else step
    return str(getattr(step, "__name__", type(step).__name__)).strip("<>")


def _each(size: int, apply: Callable[[int], Any], moves: Moves) -> Iterator[tuple[int, Any]]:
    """Yield the result of each case that does not raise. Stop if all of the first few raise."""
    for place in range(size):
        try:
            result = apply(place)
        except NotApplicable, GraphError:
            raise
        except (Exception, SystemExit) as error:  # A step may fail at only some states.
            moves.failures[place] = error
            if len(moves.failures) == place + 1 == min(_FIRST_FAILURES, size):
                return
        else:
            yield place, result


def _on_states(
    step: Callable[..., Any], simulator: Simulator, cases: Points, rng: np.random.Generator
) -> Moves:
    """Apply a function of the state. What it changes in place counts, as it would in a chain."""
    starts = {name: cases[name].copy() for name in simulator.names}
    ends = {name: cases[name].astype(float) for name in simulator.names}
    written = {name: np.zeros(count(cases), dtype=bool) for name in simulator.names}
    data, moves, who = simulator.data(cases), Moves(), _name(step)
    extras: dict[tuple[str, frozenset[str]], tuple[int, Any]] = {}

    def apply(place: int) -> tuple[Points, Any]:
        given = take(starts, place)
        state = given.copy()
        returned = step(state, take(data, place), rng)
        return {n: value for n, value in state.items() if value is not given.get(n)}, returned

    for place, (assigned, returned) in _each(count(cases), apply, moves):
        if not isinstance(returned, dict | Mapping):
            raise ValueError(
                f"{who} must return the state, a dict by variable name, not {returned!r:.60}"
            )
        new = {**assigned, **returned}
        for name, value in new.items():
            if name in ends:
                ends[name][place] = _reshaped(value, ends[name].shape[1:], who, name)
                written[name][place] = True
            else:
                extras.setdefault((str(name), frozenset(ends.keys() - new)), (place, value))
    for name in simulator.names:
        overwritten = rows(starts[name] != cases[name]).any(axis=1) & ~written[name]
        overwritten[list(moves.failures)] = False
        ends[name][overwritten] = starts[name][overwritten]
        if written[name].any() or overwritten.any():
            moves.values[name] = ends[name]
    moves.extras = [
        Extra(name, value, take(cases | ends, [place]), omitted)
        for (name, omitted), (place, value) in extras.items()
    ]
    return moves


def _reshaped(value: Any, shape: tuple[int, ...], step: str, name: str) -> Array:
    """Return numbers in the variable's shape. Axes of length one may differ, as with `size=1`."""
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{step} returned {value!r:.60} for {name}, which must be real numbers")
    if array.shape == shape:
        return array
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ValueError(
            f"{step} returned {name} with shape {array.shape}, and it must have shape {shape}"
        )
    return array.reshape(shape)


def _on_vectors(
    step: VectorStep, simulator: Simulator, cases: Points, rng: np.random.Generator
) -> Moves:
    target = Target(simulator.density)
    starts, moves = target.unconstrain(cases), Moves()
    ends, who = starts.copy(), _name(step)

    def apply(place: int) -> Array:
        simulator.load(take(cases, place))
        own = Target(simulator.density) if simulator.observed else target
        return step.kernel(own, starts[place].copy(), rng)

    if step.rows:
        for _, x in _each(1, lambda _: step.kernel(target, starts.copy(), rng), moves):
            ends[:] = _reshaped(x, starts.shape, who, "x")
        moves.failures = {n: error for error in moves.failures.values() for n in range(len(starts))}
    else:
        for place, x in _each(len(starts), apply, moves):
            ends[place] = _reshaped(x, starts.shape[1:], who, "x")
    moves.values = _natural(simulator, cases, starts, ends, simulator.names)
    return moves


def _on_points(step: Any, simulator: Simulator, cases: Points, rng: np.random.Generator) -> Moves:
    space, moves = simulator.space, Moves()
    values = simulator.density.model.value_vars
    known = {value.name: name for value, name in zip(values, space.names, strict=True)}
    if strange := [value.name for value in step.vars if value.name not in known]:
        raise ValueError(f"{_name(step)} was built for another model, which has {strange[0]}")
    starts = space.unconstrain(cases)
    parts = space.unpack(starts)
    ends = starts.copy()
    step.setup_chain(rng, 0, len(starts))
    step.stop_tuning()

    def apply(place: int) -> Any:
        simulator.load(take(cases, place))
        point = {v.name: np.array(x[place], v.dtype) for v, x in zip(values, parts, strict=True)}
        return step.step(point)[0]

    for place, point in _each(len(starts), apply, moves):
        ends[place] = np.concatenate([np.ravel(point[name]) for name in known])
    moves.values = _natural(simulator, cases, starts, ends, [known[v.name] for v in step.vars])
    return moves


def _natural(
    simulator: Simulator, cases: Points, starts: Array, ends: Array, names: Sequence[str]
) -> Points:
    """Return the ends by name. What did not move keeps its digits, which a round trip would not."""
    before, after = simulator.space.constrain(starts), simulator.space.constrain(ends)
    return {
        name: np.where(before[name] == after[name], cases[name], after[name])
        for name in simulator.names
        # A bound that moves takes the variable with it, though its own coordinate stays.
        if name in names or not np.array_equal(before[name], after[name], equal_nan=True)
    }
