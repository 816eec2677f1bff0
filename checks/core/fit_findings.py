"""What a goodness-of-fit test shows: a finding, or evidence at a stated resolution."""

import math

from checks.core.evidence import GoodnessOfFitResult
from checks.findings.finding import ExperimentCodes, Finding

_NO_SD = 1e-4
"""No run reaches so fine a resolution for an sd, so one below this was not tested."""


def findings_of_fit(fit: GoodnessOfFitResult, goal: float, codes: ExperimentCodes) -> list[Finding]:
    """Return why a test is no evidence at the resolution `goal`, or nothing if it is.

    Chains that have not mixed come first, since their p-values mean nothing.
    """
    unit = codes.unit
    needed = f"about {fit.draws_needed(goal):,} {unit}" if not fit.reached <= goal else ""
    if fit.unmixed:
        detail = (
            f"{fit.unmixed} after {fit.chains} × {fit.draws:,} {unit}; it takes longer chains"
            f"{f' ({needed} in all)' if needed else ''}, or a sampler that mixes better"
        )
        return [codes.unmixed(f"the {unit}", detail=detail)]
    if fit.rejects:
        worst = fit.tests[0]
        return [
            codes.rejected(
                worst.quantity,
                cause=worst.aspect,
                size=worst.size,
                error=worst.error,
                detail=describe_rejection(fit),
            )
        ]
    if needed:
        detail = (
            f"too few effective {unit} ({fit.ess:,.0f}): only an error of "
            f"{describe_resolution(fit)} would have shown, and agreement needs {goal:g}; "
            f"{needed} would settle it{_coarser_option(fit)}"
        )
        return [codes.too_short(f"the {unit}", size=fit.reached, detail=detail)]
    return []


def describe_pass(fit: GoodnessOfFitResult) -> str:
    """Say how large an error a test that passed could have seen."""
    return f"no test rejects; an error of {describe_resolution(fit)} would have shown"


def describe_resolution(fit: GoodnessOfFitResult) -> str:
    """Give the smallest errors in a mean, an sd and a region's mass that would have shown."""
    mean, sd, gap = fit.resolution.mean, fit.resolution.sd, fit.resolution.gap
    spread = "over 100%" if sd >= 1 else f"{sd:.1%}" if sd >= 0.01 else f"{sd:.2%}"
    missed = f", or a missed region of {100 * gap:.2g}%," if gap else ""
    # A binary variable has no sd apart from its mean, and so no resolution for one.
    in_sd = f" or {spread} in an sd" if sd > _NO_SD else ""
    return f"{mean:.2g} sd in a mean{in_sd}{missed}"


def describe_rejection(fit: GoodnessOfFitResult) -> str:
    """Give the plainest error found, and any empty region, which says where the fault lies."""
    worst = fit.tests[0]
    p_value = "p < 1e-300" if fit.p_value == 0 else f"p = {fit.p_value:.1g}"
    words = f"{worst.quantity}: {worst.finding} ({p_value})"
    return f"{words}; {empty.finding}" if (empty := fit.empty_region) else words


def _coarser_option(fit: GoodnessOfFitResult) -> str:
    """Name the option that asks for no finer a resolution than these draws reach."""
    if not fit.reached < 0.8:
        return ""
    unit = 10.0 ** (math.floor(math.log10(fit.reached)) - 1)
    enough = f"{math.ceil(1.15 * fit.reached / unit) * unit:.3g}"
    return f", or ask for less with resolution={enough} (--resolution {enough})"
