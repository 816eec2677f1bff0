"""Find the variables whose priors are too vague to simulate from, and a workable range for each.

Under Gamma(0.001, 0.001) half of all draws underflow to zero, and under Normal(0, 1000) the data of
a logistic regression are all 0 or all 1. A range starts at the posterior of the model's own data,
and reaches as far as the simulated data stay of a like kind. Its choice affects the power of a
test, and never its validity.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform, LogTransform
from pytensor.graph import ancestors

from checks.core.arrays import Array, Points, rows, take
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.density import Density
from checks.model.forward import ForwardSampler
from checks.model.starts import NoFeasiblePoint, metropolis_warmup
from checks.model.variables import data_of

_DRAWS = 64
_VAGUE, _VAGUE_LOG = 20.0, 5.0
"""A prior is vague from this interquartile range, on its own scale or on the log or logit scale.
Normal(0, 10) and Gamma(0.5, 0.5) are not, and Normal(0, 30) and Gamma(0.1, 0.1) are."""
_NOISE_RATIO = 30.0
"""Simulated data may be this many times more or less variable than at the centre of the range."""
_SHIFT = 1e4
"""They may lie this many times their spread away, which still leaves a step twelve digits."""
_NEAREST, _FURTHEST, _FURTHEST_LOG = 1e-6, 1e9, 30.0
_UNFELT_LOG = 9.0
"""How far a range on the log scale reaches in a direction that the data do not feel."""
_BISECTIONS = 7
_PROBED_SINGLY = 12
"""Up to this many elements, as of coefficients with covariates in their own units, each get a
range of their own."""
_CORNERS, _ODD_SHARE = 8, 0.15
"""At this many random points of the range, this share of the data may be of another kind."""


@dataclass(frozen=True)
class Ranges:
    """A box of unconstrained values for some variables. Other columns have no width."""

    names: list[str]
    low: Array
    high: Array


def workable_ranges(density: Density, rng: np.random.Generator) -> Ranges | None:
    """Return ranges for the vague and improper priors, or None if the model needs none.

    Only a variable with no random parent gets a range.
    """
    space = density.space
    priors = _vague_priors(density, rng)
    if not priors or not density.model.observed_RVs:
        return None
    probe = _Probe(density, list(priors), rng)
    reach = np.zeros((2, space.dim))
    for name in priors:
        reach[:, space.columns[name]] = probe.reach(name)
    names = [
        name for name, draws in priors.items() if draws is None or probe.spills(name, draws, reach)
    ]
    if not names:
        return None
    for name in priors.keys() - set(names):
        reach[:, space.columns[name]] = 0
    real = [name for name in names if _transform(density, name) is None]
    if real:
        columns = np.concatenate([space.columns[name] for name in real])
        reach[:, columns] *= probe.joint_factor(columns, reach[:, columns].min(axis=0))
    return Ranges(names, probe.centre - reach[0], probe.centre + reach[1])


def _vague_priors(density: Density, rng: np.random.Generator) -> dict[str, Array | None]:
    """Return unconstrained draws from each vague prior, or None if it cannot be drawn from."""
    model, found = density.model, dict[str, Array | None]()
    for rv in model.free_RVs:
        transform = model.rvs_to_transforms[rv]
        elementwise = isinstance(transform, LogTransform | LogOddsTransform | IntervalTransform)
        has_parent = not set(model.basic_RVs).isdisjoint(ancestors(rv.owner.inputs))
        if has_parent or rv.name in density.space.discrete or (transform and not elementwise):
            continue
        free = transform.forward(rv, *rv.owner.inputs) if transform else rv
        draw = GraphInterpreter([], simplified([tensor(free)]))
        try:
            draws = rows(np.array([draw(rng=rng)[0] for _ in range(_DRAWS)])).clip(-1e300, 1e300)
        except NotImplementedError, DomainError:  # An inverse gamma may divide by zero.
            found[rv.name] = None
            continue
        widths = np.diff(np.quantile(draws, [0.25, 0.75], axis=0), axis=0)
        if widths.max(initial=0) > (_VAGUE_LOG if transform else _VAGUE):
            found[rv.name] = draws
    return found


def _transform(density: Density, name: str) -> Any:
    return density.model.rvs_to_transforms[density.model[name]]


class _Probe:
    """Data simulated with the vague variables held, and compared with those at a central point."""

    def __init__(self, density: Density, names: list[str], rng: np.random.Generator) -> None:
        self._density, self._names, self._rng = density, names, rng
        plain = self._plain_centre()
        self._sampler = ForwardSampler(density.model, take(self._values(plain, 1), 0))
        for centre in (*self._posterior_centre(), plain):
            self.centre, self._usual = centre, self._quantiles(centre)
            # Only what varies well at the centre can be seen to stop varying.
            self._lively = self._usual[3] > self._usual[1]
            if self._lively.any():
                break

    def reach(self, name: str) -> Array:
        """Return how far each element may go down (the first row) and up (the second)."""
        columns = self._density.space.columns[name]
        reach = np.zeros((2, self._density.space.dim))
        logarithmic = _transform(self._density, name) is not None
        furthest = _FURTHEST_LOG if logarithmic else _FURTHEST
        singly = not logarithmic and len(columns) <= _PROBED_SINGLY
        for group in columns[:, None] if singly else [columns]:
            for side, sign in enumerate((-1, 1)):
                direction = sign * np.isin(np.arange(reach.shape[1]), group)
                # One element of several may bear on only its share of the data.
                found = self._furthest([direction], 0.5 * len(group) / len(columns), furthest)
                reach[side, group] = _UNFELT_LOG if logarithmic and found == furthest else found
        return reach[:, columns]

    def spills(self, name: str, draws: Array, reach: Array) -> bool:
        """Return whether over a fifth of a prior's draws have an element beyond its reach."""
        columns = self._density.space.columns[name]
        offsets = draws - self.centre[columns]
        beyond = (offsets < -reach[0, columns]) | (offsets > reach[1, columns])
        return bool(beyond.any(axis=1).mean() > 0.2)

    def joint_factor(self, columns: Array, reach: Array) -> float:
        """Return the share of their reach that these columns may use when all move at once."""
        directions = np.zeros((_CORNERS, len(self.centre)))
        directions[:, columns] = reach * self._rng.uniform(-1, 1, (_CORNERS, len(columns)))
        return self._furthest(list(directions), _ODD_SHARE, 1.0, nearest=0.01)

    def _furthest(
        self, directions: list[Array], share: float, furthest: float, nearest: float = _NEAREST
    ) -> float:
        """Return the longest move along the directions that makes at most `share` of data odd."""

        def workable(length: float) -> bool:
            odd = [self._odd_share(self.centre + length * one) for one in directions]
            return bool(np.mean(odd) <= share)

        return _largest(workable, nearest, furthest)

    @np.errstate(all="ignore")
    def _odd_share(self, point: Array) -> float:
        """Return the share of the data that are, at this point, unlike those at the centre."""
        found, usual = self._quantiles(point), self._usual
        spread = usual[4] - usual[0]
        ratio = abs(np.log((found[4] - found[0]) / spread))
        alike = (ratio < np.log(_NOISE_RATIO)) & (abs(found[2] - usual[2]) < _SHIFT * spread)
        return float(1 - alike[self._lively].mean()) if self._lively.any() else 0.0

    @np.errstate(all="ignore")
    def _quantiles(self, point: Array) -> Array:
        """Return five quantiles of each observation and of each variable's total, or NaN."""
        observed = [rv.name for rv in self._density.model.observed_RVs]
        try:
            drawn = self._sampler(_DRAWS, self._rng, **self._values(point, _DRAWS))
        except DomainError:
            return np.full((5, 1), np.nan)
        data = [rows(drawn[name]).astype(float) for name in observed]
        table = np.column_stack([*data, *(values.sum(axis=1) for values in data)])
        return np.sort(table, axis=0)[[1, _DRAWS // 8, _DRAWS // 2, -1 - _DRAWS // 8, -2]]

    def _values(self, point: Array, size: int) -> Points:
        values = self._density.space.constrain(point[None])
        return {name: np.repeat(values[name], size, axis=0) for name in self._names}

    def _plain_centre(self) -> Array:
        """Return PyMC's initial point, with each vague scale at 1."""
        space = self._density.space
        point = {name: value[None] for name, value in space.support_point().items()}
        centre = np.nan_to_num(space.unconstrain(point)[0], posinf=0, neginf=0)
        for name in self._names:
            centre[space.columns[name]] *= _transform(self._density, name) is None
        return np.asarray(centre)

    def _posterior_centre(self) -> list[Array]:
        """Return a point near the posterior, or nothing if the data are only placeholders."""
        model, space = self._density.model, self._density.space
        data = data_of(model)
        if any(len(np.unique(data[rv.name])) > 1 for rv in model.observed_RVs):
            with suppress(NoFeasiblePoint):
                walkers = metropolis_warmup(self._density, self._rng)
                centre = np.median(walkers[: (len(walkers) + 1) // 2], axis=0)
                for name in self._names:
                    if _transform(self._density, name) is not None:
                        columns = space.columns[name]
                        centre[columns] = centre[columns].clip(-_FURTHEST_LOG, _FURTHEST_LOG)
                return [centre]
        return []


def _largest(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Return about the largest value at which a condition holds, by bisection on the log scale."""
    if holds(high):
        return high
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
