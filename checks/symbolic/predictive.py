"""The posterior predictive distribution of a new observation, in symbols."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sympy import Expr, Mul, S

import closed_form as cf
from checks.symbolic import families, tensors
from checks.symbolic.abbreviations import at
from checks.symbolic.algebra import (
    common_factor,
    inverse,
    log,
    rewritten,
    substituted,
    total,
    with_gamma_ratios,
)
from checks.symbolic.arrays import Tensor
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.fits import Fit, fit_of
from checks.symbolic.marginals import Derivation, Marginal
from checks.symbolic.nodes import ZERO, At, Index, Inverse, names_in
from checks.symbolic.scalar_ops import op_name
from checks.symbolic.statistics import collect, matrix_of, occurrences

_SAME = 1e-6
"""How near a predictive log density must be to the difference of two log evidences."""


@dataclass(frozen=True)
class Elliptical:
    """A normal distribution or, with `df`, a Student's t, of a scalar or of a vector."""

    mean: Expr
    scale: Expr
    """The variance or the covariance, or what takes its place in a t."""
    axes: tuple[Index, ...]
    """For a vector, the row and the column of `scale`. The row indexes `mean`."""
    df: Expr | None = None


class Predictive:
    """A new observation ỹ like one of those observed, with the same covariates."""

    def __init__(self, marginal: Marginal, short: Mapping[str, Fit], observed: Any) -> None:
        """`short` has the abbreviated posterior of each variable that is integrated out last."""
        self._marginal, self._short, self._name = marginal, short, observed.name
        self.joint = joint = marginal.joint
        self.kind = op_name(observed)
        array = joint.arrays[observed.name]
        cut = len(array.shape) - getattr(observed.owner.op, "ndim_supp", 0)
        self.rows, self.event = (
            tuple(map(Index.new, s)) for s in (array.shape[:cut], array.shape[cut:])
        )
        facts = {"integer": True} if array.symbol.is_integer else {}
        self.value: At = joint.define(
            f"new_{observed.name}", self.event, type(array.symbol), **facts
        )
        new = Tensor(array.shape, lambda *place: At(self.value.base, *place[cut:]))
        terms = joint.log_density(observed.name, new)
        whole = len(terms) == 1 and len(terms[0].shape) == cut
        self.likelihood = joint.arrays.settled(terms[0].at(*self.rows)) if whole else None

    def found(self, values: Values) -> Elliptical | Expr | None:
        """Return the distribution or its log density, if that is the ratio of two evidences."""
        if self.likelihood is None:
            return None
        found = self._elliptical() or self._log_density()
        first = dict.fromkeys(self.rows, ZERO)
        value = values[self._name][(0,) * len(self.rows)]
        values = values.but({self.value.base.name: value})
        if isinstance(found, Elliptical):
            claimed = _log_density_of(found, first, values, value, self.kind == "LogNormalRV")
        elif found is not None:
            claimed = float(Formula(substituted(found, first))(values))
        else:
            return None
        both = Marginal(self.joint, integrals=(substituted(self.likelihood, first),))
        for hidden in self._marginal.hidden:
            both = both.without(hidden.variable.name)
        after, before = (float(Formula(m.total)(values)) for m in (both, self._marginal))
        tolerance = _SAME + 1e-12 * abs(before)
        return found if abs(after - before - claimed) <= tolerance else None

    def _elliptical(self) -> Elliptical | None:
        """Apply two rules: a normal mean widens a normal, and a gamma precision makes it a t."""
        if self.kind not in ("NormalRV", "LogNormalRV", "MvNormalRV"):
            return None
        axes = (*self.event, *(Index.new(index.size) for index in self.event))
        places = (*self.rows, *self.event), (*self.rows, *axes)
        mean, scale = (
            self.joint.arrays.settled(tensors.element(x, place, [i.size for i in place]))
            for x, place in zip(self.joint.parameters(self._name), places, strict=True)
        )
        found: Elliptical | None = Elliptical(mean, scale if axes else scale**2, axes)
        for hidden in self._marginal.hidden:
            name = hidden.variable.name
            if found and hidden.fit and name in names_in(found.mean) | names_in(found.scale):
                fit = self._short.get(name, hidden.fit)
                found = (
                    _widened(found, fit) if "shift" in fit.parameters else _with_tails(found, fit)
                )
        return found

    def _log_density(self) -> Expr | None:
        """Return log ∫ p(ỹ | θ) p(θ | y) dθ, where ỹ reads one element or one row of one θ."""
        read = [d for d in self._marginal.hidden if d.variable.name in names_in(self.likelihood)]
        if len(read) != 1 or (short := self._short.get(read[0].variable.name)) is None:
            return None
        variable = short.variable
        places = {
            x.indices[: len(short.batch)] for x in occurrences(self.likelihood, variable.name)
        }
        if len(places) > 1 or (*short.batch, *short.event) != variable.indices:
            return None
        (place,) = places
        symbol = type(variable.symbol)(f"{variable.name}\0", **variable.symbol.assumptions0)
        one = replace(variable, symbol=symbol, indices=short.event)

        def alone(part: Expr) -> Expr | None:
            own = isinstance(part, At) and part.base == variable.symbol
            return At(symbol, *part.indices[len(place) :]) if own else None

        prior = rewritten(at(_kernel_of(short), short.batch, place), alone)
        before, after = (
            collect(terms, one) for terms in ([prior], [prior, rewritten(self.likelihood, alone)])
        )
        if self.kind == "CategoricalRV" and short.family is families.DIRICHLET:
            alpha = at(short.parameters["alpha"].expr, short.batch, place)
            return log(at(alpha, short.event, [self.value])) - log(total(alpha, short.event))
        old, new = ((fit := fit_of(c)) and fit.log_normaliser() for c in (before, after))
        if old is None or new is None:
            return None
        constant = Derivation(self._marginal, one, collected=after).constant
        return with_gamma_ratios(constant + new - old)


def _kernel_of(fit: Fit) -> Expr:
    """Return the log kernel of a distribution of one element, or of one simplex."""
    x, given = fit.variable.element, [formula.expr for formula in fit.parameters.values()]
    return total(fit.family.log_kernel(x, *given), fit.event) if fit.family.log_kernel else ZERO


def _widened(found: Elliptical, fit: Fit) -> Elliptical | None:
    """Return the distribution with a normal variable, in which its mean is linear, averaged out."""
    variable = fit.variable
    slopes = collect([found.mean], variable)
    linear = not slopes.rest and slopes.coefficients.keys() == {variable.element}
    if not linear or variable.name in names_in(found.scale) or found.df or len(fit.event) > 1:
        return None
    precision, slope = fit.parameters["precision"], slopes.coefficients[variable.element]
    twins = precision.axes[len(fit.batch) + len(fit.event) :]
    cov = (
        inverse(fit.matrix("precision"), *fit.event, *twins)
        if fit.event
        else 1 / common_factor(precision.expr)
    )
    mirrored = at(slope, (*fit.event, *found.axes[:1]), (*twins, *found.axes[1:]))
    scale = found.scale + total(Mul(slope, cov, mirrored), (*variable.indices, *twins))
    centre = fit.mean()

    def averaged(part: Expr) -> Expr | None:
        own = isinstance(part, At) and part.base == variable.symbol
        return at(centre, variable.indices, part.indices) if own else None

    return replace(found, mean=rewritten(found.mean, averaged), scale=scale)


def _with_tails(found: Elliptical, fit: Fit) -> Elliptical | None:
    """Return the t that a normal becomes when its whole scale is a conjugate variable."""
    variable, scale = fit.variable, common_factor(found.scale)
    if found.df or variable.name in names_in(found.mean):
        return None
    first, second = (formula.expr for formula in fit.parameters.values())
    if fit.family is families.WISHART and not fit.batch:
        df, whole = first - fit.event[0].size + 1, matrix_of(variable)

        def rule(part: Expr) -> Expr | None:
            own = isinstance(part, Inverse) and part.args[0] == whole
            return at(second, fit.event, part.args[1:]) / df if own else None

        return replace(found, scale=rewritten(scale, rule), df=df)
    power = _POWERS.get(fit.family.name)
    elements = occurrences(scale, variable.name)
    if power is None or len(elements) != 1:
        return None
    shape, rate = (at(x, variable.indices, elements[0].indices) for x in (first, second))
    return replace(
        found, scale=substituted(scale, {elements[0]: (rate / shape) ** power}), df=2 * shape
    )


_POWERS = {"Gamma": S.NegativeOne, "InverseGamma": S.One, "RootInverseGamma": S.Half}
"""The power of a variance that a variable of each family stands for."""


def _log_density_of(
    found: Elliptical, row: Mapping[Expr, Expr], values: Values, value: Any, in_logs: bool
) -> float:
    """Return the log density of one row's distribution at a value, or at its log."""
    mean, scale = (
        Formula(substituted(x, row), axes)(values)
        for x, axes in ((found.mean, found.axes[:1]), (found.scale, found.axes))
    )
    mean, scale, x = np.atleast_1d(mean), np.atleast_2d(scale), np.log(value) if in_logs else value
    law: cf.Law = cf.MultivariateNormal(mean, scale)
    if found.df is not None:
        law = cf.MultivariateT(Formula(substituted(found.df, row))(values), mean, scale)
    return float(law.logpdf(np.atleast_1d(x)) - (x if in_logs else 0))
