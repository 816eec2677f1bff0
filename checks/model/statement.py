"""Write out a user's model and data for a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pymc.distributions.truncated import TruncatedRV
from pymc.logprob.abstract import MeasurableOp
from pytensor.graph import ancestors
from pytensor.graph.basic import Constant

from checks.core.arrays import Array
from checks.core.problem import Description
from checks.interpreter.graph import evaluate
from checks.model.variables import data_of

_NAMES = {
    "Normal": ("", "sd"),
    "HalfNormal": (None, "sd"),
    "Gamma": ("shape", "rate"),
    "Exponential": ("rate",),
    "InverseGamma": ("shape", "scale"),
    "NegativeBinomial": ("n", "p"),
    "MultivariateNormal": ("", "cov"),
}
"""The names of parameters that books write in several ways. PyMC stores a rate inverted."""
_OPERATORS = {"Add": (" + ", 1), "Sub": (" - ", 1), "Mul": (" * ", 2), "TrueDiv": (" / ", 2)}
_OPERATORS |= {"Pow": (" ** ", 3), "Dot": (" @ ", 2)}
_FUNCTIONS = {"Exp", "Log", "Log1p", "Sqrt", "Abs", "Sigmoid", "Softplus", "Sin", "Cos", "Sign"}
_SEE_THROUGH = {"DimShuffle", "Cast", "Identity", "CheckParameterValue", "SpecifyShape", "Alloc"}
_SEE_THROUGH |= {"ViewOp"}
_DEEPEST, _SHOWN, _MOST_LINES = 8, 6, 40


def description_of(model: Any) -> Description:
    """Return the model, with a line for each variable, and its data.

    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     lam = pm.Gamma("lam", 1, 2)
    ...     y = pm.Poisson("y", lam * pm.Data("t", [1.5, 2.0]), observed=[3, 0])
    >>> found = description_of(model)
    >>> print(found.model, found.data, sep="\\n")
    lam ~ Gamma(shape=1, rate=2)
    y ~ Poisson(lam * t)
    y = [3, 0]; t = [1.5, 2]
    """
    writer = _Writer(model)
    variables = [*model.free_RVs, *model.deterministics, *model.observed_RVs]
    lines = [writer.line(variable) for variable in variables[:_MOST_LINES]]
    if len(variables) > _MOST_LINES:
        lines.append(f"and {len(variables) - _MOST_LINES:,} more")
    lines += [f"{term.name}: a potential, {writer.vaguely(term)}" for term in model.potentials]
    return Description(model="\n".join(lines), data=data_text(data_of(model)))


def data_text(data: Mapping[str, Any]) -> str:
    """Write out named arrays, each cut to its first few values."""
    return "; ".join(f"{name} = {_numbers(values)}" for name, values in data.items())


class _Writer:
    """A writer of a model's graph as formulas in its named variables."""

    def __init__(self, model: Any) -> None:
        self.named = set(model.named_vars.values())
        self.random = set(model.basic_RVs)

    def line(self, variable: Any) -> str:
        """Write the line that defines a variable."""
        if variable in self.random:
            return f"{variable.name} ~ {self.law(variable, 0)}"
        return f"{variable.name} = {self.operation(variable, 0, 0)}"

    def law(self, variable: Any, depth: int) -> str:
        """Write the distribution of a random variable."""
        op = variable.owner.op
        values = [v for v in variable.owner.inputs if hasattr(v.type, "dtype")]
        if isinstance(op, TruncatedRV):
            _size, *values, lower, upper = values
            bounds = ", ".join(self.term(bound, 0, depth) for bound in (lower, upper))
            return f"Truncated({self.call(op.base_rv_op, values, depth)}, {bounds})"
        if getattr(op, "signature", None) and hasattr(op, "dist_params"):
            return self.call(op, op.dist_params(variable.owner), depth)
        return self.call(op, values[len(getattr(op, "extra_dims", ())) :], depth)

    def call(self, op: Any, values: Sequence[Any], depth: int) -> str:
        """Write a distribution's name with its parameters."""
        name = getattr(op, "_print_name", None) or (type(op).__name__.removesuffix("RV"),)
        labels = _NAMES.get(name[0], ())
        labels = labels if len(labels) == len(values) else ("",) * len(values)
        parts = [
            (label and f"{label}=") + self.term(self.rate(v) if label == "rate" else v, 0, depth)
            for label, v in zip(labels, values, strict=True)
            if label is not None
        ]
        return f"{name[0]}({', '.join(parts)})"

    def rate(self, scale: Any) -> Any:
        """Return the reciprocal of a scale, as the user wrote it if PyMC inverted it."""
        while _kind(scale) in _SEE_THROUGH and scale not in self.named:
            scale = scale.owner.inputs[0]
        inverted = _kind(scale) == "Reciprocal" and scale not in self.named
        return scale.owner.inputs[0] if inverted else 1.0 / scale

    def term(self, variable: Any, binding: int, depth: int) -> str:
        """Write an expression, in brackets if its operator binds no tighter than `binding`."""
        if variable in self.named:
            return str(variable.name)
        if isinstance(variable, Constant):
            return _numbers(variable.data)
        if not self.inputs(variable):
            return _numbers(evaluate([variable])[0])
        return self.operation(variable, binding, depth + 1)

    def operation(self, variable: Any, binding: int, depth: int) -> str:
        """Write the operation that gives a variable, even if the variable has a name."""
        if variable.owner is None or depth > _DEEPEST:
            return self.vaguely(variable)
        kind, inputs = _kind(variable), variable.owner.inputs
        if isinstance(variable.owner.op, MeasurableOp):
            return self.law(variable, depth)
        if kind == "DimShuffle" and variable.owner.op.shuffle == [1, 0]:
            return f"{self.term(inputs[0], 4, depth)}.T"
        if kind in _SEE_THROUGH:
            return self.term(inputs[0], binding, depth - 1)
        if kind in _FUNCTIONS:
            return f"{kind.lower()}({self.term(inputs[0], 0, depth)})"
        if kind == "Neg":
            return f"(-{self.term(inputs[0], 2, depth)})"
        if kind == "Reciprocal":
            text, tightness = f"1 / {self.term(inputs[0], 2, depth)}", 2
        elif kind in _OPERATORS:
            sign, tightness = _OPERATORS[kind]
            first = self.term(inputs[0], tightness - (kind != "Pow"), depth)
            text = sign.join([first, *(self.term(v, tightness, depth) for v in inputs[1:])])
        else:
            return self.vaguely(variable)
        return f"({text})" if tightness <= binding else text

    def vaguely(self, variable: Any) -> str:
        """Write an expression that has no plain form as f(its inputs)."""
        return f"f({', '.join(sorted({v.name or 'noise' for v in self.inputs(variable)}))})"

    def inputs(self, variable: Any) -> list[Any]:
        """Return the named and the random variables that a variable is computed from."""
        above = ancestors([variable], blockers=self.named - {variable})
        return [
            v
            for v in above
            if (v in self.named and v is not variable)
            or (v.owner and isinstance(v.owner.op, MeasurableOp))
        ]


def _kind(variable: Any) -> str:
    """Return the name of the operation that gives a variable."""
    op = variable.owner.op if variable.owner else None
    return type(getattr(op, "scalar_op", None) or getattr(op, "core_op", op)).__name__


def _numbers(values: Array) -> str:
    """Write a number, or the first few of many with their shape."""
    values = np.asarray(values)
    spec = f".{8 if values.size == 1 else 6}g" if values.dtype.kind in "biuf" else ""
    first = ", ".join(format(value, spec) for value in values.flat[:_SHOWN])
    if values.size == 1:
        return first
    shape = " × ".join(f"{length:,}" for length in np.squeeze(values).shape)
    if values.size > _SHOWN:
        return f"[{first}, … ({shape} values)]"
    return f"[{first}]" if values.size in values.shape else f"[{first} ({shape})]"
