"""Other data sets for a model: simulated from its prior, and of other sizes where it allows."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import IntervalTransform
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.compile import SharedVariable
from pytensor.graph import graph_inputs

from checks.core.arrays import Array, Points, count, take
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.data import Data, swappable
from checks.model.density import Density
from checks.model.starts import start, starts
from checks.model.states import is_ordinary, states
from checks.model.variables import data_of, given_parameters, unsized, view

_SMALL = (1, 2, 3, 5, 8)
_GROWN = 1000
"""Data sets up to this size are also tried at twice the size."""
_TRIES, _NEAR = 12, 8
_NUDGE = 1e-7
_NO_DRAW = (ValueError, IndexError, OverflowError, NotImplementedError)
"""What NumPy and PyMC raise for parameters that they cannot draw at."""
_EXTREME = 1e15
"""Values beyond this many times the model's own data, either way, only test overflow."""


class Datasets:
    """Simulates data sets. Only the data in `read` vary: the rest may be written into the claim."""

    def __init__(self, original: Density, read: Collection[str], rng: np.random.Generator) -> None:
        self.own, self._rng = data_of(original.model), rng
        model = original.model
        self._slots: dict[str, Any] = {variable.name: variable for variable in model.data_vars}
        self._sources: dict[str, str] = {}
        """For each name that gets simulated values, the observed variable that they are of."""
        for rv in model.observed_RVs:
            roots = graph_inputs([model.rvs_to_values[rv]])
            names = [rv.name, *(r.name for r in roots if self._holds(r, self.own[rv.name]))]
            if set(names) & set(read):
                self._sources |= dict.fromkeys(names, rv.name)
        self._observed = list(dict.fromkeys(self._sources.values()))
        model, observed = swappable(model, self._observed, resizable=True)
        self.density = _unbounded(model, original, rng)
        data = Data(self.density, observed)
        self._slots, self.in_force = data.slots, data.viewing
        for name in self._observed:  # PyMC ties an observed term to the size of its data.
            dist = unsized(given_parameters(self.density, model[name]))
            logp = pm.logp(dist, self._slots[name], warn_rvs=False)
            self.density.terms[name] = simplified([logp])[0]
        space = self.density.space
        used = set(graph_inputs(list(self.density.terms.values())))
        inputs = [name for name in self.own if name in read and name not in self._sources]
        self._inputs = [name for name in inputs if self._slots[name] in used]
        drawn = replace_vars_in_graphs([model[name] for name in self._observed], space.stand_ins)
        self._draw = GraphInterpreter(space.values, simplified([tensor(rv) for rv in drawn]))
        self._terms = GraphInterpreter(
            space.values, [self.density.terms[name] for name in self._observed]
        )
        self.proper = self.density.prior_sample is not None
        self._near = take(states(self.density, 2 * _NEAR, rng), slice(_NEAR))
        self._numbers = [name for name in self._inputs if self._can_vary(name)]
        self._resizable = self._inputs == inputs and bool(self._observed)
        self._sliced: dict[int, list[str]] = {}

    @property
    def varies(self) -> bool:
        """Whether anything that the claim reads can be varied."""
        return bool(self._observed or self._numbers)

    @property
    def size(self) -> int:
        """The number of observations in the model's own data."""
        return max((len(np.atleast_1d(self.own[name])) for name in self._observed), default=1)

    def sizes(self) -> list[int]:
        """The numbers of observations at which the model still makes sense, in rising order."""
        own = self.size
        others = {*_SMALL, 2 * own + 1} if own <= _GROWN else {*_SMALL}
        # Too few observations leave an improper prior improper.
        others = {size for size in others - {own} if self.proper or size > own}
        return sorted([own, *(size for size in others if self._resizable and self._fits(size))])

    def simulate(self, size: int, vary_numbers: bool) -> tuple[Points, Points] | None:
        """Simulate a data set. Returns the data that changed and the parameters that gave them.

        None if nothing usable came.
        """
        for attempt in range(_TRIES):
            numbers = (
                self._varied(attempt < _TRIES / 3) if vary_numbers and attempt < _TRIES - 2 else {}
            )
            with suppress(*_NO_DRAW), self.in_force(numbers):
                # A vague prior draws mostly zeros and infinities, so later tries leave it.
                prior = self.density.prior_draws(1, self._rng) if attempt < _TRIES / 2 else None
                point = prior or take(self._near, [self._rng.integers(count(self._near))])
                if prior and not is_ordinary(prior, self.density).all():
                    continue
                arguments = [np.asarray(point[name][0]) for name in self.density.names]
                data = numbers | self._resized(size, arguments, self.own | numbers)
                with self.in_force(data):
                    if self._is_tame(data) and np.isfinite(self.density(point)).all():
                        return data, take(point, 0)
        return None

    def _resized(self, size: int, arguments: list[Array], inputs: Points) -> Points:
        """Draw `size` observations, and cut or repeat the data that have a row for each."""
        lengths = [len(self.own[name]) for name in self._observed if self.own[name].ndim]
        copies = 1 if size == self.size else -(-size // min(lengths))
        draws = [self._draw(*arguments, rng=self._rng) for _ in range(copies)]
        drawn = dict(zip(self._observed, zip(*draws, strict=True), strict=True))
        data = {
            name: drawn[source][0] if size == self.size else np.concatenate(drawn[source])[:size]
            for name, source in self._sources.items()
        }
        data |= {name: _cycled(inputs[name], size) for name in self._sliced.get(size, [])}
        return {name: np.asarray(v, dtype=self._slots[name].dtype) for name, v in data.items()}

    def _fits(self, size: int) -> bool:
        """Whether each observation's term is the same in a data set of this size."""
        point = [np.asarray(value) for value in start(self.density, self._rng).values()]
        full = self._terms(*point)
        if not all(term.ndim for term in full):
            return False
        lengths = {len(term) for term in full}
        by_row = [name for name in self._inputs if set(self.own[name].shape[:1]) & lengths]
        for sliced in (by_row, []):
            data = {name: _cycled(self.own[name], size) for name in [*self._sources, *sliced]}
            with suppress(ValueError, IndexError, AssertionError), self.in_force(data):
                pairs = zip(self._terms(*point), (_cycled(t, size) for t in full), strict=True)
                if all(a.shape == b.shape and np.allclose(a, b) for a, b in pairs):
                    self._sliced[size] = sliced
                    return True
        return False

    def _can_vary(self, name: str) -> bool:
        """Whether a `pm.Data` may be changed: a scalar or measurements, not labels or counts.

        The density tells them apart, since it responds smoothly only to measurements.
        """
        values, point = self.own[name], take(self._near, slice(1))
        if not values.ndim:
            return True
        if values.dtype.kind != "f" or (
            set(np.unique(values)) == {0, 1} and not _is_symmetric(values)
        ):
            return False
        before = self.density(point)[0]
        with self.in_force({name: values + _NUDGE * (abs(values) if values.any() else 1)}):
            change = abs(self.density(point)[0] - before)
        return bool(0 < change < 1e3 * _NUDGE * (values.size + abs(before)))

    def _varied(self, every: bool) -> Points:
        """Other values of the `pm.Data`: hyperparameters, covariates or a number of trials.

        Unless `every` one must move, a whole number may stay, as it must if it is at its limit.
        """
        return {
            name: np.asarray(_other(self.own[name], every, self._rng), dtype=self.own[name].dtype)
            for name in self._numbers
        }

    def _is_tame(self, data: Points) -> bool:
        """Whether simulated observations are within a plausible range of the model's own."""
        for name in self._observed:
            sizes, own = abs(data[name]), abs(self.own[name]).max(initial=0) or 1
            least = own / _EXTREME if data[name].dtype.kind == "f" else 0
            most = own * _EXTREME if least else max(1e6, 10 * own)
            if not np.all((least <= sizes) & (sizes <= most)):
                return False
        return True

    def _holds(self, root: Any, values: Array) -> bool:
        """Whether this is the `pm.Data` that was passed as `observed`."""
        named = isinstance(root, SharedVariable) and root.name in self._slots
        return named and np.array_equal(self.own[root.name], values)


def schedule(sizes: list[int], total: int) -> Iterator[tuple[int, bool]]:
    """Yield each data set's size, and whether its `pm.Data` are varied too."""
    each = -(-total // len(sizes))
    if each == 1:
        return ((size, (len(sizes) - place) % 2 == 1) for place, size in enumerate(sizes))
    return ((size, place >= each / 2) for size in sizes for place in range(each))


def _other(value: Array, moves: bool, rng: np.random.Generator) -> Array:
    """Change a value at random. Counts stay whole, covariances valid, and 0/1 columns fixed."""
    if not value.ndim and value == np.round(value):
        return np.asarray(value + (rng.integers(1, 6) if moves else rng.integers(3)))
    factors = rng.uniform(0.5, 2, value.shape)
    if not value.any():
        return factors
    if _is_symmetric(value):
        return np.asarray(value * np.sqrt(np.outer(factors[0], factors[0])))
    flags = np.isin(value, (0, 1)).all(axis=0) if value.ndim > 1 else False
    return np.where(flags, value, value * factors)


def _is_symmetric(values: Array) -> bool:
    return values.ndim == 2 and values.shape == values.T.shape and np.allclose(values, values.T)


def _cycled(values: Array, size: int) -> Array:
    """Cut or repeat the rows to this number."""
    return values[np.arange(size) % len(values)]


def _unbounded(model: Any, original: Density, rng: np.random.Generator) -> Density:
    """Drop interval transforms that only restate the support, as Interval(max(y), None) does."""
    loose = view(model)
    for rv, transform in model.rvs_to_transforms.items():
        if isinstance(transform, IntervalTransform):
            loose.rvs_to_transforms[rv] = _default_transform(rv.owner.op, rv)
    density = Density(loose)
    allowed = density.space.constrain(starts(density, rng))
    return Density(loose if (original(allowed) > -np.inf).all() else model)
