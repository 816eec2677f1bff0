"""Test one variable at typical values of its parents, and then wherever a scan finds it suspect."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from checks.core.crashes import explain
from checks.core.decision import finding_of
from checks.core.evidence import Check, GoodnessOfFitResult
from checks.core.fit_findings import describe_pass, findings_of_fit
from checks.core.outcome import crash_finding
from checks.core.policy import Policy
from checks.distributions.blame import assign_blame
from checks.distributions.consistency import DRAWS, DistributionEvidence, examine
from checks.distributions.cumulative import CONSTANT, constant_without_draws
from checks.distributions.functions import DistributionFunctions, Uncheckable
from checks.distributions.ordering import check_ordering
from checks.distributions.parameter_values import Setting, Variable
from checks.distributions.scan import MOST_CHOSEN, scan
from checks.findings import distributions as codes
from checks.findings.finding import Finding, Verdict
from checks.interpreter.graph import substituted

MAX_ELEMENTS = 50_000
_FOR_TESTS = 0.99
"""The share of the level for the tests of draws. The rest covers estimates of constants."""
_ORDERING_SETTINGS = 12
_MOVE_THE_POSTERIOR = (
    codes.WRONG_DENSITY.name,
    codes.DRAWS_DIFFER_FROM_DENSITY.name,
    codes.WRONG_TRANSFORM.name,
    codes.ORDERING_CHANGES_THE_PRIOR.name,
)


@dataclass
class SettingResult:
    """What the full test showed at one setting of a variable's parents."""

    setting: Setting
    checks: list[Check]
    evidence: DistributionEvidence | None = None
    blame: str = ""
    """A clause that names the part at fault."""
    error: Exception | None = None

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.passed is False]

    @property
    def fault(self) -> str:
        """The part at fault, and what the first failed check found."""
        return ": ".join(filter(None, [self.blame, self.failed[0].message]))


@dataclass
class VariableResult:
    """The results of one variable at all its settings, and what they leave uncovered."""

    name: str
    results: list[SettingResult]
    limits: list[str] = field(default_factory=list)

    @property
    def constant_varies(self) -> bool:
        """Whether the total mass differs between two settings by more than their errors."""
        masses = [r.evidence.log_mass for r in self.results if r.evidence and r.evidence.log_mass]
        return any(abs(a - b) > error + other for a, error in masses for b, other in masses)

    @property
    def posterior_fault(self) -> tuple[SettingResult, Check] | None:
        """The first failure that changes a posterior, as a fixed constant or a CDF does not."""
        for result in self.results:
            for check in result.failed:
                if check.code in _MOVE_THE_POSTERIOR or (
                    check.name == CONSTANT and (self.constant_varies or _shape_differs(result))
                ):
                    return result, check
        return None

    @property
    def failure(self) -> SettingResult | None:
        """The failure to report: one that changes a posterior, or else the first."""
        fault = self.posterior_fault
        return fault[0] if fault else next((r for r in self.results if r.failed), None)

    def where(self, result: SettingResult) -> str:
        """Name the variable, with the values of its parents if it has any."""
        return f"{self.name}, given {result.setting}" if result.setting.values else self.name

    def finding(self, in_model: bool) -> Finding | None:
        """Return the variable's failure, or else its crash, or else what could not be checked."""
        if result := self.failure:
            return self._finding(result.failed[0]).reworded(self._describe(result, in_model))
        for result in self.results:
            if result.error:
                message = f"{self.where(result)} cannot be checked: {explain(result.error)}"
                return crash_finding(self.name, result.error).reworded(message)
        unknown = (c for result in self.results for c in result.checks if c.passed is None)
        return next(map(self._finding, unknown), None)

    def _finding(self, check: Check) -> Finding:
        unknown = codes.DISTRIBUTION_NOT_CHECKABLE
        finding = finding_of(check, self.name, codes.DRAWS_DIFFER_FROM_DENSITY, unknown)
        return finding.model_copy(update={"cause": check.name})

    def _describe(self, result: SettingResult, in_model: bool) -> str:
        words = f"In {self.where(result)}, {result.fault}" if in_model else result.fault
        if result.failed[0].name != CONSTANT:
            return words
        if self.constant_varies:
            return f"{words}; that total changes with the parameters, so the posterior is wrong"
        measured = all(r.evidence and r.evidence.log_mass for r in self.results)
        if in_model and measured and not self.posterior_fault:
            same = "the same at every value that was tried" if result.setting.values else "fixed"
            effect = "so it should change the evidence but not the posterior"
            return f"{words}; that total is {same}, {effect}"
        return words


def most_tests(variable: Variable) -> int:
    """Return the most full tests that the variable may get, among which the level is split."""
    return len(variable.typical) + (MOST_CHOSEN if _is_scanned(variable) else 0)


def check_variable(
    variable: Variable, policy: Policy, rng: np.random.Generator, beyond_prior: bool = True
) -> VariableResult:
    """Test the variable in full at each setting that is typical or suspect."""
    functions, typical = variable.functions, variable.typical
    policy = policy.but(case_alpha=_FOR_TESTS * policy.case_alpha)
    found = VariableResult(functions.name, [_test(functions, s, policy, rng) for s in typical])
    if (reference := found.results[0].evidence) is None or found.posterior_fault:
        return found
    if variable.parents and functions.transform and functions.transform.orders:
        settings = [*typical, *(s for s in variable.wide if not s.beyond_prior)]
        if check := check_ordering(functions, settings[:_ORDERING_SETTINGS], rng):
            found.results.append(SettingResult(Setting(), [check], reference))
        else:
            found.limits.append(f"the chance that {found.name} is in order is too small to test")
    if not _is_scanned(variable):
        return found
    wide = [setting for setting in variable.wide if beyond_prior or not setting.beyond_prior]
    scanned = scan(reference, typical, wide, rng)
    for setting in scanned.chosen:
        result = _test(functions, setting, policy, rng)
        if result.failed or (result.error and not setting.beyond_prior):
            found.results.append(result)
        elif result.evidence:  # Its total mass may still show that a constant varies.
            found.results.append(SettingResult(setting, [], result.evidence))
        if found.posterior_fault:
            break
    skipped = f", and {scanned.skipped} more allowed no test" if scanned.skipped else ""
    found.limits.append(
        f"{found.name} was also tested more coarsely at {scanned.tried} values of its parents, "
        f"over the prior and beyond{skipped}"
    )
    return found


def _is_scanned(variable: Variable) -> bool:
    """Return whether to scan. PyMC's own code would be convicted for its underflow far out."""
    return bool(variable.parents) and variable.functions.user_written


def _shape_differs(result: SettingResult) -> bool:
    return result.evidence is not None and result.evidence.draws_differ


def _test(
    functions: DistributionFunctions, setting: Setting, policy: Policy, rng: np.random.Generator
) -> SettingResult:
    """Make the full test at one setting."""

    def unknown(why: object) -> Check:
        return Check(name=DRAWS, passed=None, message=f"{functions.name} cannot be checked: {why}")

    with substituted(setting.values):
        try:
            if functions.size > MAX_ELEMENTS:
                raise Uncheckable(
                    f"it has {functions.size:,} elements, and the limit is {MAX_ELEMENTS:,}: check "
                    "the same model on fewer rows"
                )
            try:
                evidence = examine(functions, policy, rng)
                of_draws = [_check_of_draws(evidence.fit, policy)] if evidence.fit else []
                checks = [*evidence.checks, *of_draws]
            except NotImplementedError:
                checks = [] if functions.improper else constant_without_draws(functions)
                hint = "" if functions.improper else "; give a CustomDist `random` or `dist`"
                evidence, checks = None, [*checks, unknown(f"PyMC has no draws of it{hint}")]
            blame = assign_blame(checks, evidence)
        except Uncheckable as error:
            return SettingResult(setting, [unknown(error)])
        except Exception as error:  # In the user's own code or PyMC's. Other variables go on.
            return SettingResult(setting, [unknown(explain(error))], error=error)
    return SettingResult(setting, blame.checks, evidence, blame.summary)


def _check_of_draws(fit: GoodnessOfFitResult, policy: Policy) -> Check:
    check = partial(Check, name=DRAWS, tolerance=fit.reached)
    for finding in findings_of_fit(fit, policy.resolution, codes.OWN_DRAWS):
        passed = False if finding.verdict == Verdict.DISAGREE else None
        return check(passed=passed, message=finding.message, code=finding.code)
    return check(passed=True, message=f"in {fit.draws:,} draws, {describe_pass(fit)}")
