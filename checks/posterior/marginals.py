"""Check claimed marginals against the derived posterior, quadrature or exact draws."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from checks.claims.laws import as_law, element_law, has_cdf
from checks.claims.reader import Variables, by_name
from checks.core.arrays import Array, Points, describe, label, rows
from checks.core.evidence import Check
from checks.model.density import Density
from checks.model.variables import function_of
from checks.numerics.quadrature import Grid
from checks.posterior.contrast import contrast
from checks.posterior.difference import explain_difference
from checks.posterior.distance import moments
from checks.posterior.formatting import format_distinct, format_law, quartiles
from checks.posterior.missing import without_missing
from checks.posterior.precision import same_law
from checks.posterior.pushforward import Nodes, Sampled, affine_law, quantile_nodes
from checks.posterior.reference import OUT_OF_REACH, ReferencePosterior
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal

_DEGREES = 6
"""Of the polynomials that a continuous marginal is tested with."""
_NEIGHBOURS = 30
"""The earlier elements of a vector that each one's dependence is tested with."""
_WORST = 8
_SAFETY = 4
"""Times the estimated error of a posterior mean."""
_BLIND = 3e-3
"""A shift of a hundredth of an sd moves the first Legendre moment by 0.006."""

type Rule = Grid | Nodes | Sampled


class Marginal:
    """The claimed distribution of one free variable or Deterministic."""

    def __init__(self, name: str, claim: Any, density: Density) -> None:
        self.name, self.free = name, name in density.names
        self.values: Callable[..., Array] = partial(_itself, name)
        if name in [variable.name for variable in density.model.deterministics]:
            self.values = function_of(density, density.model[name])
        else:
            Variables.of(density.space).require(name, "marginals names")
        point = {key: value[None] for key, value in density.space.support_point().items()}
        example = self.values(point)[0]
        self.law = as_law(claim, name, example.shape)
        self._whole = example.dtype.kind != "f"

    def check(
        self, reference: ReferencePosterior, precision: float, proven: Law | None = None
    ) -> Check:
        """Compare the claim with the true marginal's formula, or else with posterior means.

        `proven` is this variable's marginal in a posterior claim that has passed.
        """
        name, law = self.name, self.law
        outcome = partial(Check, name=f"marginal of {name}")
        if law.discrete != self._whole and (self.free or self._whole):
            kind = "discrete" if self._whole else "continuous"
            return outcome(passed=False, message=f"{name} is {kind}, and {format_law(law)} is not")
        reference = without_missing(reference, name) if self.free else reference
        if (true := self._known(reference, proven)) is not None:
            if _same_normal(law, true, precision) or same_law(law, true, precision, reference.rng):
                return outcome(passed=True, message=f"the marginal of {name} is {format_law(true)}")
            why = explain_difference(name, law, true, reference).words
            both = contrast(reference.density.model, name, law, true, f"the marginal of {name}")
            message = f"the claim for {name} is wrong: {why}. {both[0].upper()}{both[1:]}"
            return outcome(passed=False, message=message)
        reason = OUT_OF_REACH
        for rule in self._rules(reference):
            if not (law.discrete or has_cdf(law)):
                reason = "the claimed distribution has no CDF"
                break
            values = self.values(rule.points)
            tests = (
                _discrete_tests(law, values, rule)
                if law.discrete
                else _continuous_tests(law, values)
            )
            means, errors = np.transpose([rule.mean(f) for f in tests])
            tolerances = _SAFETY * errors + 100 * precision
            if (wrong := abs(means) > tolerances).any():
                found = self._difference(values, rule, int(wrong.argmax()))
                message = (
                    f"{format_law(law)} is not the marginal of {name}: by {rule.method}, {found}"
                )
                return outcome(passed=False, message=message)
            if isinstance(rule, Sampled):
                reason = f"no formula or quadrature reaches it, and {rule.method} show no error"
            elif tolerances.max() < _BLIND:
                message = f"the marginal of {name} agrees with {rule.method}"
                return outcome(passed=True, message=message, tolerance=tolerances.max())
            else:
                reason = "quadrature is too coarse"
        return outcome(
            passed=None, message=f"only draws can check the marginal of {name}: {reason}"
        )

    def _known(self, reference: ReferencePosterior, proven: Law | None) -> Law | None:
        """Return the true distribution, whole or by element like the claim, if it is known."""
        whole = bool(self.law.event_shape)
        if proven is None and reference.derived:
            if not self.free:
                return affine_law(
                    self.name, self.values, reference.density, reference.derived, whole
                )
            proven = reference.derived[self.name]
        return proven if proven is None or whole else element_law(proven)

    def _rules(self, reference: ReferencePosterior) -> Iterator[Rule]:
        """Yield ways to take a posterior mean, the sharpest first."""
        if reference.derived and not (self.free or self.law.event_shape):
            nodes = quantile_nodes(
                self.name, reference.density, reference.derived, self.law.discrete
            )
            yield from [nodes] if nodes else []
        if reference.grid:
            yield reference.grid
        if reference.derived:
            yield Sampled(reference.derived, reference.density.space.dim, reference.rng)

    def _difference(self, values: Array, rule: Rule, test: int) -> str:
        """Say how the claim is wrong. `test` is the first function whose mean is not zero."""
        law, rough = self.law, isinstance(rule, Sampled)
        if law.discrete:
            _, index, value, mass = _worst_values(law, values, rule)[test]
            own = np.asarray(law.pdf(value))[index]
            at = describe({label(self.name, index): value})
            true, claimed = format_distinct(mass, own, 2 if rough else 4)
            about = "about " if rough else ""
            return f"{at} has probability {about}{true}, where the claim has {claimed}"
        if law.event_shape and _same_elements(law, values, rule.weights):
            return (
                "the elements have about the claimed means and sds, but another joint distribution"
            )
        if rough and not law.event_shape:
            element = np.unravel_index(test // _DEGREES, law.batch_shape)
            return quartiles(label(self.name, map(int, element)), rows(values)[:, test // _DEGREES])
        if not isinstance(rule, Grid):
            return moments(self.name, law, values, None if rough else rule.weights, 3).words
        return moments(self.name, law, values, rule.weights, 4 if rule.error < 1e-5 else 2).words


def read_marginals(claims: Any, density: Density) -> list[Marginal]:
    """Read what was given as `marginals=`, as one claim for each variable."""
    named = by_name(claims, density.names, "marginals")
    return [Marginal(name, claim, density) for name, claim in named.items()]


def _itself(name: str, points: Points) -> Array:
    return points[name]


def _same_normal(claimed: Law, true: Law, precision: float) -> bool:
    """Compare normals by their parameters, since a nearly singular density magnifies rounding."""
    if not (isinstance(claimed, MultivariateNormal) and isinstance(true, MultivariateNormal)):
        return False
    sds = true.std()
    shift = abs(claimed.mean() - true.mean()) / sds
    change = abs(claimed.cov() - true.cov()) / (sds[..., None] * sds[..., None, :])
    return bool(max(shift.max(), change.max()) <= precision)


def _continuous_tests(law: Law, values: Array) -> Iterator[Array]:
    """Yield functions of continuous values whose means are zero if the claim is right.

    They are Legendre polynomials of each element's CDF, and products of pairs of elements.
    """
    uniform = 2 * special.ndtr(np.nan_to_num(rows(law.normal_scores(values, rng=0)), nan=40)) - 1
    uniform = np.ascontiguousarray(uniform.T)
    for place, u in enumerate(uniform):
        yield from np.polynomial.legendre.legvander(u, _DEGREES).T[1:]
        for other in uniform[max(0, place - _NEIGHBOURS) : place] if law.event_shape else ():
            yield u * other
            yield (u**2 - 1 / 3) * (other**2 - 1 / 3)


def _discrete_tests(law: Law, values: Array, rule: Rule) -> Iterator[Array]:
    """Yield the indicators of the worst discrete values, each less its claimed probability."""
    for _, index, value, _ in _worst_values(law, values, rule):
        there = rows(np.moveaxis(values, 0, len(index))[index] == value).all(axis=1)
        yield there - np.asarray(law.pdf(value))[index]


def _worst_values(
    law: Law, values: Array, rule: Rule
) -> list[tuple[float, tuple[int, ...], Array, float]]:
    """Return the values, of any element, whose probabilities differ most from the claim's.

    Each comes as the difference, the element's index, the value and its probability.
    """
    found = []
    for index in np.ndindex(law.batch_shape):
        axis = 0 if law.event_shape else None
        distinct, places = np.unique(values[:, *index], axis=axis, return_inverse=True)
        masses = np.bincount(places.ravel(), rule.weights)
        at = distinct.reshape(len(distinct), *[1] * len(index), *law.event_shape)
        gaps = abs(masses - np.asarray(law.pdf(at))[:, *index])
        found += [(gaps[i], index, distinct[i], masses[i]) for i in np.argsort(-gaps)[:_WORST]]
    return sorted(found, key=lambda entry: -entry[0])[:_WORST]


@np.errstate(all="ignore")
def _same_elements(law: Law, values: Array, weights: Array) -> bool:
    """Return whether every element has about the claimed mean and sd."""
    mean = np.average(values, axis=0, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return bool(np.all(abs(law.mean() - mean) + abs(law.std() - sd) < 0.03 * sd))
