"""The experiment of `verify_step`: one step, applied to many exact posterior draws."""

import math
from copy import replace

import numpy as np
from scipy import stats

from checks.core.arrays import Array, Points, describe, take
from checks.core.crashes import explain, traceback_of
from checks.core.evidence import GoodnessOfFitResult
from checks.core.outcome import crash_cause
from checks.core.policy import Policy
from checks.core.progress import progress
from checks.core.sequential import AlphaSpending, Experiment, Growth, OneTest, run_experiment
from checks.findings.finding import Finding
from checks.findings.general import CRASHED
from checks.findings.steps import ROWS_DEPENDENT, STEP_LEAVES_SUPPORT
from checks.invariance.differences import PairedDifference
from checks.invariance.kernels import Extra, Moves, Transition
from checks.invariance.paired_test import PairedTest
from checks.invariance.quantities import Quantities
from checks.model.outliers import far_out
from checks.model.simulation import Simulator
from checks.model.support import impossible_values, is_moderate

_GLANCE = 2000
"""The fewest sweeps after which a step that is certainly wrong is given up."""
_FIRST = 20_000
_BUDGET = 25
"""The most sweeps, as a multiple of 100 / resolution². A Gibbs step needs under one."""
_MARGIN = 1.2
"""Each later test has a lower level, and so needs more sweeps than the last one suggests."""
_CALLS, _FEWEST_ROWS, _CONFIRMED = 60, 256, 1e-4
"""To confirm a rejection call by call: the calls, the rows in each, and the level."""
_RETURNS = 60
"""The most steps in which a case may come back to its region. Those that do not are lost."""
_MOST_LOST = 0.2
"""If a larger share of the cases is lost, the rest say too little about the step."""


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
        self.extras: dict[tuple[str, frozenset[str]], Extra] = {}
        """What else it returned, by name and by the variables that the same call left out."""
        self.untestable = 0
        """The number of starts that were too extreme for their density to be computed."""
        self.fault: Finding | None = None
        """What overrules the tests: an exception, an impossible value, or dependent rows."""
        self.outlier: Finding | None = None
        """A value so far out that it convicts the step by itself."""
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
        """Go on to `total` sweeps, unless a single call shows a fault on the way."""
        with progress(f"Testing {self.name}", total) as advance:
            advance(self.size)
            while self.size < total and not (self.fault or self.outlier):
                size = min(self._quantities.batch, total - self.size)
                self._add(size, self._rng)
                advance(size)

    def test(self, level: float) -> GoodnessOfFitResult:
        return self.paired.fit(level)

    def limit(self, fit: GoodnessOfFitResult) -> float:
        hopeless = not fit.ess or self.paired.lost > _MOST_LOST * self.size
        return 0 if self.fault or self.outlier or hopeless else math.inf

    def lost_too_many(self) -> bool:
        """Return whether so many cases never came back to their region that a pass is in doubt."""
        if not self.paired.lost:
            return False
        level = self.fits[-1].level
        suspect = any(c.adjusted < level for c in self.paired.changes(level, False))
        return suspect or self.paired.lost > _MOST_LOST * self.size

    def passes_without(self, names: set[str]) -> bool:
        """Return whether as many sweeps pass if their updates of these variables are undone."""

        def undone(cases: Points, rng: np.random.Generator) -> Moves:
            moves = self._step(cases, rng)
            return replace(moves, values={n: v for n, v in moves.values.items() if n not in names})

        test = self._fresh(undone)
        test.extend(self.size)
        return not (test.fault or test.outlier or test.test(self.fits[-1].level).rejects)

    def confirm_by_calls(self) -> None:
        """Withdraw a rejection that does not hold when each call of the step counts as one draw.

        The tests take the pairs to be independent. The rows of one call are not, if the step gives
        them the same random numbers.
        """
        if self.fault or self.outlier or not self.fits[-1].rejects:
            return
        found, differences = self.rejections[0], []
        for _ in range(_CALLS):
            call = self._fresh(self._step)
            call.extend(max(_FEWEST_ROWS, 4 * self.size // _CALLS))
            differences.append(np.sign(found.statistic) * call.paired.difference(found))
        if not stats.ttest_1samp(differences, 0, alternative="greater").pvalue < _CONFIRMED:
            self.fault = ROWS_DEPENDENT(found.label, calls=_CALLS)

    def _fresh(self, step: Transition) -> InvarianceTest:
        return InvarianceTest(self.name, step, self._simulator, self._quantities, self._rng)

    @np.errstate(all="ignore")
    def _add(self, size: int, rng: np.random.Generator) -> None:
        starts = self._simulator.draw(size, rng)
        moves = self._step(starts, rng)
        ends = starts | moves.values
        before, after = self._quantities(starts), self._quantities(ends)
        self.returned |= moves.values.keys()
        self.extras |= {(extra.name, extra.omitted): extra for extra in moves.extras}
        self.untestable += int(before[:, -1].sum())
        self.last = starts, ends
        fair = (before[:, -1] == 0) & is_moderate(self._simulator, starts)
        suspect = fair & (after[:, -1] == 1)
        self.fault = self._crash(starts, moves, fair) or self._impossible(starts, ends, suspect)
        if not self.fault and fair.any():
            pairs = take(ends, fair), take(starts, fair)
            self.outlier = far_out(self._simulator, *pairs, "the step", rng)
        if not self.fault:
            away, returns = self._returns(starts, ends, rng)
            if away.size:
                after[away] = self._quantities(returns)
        self.paired.add(before, after)
        self._quantities.add_controls(self.paired, rng)

    def _crash(self, starts: Points, moves: Moves, fair: Array) -> Finding | None:
        """Return a finding if the step raised at any of the fair starts, or at all that it met."""
        if not (failed := [place for place in moves.failures if fair[place] or not moves.values]):
            return None
        error = moves.failures[failed[0]]
        total = len(fair) if moves.values else len(moves.failures)
        self.traceback = traceback_of(error)
        return CRASHED(
            self.name,
            cause=crash_cause(error),
            size=len(failed) / total,
            error=2 * len(failed) ** 0.5 / total,
            detail=f"the step raised at {len(failed):,} of {total:,} exact draws, first at "
            f"{describe(take(starts, failed[0]))}: {explain(error)}",
        )

    def _impossible(self, starts: Points, ends: Points, suspect: Array) -> Finding | None:
        """Return a finding if the model rules out any of the suspect ends."""
        if not suspect.any():
            return None
        starts, ends = take(starts, suspect), take(ends, suspect)
        if found := impossible_values(self._simulator, starts, ends, self._quantities.fragile):
            place, values = found
            start = describe(take(starts, place))
            return STEP_LEAVES_SUPPORT(", ".join(values), end=describe(values), start=start)
        return None

    def _returns(
        self, starts: Points, ends: Points, rng: np.random.Generator
    ) -> tuple[Array, Points]:
        """Return the places of the cases that left their region, and the states where they return.

        A case that does not return stays at its start, and is counted as lost.
        """
        simulator = self._simulator
        levels = simulator.regions(starts, rng)
        away = np.flatnonzero(simulator.log_weight(ends) < levels)
        returns, levels, places = take(starts, away), levels[away], np.arange(len(away))
        cases = Moves(take(ends, away)).applied_to(returns)
        for _ in range(_RETURNS):
            # One that has underflowed or overflowed is given up, as the step may not expect it.
            going = is_moderate(simulator, cases) if places.size else places
            self.paired.lost += int(len(places) - going.sum())
            if not (places := places[going]).size:
                break
            cases = take(cases, going)
            cases = self._step(cases, rng).applied_to(cases)
            back = simulator.log_weight(cases) >= levels[places]
            for name in simulator.names:
                returns[name][places[back]] = cases[name][back]
            cases, places = take(cases, ~back), places[~back]
        self.paired.lost += len(places)
        return away, returns
