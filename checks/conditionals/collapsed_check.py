"""The identity check at a few points, for a density that takes a derivation at each one."""

import numpy as np
from scipy import special

from checks.claims.kernel import Kernel
from checks.claims.laws import has_cdf, log_density
from checks.conjugacy.conjugate import Derived
from checks.core.arrays import Points, concatenate, count, rows, stack, take
from checks.core.evidence import Check
from checks.core.problem import Claims
from checks.model.density import Density
from checks.model.starts import starts
from checks.model.states import is_ordinary
from checks.model.threads import one_thread
from checks.numerics.identity import IdentityCheck
from checks.numerics.probes import Probes
from checks.posterior.collapsed_density import CollapsedDensity
from checks.posterior.comparison import CheckedClaims
from checks.posterior.confirmation import doubt_at
from checks.posterior.joint import PosteriorCheck
from checks.posterior.outcome import PLOT_DRAWS, Plotted
from checks.posterior.precision import ROUNDED_AWAY
from checks.posterior.reading import ClaimCheck, read_claims
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_OWN, _FROM_PRIOR = 4, 2
_SCALES = (0.1, 0.3, 1.0, 3.0)
"""The sizes of the steps away from the state's own value, in the unconstrained space."""
_FAR = (-1000, -30, -5, 5, 30, 1000)
"""Steps along one line. A far mode that a claim lacks outweighs its tail over a wide region."""
_MOST_VALUES = 40
_FEWEST = 8


@one_thread()
def check_collapsed(density: Density, written: Claims, joint: ReferencePosterior) -> CheckedClaims:
    """Compare a claim with a collapsed density, at the few points that its cost allows.

    `joint` is the distribution of the same variables together with the integrated ones.
    """
    claims, rng = read_claims(density.model, density, written), joint.rng
    results, outcome = list(claims.unreadable), PosteriorCheck([])
    if claims.posterior is not None:
        outcome = _check_sparsely(claims.posterior, density, claims.precision, rng)
        results = [ClaimCheck("posterior", ", ".join(density.names), c) for c in outcome.checks]
    checked = CheckedClaims(claims, ReferencePosterior(density, rng), outcome, results)
    if checked.failed and outcome.identity:
        points = joint.density.space.constrain(starts(joint.density, rng))
        if doubt := doubt_at(joint.density, points):
            return checked.withdrawn(doubt)
    return checked


def collapsed_pair(
    checked: CheckedClaims, joint: ReferencePosterior
) -> tuple[str, Law, Law] | None:
    """Return the variable with its claimed and true distributions, if `derive` knows the latter."""
    laws, name = checked.claims.laws, checked.claims.density.names[0]
    derived = _derived(checked, joint) if name in laws else None
    return (name, laws[name], derived[name]) if derived else None


def plot_collapsed(checked: CheckedClaims, joint: ReferencePosterior) -> Plotted:
    """Pair the claim with exact draws, from the joint distribution or one label's probabilities."""
    claims, density, rng = checked.claims, checked.claims.density, np.random.default_rng(0)
    if derived := _derived(checked, joint):
        points = derived.joint.rvs(PLOT_DRAWS, rng=rng)
    elif density.space.dim == 1 and density.space.discrete and claims.posterior is not None:
        tried = _points(claims.posterior, density, rng)
        ((name, values),) = take(tried, slice(1, None)).items()
        if np.ptp(values) >= _MOST_VALUES:
            return []
        chances = special.softmax(np.nan_to_num(density({name: values}), nan=-np.inf))
        points = {name: rng.choice(values, PLOT_DRAWS, p=chances)}
    else:
        return []
    return [(name, law, points[name]) for name, law in claims.laws.items() if has_cdf(law)]


def _derived(checked: CheckedClaims, joint: ReferencePosterior) -> Derived | None:
    """Return the joint distribution, if it is known and the claim is for one of its variables."""
    density = checked.claims.density
    if len(density.names) > 1 or not isinstance(density, CollapsedDensity):
        return None
    return joint.derived


@np.errstate(all="ignore")
def _check_sparsely(
    claim: Joint | Kernel, density: Density, precision: float, rng: np.random.Generator
) -> PosteriorCheck:
    """Check the support and the shape. Each state adds only a dozen points, but all are new."""
    points, discrete = _points(claim, density, rng), density.space.discrete
    if isinstance(claim, Kernel):
        points = take(points, density(points) > -np.inf)
    else:
        for name, law in claim.conditionals(take(points, 0)).items():
            if law.discrete != (name in discrete):
                kind = "discrete" if name in discrete else "continuous"
                message = f"{name} is {kind}, and the claim for it is not"
                return PosteriorCheck([Check(name="support", passed=False, message=message)])
    if not count(points):
        message = "no point could be tried"
        return PosteriorCheck([Check(name="conditional", passed=None, message=message)])
    # A discrete variable may have only two values to try.
    points = take(points, np.tile(np.arange(count(points)), _FEWEST))
    logq = claim(points) if isinstance(claim, Kernel) else log_density(claim, points)
    if np.isnan(logq[0]):
        raise ValueError(f"the claim for {', '.join(density.names)} has a log density of NaN")
    slack = precision * (1 + np.nan_to_num(abs(logq - np.nanmax(logq)), posinf=0))
    if discrete and isinstance(claim, Joint):  # A small probability may have been written as 1 − p.
        slack += np.minimum(2.0**-50 * np.exp(-logq), ROUNDED_AWAY)
    typical = logq >= np.nanmax(logq) - ROUNDED_AWAY / 3
    identity = IdentityCheck(density, logq, Probes(points, typical), rng, slack)
    support = identity.support(ROUNDED_AWAY) if discrete else identity.support()
    shape = identity.shape("conditional")
    if shape.passed and 2 * np.isnan(identity.logp).sum() > count(points):
        shape = Check(name="conditional", passed=None, message="the integral failed at most points")
    return PosteriorCheck([support, shape], identity)


def _points(claim: Joint | Kernel, density: Density, rng: np.random.Generator) -> Points:
    """Return the state's own value, draws of the claim and the prior, and steps near and far."""
    space, now = density.space, stack([density.space.support_point()])
    drawn = [] if isinstance(claim, Kernel) else [claim.rvs(_MOST_VALUES, rng=rng)]
    prior = [density.prior_sample] if density.prior_sample else []
    if space.dim == 1 and space.discrete:
        ((name, seen),) = concatenate([now, *drawn, *prior]).items()
        values = np.arange(seen.min() - 1, seen.max() + 2)
        if len(values) > _MOST_VALUES:
            values = np.concatenate([values[[0, 1, -2, -1]], rng.choice(values, _FEWEST)])
        return {name: np.concatenate([now[name], values.reshape(-1, *seen.shape[1:])])}
    steps = np.array(_SCALES)[:, None] * rng.normal(size=(len(_SCALES), space.dim))
    line = rng.choice([-1, 1], space.dim) * rng.uniform(1, 3, space.dim)
    steps = steps if space.whole.all() else np.vstack([steps, np.outer(_FAR, line)])
    flips = np.sign(steps) * (rng.integers(space.dim, size=(len(steps), 1)) == np.arange(space.dim))
    moved = space.constrain(space.unconstrain(now) + np.where(space.whole, flips, steps))
    parts = [now, *(take(part, slice(_OWN)) for part in drawn), moved]
    parts += [take(part, rng.integers(count(part), size=_FROM_PRIOR)) for part in prior]
    points = concatenate(parts)
    outside = np.isnan(rows(space.unconstrain(points))).any(axis=1)
    return take(points, is_ordinary(points, density) | outside)
