"""The public function `checks.calibrate`."""

from functools import partial
from typing import Any

from checks.api.arguments import policy_of, require_whole
from checks.api.ranks import Calibration
from checks.core.policy import ONE_LOOK
from checks.core.problem import Problem
from checks.core.running import sampler_for
from checks.model.statement import description_of
from checks.model.variables import require_model
from checks.samplers import Sampler
from checks.sbc.calibration import judge_calibration


def calibrate(
    model: Any = None,
    simulations: int | None = None,
    *,
    sampler: str | Sampler | None = None,
    resolution: float | None = None,
    seed: int | None = None,
    chains: int = 1,
    tune: int = 400,
    draws: int = 250,
    progress: bool = True,
) -> Calibration:
    """Test a sampler on a PyMC model by simulation-based calibration. The model is only read.

    Each simulation draws parameters and data from the prior, samples the posterior, and ranks the
    true values among the draws. If the draws are from the posterior, the ranks are uniform. The
    dependence between parameters is tested on the draws themselves.

    Parameters
    ----------
    model
        It needs an observed variable. Vague and improper priors are tried over a wide range.
    simulations
        By default 1,000, and more if the resolution needs them.
    resolution
        The error that `agree` must have been able to see, in posterior sds. The default is 0.25.
    sampler
        A built-in sampler's name, or your own function. The default is nutpie, or "gibbs"
        if a parameter is discrete.
    chains, tune, draws
        Of one simulation. A run with too few effective draws is made again, longer.
    progress
        Whether to show progress on standard error.
    """
    if simulations is not None:
        require_whole("simulations", simulations, 2)
    model = require_model(model)
    if not model.observed_RVs or not model.free_RVs:
        lacks = "free" if model.observed_RVs else "observed"
        raise ValueError(
            f"the model has no {lacks} variable, so there is no posterior to calibrate"
        )
    problem = Problem("calibration", model=model, description=description_of(model))
    lengths = {"chains": chains, "tune": tune, "draws": draws}
    policy = policy_of(ONE_LOOK, seed=seed, resolution=resolution, **lengths)
    judge = partial(judge_calibration, sampler=sampler_for(sampler), simulations=simulations)
    return Calibration.judging(problem, policy, judge, progress)
