"""Finding the draws' weights, and checking that they are weights."""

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
        if weights is not None and log_weights is not None:
            raise ValueError("give weights or log_weights, not both")
        return cls(weights) if log_weights is None else cls(log_weights, log=True)

    def columns(self, names: Sequence[str], used: Collection[int]) -> list[int]:
        """The positions of the columns that may hold weights. Those in `used` hold variables."""
        free = {i: name for i, name in enumerate(names) if i not in used}
        if self.given is None:
            return [i for i, name in free.items() if means_weights(name)]
        if not isinstance(self.given, str):
            return []
        exact = [i for i, name in free.items() if name == self.given]
        if found := exact or [i for i, name in free.items() if name.lower() == self.given.lower()]:
            return found
        if self.given in names:
            raise ValueError(f"{self.given} cannot be both the weights and a variable with a law")
        raise ValueError(
            f"the weights, {self.given}, are missing from the draws. {contents(self.given, names)}"
        )

    def from_columns(
        self, draws: Draws, columns: Mapping[str, Array], variables: Collection[str] = ()
    ) -> Draws:
        """Weight `draws` by `columns`. Those named in `variables` are variables of the model."""
        found = {}
        for name, values in columns.items():
            what = f"the weights in {name}"
            if self.given is not None:
                found[name] = _logs(values, self.log, what)
            elif _are_weights(name, values, name in variables, len(draws.lengths)):
                advice = f". If {name} is a parameter, {_NOT_WEIGHTS}"
                found[name] = _logs(values, means_log_weights(name), what, advice)
            elif values.min() >= 0:
                draws.notes.append(f"{name} was taken for a parameter; else give --weights {name}")
        if found:
            (first, draws.log_weights), *others = found.items()
            for name, logs in others:
                if not np.allclose(_relative(logs), _relative(found[first]), 1e-2, 1e-4):
                    raise ValueError(
                        f"{first} and {name} are different weights: choose with --weights or "
                        "--log-weights, or weights= or log_weights= in Python"
                    )
            draws.notes.append(f"weighted by {first}")
        return draws

    def log_weights(self, draws: Draws) -> Array | None:
        """The log weights of all the draws: from the user's array, or as the readers found them."""
        if self.given is None or self.given is False or isinstance(self.given, str):
            return draws.log_weights
        values = one_a_draw(self.given, draws, "the weights")
        return _logs(values, self.log, "the weights")


def one_a_draw(given: Any, draws: Draws, name: str) -> Array:
    """Flat values in the order of the draws, from one for each row or one array for each chain."""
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
    """Whether the weights with these logarithms are all whole numbers."""
    with np.errstate(over="ignore"):
        weights = np.exp(logs)
    return np.allclose(weights, weights.round(), rtol=1e-9, atol=0)


def _are_weights(name: str, values: Array, of_model: bool, chains: int) -> bool:
    """Whether a column named like weights holds them. Under an ambiguous name the values decide."""
    if not may_mean_a_parameter(name, of_model):
        return True
    if (values < 0).any():
        return False
    if np.isclose(values.sum(), [1, chains], rtol=1e-4).any():
        return True
    if name.lower().strip("._ ") == "w":
        return False
    raise ValueError(
        f"{name} may be the draws' weights or a parameter. For weights, give --weights {name}, "
        f"or weights={name!r} in Python. For a parameter, {_NOT_WEIGHTS}"
    )


def _logs(values: Array, log: bool, what: str, advice: str = "") -> Array:
    """The log weights, from `values` that are logarithms if `log`. Impossible ones are refused."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = values if log else np.log(values)
    if not (valid := logs < np.inf).all():
        rule = "logarithms, neither NaN nor +inf" if log else "finite and not negative"
        raise ValueError(f"{what} must be {rule}, and one is {values[valid.argmin()]:g}{advice}")
    if logs.max() == -np.inf:
        raise ValueError(f"{what} are all zero{advice}")
    return logs


def _relative(logs: Array) -> Array:
    return np.exp(logs - logs.max())  # type: ignore[no-any-return]
