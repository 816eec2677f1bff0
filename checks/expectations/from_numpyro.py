"""NumPyro's distributions, evaluated in double precision whatever JAX is set to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from numpyro import distributions

from checks.core.arrays import Array
from checks.expectations.adapters import Distribution, stated_parts

_CHUNK = 1024
"""JAX compiles a function for each shape that it meets, so it only ever gets this many points."""


def from_numpyro(given: Any) -> Distribution:
    """Read a NumPyro distribution, with its parameters widened to double precision."""
    with jax.enable_x64():
        law = jax.tree.map(_widened, given)
        support = law.support
    parts, discrete = stated_parts(law), bool(support.is_discrete)
    each = getattr(support, "base_constraint", support)
    low, high = (getattr(each, name, None) for name in ("lower_bound", "upper_bound"))
    if support is distributions.constraints.boolean:
        low, high = 0, 1

    def log_prob(x: Any) -> Any:
        return jax.numpy.where(support(x), law.log_prob(x), -np.inf)

    sample = jax.jit(lambda key: law.sample(key, (_CHUNK,)))

    def draw(size: int, rng: np.random.Generator) -> Array:
        seeds = rng.integers(2**31, size=-(-size // _CHUNK))
        return np.concatenate([_in_doubles(sample, jax.random.key(s)) for s in seeds])[:size]

    def unconstrained() -> Distribution:
        with jax.enable_x64():
            inverse = distributions.biject_to(support).inv
            return from_numpyro(distributions.TransformedDistribution(law, inverse))

    return Distribution(
        type(given).__name__,
        _chunked(log_prob, int if discrete else float),
        draw,
        tuple(law.batch_shape),
        tuple(law.event_shape),
        discrete,
        (-np.inf if low is None else np.asarray(low), np.inf if high is None else np.asarray(high)),
        {name: partial(_in_doubles, summary) for name, summary in parts["summaries"].items()},
        {name: partial(_in_doubles, function) for name, function in parts["functions"].items()},
        built_in=type(given).__module__.startswith("numpyro."),
        unconstrained=unconstrained if support is distributions.constraints.corr_cholesky else None,
    )


def _widened(leaf: Any) -> Any:
    is_single = getattr(leaf, "dtype", None) == np.float32
    return jax.numpy.asarray(leaf, dtype=np.float64) if is_single else leaf


def _in_doubles(function: Callable[..., Any], *arguments: Any) -> Array:
    with jax.enable_x64():
        return np.asarray(function(*arguments))


def _chunked(function: Callable[[Any], Any], dtype: type) -> Callable[[Array], Array]:
    """Return a function of any number of points, which is compiled once."""
    compiled = jax.jit(function)

    def at(x: Array) -> Array:
        chunks: Array = np.resize(x, (-(-len(x) // _CHUNK), _CHUNK, *x.shape[1:])).astype(dtype)
        return np.concatenate([_in_doubles(compiled, chunk) for chunk in chunks])[: len(x)]

    return at
