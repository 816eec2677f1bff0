"""The exact posterior of a conjugate model, found from the model alone."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from checks.claims.laws import log_density
from checks.conjugacy.candidate import Candidate, assemble
from checks.conjugacy.gaussian import MAX_CORRELATED
from checks.core.arrays import Array, Points, count, take
from checks.model.density import ConditionalDensity, Density
from checks.model.starts import start
from checks.model.states import states
from checks.model.threads import one_thread
from checks.numerics.counterexamples import find_counterexamples
from checks.numerics.identity import IdentityCheck
from checks.numerics.probes import Probes, probes
from closed_form.distributions.law import Law

_SLACK = 1e-11
"""The relative rounding error of a fitted log density."""
_STATES = 3
"""How many states of the other variables a conjugate full conditional must hold at."""


class NotConjugate(ValueError):
    """The posterior is in no family that `derive` knows."""

    def __init__(self, message: str, conditionals: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.conditionals = dict(conditionals or {})
        """The family of each variable whose full conditional is conjugate."""


class ExactPosterior(Mapping[str, Law]):
    """An exact posterior, as a mapping from each variable's name to its marginal distribution."""

    def __init__(self, candidate: Candidate, log_evidence: float) -> None:
        self._marginals = candidate.marginals
        self.joint = candidate.joint
        """The joint distribution of all the free variables."""
        self.log_evidence = log_evidence
        """The log of the integral of prior × likelihood."""

    def __getitem__(self, name: str) -> Law:
        if name not in self._marginals:
            raise KeyError(f"{name} is not a free variable; there are {', '.join(self)}")
        return self._marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._marginals)

    def __len__(self) -> int:
        return len(self._marginals)

    def __repr__(self) -> str:
        lines = [f"{name} ~ {law!r}" for name, law in self.items()]
        if any(self.joint.parents.values()):
            lines.append("These are marginals: the variables are dependent, as in .joint")
        return "\n".join(lines)


class Derived(ExactPosterior):
    """An exact posterior that was fitted numerically, with the identity check that confirmed it."""

    def __init__(self, candidate: Candidate, identity: IdentityCheck) -> None:
        super().__init__(candidate, identity.constant)
        self.identity = identity


def why_not_conjugate(density: Density, rng: np.random.Generator) -> NotConjugate:
    """Return the error for a model with no exact posterior, which lists what is conjugate."""
    found = conjugate_conditionals(density, rng) if len(density.names) > 1 else {}
    message = f"the posterior of {', '.join(density.names)} is in no family that derive knows. "
    if found:
        listed = ", ".join(f"{name} ({family})" for name, family in found.items())
        message += f"These have conjugate full conditionals: {listed}."
        if rest := [name for name in density.names if name not in found]:
            message += f" None was found for {', '.join(rest)}."
    else:
        message += "No variable has a conjugate full conditional."
    if not density.differentiable:
        message += " The search needs a gradient, which part of this model lacks."
    if density.space.dim > MAX_CORRELATED:
        message += f" No more than {MAX_CORRELATED} correlated normal elements are tried."
    return NotConjugate(message, found)


@one_thread()
def exact_posterior(
    density: Density, rng: np.random.Generator, size: int | None = None
) -> Derived | None:
    """Fit a posterior, and return it if the identity check confirms it at other points.

    With `size`, the check uses only that many posterior draws, and does not search for far modes.
    """
    if density.space.discrete or not density.differentiable:
        return None
    state = start(density, rng)
    try:
        candidate = assemble(density, state)
        if candidate is None:
            return None
        claimed = partial(log_density, candidate.joint)
        identity = _confirmed(density, claimed, probes(density, candidate.joint, rng, size), rng)
        if identity and not size and (more := find_counterexamples(density, claimed, identity)):
            identity = _confirmed(density, claimed, identity.probes.plus(more), rng)
    except ValueError, np.linalg.LinAlgError:
        return None  # No distribution has the fitted parameters.
    return Derived(candidate, identity) if identity else None


def _confirmed(
    density: Density, claimed: Callable[[Points], Array], at: Probes, rng: np.random.Generator
) -> IdentityCheck | None:
    """Run the identity check, and return it only if it passes."""
    logq = claimed(at.points)
    with np.errstate(invalid="ignore"):
        identity = IdentityCheck(density, logq, at, rng, _SLACK * abs(logq - logq[0]))
    return identity if identity.support().passed and identity.shape().passed else None


def conjugate_conditionals(density: Density, rng: np.random.Generator) -> dict[str, str]:
    """Return the family of each variable whose full conditional is conjugate.

    It is tried at several states, since at one a coefficient may happen to be zero. They are near
    the posterior, because a vague prior's own draws are so extreme that rounding hides the family.
    """
    tried = take(states(density, 2 * _STATES, rng), slice(_STATES))
    found = {}
    for name in [name for name in density.names if name not in density.space.discrete]:
        blanket = density.involving([name])
        for place in range(count(tried)):
            derived = exact_posterior(ConditionalDensity(blanket, [name], take(tried, place)), rng)
            if derived is None:
                break
        else:
            assert derived is not None
            found[name] = type(derived[name]).__name__
    return found
