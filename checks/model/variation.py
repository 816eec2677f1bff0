"""Other values for a model's `pm.Data`: hyperparameters, covariates, counts and labels."""

from functools import cached_property

import numpy as np
import pytensor.scalar as ps
from pytensor.graph import ancestors
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from checks.core.arrays import Array, Points, rows
from checks.interpreter.graph import substituted
from checks.model.density import Density

_NUDGE = 1e-7
"""A relative change to which the density responds smoothly if the data are measurements."""


class Variation:
    """Changes one `pm.Data` at random, in a way that keeps its meaning.

    `point` is one point, with a leading axis, at which the density is finite.
    """

    def __init__(self, density: Density, name: str, value: Array, point: Points) -> None:
        self._density, self._value, self._point = density, value, point
        self._slot = density.model[name]

    def draw(self, rng: np.random.Generator, must_move: bool = True) -> Array:
        """Return another value. A whole number that need not move may stay, as at its limit."""
        value = self._value
        if not value.ndim and value == np.round(value):
            other = value + (rng.integers(1, 6) if must_move else rng.integers(3))
        elif not value.ndim or self._is_measurement:
            other = _rescaled(value, rng)
        elif _is_symmetric(value) or not value.size:
            other = value
        elif self._is_label or np.isin(value, (-1, 0, 1)).all():
            other = _relabelled(value, rng)
        else:
            other = np.where(_flag_columns(value), value, value + rng.integers(6, size=value.shape))
        return np.asarray(other, dtype=value.dtype)

    @cached_property
    def _is_measurement(self) -> bool:
        """Whether the density responds smoothly to the values, as it does not to counts."""
        value, density = self._value, self._density
        flags = set(np.unique(value)) == {0, 1} and not _is_symmetric(value)
        if value.dtype.kind != "f" or flags:
            return False
        before = density(self._point)[0]
        with substituted({self._slot: value + _NUDGE * (abs(value) if value.any() else 1)}):
            change = abs(density(self._point)[0] - before)
        return bool(0 < change < 1e3 * _NUDGE * (value.size + abs(before)))

    @cached_property
    def _is_label(self) -> bool:
        """Whether the model indexes by these values, or tests them for equality."""
        model = self._density.model
        nodes = [v.owner for v in ancestors([*model.basic_RVs, *model.potentials]) if v.owner]
        labels = [
            label
            for node in nodes
            if (indexes := isinstance(node.op, Subtensor | AdvancedSubtensor))
            or isinstance(getattr(node.op, "scalar_op", None), ps.EQ | ps.NEQ)
            for label in node.inputs[int(indexes) :]
        ]
        shapes = [node.outputs[0] for node in nodes if isinstance(node.op, Shape | Shape_i)]
        return self._slot in set(ancestors(labels, blockers=[*model.basic_RVs, *shapes]))


def _rescaled(value: Array, rng: np.random.Generator) -> Array:
    """Multiply by random factors. A covariance stays valid, and 0/1 columns stay as they are."""
    factors = rng.uniform(0.5, 2, value.shape)
    if not value.any():
        return factors
    if _is_symmetric(value):
        return np.asarray(value * np.sqrt(np.outer(factors[0], factors[0])))
    return np.where(_flag_columns(value), value, value * factors)


def _relabelled(value: Array, rng: np.random.Generator) -> Array:
    """Resample the rows, so that groups change in size and order but none is left empty."""
    kept = np.unique(rows(value), axis=0, return_index=True)[1]
    resampled = rng.integers(len(value), size=len(value) - len(kept))
    return np.asarray(value[rng.permutation(np.concatenate([kept, resampled]))])


def _flag_columns(value: Array) -> Array:
    return np.isin(value, (0, 1)).all(axis=0) if value.ndim > 1 else np.array(False)


def _is_symmetric(values: Array) -> bool:
    return values.ndim == 2 and values.shape == values.T.shape and np.allclose(values, values.T)
