"""One step, applied to exact posterior draws until its resolution is reached."""

import numpy as np
from scipy import stats

from checks.core.arrays import Array, Points, count, describe, rows, take
from checks.core.crashes import explain
from checks.core.decision import growth_needed
from checks.core.evidence import GoodnessOfFitResult
from checks.core.policy import Policy
from checks.core.record import Verdict
from checks.distributions.consistency import CERTAIN
from checks.distributions.model_consistency import MARGIN, counting
from checks.invariance.kernels import Moves, Transition
from checks.invariance.paired_test import PairedDifference, PairedTest
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator

_GLANCE = 2000
"""The fewest sweeps after which a step that is certainly wrong is given up."""
_FIRST = 20_000
_LOOKS = (0.6, 0.25, 0.1, 0.05)
"""The share of the level that each test of the growing run may spend."""
_BUDGET = 25
"""The most sweeps, as a multiple of 100 / resolution². A Gibbs step needs under one."""
_CALLS, _FEWEST_ROWS, _CONFIRMED = 60, 256, 1e-4
"""To confirm a rejection call by call: the calls, the rows in each, and the level."""
_INWARDS = 1e-9


class InvarianceTest:
    """The sweeps made so far with one step, and what they have shown."""

    def __init__(self, step: Transition, simulator: Simulator, quantities: Quantities) -> None:
        self._step, self._simulator, self._quantities = step, simulator, quantities
        self.paired = PairedTest(quantities.features)
        self.fits: list[GoodnessOfFitResult] = []
        self.returned: set[str] = set()
        """The variables that the step gave values for."""
        self.strangers: set[str] = set()
        self.unsound = 0
        """Starts too extreme for their density to be computed."""
        self.fault: tuple[Verdict, str] | None = None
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

    def run(
        self, policy: Policy, sweeps: int | None, rng: np.random.Generator, words: str | None
    ) -> None:
        """Make `sweeps` steps or, with None, as many as the policy's resolution needs.

        Progress is shown under `words`, if there are any.
        """
        paired, unit = self.paired, 100 / policy.resolution**2
        total = sweeps or min(max(round(2 * unit), _GLANCE), _FIRST)
        for share in (1.0,) if sweeps else _LOOKS:
            stopped = self._extend(total, rng, words, may_stop=not sweeps)
            self.fits.append(fit := paired.fit(share * policy.case_alpha))
            if stopped or fit.rejects or not policy.resolution < fit.reached or not fit.ess:
                return
            # The next look has a lower level, and so needs more.
            total = round(total * MARGIN * 1.15 * growth_needed(fit, policy.resolution))
            if total > _BUDGET * unit:
                return

    def confirm_by_calls(self, rng: np.random.Generator) -> None:
        """Withdraw a rejection that does not hold when each call of the step counts as one draw.

        The tests take the pairs to be independent. The rows of one call are not, if the step gives
        them the same random numbers.
        """
        if self.fault or not self.fits[-1].rejects:
            return
        found, differences = self.rejections[0], []
        for _ in range(_CALLS):
            call = InvarianceTest(self._step, self._simulator, self._quantities)
            call._extend(max(_FEWEST_ROWS, 4 * self.paired.pairs // _CALLS), rng, None, False)
            differences.append(np.sign(found.statistic) * call.paired.difference(found))
        if not stats.ttest_1samp(differences, 0, alternative="greater").pvalue < _CONFIRMED:
            self.fault = (
                Verdict.INCONCLUSIVE,
                (
                    f"the law of {found.label} seemed to move, but not over {_CALLS} more calls: "
                    "the step's rows may share random numbers. Give each its own, or use rows=False"
                ),
            )

    def _extend(
        self, total: int, rng: np.random.Generator, words: str | None, may_stop: bool
    ) -> bool:
        """Go on to `total` sweeps. True if the step was found wrong on the way."""
        paired, glance = self.paired, max(_GLANCE, 2 * self.paired.pairs)
        with counting(words, total - paired.pairs) as advance:
            while paired.pairs < total and not self.fault:
                size = min(self._quantities.batch, total - paired.pairs)
                self._add(size, rng)
                advance(size)
                if may_stop and paired.pairs >= glance:
                    if paired.fit(CERTAIN).rejects:
                        return True
                    glance *= 2
        return bool(self.fault)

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

    def _failure(self, starts: Points, moves: Moves, sound: Array) -> tuple[Verdict, str] | None:
        if not (failed := [place for place in moves.failures if sound[place]]):
            return None
        return Verdict.ERROR, (
            f"the step raised at {len(failed):,} of {count(starts):,} exact draws, first at "
            f"{describe(take(starts, failed[0]))}: {explain(moves.failures[failed[0]])}"
        )

    @np.errstate(all="ignore")
    def _impossible(self, starts: Points, ends: Points, lost: Array) -> tuple[Verdict, str] | None:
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
        return Verdict.SAMPLER_MISMATCH, (
            f"the step returned {describe({name: end[name][0] for name in alone or changed})}, "
            f"which the model rules out, from {describe(take(start, 0))}"
        )
