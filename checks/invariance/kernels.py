"""One step of a chain, in each form that `verify_step` takes, applied to a batch of cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from pymc.step_methods.compound import BlockedStep, CompoundStep

from checks.core.arrays import Array, Points, count, take
from checks.core.signatures import signature_of
from checks.model.simulation import Simulator
from checks.samplers.base import NotApplicable
from checks.samplers.target import Target

_FIRST_FAILURES = 10


@dataclass(frozen=True)
class VectorStep:
    """A kernel on the unconstrained vector, for `verify_step`: `kernel(target, x, rng) -> x`.

    `target` is what a sampler is given. With `rows=True`, `x` has a row for each of many
    independent exact draws on the same data, as an ensemble move or a vectorised kernel needs.
    """

    kernel: Callable[[Target, Array, np.random.Generator], Array]
    rows: bool = False


@dataclass
class Moves:
    """What a step made of a batch."""

    values: Points = field(default_factory=dict)
    """Each variable that it returned. A case in which it failed keeps its start."""
    failures: dict[int, Exception] = field(default_factory=dict)
    strangers: set[str] = field(default_factory=set)
    """Names that it returned and that are no free variable's."""


type Transition = Callable[[Points, np.random.Generator], Moves]


def steps_in(step: Any) -> dict[str, Any]:
    """One step or a list of them, by the names that messages use."""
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


def takes_rows(step: Any) -> bool:
    """Whether a step moves many exact draws in one call."""
    return isinstance(step, VectorStep) and step.rows


def needs_fixed_data(step: Any) -> bool:
    """A step method that is already built has the observed values compiled into it."""
    return step.rows if isinstance(step, VectorStep) else _is_wrapped(step)


@contextmanager
def transition(step: Any, simulator: Simulator) -> Iterator[Transition]:
    """The step as a function of a batch. A PyMC step method is afterwards put back as it was."""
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
    """One sweep that applies the steps in order."""

    def sweep(cases: Points, rng: np.random.Generator) -> Moves:
        whole = Moves()
        for step in steps:
            moves = step(cases, rng)
            whole.values |= moves.values
            whole.failures |= moves.failures
            cases = cases | {n: value.astype(cases[n].dtype) for n, value in moves.values.items()}
        return whole

    return sweep


def ignores_data(step: Any, simulator: Simulator, case: Points, updated: Sequence[str]) -> bool:
    """Whether a function never looks into `data`, though what it updates depends on them."""
    needed = {term for name in updated for term in simulator.blanket(name)} & {*simulator.observed}
    maker = step.func if isinstance(step, partial) else step
    if isinstance(maker, type) or _is_wrapped(step) or not needed:
        return False
    data = _Watched(take(simulator.data(case), 0))
    state = {name: case[name].copy()[0] for name in simulator.names}
    with suppress(Exception):  # What it had read by then is all that is asked.
        step(state, data, np.random.default_rng(0))
    return not data.read


class _Watched(Mapping[str, Array]):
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
        except NotApplicable:
            raise
        except Exception as error:  # Some states may defeat a step that does the rest.
            moves.failures[place] = error
            if len(moves.failures) == place + 1 == min(_FIRST_FAILURES, size):
                return
        else:
            yield place, result


def _on_states(
    step: Callable[..., Any], simulator: Simulator, cases: Points, rng: np.random.Generator
) -> Moves:
    starts = {name: cases[name].copy() for name in simulator.names}
    data, moves = simulator.data(cases), Moves()
    shapes = {name: values.shape[1:] for name, values in starts.items()}

    def apply(place: int) -> Any:
        return step(take(starts, place), take(data, place), rng)

    for place, state in _each(count(cases), apply, moves):
        if not isinstance(state, dict | Mapping):
            raise ValueError(
                f"{_name(step)} must return the state, a dict by variable name, not {state!r:.60}"
            )
        for name, value in state.items():
            if name not in shapes:
                moves.strangers.add(str(name))
                continue
            if name not in moves.values:
                moves.values[name] = cases[name].astype(float)
            if np.shape(value) != shapes[name]:
                value = _reshaped(value, shapes[name], f"{_name(step)} returned {name}")
            moves.values[name][place] = value
    return moves


def _reshaped(value: Any, shape: tuple[int, ...], what: str) -> Array:
    """Axes of length one may come and go, as they do with `size=1`."""
    if np.squeeze(value).shape != tuple(length for length in shape if length != 1):
        raise ValueError(f"{what} with shape {np.shape(value)}, and it must have shape {shape}")
    return np.reshape(value, shape)


def _on_vectors(
    step: VectorStep, simulator: Simulator, cases: Points, rng: np.random.Generator
) -> Moves:
    target = Target(simulator.density)
    starts, moves = target.unconstrain(cases), Moves()
    ends, what = starts.copy(), f"{_name(step)} returned x"

    def apply(place: int) -> Array:
        simulator.load(take(cases, place))
        own = Target(simulator.density) if simulator.observed else target
        return step.kernel(own, starts[place].copy(), rng)

    if step.rows:
        ends[:] = _reshaped(step.kernel(target, starts.copy(), rng), starts.shape, what)
    else:
        for place, x in _each(len(starts), apply, moves):
            ends[place] = _reshaped(x, starts.shape[1:], what)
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
    """The ends by name. What did not move keeps its very digits, which a round trip would not."""
    before, after = simulator.space.constrain(starts), simulator.space.constrain(ends)
    return {
        name: np.where(before[name] == after[name], cases[name], after[name])
        for name in simulator.names
        # A bound that moves takes the variable with it, though its own coordinate stays.
        if name in names or not np.array_equal(before[name], after[name], equal_nan=True)
    }
