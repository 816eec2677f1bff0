"""What a reference model's file declares: its cases, as plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

type Values = SimpleNamespace
"""A case's prior, data or design as the reference model receives it: numbers as float `pm.Data`,
strings as they are. Data have a leading axis over observations only if the case gives them one.
"""

type TwinFunction = Callable[[Values, Values, Values], Any]
"""`twin(prior, data, new)` declares the model inside a `pm.Model` context, with free variables
named as the family's parameters. It returns the `.dist()` of one new observation, at design `new`.
One graph serves all cases that agree in strings, array ranks and parameter shapes, so a reference
model may read a value (`prior.alpha.get_value().shape`) only to fix the shape of a parameter.
"""


@dataclass(frozen=True)
class Figure:
    """A published figure, which the formula must reproduce to its printed digits.

    `of` is a hyperparameter, a parameter, or "predictive". For the last two, `quantity` names a
    method of the distribution, called with `at` if that is given. Several values are compared in
    flat order.
    """

    printed: str | Sequence[str]
    of: str
    quantity: str | None = None
    at: Any = None


@dataclass(frozen=True)
class Case:
    """One prior and one data set."""

    name: str
    prior: Mapping[str, Any]
    """Arguments of the family's class, or of `constructor`."""
    data: Mapping[str, Any]
    """Arguments of `update`."""
    new: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `predictive`."""
    source: str = ""
    published: Sequence[Figure] = ()
    constructor: str | None = None
    """A named constructor of the family's class."""
    twin: TwinFunction | None = None
    """Stands in for the file's `twin`, as for an improper prior."""
    sampler: str = "nutpie"
    """The sampler used when none is asked for."""
    hard: bool = False
    """Built to defeat samplers, and run only on request."""
