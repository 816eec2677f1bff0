"""Descriptions of what a test found, in the user's variables and their own units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from checks.core.arrays import Array
from checks.core.evidence import FitTest, Row
from checks.stats.score_statistics import SDS, TAIL_MASS, ScoreStatistics
from checks.stats.scores import Kind, Quantity

_AGREEING = 1 / 3
"""A row's own mean or sd is quoted if it shows at least this share of what the scores show."""
_FAR_OFF = 5.0
"""Scores whose mean is this far from 0 are clipped or squeezed, so their spread says nothing."""


@dataclass(frozen=True)
class Tests:
    """The values of one test statistic, for each quantity or each pair of quantities."""

    tally: ScoreStatistics
    statistic: str
    aspect: str
    p_values: Array
    excess: Array
    """Over the exact value."""
    errors: Array
    starts: Array | None = None
    """For gaps: the mass below each, or NaN for many small ones."""

    def kind(self, place: int) -> Kind:
        """Return the kind of score that the test at `place` is about."""
        if self.aspect != "dependence":
            return self.tally.quantities[place].kind
        return max(Kind.CONDITIONAL, self.tally.quantities[self.tally.pairs[0][place]].kind)


@dataclass(frozen=True)
class TestDescriber:
    """Turns test statistics into findings, using the summary's means and quantiles."""

    rows: Mapping[str, Row]
    quantile: Callable[[str, float], float | None]
    """From an element and a probability to the exact quantile, if that is known."""

    def test(self, tests: Tests, place: int) -> FitTest:
        """Return the test at `place`, with its finding in words."""
        if tests.aspect == "dependence":
            return self._of_pair(tests, place)
        quantity, aspect = tests.tally.quantities[place], tests.aspect
        size, error = float(tests.excess[place]), float(tests.errors[place])
        if aspect in ("location", "scale"):
            aspect, size, error, words = self._mean_or_sd(tests, place)
        elif aspect == "tails":
            words = (
                f"{tests.statistic} {TAIL_MASS:.1%} tail holds {TAIL_MASS + size:.1%} of the draws"
            )
        elif tests.statistic == "skew":
            words = f"skewed too far to the {'right' if size > 0 else 'left'}"
        elif tests.statistic == "peak":
            words = "too peaked, with heavy tails" if size > 0 else "too flat, with light tails"
        elif aspect == "extremes":
            words = f"furthest draw is as rare as a normal one {size:.1f} sd out"
        else:
            words = self._gap(quantity, size, tests, place)
        return FitTest(
            quantity=f"{quantity.name} given {quantity.given}" if quantity.given else quantity.name,
            aspect=aspect,
            p_value=tests.p_values[place],
            finding=self._blaming_dependence(quantity, words),
            elements=self._elements(quantity),
            size=size,
            error=None if aspect in ("extremes", "gaps") else error,
            region_start=None if np.isnan(start := self._start(tests, place)) else start,
        )

    def _mean_or_sd(self, tests: Tests, place: int) -> tuple[str, float, float, str]:
        """Return the aspect that is off, its size and standard error, and the same in words."""
        quantity, tally = tests.tally.quantities[place], tests.tally
        shift, squares = tally.single.means.mean[:2, place] * SDS[:2]
        stretch = np.sqrt(max(0.0, 1 + squares - shift**2)) - 1
        row = self.rows.get(quantity.name) if quantity.kind == Kind.MARGINAL else None
        exact = row.exact if row and not row.note and row.exact and row.exact.sd > 0 else None
        # Only a plain parameter has a mean and an sd to hold the words to.
        of_scores = "" if row is None else ", going by its quantiles"
        # A shift alone moves the mean of z² too, and should be reported as what it is.
        error = float(tests.errors[place] / (2 * max(1 + stretch, 0.5)))
        shifted = shift**2 > abs(2 * stretch) and abs(stretch) < 4 * error
        if row and row.exact and (width := row.exact.q95 - row.exact.q05) > 0:
            # A shift also squeezes a skewed distribution's scores, so the draws' spread decides.
            changes = [(row.sampled.q95 - row.sampled.q05) / width - 1, row.errors[1]]
            spread_is_off = any(change * stretch > _AGREEING * stretch**2 for change in changes)
            shifted |= not spread_is_off and shift**2 > 9 * tally.single.means.variance[0, place]
        else:
            shifted |= abs(shift) > _FAR_OFF
        if tests.aspect == "location" or shifted:
            error = float(np.sqrt(tally.single.means.variance[0, place]))
            if (
                row
                and exact
                and (own := (row.sampled.mean - exact.mean) / exact.sd) / shift > _AGREEING
            ):
                words = f"mean is {_sds(own)}, at {_apart(row.sampled.mean, exact.mean)}"
                return "location", own, error * own / shift, words
            return (
                "location",
                shift,
                error,
                f"{'centre' if row else 'mean'} is {_sds(shift)}{of_scores}",
            )
        if row and exact and (own := row.sampled.sd / exact.sd - 1) / stretch > _AGREEING:
            words = f"sd is {_share(own)}, at {_apart(row.sampled.sd, exact.sd)}"
            return "scale", own, error * own / stretch, words
        return (
            "scale",
            stretch,
            error,
            f"{'spread' if row else 'sd'} is {_share(stretch)}{of_scores}",
        )

    @staticmethod
    def _start(tests: Tests, place: int) -> float:
        """Return the probability below the empty region that a test found, or NaN if none."""
        return np.nan if tests.starts is None else float(tests.starts[place])

    def _gap(self, quantity: Quantity, mass: float, tests: Tests, place: int) -> str:
        if np.isnan(start := self._start(tests, place)):
            return f"the draws are too sparse in places: {_percent(mass)} of the mass has none"
        if start == 0 or start + mass > 1 - 1e-9:
            side, beyond, edge = (
                ("lowest", "below", mass) if start == 0 else ("highest", "above", start)
            )
            words, ends = f"no draw is in the {side} {_percent(mass)} of the mass", [edge]
        else:
            words, beyond = (
                f"no draw is in a region that holds {_percent(mass)} of the mass",
                "around",
            )
            ends = [start + mass / 2]
        named = quantity.kind == Kind.MARGINAL and 0 < ends[0] < 1 and tests.p_values[place] < 0.01
        value = self.quantile(quantity.name, ends[0]) if named else None
        return words if value is None else f"{words}, {beyond} {value:.4g}"

    def _of_pair(self, tests: Tests, place: int) -> FitTest:
        first, second = (tests.tally.quantities[side[place]] for side in tests.tally.pairs)
        size, a, b = float(tests.excess[place]), first.name, second.name
        side, grows = ("high", "grows") if size > 0 else ("low", "shrinks")
        words = {
            "correlation": f"their correlation is too {side}",
            "spread on first": f"the spread of {b} {grows} as {a} rises, more than it should",
            "spread on second": f"the spread of {a} {grows} as {b} rises, more than it should",
            "spreads": f"they are far out together too {'often' if size > 0 else 'seldom'}",
        }[tests.statistic]
        return FitTest(
            quantity=f"{a} with {b}",
            aspect="dependence",
            p_value=tests.p_values[place],
            finding=f"the dependence is wrong: {words}",
            elements=self._elements(first, second),
            size=size,
            error=tests.errors[place],
        )

    def _blaming_dependence(self, quantity: Quantity, words: str) -> str:
        """Blame the dependence for a conditional score, which leads only if no margin is off."""
        if quantity.kind != Kind.CONDITIONAL:
            return words
        return f"the dependence is wrong: {'conditionally, ' if quantity.given else ''}{words}"

    def _elements(self, *quantities: Quantity) -> list[str]:
        return [quantity.name for quantity in quantities if quantity.name in self.rows]


def _sds(shift: float) -> str:
    digits = 2 if abs(shift) >= 0.03 else 3
    return f"{abs(shift):.{digits}f} sd too {'high' if shift > 0 else 'low'}"


def _share(stretch: float) -> str:
    return f"{_percent(abs(stretch))} too {'high' if stretch > 0 else 'low'}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _apart(sampled: float, exact: float) -> str:
    """Return both numbers, with digits enough to show their difference."""
    lost = np.log10(max(abs(sampled), abs(exact)) / abs(sampled - exact))
    digits = int(np.clip(lost + 3, 3, 17))
    return f"{sampled:.{digits}g} for {exact:.{digits}g}"
