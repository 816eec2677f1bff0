"""Read a user's log density function as a claim."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np

from checks.claims.arguments import Values, caller, raised, required, with_integers
from checks.claims.laws import is_law
from checks.core.arrays import Array, Points, count, take
from checks.core.progress import progress


class Kernel:
    """A log density up to a constant, as a function of one point.

    Its arguments are named after the variables. A single argument of any other name gets them all,
    or the only one: see `caller`.
    """

    def __init__(
        self, function: Callable[..., Any], names: Collection[str], discrete: Collection[str] = ()
    ) -> None:
        self._discrete, self._caller = discrete, caller(function, sole=len(names) == 1)
        self.function, self.label = function, ", ".join(names)

    def __call__(self, points: Points) -> Array:
        """Evaluate at each point, with NaN where the function raises after the first."""
        points, values = with_integers(points, self._discrete), np.full(count(points), np.nan)
        with progress(f"Evaluating the log density of {self.label}", len(values)) as advance:
            values[:1] = [self._first(take(points, 0))] if len(values) else []
            for place in range(1, len(values)):
                with suppress(ValueError, ArithmeticError):
                    values[place] = _number(self._call(take(points, place)))
                advance()
        return values

    def _call(self, point: Points) -> Any:
        with np.errstate(all="ignore"):
            return self._caller(Values(point))

    def _first(self, point: Points) -> float:
        """Evaluate at a typical point, where a failure is the user's mistake and is explained."""
        try:
            value = self._call(point)
            if not (isinstance(value, dict) or (is_law(value) and not hasattr(value, "owner"))):
                return _number(value)
        except Exception as error:
            hint = "" if set(required(self.function)) <= set(point) else f". {self._reading}"
            raise ValueError(f"{raised(self.label, error, point)}{hint}") from error
        raise ValueError(f"the claim for {self.label} returns a distribution. {self._reading}")

    @property
    def _reading(self) -> str:
        """A sentence that tells the user how the function's signature was read."""
        return (
            f"It takes {', '.join(required(self.function))}, so it is read as a log density. A "
            "function of the data names its arguments after observed variables and pm.Data"
        )

    def __repr__(self) -> str:
        return f"a log density of {self.label}"


def _number(value: Any) -> float:
    """Sum what the function returned: a number, an array or a PyTensor expression."""
    if hasattr(value, "owner"):  # From pm.logp.
        from checks.interpreter.graph import evaluate

        (value,) = evaluate([value])
    with np.errstate(invalid="ignore"):
        return float(np.sum(value))
