"""Names for a posterior's parameters, in which its predictive and its evidence are written."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, Symbol

from checks.symbolic import families
from checks.symbolic.algebra import inverse, matrix, substituted, total
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.fits import Fit
from checks.symbolic.nodes import At, Index, Symmetric
from checks.symbolic.notation import Notation


class Abbreviations:
    """Arrays such as a_λ and b_λ, each of which stands for a formula in the data."""

    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._formulas: dict[str, Formula] = {}

    def short(self, fit: Fit) -> Fit:
        """Return the same distribution, with a name in place of each parameter's formula."""
        given, letters = fit.parameters, fit.family.letters.split()
        if fit.family is families.NORMAL:
            mean = self._define(fit, "m", Formula(fit.mean(), fit.batch))
            variance = self._define(fit, "v", Formula(1 / given["precision"].expr, fit.batch))
            short = {"precision": 1 / variance, "shift": mean / variance}
        elif fit.family is families.MULTIVARIATE_NORMAL:
            mean = self._define(fit, "m", Formula(fit.mean(), given["shift"].axes))
            precision, (a, b) = self._inverse(fit, "precision"), given["precision"].axes[-2:]
            short = {
                "precision": precision,
                "shift": total(precision * substituted(mean, {a: b}), [b]),
            }
        elif fit.family is families.WISHART:
            df = self._define(fit, "nu", given["df"])
            short = {"df": df, "inverse_scale": self._inverse(fit, "inverse_scale")}
        else:
            pairs = zip(given, letters, strict=True)
            short = {name: self._define(fit, letter, given[name]) for name, letter in pairs}
        return replace(fit, parameters={k: Formula(x, given[k].axes) for k, x in short.items()})

    def added_to(self, values: Values) -> Values:
        """Return the values with those of all the abbreviations."""
        return values.but({name: formula(values) for name, formula in self._formulas.items()})

    def _inverse(self, fit: Fit, name: str) -> Expr:
        """Name the inverse V of a matrix parameter, and return the parameter as V⁻¹."""
        axes = fit.parameters[name].axes
        a, b = axes[-2:]
        named = self._define(fit, "V", Formula(inverse(fit.matrix(name), a, b), axes), Symmetric)
        return inverse(matrix(lambda r, c: At(named.base, *fit.batch, r, c), a.size), a, b)

    def _define(self, fit: Fit, letter: str, formula: Formula, kind: type = Symbol) -> Expr:
        notation, variable = self._notation, fit.variable
        facts = {} if letter in ("m", "V") else {"positive": True}
        element = notation.joint.define(f"{letter}_{variable.name}", formula.axes, kind, **facts)
        self._formulas[element.base.name] = formula

        def written(indices: Sequence[str]) -> str:
            batch, event = indices[: len(fit.batch)], indices[len(fit.batch) :]
            name = f"{notation.word(letter)}_{{{notation.name(variable.symbol, batch)}}}"
            return f"({name})_{{{notation.joined(event)}}}" if event else name

        notation.spell(element.base, written)
        return element


def at(expr: Expr, indices: Sequence[Index], place: Sequence[Expr]) -> Expr:
    """Return an array's general element at a place."""
    return substituted(expr, dict(zip(indices, place, strict=True)))
