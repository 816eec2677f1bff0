"""Integrate a scalar density, and compare the result with 1, logcdf, logccdf and icdf."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from checks.core.arrays import Array
from checks.core.evidence import Check
from checks.distributions.components import IndependentComponents
from checks.distributions.functions import DistributionFunctions
from checks.numerics.mass import Mass, integrated, landmarks, summed

CONSTANT = "normalising constant"
_TAILS = np.array([1e-4, 1e-3, 0.01, 0.03])
_PROBABILITIES = np.concatenate([_TAILS, np.linspace(0.0713, 0.9321, 13), 1 - _TAILS[::-1]])
_TOLERANCE = 1e-6
"""The error in a probability that counts. PyTensor's single-precision constants give 1e-7."""
_USELESS = 1e-2
"""An integral with a larger numerical error than this is not used."""
_EVALUATIONS = 20_000_000
_WINDOWS = ((1.0, np.inf), (0.0, 1.0), (0.0, np.inf))


@dataclass(frozen=True)
class Element:
    """One element of a variable whose elements are independent."""

    components: IndependentComponents
    index: int

    @property
    def name(self) -> str:
        return self.components.labels[self.index]

    def logp(self, points: Array, jitter: np.random.Generator | None = None) -> Array:
        """Return this element's log density at the points, with the others held at a draw."""
        step = max(1, 1_000_000 // self.components.count)
        functions = [
            self.components.logp(self._among_others(points[start : start + step]), jitter)[
                :, self.index
            ]
            for start in range(0, len(points), step)
        ]
        return np.concatenate(functions)

    def cumulative(self, name: str, points: Array) -> Array:
        """Return this element's logcdf, logccdf or icdf at the points."""
        function, shape = (
            self.components.functions.cumulative[name],
            self.components.functions.shape,
        )
        values = self.components.whole(self._among_others(points))
        if name == "icdf":
            values = np.multiply.outer(points, np.ones(shape))
        return np.array([np.ravel(function(value))[self.index] for value in values], dtype=float)

    def _among_others(self, points: Array) -> Array:
        values = np.repeat(self.components.pilot[:1], len(points), axis=0)
        values[:, self.index, 0] = points
        return values


@dataclass(frozen=True)
class Integral:
    """The integral of an element's density, and the points at which to compare it."""

    element: Element
    mass: Mass
    marks: Array
    quantiles: Array | None
    tolerance: float

    @property
    def normalised(self) -> bool:
        """Whether the total mass is 1, to within the tolerance."""
        return abs(self.mass.total - 1) <= self.tolerance

    @property
    def is_proper(self) -> bool:
        """Whether the total mass is positive and finite, so that the density has a shape."""
        return 0 < self.mass.total < 1e6

    def distance_to_draws(self, part: str) -> float:
        """Return the largest gap in probability between logcdf, logccdf or icdf and the draws."""
        draws = self.element.components.pilot[:, self.element.index, 0]
        if part == "icdf":
            quantiles = self.element.cumulative(part, _PROBABILITIES)[:, None]
            below, up_to = (draws < quantiles).mean(axis=1), (draws <= quantiles).mean(axis=1)
            return float(np.maximum(below - _PROBABILITIES, _PROBABILITIES - up_to).max())
        share = (draws <= self.marks[:, None]).mean(axis=1)
        claimed = np.exp(self.element.cumulative(part, self.marks))
        return float(abs(claimed - (share if part == "logcdf" else 1 - share)).max())

    def checks(self) -> Iterator[Check]:
        """Yield the check of the total mass, and one of each CDF or quantile function."""
        name, total = self.element.name, self.mass.total
        verb = "sums" if self.element.components.discrete else "integrates"
        amount = f"{total:.7g}" if total < 1e6 else "more than a million"
        yield self._check(
            CONSTANT,
            abs(total - 1),
            f"exp(logp) {verb} to 1",
            f"exp(logp) of {name} {verb} to {amount}{self._stray()}",
        )
        # A wrong constant is one fault: the other parts are held to the shape of the density.
        for part in self.element.components.functions.cumulative if self.is_proper else ():
            yield self._quantiles() if part == "icdf" else self._cdf(part)

    def _cdf(self, part: str) -> Check:
        claimed = np.exp(self.element.cumulative(part, self.marks))
        actual = self.mass.at(self.marks)[1] / self.mass.total
        actual = actual if part == "logcdf" else 1 - actual
        gaps = np.nan_to_num(abs(claimed - actual), nan=1)
        at = gaps.argmax()
        return self._check(
            part,
            gaps[at],
            f"{part} matches logp",
            f"at {self.element.name} = {self.marks[at]:.6g}, {part} gives a probability of "
            f"{claimed[at]:.7g} and logp one of {actual[at]:.7g}",
        )

    def _quantiles(self) -> Check:
        assert self.quantiles is not None
        below, up_to = (side / self.mass.total for side in self.mass.at(self.quantiles))
        gaps = np.maximum(below - _PROBABILITIES, _PROBABILITIES - up_to).clip(min=0)
        gaps = np.where(np.isfinite(self.quantiles), gaps, 1)
        at = gaps.argmax()
        return self._check(
            "icdf",
            gaps[at],
            "icdf matches logp",
            f"icdf({_PROBABILITIES[at]:.4g}) of {self.element.name} is {self.quantiles[at]:.7g}, "
            f"up to which logp has a probability of {up_to[at]:.7g}",
        )

    def _stray(self) -> str:
        """Return a hint if logp has mass below 0 where no draw goes, and else nothing."""
        least = self.element.components.pilot[:, self.element.index].min()
        if least >= 0 and self.mass.at(np.zeros(1))[0][0] > 0.1:
            return ", with mass below 0, where no draw goes: it must be -inf outside the support"
        return ""

    def _check(self, name: str, error: float, right: str, wrong: str) -> Check:
        passed = bool(error <= self.tolerance)
        message = f"{right} to within {self.tolerance:.0e}" if passed else wrong
        return Check(
            name=name, passed=passed, message=message, error=error, tolerance=self.tolerance
        )


def integral_of(element: Element, rng: np.random.Generator) -> Integral | None:
    """Return the integral of an element's density, or None if floats or the budget forbid it.

    A logp need not check its support if its values cannot leave it, as data and transformed
    variables cannot. If it integrates to 1 over such a support, that becomes the components'
    window.
    """
    components = element.components
    whole_line = _integral(element, rng)
    if components.window != (-np.inf, np.inf) or (whole_line and whole_line.normalised):
        return whole_line
    for window in _supports(components):
        components.window = window
        within = _integral(element, rng)
        if within and (within.normalised or (whole_line and whole_line.mass.total > 1e6)):
            return within
    components.window = (-np.inf, np.inf)
    return whole_line


@np.errstate(all="ignore")
def constant_without_draws(functions: DistributionFunctions) -> list[Check]:
    """Check the total mass of the first element where it can be found without draws."""

    def logp(points: Array, others: float | None = None) -> Array:
        values = np.repeat(points[:, None], functions.size, axis=1)
        if others is not None:
            values[:, 1:] = others
        terms = functions.logp(values.reshape(-1, *functions.shape))
        return np.where(np.isnan(terms[:, 0]), -np.inf, terms[:, 0])

    probes = np.array([0.0, 0.5, 1.0, 2.0])
    if functions.size > 1000 or not np.allclose(logp(probes), logp(probes, others=3)):
        return []
    if functions.logp(np.ones((1, *functions.shape))).size != functions.size:
        return []

    def masses(discrete: bool) -> list[Mass | None]:
        found = []
        for low, high in ((-np.inf, np.inf), *_WINDOWS):
            within = partial(_within, logp, low, high)
            marks = landmarks(within, discrete)
            found.append(
                summed(within, marks, _EVALUATIONS // 100)
                if discrete
                else integrated(within, marks, np.array([]), 1)
            )
        return [mass if mass and mass.error < _USELESS else None for mass in found]

    def is_one(mass: Mass | None) -> bool:
        return mass is not None and abs(mass.total - 1) <= _TOLERANCE + mass.error

    line, *windows = masses(functions.integer)
    if any(map(is_one, [line, *windows])):
        return [Check(name=CONSTANT, passed=True, message="exp(logp) has a total mass of 1")]
    may_be_counts = (
        not functions.integer and functions.role != "free" and any(map(is_one, masses(True)))
    )
    if may_be_counts or line is None or not 0 < line.total < 1e6:
        return []
    message = f"exp(logp) of {functions.name} has a total mass of {line.total:.7g}"
    return [Check(name=CONSTANT, passed=False, message=message, error=abs(line.total - 1))]


def _within(logp: Callable[[Array], Array], low: float, high: float, points: Array) -> Array:
    return np.where((low <= points) & (points <= high), logp(points), -np.inf)


def _supports(components: IndependentComponents) -> list[tuple[float, float]]:
    """Return the ranges to which the values may be confined by a transform or by being data."""
    if transform := components.functions.transform:
        with np.errstate(all="ignore"):
            ends = transform.backward(
                np.multiply.outer([-700, 700], np.ones(components.functions.shape))
            )
        low, high = ends.min(), ends.max()
        windows = [(0.0 if abs(low) < 1e-300 else low, high)]
    else:
        windows = list(_WINDOWS) if components.functions.role == "observed" else []
    least, most = components.pilot.min(), components.pilot.max()
    return [(low, high) for low, high in windows if low <= least and most <= high]


@np.errstate(all="ignore")
def _integral(element: Element, rng: np.random.Generator) -> Integral | None:
    """Integrate over the present window, or return None if the error would be too large."""
    components = element.components
    draws = components.pilot[:, element.index, 0]
    atom, coarse = (
        flags[:, element.index]
        for flags in components.singular(components.pilot, components.logp(components.pilot))
    )
    if coarse.any() or not np.isfinite(draws).all():
        return None
    marks = np.unique(np.quantile(draws, np.linspace(0, 1, 25), method="nearest"))
    quantiles = None
    if "icdf" in components.functions.cumulative:
        quantiles = element.cumulative("icdf", _PROBABILITIES)
    points = marks if quantiles is None else np.append(marks, quantiles[np.isfinite(quantiles)])

    def mass_around(points: Array) -> Mass | None:
        if components.discrete:
            return summed(element.logp, np.round(points), _EVALUATIONS // max(10, components.count))
        return integrated(element.logp, points, np.unique(draws[atom]), len(draws))

    mass = mass_around(points)
    if mass is not None and mass.total < 1 - _TOLERANCE - mass.error:
        # Wrong draws may not show where the mass is, and that would be no fault of logp.
        wider = mass_around(np.append(points, landmarks(element.logp, components.discrete)))
        mass = wider if wider is None or wider.total > mass.total + _TOLERANCE else mass
    if mass is None or (not np.isfinite(mass.total) and _overflows(element, mass.points)):
        return None
    noise = abs(element.logp(marks, rng) - element.logp(marks))
    # Jitter moves a point off an atom or a bound, which is no rounding error.
    tolerance = _TOLERANCE + 10 * noise[noise < 1e-3].max(initial=0)
    tolerance += 0 if mass.total > 1e6 else mass.error
    return Integral(element, mass, marks, quantiles, tolerance) if tolerance < _USELESS else None


def _overflows(element: Element, points: Array) -> bool:
    """Return whether logp is +inf on or between the points, as a formula not in logs may be."""
    between = np.linspace(points[:-1], points[1:], 33).ravel()
    return bool(np.isposinf(element.logp(np.append(between, np.nextafter(0, 1)))).any())
