"""PyMC's step methods, driven as `pm.sample` drives them but compiled once for all data sets."""

from collections import ChainMap, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods.compound import CompoundStep

from checks.core.draws import Draws
from checks.samplers.base import Sampler, require_continuous

if TYPE_CHECKING:
    from checks.samplers.target import Target

_STATISTICS = {
    "diverging": "diverging",
    "tree_size": "n_steps",
    "energy": "energy",
    "depth": "tree_depth",
    "step_size": "step_size",
    "accepted": "accepted",
}
"""The statistics that are kept, from PyMC's name to ArviZ's."""
_RANDOM_WALK_TUNE = 4
"""Random walks adapt once in a hundred steps, so they get this many times the warm-up."""


def step_sampler(build: Callable[[Target, dict[str, Any]], Any], tune_factor: int = 1) -> Sampler:
    """Return a sampler that runs the step method that `build(target, point)` makes."""

    def sample(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        def compiled() -> tuple[Any, Any]:
            step = build(target, target.as_point(np.zeros(target.dim)))
            return step, step.sampling_state

        step, fresh = target.once(build, compiled)
        tune *= tune_factor
        names = [value.name for value in target.model.value_vars]
        visited: dict[str, list[Any]] = {name: [] for name in names}
        statistics: dict[str, list[Any]] = defaultdict(list)
        for rng in np.random.default_rng(seed).spawn(chains):
            point = target.as_point(target.start(rng))
            step.sampling_state = fresh
            step.setup_chain(rng, tune, draws)
            step.tune = True
            if hasattr(step, "reset_tuning"):
                step.reset_tuning()
            for _ in range(tune):
                point, _ = step.step(point)
            step.stop_tuning()
            for _ in range(draws):
                point, stats = step.step(point)
                for name, value in ChainMap(*stats).items():
                    if name in _STATISTICS:
                        statistics[_STATISTICS[name]].append(value)
                for name in names:
                    visited[name].append(point[name])
        x = np.concatenate(
            [np.reshape(visited[name], (chains, draws, -1)) for name in names], axis=2
        )
        columns = {name: np.reshape(v, (chains, draws)) for name, v in statistics.items()}
        route = f"PyMC's {type(step).__name__}, compiled once"
        return Draws.with_stats(target.constrain(x), columns, route)

    return sample


def _default(target: Target, point: dict[str, Any]) -> Any:
    """Return the steps that `pm.sample` would assign: NUTS, and others for discrete values."""
    given, assigned = assign_step_methods(target.model)
    steps = instantiate_steppers(target.model, given, assigned, initial_point=point)
    return CompoundStep(steps) if isinstance(steps, list) else steps


def _nuts(target: Target, point: dict[str, Any]) -> Any:
    require_continuous(target)
    return pm.NUTS(model=target.model, initial_point=point)


def _metropolis(target: Target, point: dict[str, Any]) -> Any:
    return pm.Metropolis(model=target.model, initial_point=point)


def _demetropolisz(target: Target, point: dict[str, Any]) -> Any:
    require_continuous(target, "its proposals are continuous")
    return pm.DEMetropolisZ(model=target.model, initial_point=point)


def _slice(target: Target, point: dict[str, Any]) -> Any:
    require_continuous(target, "it slices along a line")
    return pm.Slice(model=target.model, initial_point=point)


default = step_sampler(_default)
nuts = step_sampler(_nuts)
metropolis = step_sampler(_metropolis, _RANDOM_WALK_TUNE)
demetropolisz = step_sampler(_demetropolisz, _RANDOM_WALK_TUNE)
slice_sampler = step_sampler(_slice)
