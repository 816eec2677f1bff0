"""dynesty's nested sampler, on the prior transform and the likelihood."""

from typing import Any

import dynesty
import numpy as np
from dynesty import NestedSampler

from checks.core.draws import Draws
from checks.samplers.nested import live_points, require_likelihood
from checks.samplers.options import choice, keywords, require_known, split_options
from checks.samplers.target import Target

_NAMES = {
    "sample": ("auto", "unif", "rwalk", "slice", "rslice"),
    "bound": ("none", "single", "multi", "balls", "cubes"),
}
_SUPPLIED = {"loglikelihood", "prior_transform", "ndim", "rstate"}


class Dynesty:
    """dynesty's static nested sampler. Options go to `NestedSampler` or `run_nested`."""

    def __init__(self, **options: Any) -> None:
        known = keywords(NestedSampler, dynesty.sampler.Sampler.run_nested) - _SUPPLIED
        require_known("dynesty", options, known)
        for option in _NAMES.keys() & options.keys():
            options[option] = choice("dynesty", option, options[option], _NAMES[option])
        self._of_sampler, self._of_run = split_options(options, NestedSampler)

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_likelihood(target)
        target.prior_transform(np.full(target.dim, 0.5))  # dynesty would print the refusal.
        sampler = NestedSampler(
            target.log_likelihood,
            target.prior_transform,
            target.dim,
            rstate=np.random.default_rng(seed),
            **{"nlive": live_points(draws, chains)} | self._of_sampler,
        )
        sampler.run_nested(**{"print_progress": False, "save_bounds": False} | self._of_run)
        results = sampler.results
        return Draws(
            target.constrain(results.samples[None]),
            log_weights=results.logwt[None],
            log_evidence=results.logz[-1:],
            log_evidence_error=float(results.logzerr[-1]),
            route="dynesty.NestedSampler",
        )
