"""Find a sweep's use of a stale value, by replaying it with one thing changed at a time.

Changing the random numbers of one call of `rng` shows the order of the updates, and which of them
use the result of which. Changing the old value of a variable shows which updates read it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from checks.core.arrays import Points

_MOST_CALLS = 300
"""A sweep that calls `rng` more often is not traced."""
type Step = Callable[[Points, Points, np.random.Generator], Mapping[str, Any]]


class ReplayGenerator(np.random.Generator):
    """A generator that gives each call a stream of its own, and other streams to chosen calls."""

    def __init__(self, seed: int, changed: range = range(0)) -> None:
        super().__init__(np.random.PCG64(seed))
        self._seed, self._changed, self._calls = seed, changed, 0

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name.startswith("_") or not callable(found):
            return found

        def call(*arguments: Any, **options: Any) -> Any:
            self._calls += 1
            stream = self._seed, self._calls, int(self._calls - 1 in self._changed)
            return getattr(np.random.default_rng(stream), name)(*arguments, **options)

        return call

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._seed, self._changed)


@dataclass(frozen=True)
class StaleRead:
    """A variable whose old value bears on one that is drawn after it."""

    name: str
    reader: str
    direct: bool
    """False if the old value may have come by way of an earlier update, as it rightly can. The
    reader then takes no notice of the new value."""
    later: frozenset[str]
    """The variables that are drawn after the reader."""


def stale_reads(step: Step, states: Sequence[Points], data: Sequence[Points]) -> list[StaleRead]:
    """Return each case of an old value that seems to be read after its variable was updated.

    Several states are tried, since a label or a Metropolis step may come out the same by chance.
    Nothing is found in a step that has another source of randomness than `rng`.
    """
    replays = _Replays(step, states, data)
    if replays.changes():
        return []
    last: dict[str, int] = {}  # The last call of `rng` that bears on each variable.
    reach: list[set[str]] = []  # The variables on which each call bears.
    while replays.changes(range(call := len(reach), 2**62)):
        if call == _MOST_CALLS:
            return []
        reach.append(replays.changes(range(call, call + 1)))
        last |= dict.fromkeys(reach[-1], call)
    readers = {name: replays.changes(other=name) for name in last}
    found = []
    for name, reader in permutations(sorted(last, key=last.__getitem__), 2):
        if last[name] < last[reader] and reader in readers[name]:
            direct = all(last.get(other, -1) >= last[reader] for other in readers[name])
            if direct or reader not in reach[last[name]]:
                later = frozenset(other for other in last if last[other] > last[reader])
                found.append(StaleRead(name, reader, direct, later))
    return found


class _Replays:
    """A step's results at some states, to compare with its results when something is changed."""

    def __init__(self, step: Step, states: Sequence[Points], data: Sequence[Points]) -> None:
        self._step, self._states, self._data = step, states, data
        self._results = [self._result(place, range(0), None) for place in range(len(states))]

    def changes(self, calls: range = range(0), other: str | None = None) -> set[str]:
        """Return the variables that change with these calls, or with another old value of one."""
        changed = set()
        for place, usual in enumerate(self._results):
            result = self._result(place, calls, other)
            changed |= {n for n in usual if not np.allclose(result[n], usual[n], 1e-7, 0, True)}
        return changed

    def _result(self, place: int, calls: range, other: str | None) -> Points:
        old = self._states[place] | ({other: self._states[place - 1][other]} if other else {})
        state = {name: value.copy() for name, value in old.items()}
        new = self._step(state, self._data[place], ReplayGenerator(place, calls))
        return {name: np.ravel(new.get(name, state[name])) for name in old}
