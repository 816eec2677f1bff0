"""A log evidence that is claimed as a function of hyperparameters which are free variables.

It is log p(data | hyperparameters), with every other variable integrated out: the function that
empirical Bayes maximises, as a Gaussian process's marginal likelihood is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.graph import graph_inputs

from checks.claims.arguments import Values, call_with, raised, required
from checks.claims.reader import Variables
from checks.core.arrays import Points, count, describe, stack, take
from checks.core.evidence import Check
from checks.model.density import ConditionalDensity, Density
from checks.model.states import states
from checks.model.variables import function_of, reads
from checks.numerics.identity import evidence_check
from checks.posterior.evidence import check_evidence, read_evidence
from checks.posterior.reference import ReferencePosterior

_STATES = 6
_SPREAD = 0.7
"""The sd of the steps away from the posterior, on the unconstrained scale. Much further out, a
covariance matrix is too near singular for any formula to keep its digits."""


class EvidenceFunction:
    """The claim, bound to the model's density without the hyperparameters' own priors."""

    def __init__(self, function: Callable[..., Any], density: Density) -> None:
        self._function, self._density, model = function, density, density.model
        self._takes = required(function)
        derived = [variable for variable in model.deterministics if variable.name in self._takes]
        self._deterministics = {v.name: function_of(density, v) for v in derived}
        free = [name for name in self._takes if name not in self._deterministics]
        for name in free:
            Variables.of(density.space).require(name, "log_evidence takes")
        held = set(free).union(*(reads(variable, model) for variable in derived))
        holds = {
            name: {root.name for root in graph_inputs([term])}.intersection(density.names)
            for name, term in density.terms.items()
        }
        while parents := set().union(*(holds[name] for name in held)) - held:
            held |= parents  # A hyperparameter's own parents say no more about the data.
        self._rest = [name for name in density.names if name not in held]
        # Beside observed variables, a potential of the hyperparameters alone is their prior.
        potentials = [potential.name for potential in model.potentials if model.observed_RVs]
        priors = held | {name for name in potentials if holds[name] <= held}
        self._likelihood = density.of_terms(
            {name: term for name, term in density.terms.items() if name not in priors}
        )

    def check(self, precision: float, rng: np.random.Generator) -> Check:
        """Compare the claim with the model at several values, until it is wrong or undecided."""
        space = self._density.space
        near = space.unconstrain(states(self._density, 2 * _STATES, rng))[:_STATES]
        moved = near + _SPREAD * ~space.whole * rng.normal(size=near.shape)
        usable = np.isfinite(self._density.unconstrained(moved))[:, None]
        points = space.constrain(np.where(usable, moved, near))
        for place in range(count(points)):
            state = take(points, place)
            values = {k: state[k] for k in self._takes if k in state}
            values |= {k: at(stack([state]))[0] for k, at in self._deterministics.items()}
            try:
                claimed = call_with(self._function, Values(values))
            except Exception as error:
                raise raised("log_evidence", error, values) from error
            check = self._at(state, read_evidence(claimed), precision, rng)
            if not check.passed:
                return check.model_copy(
                    update={"message": f"at {describe(values)}, {check.message}"}
                )
        message = f"the log evidence is exact at {count(points)} values of {', '.join(self._takes)}"
        return check.model_copy(update={"message": message})

    def _at(
        self, state: Points, claimed: float, precision: float, rng: np.random.Generator
    ) -> Check:
        slack = precision * (1 + np.nan_to_num(abs(claimed), posinf=0))
        if not self._rest:
            return evidence_check(claimed, self._likelihood(stack([state]))[0], slack)
        given = ConditionalDensity(self._likelihood, self._rest, state)
        return check_evidence(claimed, None, ReferencePosterior(given, rng), precision, slack)
