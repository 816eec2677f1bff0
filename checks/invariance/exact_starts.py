"""Where the step test gets exact posterior draws, and the conditionals that it prints."""

import re
from typing import Any

import numpy as np

from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import take
from checks.core.decision import of_checks
from checks.core.problem import Problem
from checks.core.record import Verdict
from checks.model.density import ConditionalDensity
from checks.model.simulation import CannotSimulate, Simulator
from checks.model.starts import metropolis_warmup
from checks.model.variables import density_of
from checks.posterior.examination import Examination
from closed_form.distributions.joint import Joint

_DECIMAL = re.compile(r"\d+\.\d+(e[-+]\d+)?")
_BUILT = (
    "a step that is already built, or that takes rows, is tied to the model's own data (give a "
    "PyMC step method as its class, such as pm.Slice, or as a functools.partial of that)"
)


class WrongPosterior(Exception):
    """The posterior that the user gave is not shown to be the model's, so no step can be judged."""

    def __init__(self, verdict: Verdict, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


def simulator_for(problem: Problem, fixed: bool, rng: np.random.Generator) -> Simulator:
    """From the claimed posterior if there is one, else from the prior, else from a derived one.

    With `fixed`, the data must stay the model's own.
    """
    model, obstacle = problem.model, _BUILT
    density = density_of(model)
    if problem.claims.posterior is not None:
        examination = Examination(model, density, problem.claims, rng)
        if not isinstance(examination.posterior, Joint):
            raise ValueError("posterior must be laws that can be drawn from, not a log density")
        if forced := of_checks(examination.checks):
            words = examination.diagnosis if examination.failed else forced[1]
            raise WrongPosterior(forced[0], f"The step was not tested. {words}")
        return _drawing_from(examination.posterior, model)
    if not (fixed and model.observed_RVs):
        simulator = Simulator(model)
        try:
            simulator.draw(1, rng)
        except CannotSimulate as error:
            obstacle = str(error)
        else:
            return simulator
    if derived := exact_posterior(density, rng):
        return _drawing_from(derived.joint, model)
    raise ValueError(
        f"there are no exact draws to start from: {obstacle}. Nor is the posterior one that "
        "derive knows. If you know it, pass it as posterior="
    )


def conditional_of(model: Any, name: str, rng: np.random.Generator) -> str | None:
    """The full conditional of a variable at one state, in words, if it can be derived."""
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


def _drawing_from(joint: Joint, model: Any) -> Simulator:
    return Simulator(model, lambda size, rng: joint.rvs(size, rng=rng))
