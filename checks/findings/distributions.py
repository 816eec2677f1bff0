"""Findings about a distribution's own parts: `verify_distribution`."""

from checks.findings import draws
from checks.findings.finding import Code, ExperimentCodes, Verdict

DENSITY_NOT_NORMALISED = Code(
    "density-not-normalised",
    Verdict.DISAGREE,
    meaning="The density does not integrate to 1.",
    advice="Add the missing normalising constant to `logp`, and return -inf outside the support. A "
    "constant that depends on the parameters makes the posterior wrong.",
)
WRONG_DENSITY = Code(
    "wrong-density",
    Verdict.DISAGREE,
    meaning="The draws and the CDF or the quantile function agree, and the density differs.",
    advice="Check the parameterisation of `logp`. Samplers use it, so the posterior is wrong.",
)
DRAWS_DIFFER_FROM_DENSITY = Code(
    "draws-differ-from-density",
    Verdict.DISAGREE,
    meaning="The distribution's random draws do not follow its density.",
    advice="Check that `random` and `logp` take their parameters in the same form and order. The "
    "message says which is the odd one out, if a third part can tell.",
)
CDF_DIFFERS_FROM_DENSITY = Code(
    "cdf-differs-from-density",
    Verdict.DISAGREE,
    meaning="The CDF, its complement or the quantile function is not that of the density.",
    advice="Evaluate the named function at the point in the message, beside the integral of the "
    "density up to there.",
)
WRONG_TRANSFORM = Code(
    "wrong-transform",
    Verdict.DISAGREE,
    meaning="The transform is not one to one, misses part of the support, or has a wrong Jacobian.",
    advice="`log_jac_det` must be the log derivative of `backward`. Until it is, samplers draw "
    "from another distribution.",
)
JACOBIAN_OFF_BY_CONSTANT = Code(
    "jacobian-off-by-constant",
    Verdict.DISAGREE,
    meaning="The transform's log Jacobian is off by a constant.",
    advice="MCMC is not affected, but estimates of the evidence are. Add the constant.",
)
ORDERING_CHANGES_THE_PRIOR = Code(
    "ordering-changes-the-prior",
    Verdict.DISAGREE,
    meaning="The chance that an ordered vector is in order varies with a parent. PyMC does not "
    "divide by it. Samplers therefore see another prior for the parents than the model states.",
    advice="Give the elements one and the same distribution, or build the vector from its first "
    "element and positive gaps, or subtract the log of that chance in a Potential.",
    wording="the ordered transform keeps {least:.1%} of the mass of {subject} given {low}, but "
    "{most:.1%} given {high}. Its density is not divided by that, so the posterior is wrong",
)
DISTRIBUTION_NOT_CHECKABLE = Code(
    "distribution-not-checkable",
    Verdict.INCONCLUSIVE,
    meaning="The distribution lacks a part that the check needs, or is too large.",
    advice="Give a `CustomDist` its `random` or `dist`, write a Potential as a distribution, or "
    "check the same model on fewer rows.",
)
MODEL_INCONSISTENT = Code(
    "model-inconsistent",
    Verdict.DISAGREE,
    meaning="A step or a sampler failed, but the model's density differs from its own draws, so no "
    "sampler could have passed.",
    advice="Run `checks.verify_distribution(model)`, and mend the variable that it names first.",
    wording="the model is at odds with itself. In {where}, {detail}",
)

OWN_DRAWS = ExperimentCodes(
    DRAWS_DIFFER_FROM_DENSITY, draws.TOO_FEW_DRAWS, draws.CHAINS_UNMIXED, "draws"
)
