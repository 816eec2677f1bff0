"""The public function `checks.verify_step`."""

from functools import partial
from typing import Any

from checks.api.arguments import policy_of, require_whole
from checks.api.result import Result
from checks.core.policy import ONE_LOOK
from checks.core.problem import Claims, Problem
from checks.invariance.check import judge_steps
from checks.invariance.kernels import steps_in
from checks.model.statement import description_of
from checks.model.variables import require_model

_POLICY = ONE_LOOK.but(resolution=0.1)
_FEWEST = 20


def verify_step(
    model: Any = None,
    step: Any = None,
    *,
    posterior: Any = None,
    resolution: float | None = None,
    sweeps: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Test that one step of a sampler leaves the posterior invariant. The model is only read.

    The step is applied once to each of many exact posterior draws, each with its own simulated
    data. No closed form, warm-up or mixing is needed.

    Parameters
    ----------
    step
        A function `step(state, data, rng)` that returns the new state, or only the variables that
        it updates. `state` and `data` are dicts of arrays by name, in the natural space. Or a PyMC
        step method's class, or a `VectorStep`. Each step of a list is tested by itself.
    posterior
        The exact posterior of the model's own data, as `verify` takes it. Only a model that can
        neither be simulated nor derived needs it.
    resolution
        The error that `agree` must have been able to see, in sds. The default is 0.1.
    sweeps
        How often to apply each step. By default 20,000, and more if the resolution needs them.
    progress
        Whether to show progress on standard error.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     p = pm.Beta("p", 2, 3)
    ...     y = pm.Binomial("y", 10, p, observed=3)
    >>> def step(state, data, rng):
    ...     return {"p": rng.beta(2 + data["y"], 3 + 10 - data["y"])}
    >>> print(verify_step(model, step).verdict)
    agree
    """
    model, steps = require_model(model), steps_in(step)
    if sweeps is not None:
        require_whole("sweeps", sweeps, _FEWEST)
    description = description_of(model)
    problem = Problem(model.name or "model", Claims(posterior), model, description=description)
    policy = policy_of(_POLICY, seed=seed, resolution=resolution)
    judge = partial(judge_steps, steps=steps, sweeps=sweeps)
    return Result.judging(problem, policy, judge, progress)
