"""The free coordinates of a parameter, in its natural space or an unconstrained one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.axis import LINE, Axis
from closed_form.distributions.law import Law


@dataclass(frozen=True)
class Coordinates:
    """Maps between values, along one leading axis, and rows of coordinates."""

    labels: list[str]
    free: Callable[[Array], Array]
    natural: Callable[[Array], tuple[Array, Array]]
    """The values, and the log of the Jacobian determinant."""


def coordinates(name: str, law: Law, draws: Array, unconstrained: bool) -> Coordinates:
    """Choose coordinates for a distribution, whose draws show if it lives on a
    simplex or on matrices.
    """
    shape = draws.shape[1:]
    if len(shape) == 1 and shape[0] > 1 and np.allclose(draws.sum(axis=-1), 1, 0, 1e-12):
        return _simplex(name, shape[0], unconstrained)
    if len(shape) == 2 and shape[0] == shape[1] and np.allclose(draws, draws.mT, 1e-9, 0):
        return _covariance(name, shape[0], unconstrained)
    circular = getattr(law, "circular", False)
    ends = zip(*(np.ravel(end).tolist() for end in law.support()), strict=True)
    axes = [Axis(*pair) if unconstrained and not circular else LINE for pair in ends]

    def free(values: Array) -> Array:
        columns = values.reshape(len(values), -1).T
        return np.stack([axis.free(x) for axis, x in zip(axes, columns, strict=True)], axis=1)

    def natural(rows: Array) -> tuple[Array, Array]:
        values, log_slope = rows.copy(), np.zeros(len(rows))
        for place, axis in enumerate(axes):
            if axis != LINE:
                values[:, place] = axis.natural(rows[:, place])
                log_slope += axis.log_slope(rows[:, place])
        if circular:  # one turn only
            log_slope[((rows < law.support()[0]) | (rows > law.support()[1])).any(axis=1)] = -np.inf
        return values.reshape(len(rows), *shape), log_slope

    names = [name + (str(list(index)) if index else "") for index in np.ndindex(shape)]
    return Coordinates([_label(*pair) for pair in zip(names, axes, strict=True)], free, natural)


def _label(name: str, axis: Axis) -> str:
    above = name if axis.low == 0 else f"{name} - {axis.low:g}"
    below = f"{axis.high:g} - {name}"
    if axis.high == np.inf:
        return name if axis == LINE else f"log({above})"
    if axis.low == -np.inf:
        return f"-log({below})"
    return f"logit({name})" if axis == Axis(0, 1) else f"log(({above}) / ({below}))"


def _simplex(name: str, size: int, unconstrained: bool) -> Coordinates:
    """Return coordinates for a simplex: all proportions but the last, or their log ratios to it."""

    def natural(rows: Array) -> tuple[Array, Array]:
        if not unconstrained:
            return np.column_stack([rows, 1 - rows.sum(axis=1)]), np.zeros(len(rows))
        logs = special.log_softmax(np.column_stack([rows, np.zeros(len(rows))]), axis=1)
        return np.exp(logs), logs.sum(axis=1)

    def free(values: Array) -> Array:
        return np.log(values[:, :-1] / values[:, -1:]) if unconstrained else values[:, :-1]

    form = f"log({name}[{{}}] / {name}[{size - 1}])" if unconstrained else f"{name}[{{}}]"
    return Coordinates([form.format(k) for k in range(size - 1)], free, natural)


def _covariance(name: str, size: int, unconstrained: bool) -> Coordinates:
    """Return coordinates for a covariance: its lower triangle,
    or that of its log-Cholesky factor.
    """
    i, j = np.tril_indices(size)

    def natural(rows: Array) -> tuple[Array, Array]:
        lower = np.zeros((len(rows), size, size))
        if not unconstrained:
            lower[:, i, j] = lower[:, j, i] = rows
            return lower, np.zeros(len(rows))
        lower[:, i, j] = np.where(i == j, np.exp(rows), rows)
        return lower @ lower.mT, size * np.log(2) + rows[:, i == j] @ np.arange(size + 1.0, 1, -1)

    def free(values: Array) -> Array:
        if not unconstrained:
            return values[:, i, j]
        # A draw that rounding has made singular has no factor.
        good = (np.linalg.cond(values) < 1e14)[:, None]
        rows = np.linalg.cholesky(np.where(good[..., None], values, np.eye(size)))[:, i, j]
        return np.where(good, np.where(i == j, np.log(rows), rows), np.nan)

    base = f"chol({name})" if unconstrained else name
    cells = [(f"{base}[{a}, {b}]", a == b and unconstrained) for a, b in zip(i, j, strict=True)]
    return Coordinates([f"log({cell})" if log else cell for cell, log in cells], free, natural)
