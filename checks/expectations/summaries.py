"""Hold what a scalar distribution states of itself to its density."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.evidence import Check
from checks.expectations.adapters import Distribution
from checks.expectations.averages import QUANTITIES, Average, Measure, named_quantity
from checks.expectations.cdf import IntegratedCdf
from checks.expectations.check import check_of
from checks.expectations.comparison import compare
from checks.expectations.scalar import ScalarMeasure

TOLERANCE = 1e-5
"""Libraries compute many summaries numerically or in single precision, and lose this much."""
_LEVELS = np.array([0.001, 0.013, 0.11, 0.27, 0.43, 0.58, 0.74, 0.9, 0.987, 0.999])
_NOT_GIVEN = (NotImplementedError, AttributeError, ImportError)


def stated(summary: Callable[..., Any], *arguments: Array) -> Array | None:
    """Return what a distribution states, or None if it declines to."""
    try:
        with np.errstate(all="ignore"):
            value = summary(*arguments)
    except _NOT_GIVEN:
        return None
    return None if value is None else np.asarray(value, dtype=float)


def moment_checks(distribution: Distribution, measure: Measure) -> Iterator[Check]:
    """Yield a check of each moment that the distribution states, and of its entropy."""
    for name in filter(distribution.summaries.__contains__, QUANTITIES):
        if (claimed := stated(distribution.summaries[name])) is None:
            continue
        found = compare(claimed, named_quantity(measure, name), TOLERANCE)
        if not found.passed and distribution.built_in and np.isnan(claimed).all():
            yield Check(name=name, passed=None, message=f"it gives no {name}, only NaN")
            continue
        low, high = measure.support if isinstance(measure, ScalarMeasure) else distribution.support
        if not found.passed and np.allclose(np.subtract(high, low), 2 * np.pi):
            others = (compare(claimed, t, TOLERANCE) for t in _of_angles(measure, name, claimed))
            found = next((other for other in others if other.passed), found)
        yield check_of(name, found, found.describe(f"the {name} of the density"))


def _of_angles(measure: Measure, name: str, claimed: Array) -> Iterator[Average]:
    """Yield the other things that a summary of angles may mean: the circular mean or variance."""
    moment = measure.average(lambda x: np.stack([np.sin(x), np.cos(x)], axis=1))
    direction, length = np.arctan2(*moment.value), np.hypot(*moment.value)
    turns = 2 * np.pi * np.round((claimed - direction) / (2 * np.pi))
    values = {
        "mean": [direction + turns],
        "variance": [1 - length],
        "sd": [np.sqrt(1 - length), np.sqrt(-2 * np.log(length))],
    }
    for value in values.get(name, ()):
        yield Average(
            np.asarray(value), moment.error.sum(axis=0) / length, 0 * value + 1, moment.method
        )


@np.errstate(all="ignore")
def mode_check(measure: ScalarMeasure, cdf: IntegratedCdf) -> Iterator[Check]:
    """Yield a check that no value has a higher density than the stated mode."""
    summaries = measure.distribution.summaries
    try:
        mode = stated(summaries["mode"]) if "mode" in summaries else None
    except ValueError:  # Ours say in this way that there is no single mode.
        return
    if mode is None:
        return
    mode, width = measure.wrapped(mode.reshape(1)), np.ptp(cdf.quantiles(_LEVELS[[3, 6]]))
    steps = np.array([-1.0, 1.0])[:, None] * (1 if measure.discrete else width / 2.0 ** np.r_[:40])
    beside = mode + steps
    others = np.append(cdf.edges, beside)
    others = others[(others >= measure.support[0]) & (others <= measure.support[1])]
    heights = measure.logpdf(others)
    # At a bound or a pole the density may have no value, so its limit is taken.
    own = measure.logpdf(mode if measure.discrete else np.append(mode, beside[:, -1])).max()
    best = others[heights.argmax()] if len(others) else np.nan
    passed = bool(own >= heights.max(initial=-np.inf) - 1e-8 or abs(best - mode[0]) < 1e-6 * width)
    message = f"the stated mode is {mode[0]:.8g}, and the density is "
    message += "highest there" if passed else f"higher at {best:.8g}"
    yield Check(name="mode", passed=passed, message=message)


@np.errstate(all="ignore")
def quantile_checks(measure: ScalarMeasure, rough: IntegratedCdf) -> Iterator[Check]:
    """Yield a check of the CDF, the quantile function, their complements and the median."""
    distribution, points = measure.distribution, rough.quantiles(_LEVELS)
    pairs: dict[str, tuple[Array, Array]] = {}
    for name, function in distribution.functions.items():
        upper, inverse = name.startswith(("survival", "upper")), "quantile" in name
        if (values := stated(function, _LEVELS if inverse else points)) is not None:
            x, levels = (values, _LEVELS) if inverse else (points, values)
            pairs[name] = x, 1 - levels if upper else levels
    if "median" in distribution.summaries:
        median = stated(distribution.summaries["median"])
        pairs |= {} if median is None else {"median": (median.reshape(1), np.array([0.5]))}
    cuts = np.concatenate([points, *(x for x, _ in pairs.values())])
    cdf = IntegratedCdf(measure, measure.wrapped(cuts[np.isfinite(cuts)]))
    for name, (x, levels) in pairs.items():
        below, up_to = cdf.at(measure.wrapped(x))
        below = up_to if name in ("cdf", "survival function") else below
        # Where floats are too sparse to tell the values apart, the CDF takes a step.
        slack = np.exp(measure.logpdf(x)) * 4 * np.spacing(abs(x)) * (not measure.discrete)
        outside = (x <= cdf.edges[0]) & (not measure.discrete), x >= cdf.edges[-1]
        gaps = np.fmax(np.where(outside[0], 0, below) - levels, 0) - np.fmax(
            levels - np.where(outside[1], 1, up_to), 0
        )
        gaps = np.where(np.isnan(x + levels), np.inf, gaps)
        if measure.circular:  # The CDF of an angle may start anywhere on the circle.
            gaps = (gaps - gaps[0] + 0.5) % 1 - 0.5
        worst = np.argmax(np.nan_to_num(abs(gaps), nan=np.inf) - slack)
        tolerance = TOLERANCE + cdf.error + slack[worst]
        yield Check(
            name=name,
            passed=bool(abs(gaps[worst]) <= tolerance),
            message=f"by the {name}, the mass up to {x[worst]:.8g} is {levels[worst]:.7g}, and "
            f"by the density it is {up_to[worst]:.7g}",
        )
