"""Check a predictive by Bayes' rule, against the posterior after the new observation."""

from typing import Any

import numpy as np

from checks.claims.laws import log_density
from checks.core.arrays import Array, Points, concatenate, count, describe, rows, take
from checks.core.evidence import Check
from checks.core.problem import Forecast
from checks.model.density import Density
from checks.model.observation import Observation, observation_of
from checks.numerics.identity import IdentityCheck
from checks.numerics.probes import Probes, interior, on_circle

_OUTCOMES = 4
"""New observations tried, from the claimed predictive and again from the model."""
_POINTS_AN_OUTCOME = 8


def check_forecast(
    forecast: Forecast, density: Density, identity: IdentityCheck, rng: np.random.Generator
) -> Check:
    """Check that log p(y*|y) = log p(θ, y) + log p(y*|θ) − log p(θ|y, y*) − log p(y), at any θ."""
    law, observation = forecast.law, observation_of(density, forecast.dist)
    outcomes = _outcomes(law, observation, identity, rng)
    claimed = rows(np.asarray(law.logpdf(outcomes))).sum(axis=1)
    likeliest = np.lexsort([~identity.usable, ~identity.central])
    known = take(identity.points, likeliest[:_POINTS_AN_OUTCOME])
    parts, logq, slack = [], [], law.error
    for outcome, logpdf in zip(outcomes, claimed, strict=True):
        named = describe({"a new observation": outcome})
        if not logpdf > -np.inf:
            message = f"the predictive gives no probability to {named}, which the model allows"
            return Check(name="predictive", passed=False, message=message)
        try:
            joint = forecast.after(outcome)
        except ValueError as refusal:
            message = f"the predictive allows {named}, which the update refuses: {refusal}"
            return Check(name="predictive", passed=False, message=message)
        points = concatenate([joint.rvs(_POINTS_AN_OUTCOME, rng=rng), known])
        points = on_circle(points, joint.conditionals(take(points, slice(1))))
        points = take(points, interior(points, density.space.discrete))
        parts.append(points | {"outcome": np.repeat(outcome[None], count(points), axis=0)})
        logq.append(log_density(joint, points) + logpdf)
        slack = max(slack, law.error + joint.error)

    def model(points: Points, jitter: np.random.Generator | None) -> Array:
        new = observation.logp(points, points["outcome"], jitter)
        return density(points, jitter) + new

    points = concatenate(parts)
    joined = IdentityCheck(
        model, np.concatenate(logq), Probes(points, np.ones(count(points), bool)), rng, slack
    )
    for check in (joined.support(), joined.shape("predictive")):
        if not check.passed:
            return check.model_copy(update={"name": "predictive"})
    error = abs(joined.constant - identity.constant)
    tolerance = joined.constant_tolerance(error) + identity.constant_tolerance(error)
    message = f"obeys Bayes' rule at {len(outcomes)} new observations"
    if error > tolerance:
        message = f"the predictive does not sum to one: its log density is off by {error:.2g}"
    passed = bool(error <= tolerance)
    return Check(
        name="predictive", passed=passed, message=message, error=error, tolerance=tolerance
    )


def _outcomes(
    law: Any, observation: Observation, identity: IdentityCheck, rng: np.random.Generator
) -> Array:
    """Return new observations that the claim or the model allows, with the extremes of each."""
    central = take(identity.points, identity.central)
    many = rng.integers(count(central), size=512)
    drawn = observation.draw(take(central, many), rng)
    claimed = on_circle({"new": np.asarray(law.rvs(len(many), rng=rng))}, {"new": law})["new"]
    chosen = []
    for outcomes in (drawn, claimed):
        outcomes = outcomes[np.isfinite(rows(outcomes)).all(axis=1)]
        if not law.discrete:  # Not those that have rounded onto a bound.
            low, high = law.support()
            outcomes = outcomes[~rows((outcomes == low) | (outcomes == high)).any(axis=1)]
        order = np.argsort(rows(outcomes)[:, 0])
        chosen.append(outcomes[order[np.linspace(0, len(order) - 1, _OUTCOMES).astype(int)]])
    return np.unique(np.concatenate(chosen).astype(float), axis=0)
