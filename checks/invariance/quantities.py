"""What the step test measures at a draw of parameters and data."""

from collections.abc import Iterator
from copy import replace
from itertools import islice
from typing import Any

import numpy as np
from pymc.distributions import transforms
from scipy import special

from checks.core.arrays import Array, Points, rows, take
from checks.invariance.features import Features, Kind, Quantity
from checks.invariance.paired_test import PairedTest
from checks.model.labels import element_labels
from checks.model.simulation import Simulator
from checks.model.support import off_bounds

_DATA_KEPT = 24
"""Elements of each observed variable whose products with the parameters are tested."""
_BLURRED = 0.01
"""A log density whose rounding error is above this says nothing of the step."""
_LEAST_PILOT = 20
_MOST_LABELS = 16
_LEAST_FREEDOM = 0.02
"""However certain a label is, some hundreds of its moves must be seen in a run of 20,000."""
_BATCH_VALUES = 1_000_000
"""The numbers in one batch of cases, which bounds the memory."""
_BATCH_LIMITS = 100, 2000
_CONTROLS = 8
"""Unmoved exact draws for each sweep. Eight give nine tenths of the most that any number can."""
_MOST_CONTROLS, _CONTROL_VALUES = 40_000, 4_000_000


class Quantities:
    """The test quantities: each element, its residual, the log densities and some of the data.

    A pilot batch of exact draws fixes their normal scores, and is not tested.
    """

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        width = sum(values.size for values in simulator.draw(1, rng).values())
        self.batch = int(np.clip(_BATCH_VALUES // width, *_BATCH_LIMITS))
        """How many cases to hold at once."""
        pilot = simulator.draw(self.batch, rng)
        self._simulator, self._rng = simulator, rng
        model, terms = simulator.density.model, list(simulator.density.terms)
        self._transforms = {rv.name: model.rvs_to_transforms[rv] for rv in model.free_RVs}
        sums = _log_densities(simulator)
        self._sums = np.array([[term in group for group in sums] for term in terms], dtype=float)
        self.fragile = True
        values = self(pilot)
        sound = values[:, -1] == 0
        self.fragile = not sound.all()
        """Whether some exact draws are so extreme that their density cannot be trusted."""
        if sound.sum() < _LEAST_PILOT:
            raise ValueError(
                "the model's log density is not finite, or is lost to rounding, at nearly all of "
                "its own draws: narrow its priors, or check it with checks.verify_distribution"
            )
        sloped = list(simulator.slopes(take(pilot, slice(1))))
        freedom = {n: _freedom(simulator, take(pilot, sound), n, rng) for n in simulator.names}
        labels = [
            *(
                replace(element, freedom=freedom[element.variable])
                for element in _elements(model, pilot, simulator.names, Kind.VALUE)
            ),
            *_elements(model, pilot, sloped, Kind.RESIDUAL),
            *sums.values(),
            *_elements(model, pilot, simulator.observed, Kind.DATA, _DATA_KEPT),
            Quantity("the share of states with no finite density", "", Kind.DENSITY),
        ]
        self.features = Features(labels, values[sound])
        self._controls = min(_MOST_CONTROLS, _CONTROL_VALUES // width) if simulator.batched else 0

    def add_controls(self, paired: PairedTest, rng: np.random.Generator) -> None:
        """Measure as many more exact draws as are due for the pairs so far."""
        due = min(_CONTROLS * paired.pairs, self._controls)
        while size := min(self.batch, due - paired.controls):
            paired.add_controls(self(self._simulator.draw(size, rng)))

    @np.errstate(all="ignore")
    def __call__(self, cases: Points) -> Array:
        """Return a row of quantities for each case.

        Where the log density is infinite or lost to rounding, the last column is 1 and the others
        are NaN. That is a function of the case like any other, so it biases no test.
        """
        simulator, cases = self._simulator, off_bounds(self._simulator, cases)
        terms = simulator.log_terms(cases)
        sound = np.isfinite(terms).all(axis=1) & ~simulator.outside(cases)
        if self.fragile:
            sound &= abs(simulator.log_terms(cases, self._rng) - terms).sum(axis=1) < _BLURRED
        slopes = simulator.slopes(cases)
        # Rounding is cut off, or a constant would be scored by its last digit.
        columns = [
            *(_stretched(self._transforms[name], cases[name]) for name in simulator.names),
            *(
                _residual(self._transforms[name], cases[name], slope).astype(np.float32)
                for name, slope in slopes.items()
            ),
            np.round(terms @ self._sums, 9),
            *(rows(cases[name])[:, :_DATA_KEPT] for name in simulator.observed),
        ]
        values = np.hstack([rows(column) for column in columns], dtype=float)
        return np.column_stack([np.where(sound[:, None], values, np.nan), ~sound])


@np.errstate(all="ignore")
def _freedom(simulator: Simulator, cases: Points, name: str, rng: np.random.Generator) -> float:
    """Return a label's mean conditional variance as a share of its variance, and 1 for all else.

    Even a Gibbs step seldom moves the labels of clusters that lie far apart.
    """
    values = rows(cases[name])
    if name not in simulator.space.discrete or len(labels := np.unique(values)) > _MOST_LABELS:
        return 1.0
    chosen = np.arange(values.shape[1]) == rng.integers(values.shape[1], size=(len(values), 1))
    changed = (np.where(chosen, label, values).reshape(cases[name].shape) for label in labels)
    logp = np.array([simulator.log_terms(cases | {name: new}).sum(axis=1) for new in changed])
    chances = special.softmax(np.where(np.isfinite(logp), logp, -np.inf), axis=0)
    variances = labels**2 @ chances - (labels @ chances) ** 2
    share = np.nan_to_num(np.nanmean(variances) / values.var(axis=0).mean(), nan=1)
    return float(np.clip(share, _LEAST_FREEDOM, 1))


def _log_densities(simulator: Simulator) -> dict[tuple[str, ...], Quantity]:
    """Return the log density of each variable, each conditional and the whole, by their terms."""
    blankets = {name: tuple(simulator.blanket(name)) for name in simulator.names}
    labels: dict[tuple[str, ...], str]
    labels = {(term,): f"the log density of {term}" for term in simulator.density.terms}
    for name, blanket in blankets.items():
        labels.setdefault(blanket, f"the log density of {name} given the rest")
    labels.setdefault(tuple(simulator.density.terms), "the joint log density")
    return {
        terms: Quantity(
            words,
            "",
            Kind.DENSITY,
            reads=tuple(name for name, blanket in blankets.items() if {*blanket} & {*terms}),
        )
        for terms, words in labels.items()
    }


def _elements(
    model: Any, cases: Points, names: list[str], kind: Kind, most: int | None = None
) -> Iterator[Quantity]:
    for name in names:
        shape = cases[name].shape[1:]
        for label in islice(element_labels(model, name, shape), most):
            yield Quantity(label, name, kind, shape)


def _stretched(transform: Any, values: Array) -> Array:
    """Return positive values on the log scale and probabilities on the logit scale."""
    if isinstance(transform, transforms.LogTransform):
        return np.asarray(np.log(values))
    if isinstance(transform, transforms.LogOddsTransform | transforms.SimplexTransform):
        return np.asarray(special.logit(values))
    return values


def _residual(transform: Any, values: Array, slopes: Array) -> Array:
    """Return minus the log density's slope on the log or logit scale, where its mean is zero."""
    if isinstance(transform, transforms.LogTransform):
        return np.asarray(-values * slopes - 1)
    if isinstance(transform, transforms.LogOddsTransform):
        return np.asarray(2 * values - 1 - values * (1 - values) * slopes)
    if isinstance(transform, transforms.SimplexTransform):
        own = values * slopes + 1
        return np.asarray(values * own.sum(axis=-1, keepdims=True) - own)
    return -slopes
