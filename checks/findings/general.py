"""Findings of any check."""

from checks.findings.finding import Code, Verdict

UNCHECKED = Code(
    "unchecked",
    Verdict.INCONCLUSIVE,
    meaning="Something that you asked to have verified ended with no evidence either way.",
    advice="Check that part by itself. If it is still passed over, report that as a bug.",
    wording="nothing was found wrong, but {subject} was not checked",
)
CRASHED = Code(
    "crashed",
    Verdict.ERROR,
    meaning="A sampler, a step or the model's own code raised an exception.",
    advice="Mend the line that the message names. The report and `result.traceback` show how the "
    "program got there.",
)
NOT_APPLICABLE = Code(
    "not-applicable",
    Verdict.NOT_APPLICABLE,
    meaning="The sampler declined this model, as NUTS declines a discrete parameter.",
    advice="This is neither a pass nor a failure. Choose another sampler if the case matters.",
)
