"""The one decision ladder: from checks and fits to a verdict, and its reason in words."""

import math
from collections.abc import Sequence

from checks.core.evidence import Check, FitTest, GoodnessOfFitResult, promised_gap
from checks.core.policy import Policy
from checks.core.record import Verdict

_CERTAIN = 1e-8


def of_checks(checks: Sequence[Check]) -> tuple[Verdict, str] | None:
    """The verdict that the deterministic checks force, if they force one."""
    for outcome, verdict in ((False, Verdict.FORMULA_MISMATCH), (None, Verdict.INCONCLUSIVE)):
        for check in checks:
            if check.passed is outcome:
                return verdict, check.message
    return None


def decide(
    fit: GoodnessOfFitResult, policy: Policy, blame: Verdict, unit: str = "draws"
) -> tuple[Verdict, str]:
    """The verdict of one fit: unmixed, else rejected, else too coarse, else agreement.

    `blame` is the verdict of a rejection. `unit` names what there would have to be more of.
    """
    goal = policy.resolution
    needed = f"about {draws_needed(fit, goal):,} {unit}" if fit.reached > goal else ""
    if fit.unmixed:
        return Verdict.INCONCLUSIVE, (
            f"{fit.unmixed} after {fit.chains} × {fit.draws:,} {unit}; it takes longer chains"
            f"{f' ({needed} in all)' if needed else ''}, or a sampler that mixes better"
        )
    if fit.rejects:
        return blame, finding(fit)
    if needed:
        return Verdict.INCONCLUSIVE, (
            f"too few effective {unit} ({fit.ess:,.0f}): only an "
            f"error of {resolution(fit)} would have shown, and agreement needs {goal:g}; "
            f"{needed} would settle it{_coarser(fit)}"
        )
    return Verdict.AGREE, f"no test rejects; an error of {resolution(fit)} would have shown"


def resolution(fit: GoodnessOfFitResult) -> str:
    mean, sd, gap = fit.resolution.mean, fit.resolution.sd, fit.resolution.gap
    spread = "over 100%" if sd >= 1 else f"{sd:.1%}" if sd >= 0.01 else f"{sd:.2%}"
    missed = f", or a missed region of {100 * gap:.2g}%," if gap else ""
    return f"{mean:.2g} sd in a mean or {spread} in an sd{missed}"


def finding(fit: GoodnessOfFitResult) -> str:
    """The plainest finding. An empty region is added, since it says where the fault lies."""
    worst, *others = fit.tests
    p_value = "p < 1e-300" if fit.p_value == 0 else f"p = {fit.p_value:.1g}"
    words = f"{worst.quantity}: {worst.finding} ({p_value})"
    for test in others if worst.aspect != "gaps" else ():
        if test.aspect == "gaps" and test.quantity == worst.quantity and _is_a_hole(test):
            return f"{words}; {test.finding}"
    return words


def growth_needed(fit: GoodnessOfFitResult, goal: float) -> float:
    """How many times longer a run must be to reach the resolution `goal`."""
    # What shrinks as 1 / √n is the error of the mean of z², not the sd's resolution itself.
    spread, wanted = (1 - (1 + sd) ** -2 for sd in (fit.resolution.sd, goal))
    growth = max(fit.resolution.mean / goal, spread / wanted) ** 2
    return float(max(growth, fit.resolution.gap / promised_gap(goal)))


def draws_needed(fit: GoodnessOfFitResult, goal: float) -> int:
    """About how many draws in all would reach the resolution `goal`."""
    needed = fit.chains * fit.draws * max(1.5, growth_needed(fit, goal))
    return int(round(needed, 1 - int(math.log10(needed))))


def _coarser(fit: GoodnessOfFitResult) -> str:
    """The resolution that these draws would do for, as the option that asks for it."""
    if not fit.reached < 0.8:
        return ""
    unit = 10.0 ** (math.floor(math.log10(fit.reached)) - 1)
    enough = f"{math.ceil(1.15 * fit.reached / unit) * unit:.3g}"
    return f", or ask for less with resolution={enough} (--resolution {enough})"


def _is_a_hole(test: FitTest) -> bool:
    """One certain gap. Many small ones are only the thinning that a wrong mean or sd brings."""
    return test.p_value < _CERTAIN and test.finding.startswith("no draw")
