"""A predictive that is claimed as a log density."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from checks.claims.arguments import call_with_one, raised, required
from checks.core.arrays import Array
from checks.interpreter.errors import GraphError
from checks.interpreter.graph import evaluate
from closed_form.distributions.law import Law


class LogDensity(Law):
    """A user's log density of a new value, which has no known total and cannot be drawn from.

    It returns one number, or one for each element's marginal.
    """

    def __init__(self, function: Callable[..., Any], name: str, example: Array) -> None:
        if len(required(function)) != 1:
            raise ValueError(
                f"the log density for {name} must take the new value, and besides it only data; "
                f"it takes {', '.join(required(function)) or 'nothing'}"
            )
        self._function, self._name = function, name
        self.discrete = example.dtype.kind != "f"
        shape = self.logpdf(example).shape
        if shape != example.shape[: len(shape)]:
            raise ValueError(
                f"a new {name} has shape {example.shape}, but its log density has shape {shape}"
            )
        super().__init__(shape)

    def logpdf(self, x: Any) -> Array:
        x = np.array(x)
        try:
            with np.errstate(all="ignore"):
                value = call_with_one(self._function, x.flat[0] if x.size == 1 else x)
            logs = np.asarray(evaluate([value])[0] if hasattr(value, "owner") else value, float)
        except GraphError:
            raise
        except Exception as error:
            raise raised(self._name, error, {self._name: x}) from error
        return logs.reshape(x.shape) if x.size == logs.size == 1 else logs

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("only the log density is given")

    _logpdf = _rvs = _normal_scores = _support = _mean = _var = _unknown

    def __repr__(self) -> str:
        return "a log density"
