"""One timed call of a sampler, with its output converted to `Draws`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.draws import Draws
from checks.core.weights import may_mean_a_parameter, means_log_weights, means_weights
from checks.samplers.base import Sampler
from checks.samplers.checkouts import no_stale_code
from checks.samplers.target import Target
from checks.samplers.timing import TimedDraws, timed


def run_sampler(sampler: Sampler, target: Target, **run: int) -> TimedDraws:
    """Call a sampler once, and return its draws with the time that it took, less compilation.

    `run` holds `draws`, `chains`, `seed` and, unless the sampler has its own, `tune`.
    """
    target.compile_seconds = target.compile_cpu_seconds = 0.0
    with no_stale_code(), timed() as spent:
        output = sampler(target, **run)
    draws = as_draws(output, target)
    if isinstance(draws, TimedDraws):  # A program is timed without the reading of its files.
        return draws
    return TimedDraws(
        **vars(draws),
        seconds=spent.seconds - target.compile_seconds,
        cpu_seconds=spent.cpu_seconds - target.compile_cpu_seconds,
    )


def as_draws(output: Any, target: Target) -> Draws:
    """Convert a sampler's output to `Draws`, and check its shapes against the target.

    The free variables come first, and then any Deterministics that the sampler returned.
    """
    draws = _read(output, target)
    values, lead = {}, None
    for name, shape in target.density.space.shapes.items():
        if name not in draws.values:
            raise ValueError(f"the sampler returned no draws of {name}")
        values[name] = _real(draws.values[name], name)
        lead = lead or values[name].shape[:2]
        if values[name].ndim < 2 or values[name].shape != lead + shape:
            raise ValueError(
                f"the sampler returned shape {values[name].shape} for {name}, "
                f"not (chains, draws) + {shape}"
            )
    for variable in target.model.deterministics:
        if np.shape(draws.values.get(variable.name, 0))[:2] == lead:
            values[variable.name] = np.asarray(draws.values[variable.name])
    return replace(draws, values=values, log_weights=_log_weights(draws, values.keys(), lead))


def _real(values: Any, name: str) -> Array:
    """Return values as an array. Complex ones are refused, since a cast would drop their half."""
    if np.iscomplexobj(values):
        raise ValueError(f"the sampler returned complex numbers for {name}")
    return np.asarray(values)


def _log_weights(draws: Draws, variables: Collection[str], shape: Any) -> Array | None:
    """Return the log weights: those given, or those under a usual name beside the variables."""
    extras = {name: v for name, v in (draws.stats | draws.values).items() if name not in variables}
    logs = draws.log_weights
    named = [name for name in extras if means_weights(name) and not may_mean_a_parameter(name)]
    if logs is None and named:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = extras[named[0]] if means_log_weights(named[0]) else np.log(extras[named[0]])
    if logs is None:
        return None
    logs = np.asarray(logs, dtype=float)
    if logs.shape != shape:
        raise ValueError(f"the sampler's weights have shape {logs.shape}, and its draws {shape}")
    if not np.isfinite(logs.max(axis=1)).all():
        raise ValueError("the sampler's weights must be finite, not negative, and not all zero")
    return logs


def _read(output: Any, target: Target) -> Draws:
    if isinstance(output, Draws):
        return output
    if hasattr(output, "data_vars") or hasattr(output, "posterior"):
        return Draws.from_datatree(output)
    if isinstance(output, Mapping):
        return Draws(dict(output))
    x = _real(output, "x").astype(float, copy=False)
    if x.ndim != 3 or x.shape[2] != target.dim:
        raise ValueError(f"the sampler returned shape {x.shape}, not (chains, draws, {target.dim})")
    return Draws(target.constrain(x))
