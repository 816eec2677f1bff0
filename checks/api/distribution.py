"""The public function `checks.verify_distribution`."""

from functools import partial
from typing import Any

import pymc as pm
from pymc.logprob.abstract import MeasurableOp
from pymc.printing import str_for_dist
from pytensor.graph import Variable, ancestors

from checks.api.arguments import policy_of
from checks.api.library_distribution import verify_library_distribution
from checks.api.result import Result
from checks.core.problem import Description, Problem
from checks.distributions.check import POLICY, judge_distribution
from checks.expectations.adapters import is_library_distribution
from checks.interpreter.graph import is_random
from checks.model.statement import description_of
from checks.model.variables import require_model


def verify_distribution(
    distribution: Any = None,
    *,
    resolution: float | None = None,
    mode: str | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check that the parts of a distribution, or of each variable of a model, agree.

    Its logp is compared with its draws, with logcdf and icdf, and with a total mass of 1, and its
    transform's Jacobian with the transform. The verdict is "agree", "disagree" with the part that
    is the odd one out, or "inconclusive". A right distribution is accused at most once in 1,000.

    Parameters
    ----------
    distribution
        A `.dist()`, such as `pm.Wald.dist(1.5, 2)`, or a model, which is left unchanged.
        The default is the model of the enclosing `with` block. A distribution of SciPy, NumPyro
        or closed_form, or any object with a density and draws, has its moments, entropy, mode
        and quantiles compared with the density too.
    resolution
        The error of the draws that must have been visible for "agree", in sds of a mean and as a
        share of an sd. The default is 0.05.
    mode
        "NUMBA" compiles the draws, as `pm.draw` does. By default they come from each
        distribution's NumPy code, which takes no time to compile.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> print(verify_distribution(pm.Wald.dist(1.5, 2)).verdict)
    agree
    """
    if mode not in (None, "NUMBA"):
        raise ValueError(f'mode must be None or "NUMBA", not {mode!r}')
    if is_library_distribution(distribution):
        return verify_library_distribution(distribution, resolution, seed, progress)
    policy = policy_of(POLICY, seed=seed, resolution=resolution)
    if distribution is None or isinstance(distribution, pm.Model):
        distribution = require_model(distribution)
        if not distribution.basic_RVs:
            raise ValueError("the model has no random variable")
        name, description = distribution.name or "distributions", description_of(distribution)
    else:
        _require_distribution(distribution)
        name, description = "distribution", Description(model=str_for_dist(distribution))
    problem = Problem(name, model=distribution, description=description)
    return Result.judging(problem, policy, partial(judge_distribution, mode=mode), progress)


def _require_distribution(given: Any) -> None:
    if isinstance(given, type) and hasattr(given, "dist"):
        raise ValueError(f"give it parameters: pm.{given.__name__}.dist(...)")
    if isinstance(given, tuple):
        raise ValueError(
            "give one distribution, not a tuple: LKJCholeskyCov needs compute_corr=False"
        )
    if not (isinstance(given, Variable) and (_is_variable(given) or is_random([given]))):
        raise ValueError(
            "distribution must be a PyMC .dist(), such as pm.Normal.dist(0, 1), a pm.Model, a "
            "distribution of SciPy, NumPyro or closed_form, or an object with a density and draws, "
            f"not {type(given).__name__}"
        )
    for parent in ancestors(given.owner.inputs):
        if parent.name and _is_variable(parent):
            raise ValueError(f"it depends on the variable {parent.name}: give the whole model")


def _is_variable(node: Any) -> bool:
    return node.owner is not None and isinstance(node.owner.op, MeasurableOp)
