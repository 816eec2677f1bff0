"""Findings about a sampler that was run against an exact posterior."""

from checks.findings import draws
from checks.findings.finding import Code, ExperimentCodes, Verdict

SAMPLER_BIASED = Code(
    "sampler-biased",
    Verdict.SAMPLER_MISMATCH,
    meaning="The formula is right, and the sampler's draws failed a test and both retests. The "
    "cause names the aspect that is off, and the size is in sds for a mean, or a share for an sd.",
    advice="Run `--suite samplers` to find the simplest target that fails. Then test one step with "
    "`checks.verify_step`: if that passes, look at the warm-up and adaptation.",
)
POOLED_BIAS = Code(
    "pooled-bias",
    Verdict.SAMPLER_MISMATCH,
    meaning="The cases of a run share a bias that is too small to show in any one of them.",
    advice="Run one small target at a fine resolution, as in `closed-form verify normals/1d "
    "--resolution 0.005`, with the same sampler. A lost acceptance step, or adaptation that goes "
    "on after the warm-up, gives such a bias.",
)
INTERMITTENT_FAULT = Code(
    "intermittent-fault",
    Verdict.INCONCLUSIVE,
    meaning="One run failed by more than chance explains, but a retest passed.",
    advice="Try several seeds, and look at what the failing runs share, such as a bad start or a "
    "warm-up that went astray.",
    wording="{detail}, but a retest passed: the fault comes and goes",
)
UNREACHABLE_REGION = Code(
    "unreachable-region",
    Verdict.INCONCLUSIVE,
    meaning="The log density or its gradient overflows in a region that holds posterior mass, so a "
    "gradient sampler cannot enter it.",
    advice="Reparameterise the model, or use a sampler that needs no gradient.",
)
REJECTED_BY_TWO_SAMPLERS = Code(
    "rejected-by-two-samplers",
    Verdict.FORMULA_MISMATCH,
    meaning="No exact comparison was possible, and two different algorithms reject the claim.",
    advice="Derive the named quantity again: the message says which way the draws differ from it.",
    wording="the draws of both {first} and {second} reject the claim; {detail}",
)
BLAME_UNSETTLED = Code(
    "blame-unsettled",
    Verdict.INCONCLUSIVE,
    meaning="One sampler rejects a claim that cannot be checked exactly, and a different algorithm "
    "could not say which of them is wrong.",
    advice="Claim the whole posterior, which can be checked exactly, or try another sampler.",
    wording="the draws of {first} reject the claim ({detail}), but the fault may be either's, and "
    "{second} could not settle it: {obstacle}",
)
CLAIM_INCONSISTENT = Code(
    "claim-inconsistent",
    Verdict.FORMULA_MISMATCH,
    meaning="The claim's own draws fail the tests that the sampler's draws failed.",
    advice="Its density is right, so look at its CDF, its marginals and its random draws.",
    wording="the claim fails on its own exact draws: {detail}",
)

SAMPLER_DRAWS = ExperimentCodes(SAMPLER_BIASED, draws.TOO_FEW_DRAWS, draws.CHAINS_UNMIXED, "draws")
