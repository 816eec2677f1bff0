"""A search for points at which a claim is wrong, once it has passed at the usual probes.

It enumerates discrete variables, tries the bound of every element, and looks for far modes. It
only nominates points: the identity check judges them, with their rounding error measured.
"""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np

from checks.claims.factors import calls_the_user
from checks.core.arrays import CHUNK, Array, Points, concatenate, count, take
from checks.core.progress import progress
from checks.model.density import Density
from checks.numerics.identity import NEGLIGIBLE, IdentityCheck
from checks.numerics.line_scan import along_lines, at_landmarks, is_safe_magnitude
from checks.numerics.mode_search import climb, hidden_modes
from checks.numerics.probes import BOUND_ELEMENTS, bounds_of, with_element
from checks.numerics.spacing import evenly_spaced
from closed_form.distributions.joint import Joint

_STATES = 2**16
"""The most states of discrete variables to enumerate."""
_CALLS = 2**12
"""The same, where each may cost a call of a user's function."""
_SCANNED = 1024
_WORK = 30_000_000
"""States times data size."""
_CONDITIONAL = 16
"""A full conditional is searched at many states, so each search gets this many times less."""
_RANGED = 16
"""Elements of a discrete variable from which the range of its values is found."""
_SUSPECTS = 32
_CLIMBED_AXES = 8
_MASSLESS = 40.0
"""A point this far below a typical one, in log density, holds no mass that matters."""


@np.errstate(all="ignore")
def find_counterexamples(
    density: Density,
    claimed: Callable[[Points], Array],
    identity: IdentityCheck,
    joint: Joint | None = None,
) -> Points | None:
    """Return points at which the claim differs from the model, or None if none is found."""
    search = _Search(density, claimed, identity)
    by_calls = joint is None or calls_the_user(joint)
    found = [search.far_modes(), *search.discrete_states(_CALLS if by_calls else _STATES)]
    found += search.bounds(joint) if joint is not None else []
    points = concatenate(found)
    return points if count(points) else None


class _Search:
    """The searches, each from a typical point `base` and each returning suspect points."""

    def __init__(
        self, density: Density, claimed: Callable[[Points], Array], identity: IdentityCheck
    ) -> None:
        self.density, self.space = density, density.space
        self.claimed, self.identity = claimed, identity
        self.typical = take(identity.points, identity.central)
        self.base = take(self.typical, slice(1))
        self.nothing = take(self.base, slice(0))
        self.cost = max(density.data_size, self.space.dim)
        self.share = _CONDITIONAL if density.conditional else 1

    def far_modes(self) -> Points:
        """Look for a mode that the model has and the claim lacks, or the reverse."""
        free = self.space.unconstrain(self.typical)
        usable = np.isfinite(free).all(axis=1)
        if self.space.whole.all() or not usable.any():
            return self.nothing
        free, base = free[usable], take(self.typical, [usable.argmax()])
        widths = np.median(abs(free - np.median(free, axis=0)), axis=0)
        widths += widths == 0
        points, logp = self._possible(self._mode_candidates(base, free[0], widths))
        if not len(logp):
            return self.nothing
        logq, rows = self._claimed(points), self.space.unconstrain(points)
        heights = logp + self._log_jacobian(rows)
        excess = np.where(np.isfinite(logq), logq - logp + self.identity.constant, 0)
        plain = abs(excess) > 1 + 1e-6 * abs(logq - self.identity.peak)
        massive = heights > heights[0] - _MASSLESS
        wrong = (plain & (excess < 0)) | (massive & self._differ(logp, logq))
        if wrong.any() or not plain.any():
            return _highest(points, wrong, heights)
        return self._claims_own_mode(rows[plain], free[0], widths)

    def _mode_candidates(self, base: Points, row: Array, widths: Array) -> Array:
        """Return `row`, which is `base` unconstrained, and rows where another mode may show."""
        size = min(_SCANNED, _WORK // 16 // self.cost) // min(self.share, 4)
        spread = {name: np.median(abs(v - v[0]), axis=0) for name, v in self.typical.items()}
        marks = self.space.unconstrain(at_landmarks(self.density, base, spread))
        lines = along_lines(self.density, row, widths, size)
        compared = take(self.identity.points, self.identity.usable)
        hidden = hidden_modes(self.density, row, widths, compared)
        return np.concatenate([row[None], marks[np.isfinite(marks).all(axis=1)], *lines, hidden])

    def _claims_own_mode(self, too_high: Array, row: Array, widths: Array) -> Points:
        """Climb the claim from the nearest row where it is too high, and return a false mode.

        Being too high far out is no fault in itself: a formula may clip what holds no mass.
        """

        def height(rows: Array) -> Array:
            return self._claimed(self.space.constrain(rows)) + self._log_jacobian(rows)

        offsets = abs(too_high - row) / widths
        nearest = offsets.max(axis=1).argmin()
        axes = np.flatnonzero(~self.space.whole & (offsets[nearest] > 1))
        top = climb(height, too_high[nearest], widths, evenly_spaced(axes, _CLIMBED_AXES))[None]
        points, logp = self._possible(top)
        if not len(logp) or not height(top)[0] > height(row[None])[0] - _MASSLESS:
            return self.nothing
        return take(points, self._differ(logp, self._claimed(points)))

    def _possible(self, rows: Array) -> tuple[Points, Array]:
        """Return the points at which the model's log density is finite, and its values there."""
        points = self.space.constrain(rows)
        points = take(points, is_safe_magnitude(self.density, points))
        logp = self.density(points) if count(points) else np.empty(0)
        return take(points, np.isfinite(logp)), logp[np.isfinite(logp)]

    def _log_jacobian(self, rows: Array) -> Array:
        return np.asarray(sum(self.space.log_jacobians(rows).values()))

    def discrete_states(self, limit: int) -> Iterator[Points]:
        """Try every state if there are few, and else every value of each element in turn."""
        names = [name for name in self.base if name in self.space.discrete]
        most = int(np.clip(_WORK // self.cost, 1024, _STATES))
        budget = max(256, min(limit, most) // self.share**2)
        values = {name: self._range(name, most) for name in names}
        sizes = [len(values[name]) for name in names for _ in range(self.base[name].size)]
        if names and len(sizes) <= 32 and prod(sizes) <= budget:
            index = iter(np.indices(sizes).reshape(len(sizes), -1))
            states = take(self.base, np.zeros(prod(sizes), dtype=int))
            for name in names:
                elements = [values[name][next(index)] for _ in range(self.base[name].size)]
                states[name] = np.stack(elements, axis=1).reshape(states[name].shape)
            yield from self._judged(lambda part: take(states, part), prod(sizes))
            return
        for name in names:
            yield from self._element_by_element(name, values[name], budget // len(names))

    def bounds(self, joint: Joint) -> Iterator[Points]:
        """Try just outside and just inside the bound of each element that the probes left out."""
        for name, outward, bounds, steps in bounds_of(joint, self.base):
            bounded = np.isfinite(bounds)
            if bounded.sum() <= BOUND_ELEMENTS or self.space.angles[self.space.columns[name]].any():
                continue
            discrete, own = name in self.space.discrete, self.base[name].ravel()
            outside = np.where(bounded, bounds + outward * steps[:, int(discrete)], own)
            inside = np.where(bounded, bounds - outward * steps[:, 0], own)
            # One point settles the usual cases: a transform's bound, and an inside that is allowed.
            free = self.space.unconstrain(self._with(name, outside))[0, self.space.columns[name]]
            unsettled = bounded & ~np.isnan(free) if len(free) == len(own) else bounded
            yield from self._each(name, np.flatnonzero(unsettled), outside[unsettled])
            if np.isneginf(self.density(self._with(name, inside))[0]):
                yield from self._each(name, np.flatnonzero(bounded), inside[bounded])

    def _element_by_element(self, name: str, values: Array, budget: int) -> Iterator[Points]:
        """Try the values in as many single elements as the budget allows, then in all at once."""
        size = self.base[name].size
        places = evenly_spaced(np.arange(size), max(1, budget // len(values)))
        yield from self._each(name, np.repeat(places, len(values)), np.tile(values, len(places)))
        if len(places) < size:
            yield from self._judged(
                lambda part: self._with(name, np.outer(values[part], np.ones(size))), len(values)
            )

    def _range(self, name: str, most: int) -> Array:
        """Return all the values of a discrete variable, or if it has too many, the likely ones."""
        own = self.base[name].ravel()
        places = evenly_spaced(np.arange(len(own)), _RANGED)
        offsets = np.outer([-1, 1], np.unique(np.round(1.5 ** np.arange(30)))).ravel()
        tried = (own[places, None] + offsets).ravel()
        logp = self.density(with_element(self.base, name, np.repeat(places, len(offsets)), tried))
        # A value that the model allows is worth trying if the support ends soon, however unlikely.
        possible = np.isfinite(logp)
        if possible.any() and np.ptp(tried[possible]) > most / 2:
            possible &= logp - self.identity.constant > self.identity.peak - NEGLIGIBLE
        seen = [tried[possible], self.typical[name].ravel()]
        seen += [self.density.prior_sample[name].ravel()] if self.density.prior_sample else []
        low, high = np.min(np.concatenate(seen)), np.max(np.concatenate(seen))
        margin = 1 + (high - low) // 2
        if high - low > most:
            return np.arange(-_SCANNED, _SCANNED) + round(float(np.median(self.typical[name])))
        values = np.arange(low - margin, high + margin + 1)
        places = places[: max(1, most // len(values))]
        # Trim the margin to the values that some element can take.
        points = with_element(
            self.base, name, np.repeat(places, len(values)), np.tile(values, len(places))
        )
        allowed = np.isfinite(self.density(points)).reshape(len(places), -1).any(axis=0)
        kept = np.concatenate([values[allowed], self.typical[name].ravel()])
        return np.arange(kept.min(), kept.max() + 1)

    def _with(self, name: str, values: Array) -> Points:
        """Return copies of the base point, each with another value of one whole variable."""
        values = values.reshape(-1, *self.base[name].shape[1:])
        return take(self.base, np.zeros(len(values), dtype=int)) | {name: values}

    def _each(self, name: str, places: Array, values: Array) -> Iterator[Points]:
        """Try each value in the element at its place."""
        return self._judged(
            lambda part: with_element(self.base, name, places[part], values[part]), len(values)
        )

    def _judged(self, make: Callable[[slice], Points], total: int) -> Iterator[Points]:
        """Make `total` points a few at a time, and yield those where the claim is not the model."""
        step = int(np.clip(CHUNK // self.space.dim, 1, 4096))
        with progress("Searching for mass that the claim lacks", total) as advance:
            for start in range(0, total, step):
                points = make(slice(start, start + step))
                logp, logq = self.density(points), self._claimed(points)
                heights = np.fmax(logp - self.identity.constant, logq)
                matters = heights > self.identity.peak - NEGLIGIBLE
                yield _highest(points, matters & self._differ(logp, logq), heights)
                advance(count(points))

    def _claimed(self, points: Points) -> Array:
        """Return the claimed log density, or NaN where it cannot be had.

        The base point goes first, since a user's function must not fail at the first that it gets.
        """
        try:
            return self.claimed(concatenate([self.base, points]))[1:]
        except ValueError:  # A distribution's parameter has overflowed at one of the points.
            half = count(points) // 2
            if half < 4:
                return np.full(count(points), np.nan)
        return np.concatenate([self._claimed(take(points, s)) for s in np.s_[:half, half:]])

    def _differ(self, logp: Array, logq: Array) -> Array:
        """Return True where the claim differs from the model by more than the least tolerance."""
        with np.errstate(invalid="ignore"):
            error = abs(logp - logq - self.identity.constant)
            close = np.isfinite(error) & (error <= self.identity.floor + 1e-12 * abs(logp))
        return np.asarray(~close & (np.isfinite(logp) | np.isfinite(logq)))


def _highest(points: Points, chosen: Array, heights: Array) -> Points:
    """Take the highest few of the chosen points, and a few from among the rest."""
    order = np.flatnonzero(chosen)[np.argsort(-heights[chosen], kind="stable")]
    rest = order[_SUSPECTS:]
    return take(points, np.concatenate([order[:_SUSPECTS], rest[:: 1 + len(rest) // _SUSPECTS]]))
