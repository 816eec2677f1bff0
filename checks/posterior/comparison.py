"""Compare claims with a model on one data set, by every deterministic check that applies."""

from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import has_cdf
from checks.core.arrays import take
from checks.core.evidence import Check, Typeset
from checks.core.problem import Forecast
from checks.findings.formulas import GP_JITTER
from checks.interpreter.graph import substituted
from checks.model.gp import JITTER, has_jitter
from checks.model.starts import NoFeasiblePoint
from checks.model.threads import one_thread
from checks.posterior.confirmation import doubt_at, doubt_at_counterexample
from checks.posterior.evidence import check_evidence
from checks.posterior.joint import PosteriorCheck, check_posterior
from checks.posterior.marginals import Marginal
from checks.posterior.predictive import Predictive
from checks.posterior.reading import ClaimCheck, ReadClaims, catching_wrong_mass, draws_can_test
from checks.posterior.reference import ReferencePosterior
from checks.posterior.sequential_predictive import check_forecast
from closed_form.base.model import ConjugateModel
from closed_form.distributions.joint import Joint

_NO_JITTER = (0.0, 1e-13)
"""Values for a GP's jitter. The second is for a covariance that cannot be factored without any."""
_SLIGHT = 0.1
"""The most that the jitter may change a log density, for a claim that ignores it to agree."""
_BUT_FOR_JITTER = (
    "the claim is exact once the jitter of 1e-6 that pm.gp adds to the diagonal of each covariance "
    "is taken out"
)


@dataclass(frozen=True)
class CheckedClaims:
    """Claims, and what comparing them with the model showed."""

    claims: ReadClaims
    reference: ReferencePosterior
    posterior: PosteriorCheck
    """The checks of the posterior claim alone, with the points at which they were made."""
    results: Sequence[ClaimCheck]
    log_evidence: float | None = None
    """The claimed log evidence, or else that which a normalised posterior was shown to have."""
    limits: Sequence[str] = ()
    """What these checks do not cover, even if they pass."""
    symbolic: Sequence[Typeset] = ()
    """A wrong formula beside the right one, if its slip was found in symbols."""

    @property
    def checks(self) -> list[Check]:
        return [result.check for result in self.results]

    @property
    def failed(self) -> bool:
        """Whether any check shows a claim to be wrong."""
        return any(check.passed is False for check in self.checks)

    @property
    def exact(self) -> bool:
        """Whether there were checks, and every one passed."""
        return bool(self.results) and all(check.passed for check in self.checks)

    def withdrawn(self, doubt: Check) -> CheckedClaims:
        """Return a copy in which an undecided check takes the place of each failure."""
        results = [
            replace(result, check=doubt) if result.check.passed is False else result
            for result in self.results
        ]
        return replace(self, posterior=PosteriorCheck([doubt]), results=results)


@one_thread()
def check_claims(claims: ReadClaims, rng: np.random.Generator) -> CheckedClaims:
    """Run every deterministic check of the claims."""
    checked = _against(claims, ReferencePosterior(claims.density, rng))
    if checked.failed and has_jitter(claims.model):
        checked = _without_jitter(checked)
    return _confirmed(checked) if checked.failed else checked


def claim_for_draws(checked: CheckedClaims) -> Claim | None:
    """Return what a sampler's draws can be tested against, once the claims have passed."""
    claims, reference = checked.claims, checked.reference
    joint, laws = claims.posterior if isinstance(claims.posterior, Joint) else None, claims.laws
    lacking = claims.posterior is not None and len(claims.stated) < len(claims.density.names)
    if lacking and not isinstance(claims.written.posterior, ConjugateModel) and reference.derived:
        # The derived posterior is the same distribution as the claim, and has every marginal.
        joint, laws = reference.derived.joint, dict(reference.derived) | laws
    laws = {name: law for name, law in laws.items() if law.event_shape or has_cdf(law)}
    predictions = claims.predictions()
    return Claim(joint, laws, predictions) if joint or laws or predictions else None


def _against(claims: ReadClaims, reference: ReferencePosterior) -> CheckedClaims:
    written, precision, variables = (
        claims.written,
        claims.precision,
        ", ".join(claims.density.names),
    )
    results = [result for result in claims.unreadable if result.kind == "posterior"]
    posterior = None
    if claims.posterior is not None:
        with catching_wrong_mass(results, "posterior", variables):
            posterior = check_posterior(claims.posterior, reference, precision)
            results += [ClaimCheck("posterior", variables, check) for check in posterior.checks]
    posterior = posterior or PosteriorCheck([result.check for result in results])
    others = [result for result in claims.unreadable if result.kind != "posterior"]
    normalised = posterior.passed and isinstance(claims.posterior, Joint)
    proven, claimed = posterior.identity if normalised else None, claims.log_evidence
    log_evidence = claimed if isinstance(claimed, float) else proven.constant if proven else None
    if claimed is not None:
        check = (
            check_evidence(claimed, proven, reference, precision, written.evidence_error)
            if isinstance(claimed, float)
            else claimed.check(precision, reference.rng)
        )
        others.append(ClaimCheck("log_evidence", "the log evidence", check))
    if isinstance(written.predictive, Forecast) and proven:
        check = check_forecast(written.predictive, claims.density, proven, reference.rng)
        others.append(ClaimCheck("predictive", "the predictive", check))
    known = claims.stated if posterior.passed else {}
    for marginal in claims.marginals:
        check = marginal.check(reference, precision, known.get(marginal.name))
        others.append(_open_to_draws("marginals", marginal, check))
    for predictive in claims.predictives:
        check = predictive.check(reference, precision)
        others.append(_open_to_draws("predictive", predictive, check))
    unknown = [result for result in others if result.check.passed is None]
    if unknown and not posterior.identity and reference.improper:
        check = Check(name="total mass", passed=None, message=reference.improper)
        others.append(ClaimCheck(unknown[0].kind, variables, check))
    return CheckedClaims(claims, reference, posterior, results + others, log_evidence)


def _confirmed(checked: CheckedClaims) -> CheckedClaims:
    """Withdraw the failures if PyTensor's own evaluation of the model does not bear them out."""
    density, identity, doubt = checked.claims.density, checked.posterior.identity, None
    first = next(result for result in checked.results if result.check.passed is False)
    if identity and identity.worst is not None:
        doubt = doubt_at_counterexample(density, identity)
    elif first.kind != "posterior" and first not in checked.claims.unreadable:
        error = first.check.error if first.kind == "log_evidence" else None
        typical = identity and take(identity.points, identity.central)
        doubt = doubt_at(density, typical or checked.reference.nearby(3), error)
    return checked.withdrawn(doubt) if doubt else checked


def _open_to_draws(kind: str, claim: Marginal | Predictive, check: Check) -> ClaimCheck:
    return ClaimCheck(kind, claim.name, check, check.passed is None and draws_can_test(claim.law))


def _without_jitter(checked: CheckedClaims) -> CheckedClaims:
    """Check again without PyMC's GP jitter, and keep the result if that was the only fault."""
    claims, reference = checked.claims, checked.reference
    failures = [result for result in checked.results if result.check.passed is False]
    for jitter in _NO_JITTER:
        with substituted({JITTER: np.array(jitter)}), suppress(NoFeasiblePoint):
            again = _against(claims, ReferencePosterior(claims.density, reference.rng))
            passed = {check.name for check in again.checks if check.passed}
            if not again.failed and {result.check.name for result in failures} <= passed:
                break
    else:
        return checked
    error = max(result.check.error or 0 for result in failures)
    if error > _SLIGHT:
        finding = GP_JITTER(failures[0].subject, size=error)
        check = Check(name="jitter", passed=False, message=finding.message, code=finding.code)
    else:
        check = Check(name="jitter", passed=True, message=_BUT_FOR_JITTER)
    results = [*again.results, replace(failures[0], check=check)]
    return replace(again, reference=reference, results=results, limits=[_BUT_FOR_JITTER])
