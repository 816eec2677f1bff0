"""One step, applied to exact posterior draws until its resolution is reached."""

import math

import numpy as np
from scipy import stats

from checks.core.arrays import Array, Points, count, describe, rows, take
from checks.core.crashes import explain, traceback_of
from checks.core.evidence import GoodnessOfFitResult
from checks.core.outcome import crash_cause
from checks.core.policy import Policy
from checks.core.progress import progress
from checks.core.sequential import AlphaSpending, Experiment, Growth, OneTest, run_experiment
from checks.findings.finding import Finding
from checks.findings.general import CRASHED
from checks.findings.steps import ROWS_DEPENDENT, STEP_LEAVES_SUPPORT
from checks.invariance.kernels import Moves, Transition
from checks.invariance.paired_test import PairedDifference, PairedTest
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator

_GLANCE = 2000
"""The fewest sweeps after which a step that is certainly wrong is given up."""
_FIRST = 20_000
_BUDGET = 25
"""The most sweeps, as a multiple of 100 / resolution². A Gibbs step needs under one."""
_MARGIN = 1.2
"""Each later test has a lower level, and so needs more sweeps than the last one suggests."""
_CALLS, _FEWEST_ROWS, _CONFIRMED = 60, 256, 1e-4
"""To confirm a rejection call by call: the calls, the rows in each, and the level."""
_INWARDS = 1e-9


class InvarianceTest(Experiment):
    """The sweeps made so far with one step, and what they have shown."""

    def __init__(
        self,
        name: str,
        step: Transition,
        simulator: Simulator,
        quantities: Quantities,
        rng: np.random.Generator,
    ) -> None:
        self.name, self._rng, self.traceback = name, rng, ""
        self._step, self._simulator, self._quantities = step, simulator, quantities
        self.paired = PairedTest(quantities.features)
        self.fits: list[GoodnessOfFitResult] = []
        self.returned: set[str] = set()
        """The variables that the step gave values for."""
        self.strangers: set[str] = set()
        self.unsound = 0
        """Starts too extreme for their density to be computed."""
        self.fault: Finding | None = None
        """What overrules the tests: an exception, an impossible value, or dependent rows."""
        self.last: tuple[Points, Points] = {}, {}
        """The last batch, before and after."""

    @property
    def updated(self) -> set[str]:
        """The variables that the step has moved."""
        return {element.variable for element in self.paired.elements(moved=True)}

    @property
    def rejections(self) -> list[PairedDifference]:
        """The tests that reject at the last look, the plainest first."""
        level = self.fits[-1].level
        return [change for change in self.paired.changes(level) if change.adjusted < level]

    @property
    def size(self) -> int:
        return self.paired.pairs

    def run(self, policy: Policy, sweeps: int | None) -> None:
        """Make `sweeps` steps or, with None, as many as the policy's resolution needs."""
        if sweeps:
            self.fits = run_experiment(self, OneTest(policy), Growth(sweeps, sweeps)).fits
            return
        unit = 100 / policy.resolution**2
        first = min(max(round(2 * unit), _GLANCE), _FIRST)
        growth = Growth(first, _BUDGET * unit, _MARGIN, glance=_GLANCE)
        self.fits = run_experiment(self, AlphaSpending(policy), growth).fits

    def extend(self, total: int) -> None:
        """Go on to `total` sweeps, unless the step raises or leaves the support on the way."""
        with progress(f"Testing {self.name}", total) as advance:
            advance(self.size)
            while self.size < total and not self.fault:
                size = min(self._quantities.batch, total - self.size)
                self._add(size, self._rng)
                advance(size)

    def test(self, level: float) -> GoodnessOfFitResult:
        return self.paired.fit(level)

    def limit(self, fit: GoodnessOfFitResult) -> float:
        return 0 if self.fault or not fit.ess else math.inf

    def confirm_by_calls(self) -> None:
        """Withdraw a rejection that does not hold when each call of the step counts as one draw.

        The tests take the pairs to be independent. The rows of one call are not, if the step gives
        them the same random numbers.
        """
        if self.fault or not self.fits[-1].rejects:
            return
        found, differences = self.rejections[0], []
        for _ in range(_CALLS):
            call = InvarianceTest(
                self.name, self._step, self._simulator, self._quantities, self._rng
            )
            call.extend(max(_FEWEST_ROWS, 4 * self.size // _CALLS))
            differences.append(np.sign(found.statistic) * call.paired.difference(found))
        if not stats.ttest_1samp(differences, 0, alternative="greater").pvalue < _CONFIRMED:
            self.fault = ROWS_DEPENDENT(found.label, calls=_CALLS)

    def _add(self, size: int, rng: np.random.Generator) -> None:
        starts = self._simulator.draw(size, rng)
        with np.errstate(all="ignore"):
            moves = self._step(starts, rng)
        ends = starts | moves.values
        before, after = self._quantities(starts), self._quantities(ends)
        self.returned |= moves.values.keys()
        self.strangers |= moves.strangers
        self.unsound += int(before[:, -1].sum())
        self.last = starts, ends
        self.fault = self._failure(starts, moves, before[:, -1] == 0)
        # Where exact draws themselves lose their density, only the share of such states is tested.
        if not (self.fault or self.unsound or self._quantities.fragile):
            self.fault = self._impossible(starts, ends, after[:, -1] == 1)
        self.paired.add(before, after)
        self._quantities.add_controls(self.paired, rng)

    def _failure(self, starts: Points, moves: Moves, sound: Array) -> Finding | None:
        if not (failed := [place for place in moves.failures if sound[place]]):
            return None
        error, total = moves.failures[failed[0]], count(starts)
        self.traceback = traceback_of(error)
        if not moves.values:  # It raised at once, and was tried no further.
            total = len(moves.failures)
        return CRASHED(
            self.name,
            cause=crash_cause(error),
            size=len(failed) / total,
            error=2 * len(failed) ** 0.5 / total,
            detail=f"the step raised at {len(failed):,} of {total:,} exact draws, first at "
            f"{describe(take(starts, failed[0]))}: {explain(error)}",
        )

    @np.errstate(all="ignore")
    def _impossible(self, starts: Points, ends: Points, lost: Array) -> Finding | None:
        if not lost.any():
            return None
        # A value that has only rounded onto a bound comes back inside when it is moved a hair.
        simulator, starts, ends = self._simulator, take(starts, lost), take(ends, lost)
        inwards = {
            name: ends[name] + _INWARDS * (starts[name] - ends[name])
            for name in simulator.names
            if name not in simulator.space.discrete
        }
        outside = np.flatnonzero(self._quantities(ends | inwards)[:, -1])
        if not len(outside):
            return None
        start, end = take(starts, outside[:1]), take(ends, outside[:1])
        changed = [n for n in simulator.names if (rows(start[n]) != rows(end[n])).any()]
        # Name the variables that are impossible by themselves, if any are.
        alone = [name for name in changed if self._quantities(start | {name: end[name]})[0, -1]]
        return STEP_LEAVES_SUPPORT(
            ", ".join(alone or changed),
            end=describe({name: end[name][0] for name in alone or changed}),
            start=describe(take(start, 0)),
        )
