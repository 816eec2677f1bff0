"""Hold the parts of one distribution to each other, at fixed parameters, and name the odd one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from checks.core.evidence import Check, GoodnessOfFitResult
from checks.core.policy import Policy
from checks.core.sequential import Growth, OneTest, run_experiment
from checks.distributions import transform
from checks.distributions.components import IndependentComponents
from checks.distributions.cumulative import CONSTANT, Element, Integral, integral_of
from checks.distributions.detailed_balance import DetailedBalanceTest, ImpossibleDraws
from checks.distributions.functions import DistributionFunctions
from checks.distributions.metropolis_kernel import MetropolisKernel
from checks.distributions.normalising_constant import estimate_constant, rough_masses
from checks.distributions.reversibility import SINGLY

DRAWS = "draws"
_ELEMENTS = 4
_ONE_ELEMENT_ABOVE = 100
_NO_INTEGRAL_ABOVE = 20_000
_FIRST_DRAWS = 8000
_LEAST_DRAWS = 200
_FIRST_ELEMENTS = 300_000
_BUDGET = 8_000_000
"""Draws times elements."""
_MOST_GROWTH = 9
"""The largest factor by which the draws grow before their resolution is estimated again."""


@dataclass
class DistributionEvidence:
    """What one distribution showed. Every check compares one part with logp."""

    units: IndependentComponents
    checks: list[Check] = field(default_factory=list)
    integrals: list[Integral] = field(default_factory=list)
    fit: GoodnessOfFitResult | None = None
    """Of the draws. None if a check named `DRAWS` has already failed."""
    log_mass: tuple[float, float] | None = None
    """The mean log of the total mass of some units, and its tolerance."""

    @property
    def name(self) -> str:
        return self.units.parts.name

    @property
    def pooled(self) -> bool:
        """Whether the resolution is that of an error which the elements share."""
        return self.units.parts.size > SINGLY

    @property
    def recast(self) -> bool:
        return self.units.discrete and not self.units.parts.integer

    @property
    def draws_differ(self) -> bool:
        return self.fit is None or self.fit.rejects

    def odd_one_out(self) -> str:
        """Which part is at fault, as far as the others can tell."""
        passed = {check.name: check.passed for check in self.checks}
        if passed.get(CONSTANT) is False:
            return "logp is the odd one out"
        others: list[str] = [name for name in ("logcdf", "icdf") if name in passed]
        against = [name for name in others if not passed[name]]
        beside = [name for name in others if passed[name]]
        if passed.get("logccdf") is False and "logcdf" not in against:
            against.append("logccdf")
        if self.draws_differ:
            against.append("the draws")
        elif not against:
            return "the transform is the odd one out"
        elif self._draws_would_show(against):
            beside.append("the draws")
        if beside:
            verb = "is" if len(against) == 1 and against != ["the draws"] else "are"
            odd = "the odd one out" if len(against) == 1 else "at odds with the rest"
            return f"{_listed(against)} {verb} {odd} ({_listed(['logp', *beside])} agree)"
        if len(against) > 1:
            return f"logp is the odd one out (it differs from {_listed(against)})"
        return f"logp and {against[0]} differ, and no third part can say which is wrong"

    def _draws_would_show(self, against: Sequence[str]) -> bool:
        """Whether the draws could tell logp from a part that differs. 0.4 is a normal's peak."""
        assert self.fit is not None
        gap = max(check.error or 0 for check in self.checks if check.name in against)
        return gap > 0.4 * self.fit.reached


def examine(
    parts: DistributionFunctions, policy: Policy, rng: np.random.Generator
) -> DistributionEvidence:
    units = IndependentComponents(parts, rng)
    found = DistributionEvidence(units)
    usable = None
    if parts.transform is not None and not units.discrete:
        found.checks.append(transform.check_transform(units, parts.transform, rng))
        usable = parts.transform if found.checks[0].passed and not parts.transform.orders else None
    found.integrals = _integrals(units, rng)
    found.checks += _worst([check for one in found.integrals for check in one.checks()])
    walk = MetropolisKernel(units, usable)
    try:
        found.fit = _draws_against_density(walk, policy, rng)
    except ImpossibleDraws as error:
        found.checks.append(Check(name=DRAWS, passed=False, message=str(error)))
    if found.integrals:
        totals = np.clip([one.mass.total for one in found.integrals], 1e-300, 1e300)
        found.log_mass = float(np.log(totals).mean()), max(one.tolerance for one in found.integrals)
    elif not found.draws_differ and (estimate := estimate_constant(walk, rng)):
        found.checks.append(estimate.check(parts.name))
        found.log_mass = estimate.log_mass, estimate.tolerance
    return found


def _integrals(units: IndependentComponents, rng: np.random.Generator) -> list[Integral]:
    """Of a few evenly spread elements, and of the one whose mass seems furthest from 1."""
    if units.width > 1 or units.count > _NO_INTEGRAL_ABOVE:
        return []
    count = 1 if units.count > _ONE_ELEMENT_ABOVE else _ELEMENTS
    chosen = np.unique(np.linspace(units.count - 1, 0, count).astype(int)).tolist()
    if units.count > len(chosen):
        errors = abs(rough_masses(units) - 1)
        errors[chosen] = -1
        chosen.append(int(errors.argmax()))
    integrals = (integral_of(Element(units, index), rng) for index in chosen)
    return [integral for integral in integrals if integral is not None]


def _draws_against_density(
    walk: MetropolisKernel, policy: Policy, rng: np.random.Generator
) -> GoodnessOfFitResult:
    """Test the distribution's own draws, adding more until the resolution is reached."""
    size = walk.units.parts.size
    first = int(np.clip(_FIRST_ELEMENTS // size, _LEAST_DRAWS, _FIRST_DRAWS))
    growth = Growth(first, max(_LEAST_DRAWS, _BUDGET // max(4, size)), most=_MOST_GROWTH)
    return run_experiment(DetailedBalanceTest(walk, rng), OneTest(policy), growth).fits[-1]


def _worst(checks: Sequence[Check]) -> list[Check]:
    """One check of each name: the one that failed, if any did."""
    names = dict.fromkeys(check.name for check in checks)
    return [
        max((c for c in checks if c.name == name), key=lambda c: (not c.passed, c.error or 0))
        for name in names
    ]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
