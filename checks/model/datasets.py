"""Simulate other data sets from a model's prior, also of other sizes where the model allows."""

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
from checks.interpreter.errors import GraphError
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.data import Data, swappable
from checks.model.density import Density
from checks.model.starts import start, starts
from checks.model.states import is_ordinary, states
from checks.model.variables import data_of, given_parameters, unsized, view
from checks.model.variation import Variation

_SMALL = (1, 2, 3, 5, 8)
_GROWN = 1000
"""Data sets up to this size are also tried at twice the size."""
_TRIES, _NEAR = 12, 8
_NO_DRAW = (ValueError, IndexError, OverflowError, NotImplementedError, GraphError)
"""What NumPy and PyMC raise for parameters that they cannot draw at."""
_EXTREME = 1e15
"""Values beyond this many times the model's own data, either way, only test overflow."""


class Datasets:
    """A simulator of data sets. Only the data in `read` vary: the claim may hard-code the rest."""

    def __init__(
        self,
        original: Density,
        read: Collection[str],
        rng: np.random.Generator,
        near: Points | None = None,
    ) -> None:
        """Prepare the simulation. `near` are states near the posterior, if some are at hand."""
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
        self._near = take(near or states(self.density, 2 * _NEAR, rng), slice(_NEAR))
        # Data that the claim reads and the model does not, such as group sizes, describe the rest.
        self._resizable = self._inputs == inputs and bool(self._observed)
        self._sliced: dict[int, list[str]] = {}
        self._variations = {
            name: variation
            for name in self._inputs
            if self._inputs == inputs or not _is_whole_array(self.own[name])
            if (variation := self._variation(name))
        }
        self.held = [name for name in self._inputs if name not in self._variations]
        """The `pm.Data` that the claim reads, but that cannot be given other values."""

    @property
    def varies(self) -> bool:
        """Whether anything that the claim reads can be varied."""
        return bool(self._observed or self._variations)

    @property
    def size(self) -> int:
        """The number of observations in the model's own data."""
        return max((len(np.atleast_1d(self.own[name])) for name in self._observed), default=1)

    def sizes(self) -> list[int]:
        """Return, in order, the numbers of observations at which the model still makes sense."""
        own = self.size
        others = {*_SMALL, 2 * own + 1} if own <= _GROWN else {*_SMALL}
        # Too few observations leave an improper prior improper.
        others = {size for size in others - {own} if self.proper or size > own}
        return sorted([own, *(size for size in others if self._resizable and self._fits(size))])

    def simulate(self, size: int, vary_numbers: bool) -> tuple[Points, Points] | None:
        """Simulate a data set. Returns the data that changed and the parameters that gave them.

        The result is None if no usable data set came of several tries.
        """
        for attempt in range(_TRIES):
            varied = self._variations if vary_numbers and attempt < _TRIES - 2 else {}
            numbers = {
                name: how.draw(self._rng, attempt < _TRIES / 3) for name, how in varied.items()
            }
            # A vague prior draws mostly zeros and infinities, so later tries leave it.
            if simulated := self._attempt(size, numbers, from_prior=attempt < _TRIES / 2):
                return simulated
        return None

    def _attempt(
        self, size: int, numbers: Points, from_prior: bool
    ) -> tuple[Points, Points] | None:
        """Simulate one data set with these values of `pm.Data`. Return None if it is unusable."""
        with suppress(*_NO_DRAW), self.in_force(numbers):
            prior = self.density.prior_draws(1, self._rng) if from_prior else None
            point = prior or take(self._near, [self._rng.integers(count(self._near))])
            if prior and not is_ordinary(prior, self.density).all():
                return None
            if any(point[name].shape != values[:1].shape for name, values in self._near.items()):
                return None
            arguments = [np.asarray(point[name][0]) for name in self.density.names]
            data = numbers | self._resized(size, arguments, self.own | numbers)
            with self.in_force(data):
                if self._is_plausible(data) and np.isfinite(self.density(point)).all():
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
        """Return whether each observation's term is the same in a data set of this size."""
        point = [np.asarray(value) for value in start(self.density, self._rng).values()]
        full = self._terms(*point)
        if not all(term.ndim for term in full):
            return False
        lengths = {len(term) for term in full}
        by_row = [name for name in self._inputs if set(self.own[name].shape[:1]) & lengths]
        for sliced in (by_row, []):
            data = {name: _cycled(self.own[name], size) for name in [*self._sources, *sliced]}
            with suppress(ValueError, IndexError, AssertionError, GraphError), self.in_force(data):
                pairs = zip(self._terms(*point), (_cycled(t, size) for t in full), strict=True)
                if all(a.shape == b.shape and np.allclose(a, b) for a, b in pairs):
                    self._sliced[size] = sliced
                    return True
        return False

    def _variation(self, name: str) -> Variation | None:
        """Return a way to vary one `pm.Data`, or None if the model takes no other value of it."""
        own = self.own[name]
        variation = Variation(self.density, name, own, take(self._near, slice(1)))
        for attempt in range(_TRIES):
            other = variation.draw(self._rng, attempt < _TRIES / 3)
            if np.any(other != own) and self._attempt(self.size, {name: other}, attempt % 2 == 1):
                return variation
        return None

    def _is_plausible(self, data: Points) -> bool:
        """Return whether simulated observations are within a plausible range of the model's own."""
        for name in self._observed:
            sizes, own = abs(data[name]), abs(self.own[name]).max(initial=0) or 1
            least = own / _EXTREME if data[name].dtype.kind == "f" else 0
            most = own * _EXTREME if least else max(1e6, 10 * own)
            if not np.all((least <= sizes) & (sizes <= most)):
                return False
        return True

    def _holds(self, root: Any, values: Array) -> bool:
        """Return whether this is the `pm.Data` that was passed as `observed`."""
        named = isinstance(root, SharedVariable) and root.name in self._slots
        return named and np.array_equal(self.own[root.name], values)


def schedule(sizes: list[int], total: int) -> Iterator[tuple[int, bool]]:
    """Yield each data set's size, and whether its `pm.Data` are varied too."""
    each = -(-total // len(sizes))
    if each == 1:
        return ((size, (len(sizes) - place) % 2 == 1) for place, size in enumerate(sizes))
    return ((size, place >= each / 2) for size in sizes for place in range(each))


def _is_whole_array(values: Array) -> bool:
    return bool(values.ndim and np.all(values == np.round(values)))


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
    if loose.rvs_to_transforms == dict(model.rvs_to_transforms):
        return density
    allowed = density.space.constrain(starts(density, rng))
    return Density(loose if (original(allowed) > -np.inf).all() else model)
