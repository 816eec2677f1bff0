"""One test of a change that a step makes, and that change in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy import special

from checks.core.evidence import FitTest
from checks.invariance.features import Feature, Kind

_SATURATED = 2.5
"""Scores end at about 3.5, so a shift of more than this many sds may be far larger."""


@dataclass(frozen=True)
class PairedDifference:
    """The test of one feature or one product. Its statistic is standard normal for a right step."""

    features: tuple[Feature, ...]
    """The feature that it is about, or the two that it multiplies."""
    places: tuple[int, ...]
    """The places of the tested features among all."""
    aspect: str
    statistic: float
    share: float
    """Its share of the level."""
    size: float
    """The change: in sds for a mean, as a share for an sd or a tail, or in a correlation."""

    @property
    def p_value(self) -> float:
        return float(2 * special.ndtr(-abs(self.statistic)))

    @property
    def adjusted(self) -> float:
        """The p-value after the weighted Bonferroni correction."""
        return self.p_value / self.share

    @property
    def parts(self) -> list[Feature]:
        """The one or two things that it is about. A residual comes first, and data come last."""
        first = self.features[0]
        parts = [first, first.partner] if first.partner else self.features
        order = Kind.RESIDUAL, Kind.VALUE, Kind.DENSITY, Kind.DATA
        return sorted(parts, key=lambda part: order.index(part.kind))

    @property
    def variables(self) -> tuple[str, ...]:
        """The parameters that it is about."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.variables))

    @property
    def label(self) -> str:
        return self.parts[0].label

    @property
    def title(self) -> str:
        """A short name for a plot."""
        return " × ".join(
            f"{part.name} | rest" if part.kind is Kind.RESIDUAL else part.name
            for part in self.parts
        )

    @property
    def finding(self) -> str:
        """What the step does wrong, in words that follow the label."""
        size, verb = abs(self.size), "raises" if self.size > 0 else "lowers"
        if self.aspect == "dependence":
            first, second = self.parts
            return (
                f"the step makes it {_error(first, self.size > 0)} when {_state(second, True)}, "
                f"and {_error(first, self.size < 0)} when {_state(second, False)} (their "
                f"correlation is off by {size:.2g})"
            )
        if self.aspect == "scale":
            return f"the step {verb} its sd by {size:.{int(size < 0.1)}%}"
        if self.aspect == "tail":
            return f"the step {verb} the share of extreme values by {100 * size:.2g} in 100"
        return f"the step {verb} its mean by {'over ' * bool(size > _SATURATED)}{size:.2g} sd"

    def as_test(self) -> FitTest:
        """Return the test as a record keeps it."""
        return FitTest(
            quantity=self.label,
            aspect=self.aspect,
            p_value=self.p_value,
            finding=self.finding,
            size=self.size,
            error=abs(self.size / self.statistic) if self.statistic else None,
        )


def plainest_first(tests: Sequence[PairedDifference], level: float) -> list[PairedDifference]:
    """Return the tests by their p-values, but with any that reject a mean or an sd first.

    A shift that differs between data sets widens the draws too. So a wider sd does not come first
    if the same variable's correlation with something else is the surer finding.
    """
    rejecting = [test for test in tests if test.adjusted < level]
    drifts = [t for t in rejecting if t.aspect == "dependence" and _is_drift(*t.parts)]

    def is_plain(test: PairedDifference) -> bool:
        if test.aspect == "scale" and test.size > 0:
            same = [drift for drift in drifts if drift.parts[0].variables == test.variables]
            return all(abs(drift.statistic) < abs(test.statistic) for drift in same)
        return test.aspect in ("location", "scale")

    return sorted(tests, key=lambda t: (not (t.adjusted < level and is_plain(t)), -_evidence(t)))


def _evidence(test: PairedDifference) -> float:
    """Return minus the log of the adjusted p-value, which does not underflow."""
    return float(special.xlogy(1, test.share) - special.log_ndtr(-abs(test.statistic)))


def _is_drift(first: Feature, second: Feature) -> bool:
    """Return whether a product measures a shift of one variable that depends on another."""
    return first.aspect != "scale" and not {*first.variables} & {*second.variables}


def _error(feature: Feature, upwards: bool) -> str:
    if feature.aspect == "scale":
        return "too variable" if upwards else "too concentrated"
    return "too high" if upwards else "too low"


def _state(feature: Feature, high: bool) -> str:
    if feature.aspect == "scale":
        return f"{feature.label} is {'far from' if high else 'near'} its centre"
    return f"{feature.label} is {'high' if high else 'low'}"
