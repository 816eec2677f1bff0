"""A distribution, or each variable of a model, against itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from checks.core.arrays import describe
from checks.core.crashes import explain, traceback_of
from checks.core.decision import Checklist, decide, finding_of
from checks.core.evidence import Check, GoodnessOfFitResult, Panel
from checks.core.fit_findings import describe_pass, findings_of_fit
from checks.core.outcome import Outcome, crash_finding
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.problem import Problem
from checks.core.record import Verdict
from checks.distributions import transform
from checks.distributions.consistency import DRAWS, DistributionEvidence, examine
from checks.distributions.cumulative import CONSTANT, constant_without_draws
from checks.distributions.functions import DistributionFunctions, Uncheckable, is_improper
from checks.distributions.parameter_values import SETTINGS, Setting, variables
from checks.findings import distributions as codes
from checks.findings.finding import Finding
from checks.interpreter.graph import substituted

POLICY = Policy(resolution=0.05, case_alpha=RUN_ALPHA)
MAX_ELEMENTS = 50_000
_FOR_TESTS = 0.99
"""The share of the level for the tests of draws. The rest covers estimates of constants."""
_PANELS = 6
_CODES = {
    CONSTANT: codes.DENSITY_NOT_NORMALISED,
    DRAWS: codes.DRAWS_DIFFER_FROM_DENSITY,
    transform.NAME: codes.WRONG_TRANSFORM,
}
_MOVE_THE_POSTERIOR = (codes.DRAWS_DIFFER_FROM_DENSITY.name, codes.WRONG_TRANSFORM.name)


@dataclass
class _Judged:
    """One variable at one setting of its parents."""

    name: str
    setting: Setting
    checks: list[Check] = field(default_factory=list)
    findings: DistributionEvidence | None = None
    crash: Finding | None = None
    traceback: str = ""

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.passed is False]

    @property
    def subject(self) -> str:
        given = describe({parent.name: value for parent, value in self.setting.items()})
        return f"{self.name}, given {given}" if given else self.name

    def fault(self) -> str:
        odd = self.findings.odd_one_out() if self.findings else "logp is the odd one out"
        return f"{odd}: {self.failed[0].message}"


def judge_distribution(
    problem: Problem[pm.Model | TensorVariable], policy: Policy, mode: str | None = None
) -> Outcome:
    """Check one distribution, or each variable of a model. `mode` is PyTensor's, for the draws."""
    subject: Any = problem.model
    rng, whole = np.random.default_rng(policy.seed), isinstance(subject, pm.Model)
    if whole:
        proper = [rv for rv in subject.basic_RVs if not is_improper(rv)]
        checklist = Checklist(variable.name for variable in [*proper, *subject.potentials])
        judged = list(_of_model(subject, policy, rng, mode))
    else:
        checklist = Checklist([name := subject.name or "x"])
        judged = [[_judged(DistributionFunctions(name, subject), {}, policy, rng, mode)]]
    checks = [check for settings in judged for check in _worst(settings, named=whole)]
    for potential in subject.potentials if whole else ():
        detail = f"{potential.name} is a Potential, which has no draws"
        checks.append(Check(name=potential.name, passed=None, message=detail))
        checklist.report(codes.DISTRIBUTION_NOT_CHECKABLE(potential.name, detail=detail))
    found = [one.findings for settings in judged for one in settings if one.findings]
    fits = sorted((one.fit for one in found if one.fit), key=lambda fit: fit.reached)
    for settings in judged:
        evidence = describe_pass(fits[-1]) if fits else ""
        checklist.settle(settings[0].name, _findings(settings, named=whole), evidence)
    if not checklist.items:
        detail = "every variable is improper, and so has no draws"
        checklist.report(codes.DISTRIBUTION_NOT_CHECKABLE("the model", detail=detail))
    checklist.exclude(*_left_out(subject, found))
    faulty = [settings for settings in judged if any(one.failed for one in settings)]
    shown = [_first_failure(settings) for settings in faulty] or [each[0] for each in judged]
    crash = next((one.traceback for each in judged for one in each if one.traceback), "")
    return Outcome(
        decide(checklist),
        {"checks": checks, "traceback": crash},
        panels=partial(_panels, shown, policy),
    )


def fault_of_model(model: Any, rng: np.random.Generator) -> Finding | None:
    """Return why no sampler could match this model's own draws, or None if no reason was found.

    What cannot move a posterior is let pass: logcdf, icdf, and a constant that is the same for
    all values of a variable's parents.
    """
    for settings in _of_model(model, POLICY, rng):
        for one in settings:
            for code in (_finding(one.name, check).code for check in one.failed):
                varies = code == codes.DENSITY_NOT_NORMALISED.name and _constant_varies(settings)
                if varies or code in _MOVE_THE_POSTERIOR:
                    return codes.MODEL_INCONSISTENT(
                        one.name, cause=code, where=one.subject, detail=one.fault()
                    )
    return None


def _findings(settings: Sequence[_Judged], named: bool) -> list[Finding]:
    """Return the first failure of one variable, or else whatever could not be checked."""
    if any(one.failed for one in settings):
        first = _first_failure(settings)
        return [_finding(first.name, first.failed[0]).reworded(_fault(settings, named))]
    crashes = [one.crash for one in settings if one.crash]
    unknown = [_finding(o.name, c) for o in settings for c in o.checks if c.passed is None]
    return (crashes or unknown)[:1]


def _finding(variable: str, check: Check) -> Finding:
    wrong = _CODES.get(check.name, codes.CDF_DIFFERS_FROM_DENSITY)
    finding = finding_of(check, variable, wrong, codes.DISTRIBUTION_NOT_CHECKABLE)
    return finding.model_copy(update={"cause": check.name})


def _of_model(
    model: Any, policy: Policy, rng: np.random.Generator, mode: str | None = None
) -> Iterator[list[_Judged]]:
    subjects = list(variables(model, rng))
    count = max(1, sum(len(settings) for _, settings in subjects))
    policy = policy.but(case_alpha=policy.case_alpha / count)
    for parts, settings in subjects:
        yield [_judged(parts, setting, policy, rng, mode) for setting in settings]


def _judged(
    parts: DistributionFunctions,
    setting: Setting,
    policy: Policy,
    rng: np.random.Generator,
    mode: str | None,
) -> _Judged:
    judged, parts.mode = _Judged(parts.name, setting), mode

    def unknown(why: str) -> Check:
        return Check(name=DRAWS, passed=None, message=f"{parts.name} cannot be checked: {why}")

    policy = policy.but(case_alpha=_FOR_TESTS * policy.case_alpha)
    with substituted(setting):
        try:
            if parts.size > MAX_ELEMENTS:
                raise Uncheckable(
                    f"it has {parts.size:,} elements, and the limit is {MAX_ELEMENTS:,}: check "
                    "the same model on fewer rows"
                )
            try:
                found = examine(parts, policy, rng)
            except NotImplementedError:
                judged.checks += [] if parts.improper else constant_without_draws(parts)
                hint = "" if parts.improper else "; give a CustomDist `random` or `dist`"
                raise Uncheckable(f"PyMC has no draws of it{hint}") from None
        except Uncheckable as error:
            judged.checks.append(unknown(str(error)))
            return judged
        except Exception as error:  # In the user's own code or PyMC's. Other variables go on.
            judged.checks.append(check := unknown(explain(error)))
            judged.crash = crash_finding(parts.name, error).reworded(check.message)
            judged.traceback = traceback_of(error)
            return judged
    judged.findings, judged.checks = found, list(found.checks)
    if found.fit is not None:
        judged.checks.append(_check_of_draws(found.fit, policy))
    return judged


def _check_of_draws(fit: GoodnessOfFitResult, policy: Policy) -> Check:
    check = partial(Check, name=DRAWS, tolerance=fit.reached)
    for finding in findings_of_fit(fit, policy.resolution, codes.OWN_DRAWS):
        passed = False if finding.verdict == Verdict.DISAGREE else None
        return check(passed=passed, message=finding.message, code=finding.code)
    return check(passed=True, message=f"in {fit.draws:,} draws, {describe_pass(fit)}")


def _worst(settings: Sequence[_Judged], named: bool) -> Iterator[Check]:
    """Of each part, the check that came out worst over the settings."""
    checks = [check for one in settings for check in one.checks]
    for name in dict.fromkeys(check.name for check in checks):
        worst = max(
            (check for check in checks if check.name == name),
            key=lambda c: (c.passed is False, c.passed is None, c.passed and (c.tolerance or 0)),
        )
        yield worst.model_copy(update={"name": f"{name} of {settings[0].name}"}) if named else worst


def _first_failure(settings: Sequence[_Judged]) -> _Judged:
    return next(one for one in settings if one.failed)


def _fault(settings: Sequence[_Judged], named: bool) -> str:
    one = _first_failure(settings)
    words = f"In {one.subject}, {one.fault()}" if named else one.fault()
    only_constant = all([c.name for c in other.failed] == [CONSTANT] for other in settings)
    if _constant_varies(settings):
        return f"{words}; that total changes with the parameters, so the posterior is wrong"
    if named and only_constant and all(o.findings and o.findings.log_mass for o in settings):
        same = f"the same at {SETTINGS} values of the parameters" if one.setting else "fixed"
        return (
            f"{words}; that total is {same}, so it should change the evidence but not the posterior"
        )
    return words


def _constant_varies(settings: Sequence[_Judged]) -> bool:
    masses = [one.findings.log_mass for one in settings if one.findings and one.findings.log_mass]
    return any(abs(a - b) > error + other for a, error in masses for b, other in masses)


def _left_out(subject: Any, found: Sequence[DistributionEvidence]) -> Iterator[str]:
    """What an agreement does not cover."""
    improper = [rv.name for rv in getattr(subject, "basic_RVs", ()) if is_improper(rv)]
    for words, names in (
        ("in {}, an error that the elements share", [f.name for f in found if f.pooled]),
        ("the constant of {} could not be had", [f.name for f in found if not f.log_mass]),
        ("{} was read as counts, despite a float dtype", [f.name for f in found if f.recast]),
        ("{} is improper, and was not checked", improper),
    ):
        if names:
            yield words.format(", ".join(dict.fromkeys(names)))


def _panels(shown: Sequence[_Judged], policy: Policy) -> list[Panel]:
    rng, panels = np.random.default_rng(policy.seed), []
    for one in shown[:_PANELS]:
        with substituted(one.setting):
            panels += [i.panel(rng) for i in (one.findings.integrals[:1] if one.findings else ())]
    return panels
