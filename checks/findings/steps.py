"""Findings of the checks on simulated data: `verify_step` and `calibrate`."""

from checks.findings.finding import Code, ExperimentCodes, Verdict

STEP_NOT_INVARIANT = Code(
    "step-not-invariant",
    Verdict.SAMPLER_MISMATCH,
    meaning="Exact posterior draws no longer follow the posterior after the step. The size is the "
    "change that one step makes: in sds for a mean, as a share for an sd, or in a correlation.",
    advice="Check the named variable's update with `checks.verify_conditional`. Look for a stale "
    "value of another variable, and in a Metropolis step for a lost Jacobian or proposal ratio.",
)
STALE_VALUE = Code(
    "stale-value",
    Verdict.SAMPLER_MISMATCH,
    meaning="A sweep failed the test, and it draws one variable from the old value of another "
    "that it has already updated. The subject is that other variable, and the cause is the one "
    "that is drawn from it.",
    advice="Give each update the newest value of every variable, and compute again anything that "
    "was derived from the old one, such as counts, residuals or a log density.",
    wording="the sweep uses a stale {subject}: it updates {subject}, and then draws {reader} from "
    "the old value. Use the new {subject} there. After the sweep, {detail}",
)
DRAW_FAR_OUT = Code(
    "draw-far-out",
    Verdict.SAMPLER_MISMATCH,
    meaning="A step or a sampler returned a value so far out that no posterior draw would lie "
    "there. The size is how far its log density is below that of a likelier state.",
    advice="Look for an overflow, a division by nearly zero, or a branch that is seldom taken. "
    "A single such value can ruin a chain's mean.",
    wording="{source} returned {end}, far outside the posterior: the log density is higher by "
    "{size:.3g} near {start}. Look for an overflow, or a branch that is seldom taken",
)
LEAVES_REGION = Code(
    "leaves-region",
    Verdict.INCONCLUSIVE,
    meaning="A vague prior is tried over a part of its range, and too often the step or sampler "
    "left that part and did not come back. The size is the share of such simulated data sets.",
    advice="Test it under narrower priors, in both the model and your code.",
    wording="the prior of {subject} can be simulated only in part, and on {size:.0%} of the data "
    "sets the {source} left that part for good, so the test cannot tell whether it is right. Test "
    "it under narrower priors, in both the model and the {source}",
)
STEP_LEAVES_SUPPORT = Code(
    "step-leaves-support",
    Verdict.SAMPLER_MISMATCH,
    meaning="The step returned a value to which the model gives no probability.",
    advice="Call the step at the state in the message. It must reject such a proposal.",
    wording="the step returned {end}, which the model rules out, from {start}",
)
SAMPLER_LEAVES_SUPPORT = Code(
    "sampler-leaves-support",
    Verdict.SAMPLER_MISMATCH,
    meaning="On simulated data, the sampler returned a value that the model rules out.",
    advice="Check that it rejects such proposals, and returns values in their natural space.",
    wording="in simulation {simulation} the sampler returned {end}, which the model rules out",
)
STEP_NEVER_MOVES = Code(
    "step-never-moves",
    Verdict.INCONCLUSIVE,
    meaning="The step, or its update of some element, always returned the value it was given.",
    advice="Check that the step returns its new values, and that its proposals are small enough to "
    "be accepted. To test one block alone, return only the variables that it updates.",
    wording="{subject} never moved in {sweeps:,} sweeps, so a chain would not reach the posterior. "
    "To test one block alone, return only the variables that it updates",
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
    wording="no test rejects, but in {sweeps:,} sweeps only an error of {reached} would have "
    "shown, and agreement needs {goal:g}. The step moves {subject} least. About sweeps={needed} "
    "would settle it",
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
    wording="in {unmixed:,} of {tried:,} simulations the chains were stuck, or had an effective "
    "sample size below {least} even on a longer run; it takes more draws, or a sampler that mixes "
    "better",
)
SIMULATIONS_CRASHED = Code(
    "simulations-crashed",
    Verdict.ERROR,
    meaning="The sampler raised an exception on simulated data sets. The size is their share.",
    advice="Mend the line that the message names, or narrow priors that simulate extreme data.",
    wording="the sampler failed in {failed:,} of {tried:,} simulations, first in {detail}",
)

SIMULATIONS = ExperimentCodes(
    RANKS_NOT_UNIFORM, TOO_FEW_SIMULATIONS, SIMULATIONS_UNMIXED, "simulations"
)

# Sentences that follow the message of a step that was rejected.
PASS_TOGETHER = (
    "Yet the steps pass as one sweep, in this order. If one integrates out a variable that a later "
    "one draws, give the two as one step"
)
IGNORES_DATA = (
    "{step} never reads its `data` argument, and must: each start has its own simulated {observed}"
)
LABELS_FIRST = (
    "Look first at the update of {labels}: no continuous variable is out of place in its full "
    "conditional"
)
CHECK_THE_CONDITIONAL = (
    "Test the update of {name} alone, and check its conditional with checks.verify_conditional"
)

# What an `agree` does not cover.
NOT_UPDATED = "nothing updates {names}"
NOT_IN_MODEL = "the model has no {names}, which the step also returns"
PRIOR_RESTRICTED = "the vague prior of {names} was tried over a wide range, but not all of it"
EXTREME_STARTS = "{count:,} starts were too extreme to test: narrower priors would help"
