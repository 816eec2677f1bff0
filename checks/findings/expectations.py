"""Findings about moments, entropies and KL divergences: `verify_expectation`."""

from checks.findings.finding import Code, Verdict

WRONG_EXPECTATION = Code(
    "wrong-expectation",
    Verdict.FORMULA_MISMATCH,
    meaning="A claimed moment, entropy or KL divergence is not that of the density. The size is "
    "the claim less the true value.",
    advice="Evaluate your formula at the parameters in the message. Check rate against scale, sd "
    "against variance, and the order of the two distributions in a KL divergence.",
)
EXPECTATION_NOT_COMPUTABLE = Code(
    "expectation-not-computable",
    Verdict.INCONCLUSIVE,
    meaning="The expectation could not be computed accurately enough to judge the claim.",
    advice="Check it in fewer dimensions, or at parameters that give lighter tails.",
)
SUMMARY_DIFFERS_FROM_DENSITY = Code(
    "summary-differs-from-density",
    Verdict.DISAGREE,
    meaning="A distribution's own mean, variance, entropy, mode or other summary is not that of "
    "its density. The subject is the summary, and the size is its error.",
    advice="Correct the method that the message names. If the draws differ from the density too, "
    "suspect the density.",
)
