"""The verdict on a claimed moment, entropy or KL divergence of a distribution."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from checks.claims.arguments import required
from checks.claims.laws import as_law, is_law
from checks.core.arrays import Array, describe
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.expectations.adapters import Distribution, is_library_distribution, read_distribution
from checks.expectations.averages import Average, Measure, named_quantity
from checks.expectations.calls import at_each
from checks.expectations.cdf import IntegratedCdf
from checks.expectations.comparison import Comparison, compare
from checks.expectations.parameters import settings
from checks.expectations.scalar import ScalarMeasure
from checks.expectations.vector import VectorMeasure
from checks.findings import expectations as codes
from checks.findings.distributions import DENSITY_NOT_NORMALISED
from checks.findings.finding import Finding, FindingError

_SETTINGS, _FEWEST_SETTINGS, _MOST_INTEGRALS = 24, 6, 120
"""How many settings of the parameters to judge, how few will do, and how many to integrate at."""
_NORMALISED = 1e-6
_SLIPS: dict[str, Callable[[float], float]] = {
    "has the wrong sign": lambda true: -true,
    "is the reciprocal of the true value": lambda true: 1 / true,
    "is the square of the true value": lambda true: true**2,
    "is the square root of the true value": lambda true: abs(true) ** 0.5,
    "is twice the true value": lambda true: 2 * true,
    "is half the true value": lambda true: true / 2,
}


def is_distribution(given: Any) -> bool:
    """Return whether something is a distribution of any library, and not a function."""
    return is_library_distribution(given) or (is_law(given) and not isinstance(given, np.ufunc))


@dataclass(frozen=True)
class ExpectationClaim:
    """A claim that the expectation of `function` under `law` is `value`, as the user wrote it."""

    law: Any
    function: Any
    value: Any
    parameters: Mapping[str, Any]

    @property
    def names(self) -> list[str]:
        """The parameters of the distribution, of the function and of the formula."""
        names = _arguments(self.law) + _arguments(self.value)
        own = _arguments(self.function)
        return list(dict.fromkeys(names + (own if self._gives_a_distribution else own[1:])))

    @property
    def unbound(self) -> list[str]:
        """The arguments of the formula on which the quantity cannot depend."""
        known = _arguments(self.law) + _arguments(self.function)
        return [name for name in _arguments(self.value) if name not in known]

    @property
    def subject(self) -> str:
        """The quantity in words."""
        if isinstance(self.function, str):
            return f"the {self.function}"
        is_divergence = is_distribution(self.function) or self._gives_a_distribution
        return "the KL divergence" if is_divergence else "the expectation"

    @property
    def _gives_a_distribution(self) -> bool:
        """Whether the function takes only parameters, and no value of the variable."""
        own, known = _arguments(self.function), _arguments(self.law) + _arguments(self.value)
        return bool(own) and own[0] in [*known, *self.parameters]

    def distributions(self, setting: Mapping[str, Any]) -> list[Any]:
        """Return the distribution at a setting, and the second one of a KL divergence."""
        both = self.subject == "the KL divergence"
        return [_called(given, setting) for given in (self.law, self.function)[: 1 + both]]

    def truth(self, setting: Mapping[str, Any], measure: Measure, other: Any) -> Average:
        """Compute the quantity at a setting of the parameters."""
        if isinstance(self.function, str):
            return named_quantity(measure, self.function)
        if other is not None:
            return _divergence(measure, other)
        extra = {name: setting[name] for name in _arguments(self.function)[1:]}
        return measure.average(
            lambda x: at_each(lambda point: self.function(point["x"], **extra), {"x": x})
        )


@dataclass(frozen=True)
class _Trial:
    setting: Mapping[str, Any]
    comparison: Comparison
    measure: Measure


def judge_expectation(problem: Problem, policy: Policy, claim: ExpectationClaim) -> Outcome:
    """Hold a claimed value to the expectation, at many parameters if it is a formula."""
    checklist, rng = Checklist([claim.subject]), np.random.default_rng(policy.seed)
    trials = list(_trials(claim, rng))
    wrong = [trial for trial in trials if trial.comparison.passed is False]
    right = [trial for trial in trials if trial.comparison.passed]
    chosen = claim.parameters.keys() == set(claim.names)
    if wrong:
        shown = wrong[0]
        detail = _at(shown, claim.subject) + _pattern(wrong, len(wrong) + len(right))
        checklist.report(wrong_expectation(claim.subject, shown.comparison, detail))
    elif len(right) < (len(trials) if chosen else _FEWEST_SETTINGS):
        shown = next((trial for trial in trials if not trial.comparison.passed), trials[0])
        detail = _at(shown, claim.subject)
        if shown.comparison.passed:
            detail = f"only {len(right)} usable parameters were found: give some with parameters="
        checklist.report(codes.EXPECTATION_NOT_COMPUTABLE(claim.subject, detail=detail))
    else:
        shown = max(right, key=lambda trial: trial.comparison.relative)
        places = f" at {len(right)} values of {', '.join(claim.names)}" if claim.names else ""
        checklist.confirm(
            claim.subject, describe_agreement(claim.subject, shown.comparison, places)
        )
    check = check_of(claim.subject, shown.comparison, _at(shown, claim.subject))
    return Outcome(decide(checklist), {"checks": [check]}, panels=partial(_panels, shown, policy))


def wrong_expectation(subject: str, found: Comparison, detail: str) -> Finding:
    """Return the finding for a comparison that failed."""
    size = found.claimed - found.true
    return codes.WRONG_EXPECTATION(subject, size=size if np.isfinite(size) else None, detail=detail)


def describe_agreement(subject: str, found: Comparison, places: str = "") -> str:
    """Say how a claim was confirmed, and how small an error would have shown."""
    return (
        f"{subject} matches {found.method}{places}; "
        f"a relative error of {max(found.relative, 1e-8):.1g} would have shown"
    )


def check_of(name: str, found: Comparison, message: str) -> Check:
    """Return a comparison in the form in which a record keeps it."""
    error, tolerance = abs(found.claimed - found.true), found.tolerance
    if not np.isfinite(error + tolerance):
        return Check(name=name, passed=found.passed, message=message)
    return Check(name=name, passed=found.passed, message=message, error=error, tolerance=tolerance)


def _trials(claim: ExpectationClaim, rng: np.random.Generator) -> Iterator[_Trial]:
    """Yield a comparison at each usable setting. A guessed setting may be outside the domain."""
    guessed = [name for name in claim.names if name not in claim.parameters]
    exhaustive = not guessed and not any(map(is_law, claim.parameters.values()))
    judged, computed, refusal = 0, 0, None
    with progress("Computing the expectation", _SETTINGS) as advance:
        for setting in settings(claim.names, claim.parameters, rng):
            try:
                trial = _trial(claim, setting, guessed, rng)
            except (ValueError, TypeError, ArithmeticError, FindingError) as error:
                if not guessed:
                    raise
                refusal = refusal if isinstance(refusal, FindingError) else error
                continue
            computed += 1
            if trial is not None:
                yield trial
                judged += trial.comparison.passed is not None
                advance()
            if not exhaustive and (judged == _SETTINGS or computed == _MOST_INTEGRALS):
                break
    if not judged and refusal is not None and not computed:
        raise refusal
    if not judged and guessed:
        detail = f"{claim.subject} has no finite value at the parameters that were tried: give "
        raise FindingError(
            codes.EXPECTATION_NOT_COMPUTABLE(claim.subject, detail=detail + "some with parameters=")
        )


@np.errstate(all="ignore")
def _trial(
    claim: ExpectationClaim,
    setting: Mapping[str, Any],
    guessed: Sequence[str],
    rng: np.random.Generator,
) -> _Trial | None:
    """Compare at one setting. Return None if it was guessed, and no formula is meant for it."""
    law, *others = claim.distributions(setting)
    distribution, other = read_distribution(law), next(map(read_distribution, others), None)
    claimed = _called(claim.value, setting)
    measure = measure_of(distribution, law, rng)
    truth = claim.truth(setting, measure, other)
    comparison = compare(claimed, truth, typed=not callable(claim.value))
    if guessed and not np.isfinite(truth.value).all():
        return None
    # A negative scale is harmless to a distribution that squares it, but not to a formula.
    for name in (name for name in guessed if setting[name] < 0 and not comparison.passed):
        with suppress(ValueError):
            mirrored = {**setting, name: -setting[name]}
            same = _trial(claim, mirrored, (), rng)
            if same and np.isclose(
                same.comparison.true, comparison.true, atol=comparison.tolerance
            ):
                return None
    return _Trial(setting, comparison, measure)


def measure_of(distribution: Distribution, given: Any, rng: np.random.Generator) -> Measure:
    """Return the means to average under a distribution, whose density must integrate to 1."""
    if distribution.batch_shape or distribution.event_shape:
        return VectorMeasure(distribution, rng, as_law(given, "x") if is_law(given) else None)
    measure = ScalarMeasure(distribution, rng)
    total, error = measure.mass.value[0], measure.mass.error[0]
    if not abs(total - 1) <= _NORMALISED + error:
        detail = f"the density of {distribution.name} has a total of {total:.7g}, and not 1"
        raise FindingError(DENSITY_NOT_NORMALISED(distribution.name, detail=detail))
    return measure


def _divergence(measure: Any, other: Distribution) -> Average:
    """Return the KL divergence of a measure from another distribution."""
    own = measure.distribution
    if (own.discrete, own.event_shape) != (other.discrete, other.event_shape):
        raise ValueError(f"{own.name} and {other.name} are not distributions of the same values")

    def log_densities(x: Array) -> Array:
        second = np.asarray(other.logpdf(x)).reshape(len(x), -1).sum(axis=1)
        first = measure.logpdf(x)
        # A library may return the log of a density that has underflowed.
        inside = np.all((x > other.support[0]) & (x < other.support[1]), axis=(*range(1, x.ndim),))
        second = np.where(inside & np.isinf(second) & (not own.discrete), np.nan, second)
        return np.stack([first - second, first], axis=1)

    both = measure.average(log_densities)
    return Average(both.value[0], both.error[0], max(1, *both.size) * np.ones(()), both.method)


def _arguments(given: Any) -> list[str]:
    """Return the arguments that a user's function requires, and none for anything else."""
    is_function = callable(given) and not is_distribution(given)
    return required(given) if is_function and not isinstance(given, np.ufunc) else []


def _called(given: Any, setting: Mapping[str, Any]) -> Any:
    """Return a function's value at the parameters that it names, or anything else as it is."""
    if not callable(given) or is_distribution(given):
        return given
    return given(**{name: setting[name] for name in required(given)})


def _at(trial: _Trial, subject: str) -> str:
    where = describe({name: np.asarray(value) for name, value in trial.setting.items()})
    return (f"at {where}, " if where else "") + trial.comparison.describe(subject)


@np.errstate(all="ignore")
def _pattern(wrong: Sequence[_Trial], total: int) -> str:
    """Return how often a formula is wrong, and a simple slip that explains every case of it."""
    if total == 1:
        return ""
    claimed, true, tolerance = np.transpose(
        [(t.comparison.claimed, t.comparison.true, t.comparison.tolerance) for t in wrong]
    )
    words = f". It is wrong at {len(wrong)} of {total} values of the parameters"
    if len(wrong) < _FEWEST_SETTINGS:
        return words
    for slip, changed in _SLIPS.items():
        if np.allclose(claimed, list(map(changed, true)), rtol=1e-6, atol=0):
            return f"{words}, and at each of those it {slip}"
    if np.ptp(claimed - true) <= 2 * tolerance.max() < abs(claimed[0] - true[0]) / 100:
        return f"{words}, always by {claimed[0] - true[0]:.6g}"
    return words


def _panels(trial: _Trial, policy: Policy) -> list[Panel]:
    """Return a picture of the distribution at the parameters that the result quotes."""
    rng, measure = np.random.default_rng(policy.seed), trial.measure
    if isinstance(measure, VectorMeasure):
        return measure.panels("x", rng)
    assert isinstance(measure, ScalarMeasure)
    return [IntegratedCdf(measure).panel("x", None, rng)]
