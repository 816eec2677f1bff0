"""Findings about a formula: `verify`, `verify_conditional` and `verify_conditionals`."""

from checks.findings.finding import Code, Verdict

WRONG_POSTERIOR = Code(
    "wrong-posterior",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed posterior is not proportional to prior × likelihood. The size is the "
    "error in its log density, and the cause names the slip, where that is known.",
    advice="Compare your formula with the one in the message, or with `checks.derive(model)`. "
    "Check rate against scale, and variance against precision, in both formula and model.",
)
WRONG_SUPPORT = Code(
    "wrong-support",
    Verdict.FORMULA_MISMATCH,
    meaning="The claim and the model do not allow the same values.",
    advice="Look at the value in the message: a bound, a truncation, or a count that starts at 0 "
    "in one and at 1 in the other.",
)
WRONG_TOTAL_MASS = Code(
    "wrong-total-mass",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed density does not integrate to 1.",
    advice="Correct its normalising constant or its mixture weights. To claim only its shape, give "
    "it as a log density.",
)
WRONG_MARGINAL = Code(
    "wrong-marginal",
    Verdict.FORMULA_MISMATCH,
    meaning="A claimed marginal distribution is not the model's.",
    advice="Check that the other variables are integrated out, and not held at an estimate.",
)
WRONG_PREDICTIVE = Code(
    "wrong-predictive",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed posterior predictive distribution is not the model's.",
    advice="Check that it includes both the noise of a new observation and the uncertainty of the "
    "parameters.",
)
WRONG_EVIDENCE = Code(
    "wrong-evidence",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed log evidence is not the model's. The size is the difference.",
    advice="Keep every constant of the likelihood and the prior, such as factorials and powers of "
    "2π. The message names the missing one if it is a usual one.",
)
WRONG_CONDITIONAL = Code(
    "wrong-conditional",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed full conditional is wrong at some state of the other variables. The "
    "cause names the wrong parameter and its slip, where those are known.",
    advice="Collect every factor of the joint density that holds the variable, its children's "
    "included, and compare the result with the distribution in the message.",
    wording="The conditional of {subject} is wrong. {detail}",
)
WRONG_ON_OTHER_DATA = Code(
    "wrong-on-other-data",
    Verdict.FORMULA_MISMATCH,
    meaning="A formula that takes the data fails on a simulated data set.",
    advice="Try the formula by hand on the small data set in the message. Look for a sample size, "
    "or another property of your own data, that is written into it as a number.",
    wording="{claim} is right on the model's own data, but not on all data. {detail}",
)
GP_JITTER = Code(
    "gp-jitter",
    Verdict.FORMULA_MISMATCH,
    meaning="The claim ignores the jitter that `pm.gp` adds to a covariance, and here it matters.",
    advice="Add the jitter to the formula, or give the Gaussian process a smaller `jitter=`.",
    wording="the claim is exact but for the jitter of 1e-6 that pm.gp adds to the diagonal of each "
    "covariance, which here changes the log density by {size:.2g}: add it to the formula, or give "
    "the GP a smaller jitter=",
)
WRONG_REFERENCE_VALUE = Code(
    "wrong-reference-value",
    Verdict.FORMULA_MISMATCH,
    meaning="A built-in formula misses a published figure, or its summaries miss its own density.",
    advice="If you added or changed this family, correct it. Otherwise report it as a bug.",
)
CLAIM_NOT_CHECKABLE = Code(
    "claim-not-checkable",
    Verdict.INCONCLUSIVE,
    meaning="Part of the claim could not be compared with the model, for the reason given.",
    advice="State it in another form, such as the whole posterior, or check the other parts "
    "without it.",
)
CANNOT_INTEGRATE_OUT = Code(
    "cannot-integrate-out",
    Verdict.INCONCLUSIVE,
    meaning="The variables in `integrate_out` have no known distribution given the others.",
    advice="Integrate out fewer variables, or write the collapsed model itself in PyMC.",
    wording="{hidden} could be integrated out at only {exact} of the states: that takes a "
    "conditional that derive knows, or one discrete variable of independent elements with few "
    "values",
)
CONDITIONAL_LEFT_OUT = Code(
    "conditional-left-out",
    Verdict.INCONCLUSIVE,
    meaning="`verify_conditionals` was given no conditional for a free variable, or for some of "
    "its elements.",
    advice="Add its conditional, or a log density for a Metropolis step. If your sampler "
    "integrates it out, name it in `integrate_out`.",
    wording="no conditional was given for {subject}",
)
UNCONFIRMED_MISMATCH = Code(
    "unconfirmed-mismatch",
    Verdict.INCONCLUSIVE,
    meaning="The claim differs from our evaluation of the model, but so does PyTensor's.",
    advice="Report it as a bug, with the model. Writing the same model with other operations may "
    "get an answer meanwhile.",
    wording="a mismatch could not be confirmed: at {where} we make the log density of {subject} "
    "{ours:.8g}, and PyTensor makes it {theirs:.8g}",
)
