"""Findings about draws, whether you bring them to `compare` or a sampler makes them."""

from checks.findings.finding import Code, ExperimentCodes, Verdict

DRAWS_REJECTED = Code(
    "draws-rejected",
    Verdict.DISAGREE,
    meaning="The draws do not follow the distribution. The cause names the aspect that is off, and "
    "the size is in sds for a mean, or a share for an sd.",
    advice="Check the distribution with `checks.verify` on a model. If it is right, look at the "
    "named element's plot, and at whether the program's parameterisation matches it.",
)
IMPOSSIBLE_DRAWS = Code(
    "impossible-draws",
    Verdict.DISAGREE,
    meaning="Some draws are NaN or outside the support; the size is their share. For a sampler "
    "that we ran, the verdict is `sampler_mismatch`.",
    advice="Check that the draws are on the natural scale and not the unconstrained one, and that "
    "the sampler rejects a proposal whose density is zero or NaN.",
)
TOO_FEW_DRAWS = Code(
    "too-few-draws",
    Verdict.INCONCLUSIVE,
    meaning="No test rejects, but there are too few effective draws for the resolution. The size "
    "is the resolution that was reached.",
    advice="Take as many draws as the message says, make the sampler mix better, or ask for a "
    "coarser resolution.",
)
CHAINS_UNMIXED = Code(
    "chains-unmixed",
    Verdict.INCONCLUSIVE,
    meaning="The chains differ from each other or drift, so their standard errors mean nothing.",
    advice="Look for a drifting chain in a trace plot. Then warm up for longer, tune the sampler, "
    "or reparameterise the model.",
)
WARMUP_KEPT = Code(
    "warmup-kept",
    Verdict.INCONCLUSIVE,
    meaning="The draws fail only because of the first ones of each chain, which look like a "
    "warm-up. The size is their number in each chain.",
    advice="If those draws are warm-up, compare again with the options that the message gives. If "
    "the sampler has already dropped its warm-up, it needs a longer one.",
    wording="the draws fail only because of a warm-up at the start{stacked}: no test rejects "
    "those after the first {size:,.0f}. Give {options}, or {keywords} in Python",
)
CHAIN_STUCK = Code(
    "chain-stuck",
    Verdict.INCONCLUSIVE,
    meaning="A variable never moves in one of the chains.",
    advice="Check that chain's starting point and step size, and that the variable is updated.",
    wording="chain {chain} is stuck: {subject} never moves",
)
CHAINS_IDENTICAL = Code(
    "chains-identical",
    Verdict.INCONCLUSIVE,
    meaning="Two chains are copies of each other.",
    advice="Give each chain a seed of its own, and check that no file was passed twice.",
    wording="chains {first} and {second} are identical, so they were given one seed",
)
DRAWS_ROUNDED = Code(
    "draws-rounded",
    Verdict.INCONCLUSIVE,
    meaning="The draws were saved with too few digits to be tested against this distribution.",
    advice="Save them in double precision with 17 digits, and compare them again.",
    wording="the draws of {subject} are rounded too coarsely for this distribution: save them in "
    "double precision with more digits (in CmdStan, sig_figs=17)",
)

GIVEN_DRAWS = ExperimentCodes(DRAWS_REJECTED, TOO_FEW_DRAWS, CHAINS_UNMIXED, "draws")
