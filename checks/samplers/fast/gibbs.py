"""Slice and Metropolis steps in turn, compiled: the quick way to sample a discrete parameter.

PyMC's steps for these models run in Python, and would take longer than all other cases together.
Continuous coordinates are sliced (Neal 2003, stepping out and shrinkage) along the axes of the
covariance seen in warm-up. Each discrete coordinate takes a symmetric Metropolis step.
"""

import ctypes
import random
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numba import types

from checks.core.arrays import Array
from checks.core.draws import Draws
from checks.samplers.fast import native

if TYPE_CHECKING:
    from checks.samplers.target import Target

_WARM_UP_ROUNDS = 4
_WIDTH = 3.0
"""The width of a slice or a jump, in sds."""
_MAX_STEPS_OUT = 32
_DOUBLES = types.CPointer(types.double)
_SIGNATURE = types.void(
    types.ExternalFunctionPointer(native.LOGP, None),
    types.CPointer(types.voidptr),
    *[types.int64] * 4,
    *[_DOUBLES] * 2,
)
_CALL = ctypes.CFUNCTYPE(
    None, *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 4, *[ctypes.c_void_p] * 2
)


def sample(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
    """Run the compiled chains, after rounds of warm-up that set the direction of each move."""
    source = Path(__file__).read_bytes()
    run = _CALL(target.once(_chain, lambda: native.address_of(source, _SIGNATURE, _chain)))
    whole, callback = target.density.space.whole, native.callback_of(target, with_gradient=False)
    continuous, discrete = np.flatnonzero(~whole), np.flatnonzero(whole)

    def advance(start: Array, moves: Array, length: int, rng: np.random.Generator) -> Array:
        path = np.tile(start, (length + 1, 1))
        sizes = target.dim, len(continuous), length, int(rng.integers(2**31))
        run(
            callback.address,
            callback.table.ctypes.data,
            *sizes,
            moves.ctypes.data,
            path.ctypes.data,
        )
        return path[1:]

    def one_chain(rng: np.random.Generator) -> Array:
        x = target.start(rng)
        moves = np.eye(target.dim)[np.r_[continuous, discrete]]  # One a row, slices first.
        for _ in range(_WARM_UP_ROUNDS):
            path = advance(x, moves, max(tune // 2, 2), rng)
            x, settled = path[-1], path[len(path) // 4 :]
            cov = np.atleast_2d(np.cov(settled.T))
            block = cov[np.ix_(continuous, continuous)]
            block += np.diag(0.01 * block.diagonal() + 1e-300)
            moves[: len(continuous), continuous] = _WIDTH * np.linalg.cholesky(block).T
            jumps = np.maximum(1, np.floor(_WIDTH * np.sqrt(cov.diagonal()[discrete])))
            moves[len(continuous) :, discrete] = np.diag(jumps)
        return advance(x, moves, draws, rng)

    x = np.stack([one_chain(rng) for rng in np.random.default_rng(seed).spawn(chains)])
    return Draws(target.constrain(x), route="our slice and Metropolis steps, compiled once")


def _chain() -> Callable[..., None]:
    def chain(
        logp: Any, data: Any, dim: int, sliced: int, length: int, seed: int, moves: Any, path: Any
    ) -> None:
        """Fill rows 1 to `length` of `path`, starting from row 0."""
        random.seed(seed)  # Once compiled, this is Numba's generator and not Python's.
        point, gradient, value = np.empty(dim), np.empty(dim), np.empty(1)
        x = numba.carray(path, dim).copy()

        def along(move: int, distance: float) -> float:
            for i in range(dim):
                point[i] = x[i] + distance * moves[move * dim + i]
                if move >= sliced and moves[move * dim + i]:
                    point[i] = x[i] + distance
            failed = logp(dim, point.ctypes, gradient.ctypes, value.ctypes, data) == 1
            return -np.inf if failed or not np.isfinite(value[0]) else float(value[0])

        height = along(0, 0.0)
        for step in range(1, length + 1):
            for move in range(dim):
                floor = height + np.log(1 - random.random())
                if move < sliced:
                    low = -random.random()
                    high, left = low + 1, random.randrange(_MAX_STEPS_OUT)
                    right = _MAX_STEPS_OUT - 1 - left
                    while left and along(move, low) >= floor:
                        low, left = low - 1, left - 1
                    while right and along(move, high) >= floor:
                        high, right = high + 1, right - 1
                    while True:
                        distance = random.uniform(low, high)
                        proposed = along(move, distance)
                        if proposed >= floor:
                            break
                        low, high = (distance, high) if distance < 0 else (low, distance)
                else:
                    reach = int(numba.carray(moves, (dim, dim))[move].sum())
                    proposed = along(
                        move, random.randint(1, reach) * (2.0 * random.randint(0, 1) - 1)
                    )
                if proposed >= floor:
                    height = proposed
                    for i in range(dim):
                        x[i] = point[i]
            for i in range(dim):
                path[step * dim + i] = x[i]

    return chain
