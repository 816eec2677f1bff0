"""Check the formulas that `verify` was given, on the model's own data and on simulated data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.claims.arguments import Values
from checks.claims.kernel import Kernel
from checks.claims.of_data import on_data
from checks.core.decision import Checklist, finding_of
from checks.core.evidence import Check
from checks.core.policy import Policy
from checks.core.problem import Claims, Forecast, Problem
from checks.findings import formulas as codes
from checks.findings.finding import Finding
from checks.model.density import Density
from checks.model.variables import data_of, density_of, view, with_placeholder
from checks.posterior.comparison import CheckedClaims, check_claims
from checks.posterior.datasets import PosteriorTrial, check_datasets
from checks.posterior.findings import finding_of_claim, mismatches_of
from checks.posterior.formatting import sentence
from checks.posterior.hyperparameters import ignored_data
from checks.posterior.predictive import read_predictive
from checks.posterior.reading import ClaimCheck, read_claims
from checks.posterior.symbols import SymbolicSlip, posterior_slip

_NAMES = {
    "posterior": "the posterior",
    "marginals": "the marginal",
    "predictive": "the predictive",
    "log_evidence": "the log evidence",
}
_REFERENCE_VALUES = "the reference values"
OWN_DATA_ONLY = "the formula was tried on the model's own data only"
UP_TO_A_CONSTANT = "a log density is checked only up to a constant"


@dataclass(frozen=True)
class FormulaChecks:
    """What the deterministic checks of `verify` showed."""

    checked: CheckedClaims
    checks: list[Check]
    """Every check to keep in the record."""
    left_to_draws: list[str]
    """The items of the checklist that only a sampler's draws can settle."""


def items_of(problem: Problem) -> list[str]:
    """List what was claimed, from the claims as they were written."""
    items = []
    for kind, claim in problem.claims.parts.items():
        by_name = kind in ("marginals", "predictive") and isinstance(claim, Mapping) and claim
        names = [str(getattr(key, "name", key)) for key in by_name or ()]
        items += [f"{_NAMES[kind]} of {name}" for name in names] or [_NAMES[kind]]
    return items + [_REFERENCE_VALUES] * bool(problem.checks)


def check_formulas(
    problem: Problem, policy: Policy, rng: np.random.Generator, checklist: Checklist, sampling: bool
) -> FormulaChecks:
    """Run the deterministic checks, and enter their evidence and findings on the checklist.

    With `sampling`, a claim that draws can settle gets no finding for lack of an exact check.
    """
    model: Any = problem.model.model if isinstance(problem.model, Density) else problem.model
    data = Values(data_of(model))
    claims = on_data(problem.claims, data, model)
    density = _density_for(claims, model, problem.model)
    checked = check_claims(read_claims(model, density, claims), rng)
    deferred = [result for result in checked.results if sampling and result.draws_can_settle]
    settled = [result for result in checked.results if result not in deferred]
    checks = [result.check for result in settled] + list(problem.checks)
    left = list(dict.fromkeys(_item_of(result, checklist) for result in deferred))

    checklist.report(*mismatches_of(checked))
    checklist.report(
        *(finding_of_claim(result) for result in settled if result.check.passed is None)
    )
    unsettled = {
        _item_of(result, checklist) for result in checked.results if not result.check.passed
    }
    for item in (_item_of(result, checklist) for result in settled):
        if item not in unsettled:
            checklist.confirm(item)
    if problem.checks:
        wrong, unknown = codes.WRONG_REFERENCE_VALUE, codes.CLAIM_NOT_CHECKABLE
        failures = [finding_of(c, c.name, wrong, unknown) for c in problem.checks if not c.passed]
        checklist.settle(_REFERENCE_VALUES, failures)
    trials = [PosteriorTrial({}, checked)]
    if data.read and policy.datasets:
        other = check_datasets(model, density, problem.claims, data.read, policy.datasets, rng)
        checks.append(other.check)
        trials += other.trials
        checklist.exclude(*other.limits)
        if not other.check.passed:
            checklist.report(_on_other_data(other.check, ", ".join(sorted(data.read)), checked))
    elif data.read:
        checklist.exclude(OWN_DATA_ONLY)
    if data.read and not checklist.findings:
        of_shape = claims.log_evidence is None
        answer = "the posterior" if of_shape else "the evidence"
        checklist.exclude(*ignored_data(density, data.read, answer, of_shape))
    # With no data by name, symbols would only repeat the numbers. A built-in case needs none.
    if (
        (data.read or model.data_vars)
        and model is problem.model
        and (slip := _in_symbols(model, trials))
    ):
        checked = slip.entered(checklist, checked)
    checklist.exclude(*checked.limits, *_limits(checked))
    return FormulaChecks(checked, checks, left)


def _in_symbols(model: Any, trials: list[PosteriorTrial]) -> SymbolicSlip | None:
    """Return the slip behind a wrong posterior or marginal, if one is found."""
    wrong = any(
        result.check.passed is False and result.kind in ("posterior", "marginals")
        for trial in trials
        for result in trial.checked.results
    )
    if not wrong or not trials[0].checked.claims.laws:
        return None
    return posterior_slip(model, [(trial.data, trial.checked.claims.laws) for trial in trials])


def _item_of(result: ClaimCheck, checklist: Checklist) -> str:
    """Return the item that a check is evidence for: its variable's, or else its whole kind's."""
    own = f"{_NAMES[result.kind]} of {result.subject}"
    return own if own in checklist.items else _NAMES[result.kind]


def _on_other_data(check: Check, subject: str, checked: CheckedClaims) -> Finding:
    """Return the finding of a claim that did not pass on the simulated data sets."""
    finding = finding_of(check, subject, codes.WRONG_ON_OTHER_DATA, codes.CLAIM_NOT_CHECKABLE)
    if check.passed is None:
        return finding
    if checked.failed:
        return finding.reworded(sentence(check.message))
    return codes.WRONG_ON_OTHER_DATA(subject, claim="The claim", detail=sentence(check.message))


def _limits(checked: CheckedClaims) -> Iterator[str]:
    """Yield what the claims themselves leave out of the posterior."""
    claims = checked.claims
    if isinstance(claims.posterior, Kernel):
        yield UP_TO_A_CONSTANT
    if claims.posterior is None and claims.marginals and len(claims.density.names) > 1:
        yield "only the claimed marginals were checked, and not the joint posterior"


def _density_for(claims: Claims, model: Any, given: Any) -> Density:
    """Return the density that the claims are about. `given` is the model, or its density."""
    if not model.free_RVs and [*claims.parts] == ["log_evidence"]:
        return density_of(with_placeholder(model))
    future = _predicted_variables(claims, model)
    return density_of(view(model, future) if future else given)


def _predicted_variables(claims: Claims, model: Any) -> list[Any]:
    """Return the unobserved variables whose predictive is claimed, which the posterior omits."""
    if claims.predictive is None or isinstance(claims.predictive, Forecast):
        return []
    names = read_predictive(claims.predictive, model)
    future = [rv for rv in model.free_RVs if rv.name in names]
    # A Gaussian process on fixed hyperparameters has no other variable.
    return future if len(future) < len(model.free_RVs) else []
