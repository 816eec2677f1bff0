"""Findings of the checks on simulated data: `verify_step` and `calibrate`."""

from checks.findings import draws
from checks.findings.finding import Code, ExperimentCodes, Verdict

STEP_NOT_INVARIANT = Code(
    "step-not-invariant",
    Verdict.SAMPLER_MISMATCH,
    meaning="Exact posterior draws no longer follow the posterior after the step.",
    advice="Check the named variable's update with `checks.verify_conditional`. Look for a stale "
    "value of another variable, and in a Metropolis step for a lost Jacobian or proposal ratio.",
)
STEP_LEAVES_SUPPORT = Code(
    "step-leaves-support",
    Verdict.SAMPLER_MISMATCH,
    meaning="The step returned a value to which the model gives no probability.",
    advice="Call the step at the state in the message. It must reject such a proposal.",
    wording="the step returned {end}, which the model rules out, from {start}",
)
STEP_NEVER_MOVES = Code(
    "step-never-moves",
    Verdict.INCONCLUSIVE,
    meaning="The step, or its update of some element, always returned the value it was given.",
    advice="Check that the step returns its new values, and that its proposals are small enough to "
    "be accepted. To test one block alone, return only the variables that it updates.",
)
ROWS_DEPENDENT = Code(
    "rows-dependent",
    Verdict.INCONCLUSIVE,
    meaning="A step that moves many rows at once failed the test, but not call by call.",
    advice="Give each row its own random numbers, or use `rows=False`.",
    wording="the distribution of {subject} seemed to move, but not over {calls} more calls: the "
    "step's rows may share random numbers. Give each its own, or use rows=False",
)
TOO_FEW_SWEEPS = Code(
    "too-few-sweeps",
    Verdict.INCONCLUSIVE,
    meaning="No test rejects, but the step moves too little for the resolution to be reached.",
    advice="Ask for as many sweeps as the message says, take larger steps, or ask for a coarser "
    "resolution.",
)
RANKS_NOT_UNIFORM = Code(
    "ranks-not-uniform",
    Verdict.SAMPLER_MISMATCH,
    meaning="In simulation-based calibration, the true values do not rank as posterior draws do.",
    advice="Look at `result.plot()` for the direction of the error, and then test the sampler's "
    "steps one at a time with `checks.verify_step`.",
)
TOO_FEW_SIMULATIONS = Code(
    "too-few-simulations",
    Verdict.INCONCLUSIVE,
    meaning="No test rejects, but there were too few simulations for the resolution.",
    advice="Leave out `simulations=`, so that as many are run as the resolution needs.",
)
SIMULATIONS_UNMIXED = Code(
    "simulations-unmixed",
    Verdict.INCONCLUSIVE,
    meaning="The chains did not mix on too many of the simulated data sets.",
    advice="Raise `draws=` and `tune=`, or narrow priors that simulate extreme data.",
)
SIMULATIONS_CRASHED = Code(
    "simulations-crashed",
    Verdict.ERROR,
    meaning="The sampler raised an exception on simulated data sets. The size is their share.",
    advice="Mend the line that the message names, or narrow priors that simulate extreme data.",
    wording="the sampler failed in {failed:,} of {tried:,} simulations, first in {detail}",
)

SWEEPS = ExperimentCodes(STEP_NOT_INVARIANT, TOO_FEW_SWEEPS, draws.CHAINS_UNMIXED, "sweeps")
SIMULATIONS = ExperimentCodes(
    RANKS_NOT_UNIFORM, TOO_FEW_SIMULATIONS, SIMULATIONS_UNMIXED, "simulations"
)
