"""Compare each part of one distribution with its log density, at fixed parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from checks.core.evidence import Check, GoodnessOfFitResult
from checks.core.policy import Policy
from checks.core.sequential import Growth, OneTest, run_experiment
from checks.distributions import transform
from checks.distributions.components import IndependentComponents
from checks.distributions.cumulative import Element, Integral, integral_of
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
"""The most draws times elements, which keeps one test to some seconds."""
_MOST_GROWTH = 9
"""The largest factor by which the draws grow before their resolution is estimated again."""


@dataclass
class DistributionEvidence:
    """The evidence on one distribution. Each check compares one part with logp."""

    kernel: MetropolisKernel
    checks: list[Check] = field(default_factory=list)
    integrals: list[Integral] = field(default_factory=list)
    fit: GoodnessOfFitResult | None = None
    """The test of the draws, or None if logp has ruled some of them out."""
    log_mass: tuple[float, float] | None = None
    """The mean log of the total mass of some components, and its tolerance."""

    @property
    def components(self) -> IndependentComponents:
        return self.kernel.components

    @property
    def name(self) -> str:
        return self.components.functions.name

    @property
    def pooled(self) -> bool:
        """Whether the resolution is that of an error which the elements share."""
        return self.components.functions.size > SINGLY

    @property
    def recast(self) -> bool:
        """Whether the values were read as counts although their dtype is float."""
        return self.components.discrete and not self.components.functions.integer

    @property
    def draws_differ(self) -> bool:
        """Whether the draws were found not to follow logp."""
        return self.fit is None or self.fit.rejects


def examine(
    functions: DistributionFunctions, policy: Policy, rng: np.random.Generator
) -> DistributionEvidence:
    """Compare the transform, the CDFs, the draws and a total mass of 1 with logp."""
    components = IndependentComponents(functions, rng)
    checks, usable = [], None
    if functions.transform is not None and not components.discrete:
        checks.append(transform.check_transform(components, functions.transform, rng))
        usable = (
            functions.transform if checks[0].passed and not functions.transform.orders else None
        )
    integrals = _integrals(components, rng)
    checks += worst_of_each([check for one in integrals for check in one.checks()])
    kernel = MetropolisKernel(components, usable)
    found = DistributionEvidence(kernel, checks, integrals)
    try:
        found.fit = _draws_against_density(kernel, policy, rng)
    except ImpossibleDraws as error:
        found.checks.append(Check(name=DRAWS, passed=False, message=str(error)))
    if found.integrals:
        totals = np.clip([one.mass.total for one in found.integrals], 1e-300, 1e300)
        found.log_mass = float(np.log(totals).mean()), max(one.tolerance for one in found.integrals)
    elif not found.draws_differ and (estimate := estimate_constant(kernel, rng)):
        found.checks.append(estimate.check(functions.name))
        found.log_mass = estimate.log_mass, estimate.tolerance
    return found


def _integrals(components: IndependentComponents, rng: np.random.Generator) -> list[Integral]:
    """Integrate a few evenly spread elements, and the one whose mass seems furthest from 1."""
    if components.width > 1 or components.count > _NO_INTEGRAL_ABOVE:
        return []
    count = 1 if components.count > _ONE_ELEMENT_ABOVE else _ELEMENTS
    chosen = np.unique(np.linspace(components.count - 1, 0, count).astype(int)).tolist()
    if components.count > len(chosen):
        errors = abs(rough_masses(components) - 1)
        errors[chosen] = -1
        chosen.append(int(errors.argmax()))
    integrals = (integral_of(Element(components, index), rng) for index in chosen)
    return [integral for integral in integrals if integral is not None]


def _draws_against_density(
    kernel: MetropolisKernel, policy: Policy, rng: np.random.Generator
) -> GoodnessOfFitResult:
    """Test the distribution's own draws, adding more until the resolution is reached."""
    size = kernel.components.functions.size
    first = int(np.clip(_FIRST_ELEMENTS // size, _LEAST_DRAWS, _FIRST_DRAWS))
    growth = Growth(first, max(_LEAST_DRAWS, _BUDGET // max(4, size)), most=_MOST_GROWTH)
    return run_experiment(DetailedBalanceTest(kernel, rng), OneTest(policy), growth).fits[-1]


def worst_of_each(checks: Sequence[Check]) -> list[Check]:
    """Return the worst check of each name: a failure, else an unknown, else the loosest pass."""
    names = dict.fromkeys(check.name for check in checks)
    return [max((c for c in checks if c.name == name), key=_badness) for name in names]


def _badness(check: Check) -> tuple[bool, bool, float]:
    size = check.tolerance if check.passed else check.error
    return check.passed is False, check.passed is None, size or 0
