"""Look quickly at many values of a distribution's parents, and choose those to test in full.

The scan convicts nothing. What it chooses is tested on new draws, so it costs no false alarms.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from checks.core.arrays import Array
from checks.distributions.components import IndependentComponents
from checks.distributions.consistency import DistributionEvidence
from checks.distributions.detailed_balance import DetailedBalanceTest, ImpossibleDraws
from checks.distributions.functions import DistributionFunctions, Uncheckable
from checks.distributions.metropolis_kernel import MetropolisKernel
from checks.distributions.normalising_constant import estimate_constant, rough_masses
from checks.distributions.parameter_values import Setting
from checks.distributions.transform import unreached
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import substituted

_DRAWS, _LEAST_DRAWS, _ELEMENTS = 1500, 20, 15_000
"""The draws at each setting, which are fewer for a long vector."""
_SUSPECT_P = 1e-3
_ROUGH_MASS = 0.03
"""The error of the quick integral of a density, as a share."""
_NOISE = 1e-4
"""Where rounding moves logp by more than this, a mismatch would say nothing about the formula."""
_BRANCHES, _BISECTIONS = 6, 40
_SIGNS = 4
"""The scan looks at the draws, the total mass, the CDF and the transform."""
MOST_CHOSEN = _BRANCHES + 2 * _SIGNS


@dataclass(frozen=True)
class Scan:
    """The settings to test in full, and how many were looked at or had to be passed over."""

    chosen: list[Setting]
    tried: int
    skipped: int


def scan(
    reference: DistributionEvidence,
    typical: Sequence[Setting],
    wide: Sequence[Setting],
    rng: np.random.Generator,
) -> Scan:
    """Choose the most suspect of the `wide` settings, and one in each branch that is untested.

    `reference` is the full test at a typical setting.
    """
    functions = reference.components.functions
    looked = [(setting, _look(reference, setting, rng)) for setting in wide]
    usable = [(setting, signs) for setting, signs in looked if signs is not None]
    chosen = []
    for beyond in (False, True):
        group = [pair for pair in usable if pair[0].beyond_prior == beyond]
        for sign in range(_SIGNS if group else 0):
            setting, signs = group[int(np.argmax([signs[sign] for _, signs in group]))]
            chosen += [setting] if signs[sign] > 1 else []
    branches = _new_branches(functions, typical, [setting for setting, _ in usable])
    chosen += [each for each in branches if _look(reference, each, rng) is not None][:_BRANCHES]
    distinct = sorted({id(each): each for each in chosen}.values(), key=lambda s: s.beyond_prior)
    return Scan(distinct, len(usable), len(wide) - len(usable))


@np.errstate(all="ignore")
def _look(
    reference: DistributionEvidence, setting: Setting, rng: np.random.Generator
) -> Array | None:
    """Return the signs of a fault, each above 1 if suspect, or None if no test can be made here.

    An exception at a setting that the prior draws is the user's to know, so that one is suspect.
    """
    functions = reference.components.functions
    size = int(np.clip(_ELEMENTS // functions.size, _LEAST_DRAWS, _DRAWS))
    try:
        with substituted(setting.values):
            components = IndependentComponents(functions, rng, size)
            components.window = reference.components.window
            if not _is_reliable(components, setting, rng):
                return None
            kernel = MetropolisKernel(components, reference.kernel.transform)
            signs = _draws_sign(kernel, rng), _mass_sign(kernel, reference, rng)
            return np.nan_to_num([*signs, _cdf_sign(components), _transform_sign(components)])
    except DomainError, Uncheckable:  # Such as a Poisson rate too large to draw from.
        return None
    except Exception:
        return None if setting.beyond_prior else np.full(_SIGNS, np.inf)


def _is_reliable(
    components: IndependentComponents, setting: Setting, rng: np.random.Generator
) -> bool:
    """Return whether floats hold the draws and their log density well enough for a test."""
    pilot = components.pilot
    logp, jittered = components.logp(pilot), components.logp(pilot, rng)
    finite, (atom, coarse) = np.isfinite(logp), components.singular(pilot, logp)
    if coarse.any() or not np.isfinite(pilot).all() or (setting.beyond_prior and not finite.any()):
        return False
    if ((abs(jittered - logp) > _NOISE) & finite & ~atom).mean() > 0.01:
        return False
    # A draw that logp rules out is evidence, unless that comes of rounding or overflow.
    ruled_out = components.whole(pilot[~finite.all(axis=1)][:3])
    graph = components.functions.graph
    return not (np.isfinite(jittered[~finite]).any() or any(map(graph.overflows, ruled_out)))


def _draws_sign(kernel: MetropolisKernel, rng: np.random.Generator) -> float:
    try:
        experiment = DetailedBalanceTest(kernel, rng)
        experiment.extend(len(kernel.components.pilot))
    except ImpossibleDraws:
        return np.inf
    return float(np.log(experiment.test(_SUSPECT_P).p_value) / np.log(_SUSPECT_P))


def _mass_sign(
    kernel: MetropolisKernel, reference: DistributionEvidence, rng: np.random.Generator
) -> float:
    """Compare the total mass with that at the typical setting, which may itself be wrong."""
    usual = reference.log_mass[0] if reference.log_mass else 0.0
    if kernel.components.width == 1:
        return float(abs(np.log(rough_masses(kernel.components)) - usual).max() / _ROUGH_MASS)
    estimate = estimate_constant(kernel, rng, _DRAWS)
    return abs(estimate.log_mass - usual) / estimate.tolerance if estimate else 0.0


def _cdf_sign(components: IndependentComponents) -> float:
    """Compare logcdf with the share of draws below their quartiles, in four standard errors."""
    logcdf, draws = (
        components.functions.cumulative.get("logcdf"),
        components.whole(components.pilot),
    )
    if logcdf is None or components.width > 1:
        return 0.0
    quartiles = np.quantile(draws, [0.25, 0.75], axis=0, method="nearest")
    gaps = [abs(np.exp(logcdf(x)) - (draws <= x).mean(axis=0)) for x in quartiles]
    return float(np.nan_to_num(gaps, nan=1).max() * len(draws) ** 0.5 / 2)


def _transform_sign(components: IndependentComponents) -> float:
    transform = components.functions.transform
    if transform is None or transform.orders or components.discrete:
        return 0.0
    return 2.0 * int(unreached(components, transform).sum())


def _new_branches(
    functions: DistributionFunctions, typical: Sequence[Setting], wide: Sequence[Setting]
) -> list[Setting]:
    """Return a setting for each way through the conditions in logp that no typical one takes."""

    def branches(setting: Setting) -> tuple[bool, ...]:
        with suppress(DomainError), substituted(setting.values):
            return functions.graph.branches()
        return ()

    found: dict[tuple[bool, ...], Setting] = {}
    for setting in typical:
        found.setdefault(branches(setting), setting)
    known = len(found)
    for setting in wide:
        found.setdefault(branches(setting), setting)
    # A narrow branch, such as 3 < mu < 3.01, lies between two settings on either side of it.
    for (ours, near), (theirs, far) in combinations(list(found.items())[:_BRANCHES], 2):
        for _ in range(_BISECTIONS):
            middle = _halfway(near, far)
            if (taken := branches(middle)) not in (ours, theirs):
                found.setdefault(taken, middle)
                break
            near, far = (middle, far) if taken == ours else (near, middle)
    return list(found.values())[known:]


def _halfway(one: Setting, other: Setting) -> Setting:
    values = {k: np.asarray((v + other.values[k]) / 2, k.dtype) for k, v in one.values.items()}
    return Setting(values, one.beyond_prior or other.beyond_prior)
