"""Array types and the few array helpers that every module uses."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# An array or a NumPy scalar. `Any` stands for the scalar and for what scipy.special returns.
type Array = NDArray[Any] | Any
type Shape = tuple[int, ...]
type Size = int | Shape | None
type Seed = np.random.Generator | np.random.SeedSequence | int | None

BLOCK = 1 << 14
"""Elements handled at a time in long calculations, so that temporaries stay in the cache."""


def floats(value: ArrayLike) -> Array:
    """Return a float64 array, or a NumPy scalar, whose arithmetic is ten
    times quicker than 0-d's.
    """
    return np.asarray(value, dtype=float)[()]


def every(mask: Array) -> bool:
    """Do what `np.all` does, without its microseconds of overhead on a scalar."""
    return bool(mask.all() if isinstance(mask, np.ndarray) else mask)


def choose(mask: Array, yes: Array, no: Array) -> Array:
    """Do what `np.where` does, but quickly on scalars, which stay scalars."""
    if isinstance(mask, np.ndarray) or isinstance(yes, np.ndarray) or isinstance(no, np.ndarray):
        return np.where(mask, yes, no)[()]
    return np.float64(yes if mask else no)


def weighted(x: Array, x_weight: Array, y: Array, y_weight: Array) -> Array:
    """Return the weighted mean of x and y, as a step from the heavier; x if neither has weight."""
    total = x_weight + y_weight
    step = (y - x) / choose(total > 0, total, 1.0)
    return choose(x_weight >= y_weight, x + y_weight * step, y - x_weight * step)


def mend(values: Array, keep: Array, better: Callable[..., Array], *args: Array) -> Array:
    """Return `values` where `keep`, and elsewhere `better(*args)`,
    which sees only those elements.
    """
    if every(keep):
        return values
    if not any(isinstance(part, np.ndarray) for part in (values, keep, *args)):
        return floats(better(*args))
    values, keep, *full = np.broadcast_arrays(values, keep, *args)
    redo, values = np.nonzero(~np.atleast_1d(keep)), np.array(values, ndmin=1)
    values[redo] = better(*(np.atleast_1d(arg)[redo] for arg in full))
    return values.reshape(keep.shape)[()]


def blockwise(function: Callable[..., Array], *args: Array, block: int = BLOCK) -> Array:
    """Apply an elementwise function to broadcast arrays, one flat block at a time."""
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    modes: Any = [["readonly"]] * len(args) + [["writeonly", "allocate"]]
    types = [np.asarray(arg).dtype for arg in args] + [np.dtype(float)]
    blocks: Any = np.nditer([*args, None], flags, modes, types, buffersize=block)
    with blocks:
        for *inputs, output in blocks:
            output[...] = function(*inputs)
        return blocks.operands[-1][()]


def as_shape(size: Size) -> Shape:
    """Return the leading axes that a `size` argument asks for."""
    if size is None:
        return ()
    return (int(size),) if isinstance(size, int | np.integer) else tuple(size)


def common_shape(shapes: Mapping[str, Shape]) -> Shape:
    """Return the shape that the named shapes broadcast to, or an error that lists them."""
    distinct = set(shapes.values())
    if len(distinct) == 1:
        return distinct.pop()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"lengths must match, but {listed}") from None


def batch_shape_of(values: Mapping[str, Array], ndims: Mapping[str, int]) -> Shape:
    """Return the common shape of `values` once the last `ndims[name]` axes
    of each are set aside.
    """
    shapes = {name: getattr(value, "shape", ()) for name, value in values.items()}
    return common_shape({k: s[: len(s) - ndims.get(k, 0)] for k, s in shapes.items()})


def take(value: Array, batch_shape: Shape, ndim: int, index: Any) -> Array:
    """Index the batch axes of a value whose last `ndim` axes are not batch axes."""
    event = np.shape(value)[np.ndim(value) - ndim :]
    index = index if isinstance(index, tuple) else (index,)
    return np.broadcast_to(value, batch_shape + event)[index + (slice(None),) * ndim]


def padded(vectors: Array, size: int) -> Array:
    """Lengthen the vectors along the last axis to `size`, with zeros."""
    return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, size - vectors.shape[-1])])


def show(value: Any) -> str:
    """Format a number or an array on one short line, as in 6, 0.25, [1, 2, 3]."""
    if not isinstance(value, np.ndarray | np.number | float):
        return repr(value)
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=16, formatter={"all": "{:.10g}".format}
    )
    return " ".join(text.split())


def show_call(name: str, arguments: Mapping[str, Any]) -> str:
    """Format a name and its arguments as a call, such as `Gamma(shape=6, rate=101)`."""
    return f"{name}({', '.join(f'{key}={show(value)}' for key, value in arguments.items())})"
