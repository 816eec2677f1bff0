"""Where the step test gets exact posterior draws, and the conditionals that it prints."""

import re
from typing import Any

import numpy as np
from pymc.distributions.continuous import FlatRV, HalfFlatRV

from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import take
from checks.core.problem import Problem
from checks.findings.finding import FindingError
from checks.model.density import ConditionalDensity
from checks.model.forward import CannotSimulate
from checks.model.restricted import simulator_of
from checks.model.simulation import Simulator
from checks.model.starts import metropolis_warmup
from checks.model.variables import density_of
from checks.posterior.comparison import check_claims
from checks.posterior.findings import finding_of_claim, mismatches_of
from checks.posterior.reading import read_claims
from closed_form.distributions.joint import Joint

_DECIMAL = re.compile(r"\d+\.\d+(e[-+]\d+)?")
_BUILT = (
    "a step that is already built, or that takes rows, is tied to the model's own data (give a "
    "PyMC step method as its class, such as pm.Slice, or as a functools.partial of that)"
)


@np.errstate(all="ignore")
def simulator_for(problem: Problem, fixed: bool, rng: np.random.Generator) -> Simulator:
    """Return a source of exact draws: the claimed posterior, the prior, or a derived posterior.

    With `fixed`, the data must stay the model's own.
    """
    density = density_of(problem.model)
    model, obstacle = density.model, _BUILT
    if problem.claims.posterior is not None:
        claims = read_claims(model, density, problem.claims)
        if not isinstance(claims.posterior, Joint):
            raise ValueError("posterior must be distributions to draw from, not a log density")
        checked = check_claims(claims, rng)
        unknown = [finding_of_claim(found) for found in checked.results if not found.check.passed]
        for finding in mismatches_of(checked) or unknown:
            raise FindingError(finding.reworded(f"The step was not tested. {finding.message}"))
        return _drawing_from(claims.posterior, model)
    # An improper model's own data come first, as a step for such a model may not read others.
    simulable = not (fixed and model.observed_RVs)
    proper = not model.potentials and not any(map(_is_flat, model.free_RVs))
    if not (simulable and proper) and (derived := exact_posterior(density, rng)):
        return _drawing_from(derived.joint, model)
    if simulable and not (fixed and model.potentials):
        try:
            simulator = simulator_of(model, rng)
            simulator.draw(1, rng)
        except CannotSimulate as error:
            obstacle = str(error)
        else:
            return simulator
    if simulable and proper and (derived := exact_posterior(density, rng)):
        return _drawing_from(derived.joint, model)
    raise ValueError(
        f"there are no exact draws to start from: {obstacle}. Nor is the posterior one that "
        "derive knows. If you know it, pass it as posterior="
    )


@np.errstate(all="ignore")
def conditional_of(model: Any, name: str, rng: np.random.Generator) -> str | None:
    """Return the full conditional of a variable at one state, in words, if it can be derived."""
    density = density_of(model)
    state = take(density.space.constrain(metropolis_warmup(density, rng, steps=40)), 0)
    blanket = density.involving([name])
    if (derived := exact_posterior(ConditionalDensity(blanket, [name], state), rng)) is None:
        return None
    others = [
        f"{other} = {np.array2string(value, threshold=12, separator=', ', formatter={'all': str})}"
        for other, value in state.items()
        if other != name and blanket.terms.keys() & density.involving([other]).terms.keys()
    ]
    observed = blanket.terms.keys() & {rv.name for rv in model.observed_RVs}
    given = " and ".join([*others, "the model's own data"] if observed else others)
    law = f"{name} should follow {derived[name]!r}"
    words = " ".join((f"Given {given}, {law}" if given else law).split())
    return _DECIMAL.sub(lambda number: f"{float(number[0]):.5g}", words)


def _is_flat(rv: Any) -> bool:
    return isinstance(rv.owner.op, FlatRV | HalfFlatRV)


def _drawing_from(joint: Joint, model: Any) -> Simulator:
    return Simulator(model, lambda size, rng: joint.rvs(size, rng=rng))
