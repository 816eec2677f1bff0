"""Findings about variational inference and EM: `verify_variational` and `verify_em`."""

from checks.findings.finding import Code, Verdict

WRONG_UPDATE = Code(
    "wrong-update",
    Verdict.FORMULA_MISMATCH,
    meaning="A variational update does not give the optimal factor, given the other factors. The "
    "size is the error in its log density, or in a probability.",
    advice="Collect every term of the log joint density that holds the variable, and take its "
    "expectation over the other factors. `checks.derive_variational(model)` shows the result.",
    wording="The update of {subject} is wrong. {detail}",
)
WRONG_ELBO = Code(
    "wrong-elbo",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed ELBO is not E[log p] plus the entropy of the factors. The size is the "
    "claim less the true value.",
    advice="Compare your terms with those in `result.checks`, starting with any that the message "
    "names.",
    wording="The ELBO is wrong. {detail}",
)
ELBO_OFF_BY_CONSTANT = Code(
    "elbo-off-by-constant",
    Verdict.FORMULA_MISMATCH,
    meaning="The claimed ELBO differs from the true one by the same amount at all factors. The "
    "size is the claim less the true value.",
    advice="It will do to monitor convergence. To compare models, restore the constants, such as "
    "powers of 2π and the normalising constants of the priors.",
    wording="The ELBO is off only by a constant: the claim less the true value is {size:.8g} at "
    "each of {count} sets of factors",
)
WRONG_EM_STEP = Code(
    "wrong-em-step",
    Verdict.FORMULA_MISMATCH,
    meaning="An EM step lowers the expected log density, leaves the support, or stops where the "
    "gradient is not zero.",
    advice="Set the derivative of E[log p] in the named parameter to zero, with the priors as its "
    "penalty. For maximum likelihood, give the model flat priors.",
    wording="The EM step is wrong. {detail}",
)
EXPECTED_DENSITY_UNKNOWN = Code(
    "expected-density-unknown",
    Verdict.INCONCLUSIVE,
    meaning="The expected log density could not be computed well enough to judge the claim.",
    advice="Check the same code on fewer data, or from other starting values.",
)
