"""The identity check of a user's posterior, with room for the rounding in a user's arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from checks.claims.factors import calls_the_user
from checks.claims.kernel import Kernel
from checks.claims.laws import is_mixture, known_to_be_normalised, log_density
from checks.core.arrays import Array, Points, count, describe, rows, take
from checks.core.evidence import Check
from checks.findings.formulas import WRONG_SUPPORT, WRONG_TOTAL_MASS
from checks.interpreter.graph import nudged
from checks.model.density import Density
from checks.numerics.counterexamples import find_counterexamples
from checks.numerics.identity import BLIND, NEGLIGIBLE, IdentityCheck
from checks.numerics.probes import Probes, probe_count, probes, probes_around
from checks.posterior.precision import DOUBLE, EXACT, ROUNDED_AWAY, SINGLE, nudge
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.joint import Joint
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT

_FEW = 16
"""Draws for a first, cheap pass, where each point may cost a call of a user's function."""
_SUBNORMAL = (-746.0, -700.0)
"""The log of a density that has lost digits to underflow."""


@dataclass(frozen=True)
class PosteriorCheck:
    """The checks of a posterior claim, and the comparison that they came from."""

    checks: list[Check]
    identity: IdentityCheck | None = None

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def check_posterior(
    claim: Joint | Kernel, reference: ReferencePosterior, precision: float
) -> PosteriorCheck:
    """Check that the claim is prior × likelihood over a constant, and that its mass is right."""
    density, rng = reference.density, reference.rng
    claimed = claimed_density(claim, density)
    if isinstance(claim, Kernel):
        at = probes_around(density, reference.nearby(probe_count(density)), rng)
        joint = None
    else:
        if wrong := _wrong_kind(claim, density):
            return PosteriorCheck([wrong])
        if precision != EXACT and calls_the_user(claim):  # A few probes convict most wrong claims.
            first = _compared(claim, probes(density, claim, rng, _FEW), reference, precision)
            if any(check.passed is False for check in first.checks):
                return first
        at, joint = probes(density, claim, rng), claim
    outcome = _compared(claim, at, reference, precision)
    if not outcome.passed or outcome.identity is None:
        return outcome
    if more := find_counterexamples(density, claimed, outcome.identity, joint):
        outcome = _compared(claim, at.plus(more), reference, precision)
    identity = outcome.identity
    if outcome.passed and identity and (total := _total(claim, identity, reference, precision)):
        return PosteriorCheck([*outcome.checks, total], identity)
    return outcome


def claimed_density(claim: Joint | Kernel, density: Density) -> Callable[[Points], Array]:
    """Return the claimed log density, as a function of many points."""
    if isinstance(claim, Kernel):
        return partial(_within_prior, claim, density)
    return partial(log_density, claim)


def _compared(
    claim: Joint | Kernel, at: Probes, reference: ReferencePosterior, precision: float
) -> PosteriorCheck:
    """Check the support and the shape of the claim at these probes."""
    density, rng = reference.density, reference.rng
    called = "the claim" if density.conditional else ""
    if isinstance(claim, Kernel):
        logq, slack = _kernel_and_slack(claim, density, at)
    elif precision == EXACT:
        identity = IdentityCheck(density, log_density(claim, at.points), at, rng, claim.error)
        return PosteriorCheck([identity.support(), identity.shape(called=called)], identity)
    else:
        logq, slack = _laws_and_slack(claim, at.points)
    with np.errstate(invalid="ignore"):
        depth = 1 + np.nan_to_num(abs(logq - logq[0]), posinf=0)
    slack = slack + ((_SUBNORMAL[0] < logq) & (logq < _SUBNORMAL[1]))
    identity = IdentityCheck(partial(_model, density), logq, at, rng, slack + DOUBLE * depth)
    if np.isnan(logq).any():
        _require_numbers(identity, claim, _depth(density, at) <= ROUNDED_AWAY)
    shape = identity.shape(called=called)
    if shape.passed is False and precision == SINGLE:
        slack = slack + SINGLE * depth + _float32_shift(identity, density, rng)
        identity = IdentityCheck(partial(_model, density), logq, at, rng, slack)
        shape = identity.shape(called=called)
        if shape.passed:
            shape = shape.model_copy(update={"message": f"{shape.message}, to float32 precision"})
    support = identity.support(ROUNDED_AWAY if density.space.discrete else NEGLIGIBLE, rounded=True)
    return PosteriorCheck([support, shape], identity)


def _model(density: Density, points: Points, jitter: np.random.Generator | None) -> Array:
    """Return the model's log density. Jitter moves the points too, as the claim rounds them."""
    if jitter is not None:
        points = {name: nudged(values, jitter) for name, values in points.items()}
    return density(points, jitter)


def _total(
    claim: Joint | Kernel, identity: IdentityCheck, reference: ReferencePosterior, precision: float
) -> Check | None:
    """Check the total mass of a claim of the right shape, and return None if nothing is amiss.

    The identity's constant is the log evidence only if the claim puts a mass of one where the
    posterior is. A user's own density need not, nor a mixture with a stray component.
    """
    check = partial(Check, name="total mass")
    if isinstance(claim, Kernel):
        return check(passed=None, message=reference.improper) if reference.improper else None
    laws = claim.conditionals(take(identity.points, 0))
    unknown = [name for name, law in laws.items() if not known_to_be_normalised(law)]
    if not (unknown or (precision != EXACT and any(map(is_mixture, laws.values())))):
        return None
    if reference.derived:
        true, error = reference.derived.log_evidence, 0.0
    elif (grid := reference.grid) and grid.error < BLIND / 4:
        true, error = grid.log_total, 4 * grid.error
    elif unknown:
        message = (
            f"the distribution of {unknown[0]} has the right shape, but its total mass is unknown"
        )
        return check(passed=None, message=message)
    else:
        return None
    gap = true - identity.constant
    if abs(gap) <= 1e-6 + error + identity.constant_tolerance(abs(gap)):
        return None
    mass = "its total mass" if unknown else "its mass near the posterior"
    message = f"the claim has the right shape, but {mass} is {np.exp(gap):.6g}, not 1"
    return check(passed=False, message=message, code=WRONG_TOTAL_MASS.name)


def _within_prior(claim: Kernel, density: Density, points: Points) -> Array:
    """Return the claimed log density, and -inf outside the prior, where it is not meant to hold."""
    inside, logq = density.prior(points) > -np.inf, np.full(count(points), -np.inf)
    logq[inside] = claim(take(points, inside))
    return logq


@np.errstate(all="ignore")
def _kernel_and_slack(claim: Kernel, density: Density, at: Probes) -> tuple[Array, Array]:
    """Return the claimed log density, and the error that plain arithmetic can put in it.

    log(1 − p) loses as many digits as 1 − p is small, and at last is infinite. So does the whole
    formula, where the posterior's mass is that small.
    """
    logq = _within_prior(claim, density, at.points)
    depth = _depth(density, at)
    lost = np.isinf(logq) & np.isfinite(depth) & (depth > ROUNDED_AWAY)
    slack = np.nan_to_num(np.minimum(2.0**-48 * np.exp(depth), density.data_size))
    return np.where(lost, np.nan, logq), slack


@np.errstate(all="ignore")
def _depth(density: Density, at: Probes) -> Array:
    """Return how far each probe is below the typical ones, in unconstrained log density."""
    heights = density.unconstrained(density.space.unconstrain(at.points))
    typical = heights[at.typical & np.isfinite(heights)]
    # The lower median, so that most typical probes are at no depth, however far apart they lie.
    level = np.quantile(typical, 0.5, method="lower") if len(typical) else -np.inf
    return np.asarray(level - heights)


def _wrong_kind(claim: Joint, density: Density) -> Check | None:
    """Return a failure if the claim is continuous and its variable discrete, or the reverse."""
    for name, law in claim.conditionals(claim.rvs(rng=0)).items():
        if law.discrete != (name in density.space.discrete):
            kinds = ("continuous", "discrete") if law.discrete else ("discrete", "continuous")
            message = (
                f"the claim has the wrong support: {name} is {kinds[0]}, "
                f"and the claim for it is {kinds[1]}"
            )
            return Check(name="support", passed=False, message=message, code=WRONG_SUPPORT.name)
    return None


@np.errstate(all="ignore")
def _laws_and_slack(claim: Joint, points: Points) -> tuple[Array, Array]:
    """Return the claimed log density, and the error that its parameters' rounding can put in it."""
    logq, slack = np.zeros(count(points)), np.zeros(count(points))
    first = claim.conditionals(take(points, 0))
    for name, law in claim.conditionals(points).items():
        terms = rows(np.asarray(law.logpdf(points[name])))
        logq += terms.sum(axis=1)
        slack += first[name].error
        if law.discrete:
            slack += np.minimum(2.0**-50 * np.exp(-terms), ROUNDED_AWAY).sum(axis=1)
        elif isinstance(example := first[name], MultivariateNormal | MultivariateT):
            # An inverse loses as many digits as its condition number has.
            factor = example.spread.factor
            condition = np.linalg.cond(factor / np.linalg.norm(factor, axis=-1, keepdims=True))
            size = np.max(abs(example.loc) / example.spread.sds()) + abs(terms - terms[0]).sum(1)
            slack += np.minimum(2.0**-50 * np.max(condition) ** 2, 1e-4) * (1 + size)
    return logq, np.nan_to_num(slack, posinf=0)


def _require_numbers(identity: IdentityCheck, claim: Joint | Kernel, massive: Array) -> None:
    """Raise if the claim is NaN where the posterior is. Far out, a right formula may overflow."""
    finite = np.isfinite(identity.logp)
    bad = np.isnan(identity.logq) & finite & massive
    if bad.any():
        point = take(identity.points, int(bad.argmax()))
        names = list(point)
        if isinstance(claim, Joint):
            laws = claim.conditionals(point)  # Raises the user's own error, if that was the cause.
            names = [name for name in names if np.isnan(laws[name].logpdf(point[name])).any()]
        raise ValueError(
            f"the claim for {', '.join(names)} has a log density of NaN at {describe(point)}"
        )


def _float32_shift(identity: IdentityCheck, density: Density, rng: np.random.Generator) -> Array:
    """Return how far the log density moves when each variable does, by a few float32 roundings."""
    steps = {}
    for name in set(density.names) - density.space.discrete:
        values = identity.points[name]
        possible = values[np.isfinite(identity.logp)]
        # Rounded counts move a probability near 1 by a share of 1 − p, not of p.
        chance = ((possible >= 0) & (possible <= 1)).all()
        steps[name] = nudge(SINGLE) * values * (1 - values if chance else 1)
    shifts = []
    for _ in range(3):
        points = dict(identity.points)
        for name in sorted(steps):
            points[name] = points[name] + steps[name] * rng.choice([-1, 1], steps[name].shape)
        with np.errstate(invalid="ignore"):
            shifts.append(abs(density(points) - identity.logp))
    return np.asarray(np.nan_to_num(shifts, posinf=0).max(axis=0))
