"""Turn the checks of some claims into findings that say what the right answer is."""

from collections.abc import Container

from checks.core.decision import finding_of
from checks.findings import formulas as codes
from checks.findings.finding import Finding
from checks.model.threads import one_thread
from checks.posterior.common_errors import Hint
from checks.posterior.comparison import CheckedClaims
from checks.posterior.diagnosis import diagnose
from checks.posterior.formatting import sentence
from checks.posterior.reading import ClaimCheck

_WRONG = {
    "posterior": codes.WRONG_POSTERIOR,
    "marginals": codes.WRONG_MARGINAL,
    "predictive": codes.WRONG_PREDICTIVE,
    "log_evidence": codes.WRONG_EVIDENCE,
}


@one_thread()
def mismatches_of(
    checked: CheckedClaims,
    called: str = "this model's posterior",
    confirmed: Container[Hint] | None = None,
) -> list[Finding]:
    """Return a finding for each wrong claim. Messages refer to the true posterior as `called`.

    The support and the shape of a posterior are one claim, and get one diagnosis. If `confirmed`
    is given, it holds the slips seen at other states or data sets, and no other is named.
    """
    failures = [result for result in checked.results if result.check.passed is False]
    own = [result for result in failures if result.check in checked.posterior.checks]
    others = [finding_of_claim(result) for result in failures if result not in own]
    findings = [finding.reworded(sentence(finding.message)) for finding in others]
    if own:
        cause, message = diagnose(checked, called, confirmed)
        update = {"cause": cause, "message": message}
        findings.insert(0, finding_of_claim(own[0]).model_copy(update=update))
    return findings


def finding_of_claim(result: ClaimCheck) -> Finding:
    """Return the finding of one check that did not pass, in that check's own words."""
    return finding_of(result.check, result.subject, _WRONG[result.kind], codes.CLAIM_NOT_CHECKABLE)
