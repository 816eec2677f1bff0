"""Draw many values of one PyMC distribution in each run of its graph."""

from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.tensor.random.op import RandomVariable

from checks.core.arrays import Array
from checks.interpreter.graph import BatchedInterpreter, GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor

_MOST_DRAWS, _MOST_ELEMENTS = 2000, 100_000
"""The size of one batch. It is fixed beforehand, because LKJCorr takes no symbolic size."""

type Draw = Callable[[np.random.Generator], Array]


def interpreted_draw(rv: Any) -> Draw:
    """Return a function that runs the variable's graph once."""
    program = GraphInterpreter([], simplified([tensor(rv)]))
    return lambda rng: program(rng=rng)[0]


class Draws:
    """Any number of draws: in batches where PyMC can resize the variable, and else one by one.

    `build` turns the graph of the variable, resized or not, into a function that runs it.
    """

    def __init__(
        self, rv: Any, shape: tuple[int, ...], build: Callable[[Any], Draw] = interpreted_draw
    ) -> None:
        self._size = min(_MOST_DRAWS, _MOST_ELEMENTS // max(1, prod(shape)) + 1)
        # A user's `random` need not take a larger `size`.
        with suppress(NotImplementedError, TypeError, ValueError):
            if is_resizable(rv):
                self._batch = build(change_dist_size(rv, (self._size,), expand=True))
                if self._batch(np.random.default_rng(0)).shape == (self._size, *shape):
                    return
        one, self._size = build(rv), 1
        self._batch = lambda rng: one(rng)[None]

    def __call__(self, count: int, rng: np.random.Generator) -> Array:
        return np.concatenate([self._batch(rng) for _ in range(0, count, self._size)])[:count]


def is_resizable(rv: Any) -> bool:
    """Return whether PyMC can resize it, as it cannot an expression or a `pymc.dims` variable."""
    random = isinstance(rv.owner.op, RandomVariable | pm.SymbolicRandomVariable)
    return random and isinstance(rv, pt.TensorVariable)


def vectorised_draws(rv: Any) -> Callable[[int, np.random.Generator], Array]:
    """Return a function that draws from a graph which cannot be resized, by vectorising it."""
    batched = BatchedInterpreter([pt.scalar()], simplified([tensor(rv)]))
    return lambda count, rng: batched(np.zeros(max(2, count)), rng=rng)[0][:count]
