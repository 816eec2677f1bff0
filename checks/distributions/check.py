"""A distribution, or each variable of a model, against itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from checks.core import decision
from checks.core.arrays import describe
from checks.core.crashes import explain
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.problem import Problem
from checks.core.record import Verdict
from checks.distributions import transform
from checks.distributions.consistency import DRAWS, DistributionEvidence, examine
from checks.distributions.cumulative import CONSTANT, constant_without_draws
from checks.distributions.functions import DistributionFunctions, Uncheckable, is_improper
from checks.distributions.parameter_values import SETTINGS, Setting, variables
from checks.interpreter.graph import substituted

POLICY = Policy(resolution=0.05, case_alpha=RUN_ALPHA)
MAX_ELEMENTS = 50_000
_FOR_TESTS = 0.99
"""The share of the level for the tests of draws. The rest covers estimates of constants."""
_PANELS = 6


@dataclass
class _Judged:
    """One variable at one setting of its parents."""

    name: str
    setting: Setting
    checks: list[Check] = field(default_factory=list)
    findings: DistributionEvidence | None = None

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


def judge_distribution(problem: Problem, policy: Policy, mode: str | None = None) -> Outcome:
    """`problem.model` is a model, or one distribution. `mode` is PyTensor's, for the draws."""
    subject, rng = problem.model, np.random.default_rng(policy.seed)
    whole = isinstance(subject, pm.Model)
    if whole:
        judged = list(_of_model(subject, policy, rng, mode))
    else:
        judged = [
            [_judged(DistributionFunctions(subject.name or "x", subject), {}, policy, rng, mode)]
        ]
    checks = [check for settings in judged for check in _worst(settings, named=whole)]
    checks += [
        Check(name=p.name, passed=None, message=f"{p.name} is a Potential, which has no draws")
        for p in (subject.potentials if whole else ())
    ]
    faulty = [settings for settings in judged if any(one.failed for one in settings)]
    shown = [_first_failure(settings) for settings in faulty] or [each[0] for each in judged]
    outcome = partial(Outcome, evidence={"checks": checks}, panels=partial(_panels, shown, policy))
    if faulty:
        return outcome(Verdict.DISAGREE, ". ".join(_fault(each, named=whole) for each in faulty))
    if forced := decision.of_checks(checks):
        return outcome(*forced)
    found = [one.findings for settings in judged for one in settings if one.findings]
    if not found:
        return outcome(Verdict.INCONCLUSIVE, "every variable is improper, and so has no draws")
    coarsest = max((one.fit for one in found if one.fit), key=lambda fit: fit.reached)
    verdict, reason = decision.decide(coarsest, policy, Verdict.DISAGREE)
    return outcome(verdict, "; ".join([reason, *_left_out(subject, found)]))


def fault_of_model(model: Any, rng: np.random.Generator) -> str | None:
    """Why no sampler could match this model's own draws, or None if no reason was found.

    What cannot move a posterior is let pass: logcdf, icdf, and a constant that is the same for
    all values of a variable's parents.
    """
    for settings in _of_model(model, POLICY, rng):
        for one in settings:
            for check in one.failed:
                moved = check.name == transform.NAME and transform.HARMLESS not in check.message
                varies = check.name == CONSTANT and _constant_varies(settings)
                if moved or varies or check.name == DRAWS:
                    return f"the model is at odds with itself. In {one.subject}, {one.fault()}"
    return None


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

    level = _FOR_TESTS * policy.case_alpha
    with substituted(setting):
        try:
            if parts.size > MAX_ELEMENTS:
                raise Uncheckable(
                    f"it has {parts.size:,} elements, and the limit is {MAX_ELEMENTS:,}: check "
                    "the same model on fewer rows"
                )
            try:
                found = examine(parts, rng, level=level, resolution=policy.resolution)
            except NotImplementedError:
                judged.checks += [] if parts.improper else constant_without_draws(parts)
                hint = "" if parts.improper else "; give a CustomDist `random` or `dist`"
                raise Uncheckable(f"PyMC has no draws of it{hint}") from None
        except Uncheckable as error:
            judged.checks.append(unknown(str(error)))
            return judged
        except Exception as error:  # In the user's own code or PyMC's. Other variables go on.
            judged.checks.append(unknown(explain(error)))
            return judged
    judged.findings, judged.checks = found, list(found.checks)
    if found.fit is not None:
        verdict, reason = decision.decide(found.fit, policy, Verdict.DISAGREE)
        passed = {Verdict.AGREE: True, Verdict.DISAGREE: False}.get(verdict)
        message = f"in {found.fit.draws:,} draws, {reason}" if passed else reason
        check = Check(name=DRAWS, passed=passed, message=message, tolerance=found.fit.reached)
        judged.checks.append(check)
    return judged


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
