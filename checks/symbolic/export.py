"""Turn a formula into standard SymPy, with the model's names as plain symbols."""

from collections.abc import Mapping

import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from checks.symbolic import families
from checks.symbolic.algebra import MINUS_INFINITY, substituted
from checks.symbolic.fits import Fit
from checks.symbolic.functions import FUNCTIONS
from checks.symbolic.letters import Letters
from checks.symbolic.nodes import (
    At,
    AtMost,
    Call,
    Cases,
    Cholesky,
    Equal,
    Greatest,
    Index,
    Indicator,
    Inverse,
    Log,
    LogDet,
    Matrix,
    Size,
    Symmetric,
    Total,
    Unequal,
    names_in,
)


class Exporter:
    """Writes expressions with `Indexed`, `Sum` and `KroneckerDelta`. Indices count from 0.

    A condition becomes a `Heaviside` step, because `Sum` would move a `Piecewise` out of the inner
    sums whose indices it reads.
    """

    def __init__(self, letters: Letters, scope: Mapping[Index, str] | None = None) -> None:
        self._letters, self._scope = letters, dict(scope or {})

    def over(self, *indices: Index) -> Exporter:
        """Return an exporter that has letters for these indices too."""
        scope = dict(self._scope)
        for index in indices:
            scope[index] = scope.get(index) or self._letters.index(index, scope.values())
        return Exporter(self._letters, scope)

    def __call__(self, expr: Expr) -> Expr:
        match expr:
            case Size():
                return sp.Symbol(self._letters.size(expr))
            case Index():
                return sp.Symbol(self._scope[expr])
            case At():
                name = sp.Symbol(expr.base.name)
                return (
                    sp.IndexedBase(name)[tuple(map(self, expr.indices))] if expr.indices else name
                )
            case Equal():
                return sp.KroneckerDelta(*map(self, expr.args))
            case Unequal():
                return 1 - sp.KroneckerDelta(*map(self, expr.args))
            case Indicator():
                left, right = map(self, expr.args)
                return sp.Heaviside(right - left, int(isinstance(expr, AtMost)))
            case Cases():
                test, then, otherwise = map(self, expr.args)
                if expr.has(MINUS_INFINITY):
                    return sp.Piecewise((then, sp.Eq(test, 1)), (otherwise, True))
                return test * then + (1 - test) * otherwise
            case sp.Mul() if MINUS_INFINITY in expr.args and names_in(expr):
                return sp.log(sp.KroneckerDelta(self(expr / MINUS_INFINITY), 0))
            case Log():
                return -sp.oo if expr == MINUS_INFINITY else sp.log(self(expr.args[0]))
            case Call():
                return FUNCTIONS[expr.function].sympy(*map(self, expr.args[1:]))
            case Total() | Greatest():
                body, indices = expr.opened()
                inner = self.over(*indices)
                limits = [sp.Tuple(inner(index), 0, self(index.size - 1)) for index in indices]
                whole = sp.Sum if isinstance(expr, Total) else sp.Function("max")
                return whole(inner(body), *limits)
            case Matrix():
                body, indices = expr.opened()
                return self.matrix(body, *indices)
            case Inverse():
                return MatrixElement(sp.Inverse(self(expr.args[0])), *map(self, expr.args[1:]))
            case Cholesky():
                return sp.Function("cholesky")(*map(self, expr.args))
            case LogDet():
                return sp.log(sp.Determinant(self(expr.args[0])), evaluate=False)
        return expr.func(*map(self, expr.args)) if expr.args else expr

    def matrix(self, entry: Expr, row: Index, column: Index | None = None) -> Expr:
        """Return the matrix, or the column, that has this entry."""
        if isinstance(entry, At) and entry.indices in ((row,), (row, column), (column, row)):
            shape = [self(index.args[1]) for index in entry.args[1:]]
            whole = sp.MatrixSymbol(entry.base.name, *shape, *[1] * (column is None))
            return (
                whole if entry.indices[0] == row or isinstance(entry.base, Symmetric) else whole.T
            )
        inner = self.over(row, column) if column else self.over(row)
        place = (inner(row), inner(column) if column else sp.Dummy("_"))
        sizes = (self(row.size), 1 if column is None else self(column.size))
        return sp.FunctionMatrix(*sizes, sp.Lambda(place, inner(entry)))


def parameters_of(fit: Fit, letters: Letters) -> dict[str, Expr]:
    """Return a distribution's parameters, under the names that its `closed_form` class takes."""
    given = {name: formula.expr for name, formula in fit.parameters.items()}
    outer = Exporter(letters).over(*fit.batch)
    write = outer.over(*(axis for formula in fit.parameters.values() for axis in formula.axes))
    if fit.family is families.MULTIVARIATE_NORMAL and len(fit.event) == 1:
        cov = sp.Inverse(outer(fit.matrix("precision")))
        return {"mean": sp.MatMul(cov, outer.matrix(given["shift"], *fit.event)), "cov": cov}
    if fit.family in (families.NORMAL, families.TRUNCATED_NORMAL):
        precision, _ = given.pop("precision"), given.pop("shift")
        given = {"mean": fit.mean(), "sd": precision**-sp.S.Half} | given
    elif fit.family is families.WISHART:
        return {"df": outer(given["df"]), "scale": sp.Inverse(outer(fit.matrix("inverse_scale")))}
    elif fit.family is families.CATEGORICAL:
        k = fit.parameters["log_weights"].axes[-1]
        weight = sp.exp(given["log_weights"])
        if k.size == 2:
            off, on = (write(substituted(weight, {k: sp.Integer(value)})) for value in (0, 1))
            p = sp.Piecewise((on / (on + off), sp.Eq(write(k), 1)), (off / (on + off), True))
        else:
            p = write(weight) / write(Total.closed(weight, [k]))
        return {"p": p} | ({"low": write(given["low"])} if given["low"] != 0 else {})
    return {name: write(expr) for name, expr in given.items()}
