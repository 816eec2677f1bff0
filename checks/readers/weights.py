"""The search for the draws' weights, and the checks that they are valid."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.weights import may_mean_a_parameter, means_log_weights, means_weights
from checks.readers.draws import Draws, as_numbers
from checks.readers.names import contents

_NOT_WEIGHTS = "give --no-weights, or weights=False in Python"


@dataclass(frozen=True)
class Weighting:
    """What the user said of the weights."""

    given: Any = None
    """A column's name, an array, False for no weights, or None to look for the usual columns."""
    log: bool = False

    @classmethod
    def of(cls, weights: Any, log_weights: Any) -> Weighting:
        """Build from the arguments `weights` and `log_weights`, of which one at most is given."""
        if weights is not None and log_weights is not None:
            raise ValueError("give weights or log_weights, not both")
        return cls(weights) if log_weights is None else cls(log_weights, log=True)

    def columns(self, names: Sequence[str], used: Collection[int]) -> list[int]:
        """Return the positions of the columns that may hold weights. `used` hold variables."""
        free = {i: name for i, name in enumerate(names) if i not in used}
        if self.given is None:
            return [i for i, name in free.items() if means_weights(name)]
        if not isinstance(self.given, str):
            return []
        exact = [i for i, name in free.items() if name == self.given]
        if found := exact or [i for i, name in free.items() if name.lower() == self.given.lower()]:
            return found
        if self.given in names:
            raise ValueError(f"{self.given} cannot be both the weights and a variable")
        raise ValueError(
            f"the weights, {self.given}, are missing from the draws. {contents(self.given, names)}"
        )

    def from_columns(
        self,
        draws: Draws,
        columns: Mapping[str, Array],
        variables: Collection[str] = (),
        statistics: Collection[str] = (),
    ) -> Draws:
        """Return `draws`, weighted by any of `columns` that hold weights.

        `variables` names those that stand among the model's variables, and `statistics` those that
        the source's format sets apart as the sampler's own.
        """
        sure = [
            _logs(v, True, f"the weights in {n}")
            for n, v in columns.items()
            if self.given is None and means_log_weights(n)
        ]
        found = {}
        for name, values in columns.items():
            what = f"the weights in {name}"
            if self.given is not None:
                found[name] = _logs(values, self.log, what)
            elif name in statistics or _are_weights(name, values, name in variables, draws, sure):
                advice = f". If {name} is a parameter, {_NOT_WEIGHTS}"
                found[name] = _logs(values, means_log_weights(name), what, advice)
            elif values.min() >= 0 and np.ptp(values):
                draws.notes.append(f"{name} was taken for a parameter; else give --weights {name}")
        if found:
            (first, draws.log_weights), *others = found.items()
            for name, logs in others:
                if not _proportional(logs, found[first]):
                    raise ValueError(
                        f"{first} and {name} are different weights: choose with --weights or "
                        "--log-weights, or weights= or log_weights= in Python"
                    )
            draws.notes.append(f"weighted by {first}")
        return draws

    def log_weights(self, draws: Draws) -> Array | None:
        """Return the draws' log weights: the user's array, or those that a reader found."""
        if self.given is None or self.given is False or isinstance(self.given, str):
            return draws.log_weights
        values = one_a_draw(self.given, draws, "the weights")
        return _logs(values, self.log, "the weights")


def one_a_draw(given: Any, draws: Draws, name: str) -> Array:
    """Return values in the draws' order, from one for each row or one array for each chain."""
    if {"chain", "draw"} <= set(getattr(given, "dims", ())):
        given = given.transpose("chain", "draw", ...)
    if isinstance(given, list | tuple) and given and np.ndim(given[0]):
        chains = [as_numbers(chain, name) for chain in given]
        if [chain.size for chain in chains] == draws.lengths:
            return np.concatenate(chains, axis=None)
    values, total = as_numbers(given, name), sum(draws.lengths)
    if values.shape in ((total,), (total, 1)):
        return values.ravel() if draws.order is None else values.ravel()[draws.order]
    if values.ndim < 2 or [chain.size for chain in values] != draws.lengths:
        raise ValueError(
            f"{name} have shape {values.shape}, and there are {total:,} draws in "
            f"{len(draws.lengths)} chain(s): give one for each draw"
        )
    return values.ravel()


def are_counts(logs: Array) -> bool:
    """Return whether the weights with these logarithms are all whole numbers."""
    with np.errstate(over="ignore"):
        weights = np.exp(logs)
    return np.allclose(weights, weights.round(), rtol=1e-9, atol=0)


def _are_weights(
    name: str, values: Array, of_model: bool, draws: Draws, sure: Sequence[Array]
) -> bool:
    """Return whether a column that is named like weights holds them, or ask if nothing shows it.

    Values that are normalised, or that match the log weights in `sure`, are weights.
    """
    if not may_mean_a_parameter(name, among_variables=True):
        return True
    if not (values >= 0).all() or not np.ptp(values):
        # Under the name "weight" these may be damaged weights, which the caller then refuses.
        return not (of_model or may_mean_a_parameter(name))
    # Printed weights sum to 1 to about four digits. A parameter's mean can be that near 1.
    if np.isclose(values.sum(), [1, len(draws.lengths)], 1e-4).any() or np.isclose(
        values.mean(), 1, 1e-6
    ):
        return True
    with np.errstate(divide="ignore"):
        if any(_proportional(np.log(values), logs) for logs in sure):
            return True
    if of_model and name.lower() == "w":
        return False
    raise ValueError(
        f"{name} may be the draws' weights or a parameter. For weights, give --weights {name}, "
        f"or weights={name!r} in Python. For a parameter, {_NOT_WEIGHTS}"
    )


def _logs(values: Array, log: bool, what: str, advice: str = "") -> Array:
    """Return valid log weights from `values`, which are logarithms already if `log` is true."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = values if log else np.log(values)
    if not (valid := logs < np.inf).all():
        rule = "logarithms, neither NaN nor +inf" if log else "finite and not negative"
        raise ValueError(f"{what} must be {rule}, and one is {values[valid.argmin()]:g}{advice}")
    if logs.max() == -np.inf:
        raise ValueError(f"{what} are all zero{advice}")
    return logs


def _proportional(logs: Array, others: Array) -> bool:
    """Return whether two sets of log weights agree up to a constant, and to printed digits."""
    return np.allclose(np.exp(logs - logs.max()), np.exp(others - others.max()), 1e-2, 1e-4)
