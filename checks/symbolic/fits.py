"""Recognise a family from the statistics of a log density, and read off its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import prod

from sympy import Add, Expr, Mul, S

from checks.claims.laws import Reshaped
from checks.core.arrays import Array
from checks.symbolic import families
from checks.symbolic.algebra import (
    MINUS_INFINITY,
    assuming,
    common_factor,
    exponential,
    inverse,
    log,
    log_det,
    log_gamma,
    same,
    separated,
    substituted,
    total,
)
from checks.symbolic.densities import LOG_2PI, log_multivariate_gamma
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.families import Family
from checks.symbolic.joint import Variable
from checks.symbolic.kernels import Kernel
from checks.symbolic.moved_axes import MovedAxes
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    Call,
    Cases,
    Equal,
    Index,
    Inverse,
    Log,
    LogDet,
    Matrix,
    Total,
    indices_in,
    names_in,
)
from checks.symbolic.statistics import Collected, matrix_of
from closed_form.distributions.law import Law

MOST_CORRELATED = 10_000
"""The most elements of one normal vector whose covariance is formed: that takes 800 MB."""


@dataclass(frozen=True)
class Fit:
    """A variable's distribution: a family, and a formula for each of its parameters."""

    variable: Variable
    family: Family
    parameters: dict[str, Formula]
    event: tuple[Index, ...] = ()
    """The axes along which the elements are drawn together."""

    @property
    def batch(self) -> tuple[Index, ...]:
        """The axes along which the elements are independent."""
        return tuple(index for index in self.variable.indices if index not in self.event)

    def law(self, values: Values) -> Law:
        """Return the distribution at a state."""
        if self.family is not families.MULTIVARIATE_NORMAL:
            return self.family.law(**{k: formula(values) for k, formula in self.parameters.items()})
        shift = self.parameters["shift"](values)
        batch, event = shift.shape[: len(self.batch)], shift.shape[len(self.batch) :]
        if (size := prod(event)) > MOST_CORRELATED:
            raise ValueError(
                f"{self.variable.name} has {size:,} correlated elements, and a covariance matrix "
                f"is formed for at most {MOST_CORRELATED:,}"
            )
        precision: Array = self.parameters["precision"](values).reshape(*batch, size, size)
        law = self.family.law(precision, shift.reshape(*batch, size))
        law = law if len(event) == 1 else Reshaped(law, event)
        order = [(*self.batch, *self.event).index(index) for index in self.variable.indices]
        return law if order == sorted(order) else MovedAxes(law, order)

    def matrix(self, name: str) -> Matrix:
        """Return a parameter whose last two axes are those of a matrix."""
        formula = self.parameters[name]
        return Matrix.closed(formula.expr, formula.axes[-2:])

    def log_normaliser(self) -> Expr | None:
        """Return the log of the integral of the kernel, or None if no formula is known for it."""
        given = {name: formula.expr for name, formula in self.parameters.items()}
        if self.family.log_normaliser:
            each = self.family.log_normaliser(**{k: common_factor(x) for k, x in given.items()})
        elif self.family is families.DIRICHLET:
            whole = Add(*(total(term, self.event) for term in Add.make_args(given["alpha"])))
            each = total(log_gamma(given["alpha"]), self.event) - log_gamma(whole)
        elif self.family is families.CATEGORICAL:
            weights = self.parameters["log_weights"]
            k = weights.axes[-1]
            values = [substituted(weights.expr, {k: S(v)}) for v in (0, 1)]
            whole = Add(*map(exponential, values)) if k.size == 2 else None
            each = log(whole or total(exponential(weights.expr), [k]))
        elif self.family is families.WISHART:
            df, size = given["df"], self.event[0].size
            volume = size * log(S(2)) - log_det(self.matrix("inverse_scale"))
            each = Mul(df, volume) / 2 + log_multivariate_gamma(df / 2, size)
        elif self.family is families.MULTIVARIATE_NORMAL and len(self.event) == 1:
            (a,), precision = self.event, self.matrix("precision")
            mean, b = self.mean(), self.parameters["precision"].axes[-1]
            if mean.has(Inverse):
                square = total(common_factor(given["shift"]) * mean, [a])
            else:
                twice = mean * substituted(mean, {a: b})
                square = total(twice * common_factor(given["precision"]), [a, b])
            each = (square - log_det(precision) + a.size * LOG_2PI) / 2
        else:
            return None
        return Add(*(total(term, self.batch) for term in Add.make_args(each)))

    def mean(self) -> Expr:
        """Return the general element of the mean of a normal distribution, of at most one axis."""
        shift, precision = (common_factor(self.parameters[k].expr) for k in ("shift", "precision"))
        if not self.event:
            as_found = self.parameters["shift"].expr / self.parameters["precision"].expr
            cancels = set(Mul.make_args(shift)) & set(Mul.make_args(precision))
            return shift / precision if cancels else as_found
        (a,) = self.event
        b = Index.new(a.size)
        cov, parts = inverse(self.matrix("precision"), a, b), []
        # Term by term the inverse may cancel, as in Λ⁻¹ (κ Λ m + Λ Σ y).
        for term in Add.make_args(substituted(self.parameters["shift"].expr, {a: b})):
            weight, inner = separated(term, lambda factor: b in indices_in(factor))
            body, more = inner.opened() if isinstance(inner, Total) else (inner, ())
            parts.append(total(cov * weight * body, [b, *more]))
        if not Add(*parts).has(Inverse):
            return common_factor(Add(*parts))
        return total(cov * substituted(shift, {a: b}), [b])


def fit_of(found: Collected) -> Fit | None:
    """Return the family whose statistics and support these are, or None if there is none."""
    variable, support = found.variable, found.variable.support
    if (
        found.rest
        or support == "other"
        or any(variable.name in names_in(b) for b in found.lower + found.upper)
    ):
        return None
    x, of = variable.element, found.coefficients
    lower = _tightest(
        "max", found.lower + [ZERO] * (support in ("positive", "unit")), MINUS_INFINITY
    )
    upper = _tightest("min", found.upper + [ONE] * (support == "unit"), -MINUS_INFINITY)

    def among(*statistics: Expr) -> bool:
        return of.keys() <= set(statistics)

    def c(statistic: Expr) -> Expr:
        return of.get(statistic, ZERO)

    def scalar(family: Family, **parameters: Expr) -> Fit:
        formulas = {name: Formula(expr, variable.indices) for name, expr in parameters.items()}
        return Fit(variable, family, formulas)

    bounded = bool(found.lower or found.upper)
    if support == "simplex":
        alpha = {"alpha": Formula(c(Log(x)) + 1, variable.indices)}
        fits = among(Log(x)) and not bounded
        return Fit(variable, families.DIRICHLET, alpha, variable.indices[-1:]) if fits else None
    if support == "matrix":
        return None if bounded else _wishart(found)
    if support == "circle":
        cos, sin = Call.of("cos", x), Call.of("sin", x)
        mean, kappa = Call.of("arctan2", c(sin), c(cos)), Call.of("hypot", c(cos), c(sin))
        fits = among(cos, sin) and not bounded
        return scalar(families.VON_MISES, mean=mean, kappa=kappa) if fits else None
    if among(x, x**2, found.pair) and (x**2 in of or found.pair in of):
        normal = _normal(found)
        if (lower, upper) == (MINUS_INFINITY, -MINUS_INFINITY):
            return normal
        ends = {"lower": lower, "upper": upper}
        given = {name: formula.expr for name, formula in normal.parameters.items()}
        return None if normal.event else scalar(families.TRUNCATED_NORMAL, **given, **ends)
    # A logarithm of x keeps it positive, also where its prior does not.
    lower = ZERO if lower == MINUS_INFINITY and Log(x) in of else lower
    upper = ONE if upper == -MINUS_INFINITY and Log(1 - x) in of else upper
    power = c(Log(x)) + 1
    if (lower, upper) == (0, 1) and among(Log(x), Log(1 - x)):
        return scalar(families.BETA, alpha=power, beta=c(Log(1 - x)) + 1)
    if upper != -MINUS_INFINITY or lower == MINUS_INFINITY:
        return None
    if lower != 0:
        scale = _tightest("max", found.lower, ZERO)
        return scalar(families.PARETO, shape=-power, scale=scale) if of.keys() == {Log(x)} else None
    if x in of and among(Log(x), x):
        return scalar(families.GAMMA, shape=power, rate=-c(x))
    if 1 / x in of and among(Log(x), 1 / x):
        return scalar(families.INVERSE_GAMMA, shape=-power, scale=-c(1 / x))
    if x**-2 in of and among(Log(x), x**-2):
        return scalar(families.ROOT_INVERSE_GAMMA, shape=-power / 2, scale=-c(x**-2))
    if x in of and among(Log(x), x, 1 / x):
        return scalar(families.GENERALISED_INVERSE_GAUSSIAN, p=power, a=-2 * c(x), b=-2 * c(1 / x))
    return None


def table_of(kernel: Kernel) -> Fit | None:
    """Return the weights of each value of a discrete variable, or None if there is no last one."""
    variable = kernel.variable
    if variable.lowest == MINUS_INFINITY or variable.highest == -MINUS_INFINITY:
        return None
    k = Index.new(variable.highest - variable.lowest + 1)
    if variable.support == "binary":
        weights = Cases(Equal(k, ONE), kernel.at(ONE), kernel.at(ZERO))
    else:
        weights = kernel.at(variable.lowest + k)
    parameters = {"log_weights": Formula(weights, (*variable.indices, k))}
    return Fit(variable, families.CATEGORICAL, parameters | {"low": Formula(variable.lowest)})


def _normal(found: Collected) -> Fit:
    variable, of = found.variable, found.coefficients
    own, others = variable.indices, found.others
    cross = of.get(found.pair, ZERO) if own else ZERO
    mirrored = substituted(cross, dict(zip((*own, *others), (*others, *own), strict=True)))
    cross = -cross - mirrored
    twins = dict(zip(own, others, strict=True))
    event = tuple(j for j in own if assuming(cross, Equal(j, twins[j]), False) != 0)
    batch, second = tuple(j for j in own if j not in event), tuple(twins[j] for j in event)
    precision = substituted(cross, {twins[j]: j for j in batch})
    for term in Add.make_args(of.get(variable.element**2, ZERO)):
        precision += -2 * term * same(event, second)
    parameters = {
        "precision": Formula(precision, (*batch, *event, *second)),
        "shift": Formula(of.get(variable.element, ZERO), (*batch, *event)),
    }
    family = families.MULTIVARIATE_NORMAL if event else families.NORMAL
    return Fit(variable, family, parameters, event)


def _wishart(found: Collected) -> Fit | None:
    variable, of = found.variable, found.coefficients
    volume, (*batch, a, b) = LogDet(matrix_of(variable)), variable.indices
    if not of.keys() <= {volume, variable.element} or variable.element not in of:
        return None
    linear = of[variable.element]
    parameters = {
        "df": Formula(2 * of.get(volume, ZERO) + a.size + 1, tuple(batch)),
        "inverse_scale": Formula(-linear - substituted(linear, {a: b, b: a}), variable.indices),
    }
    return Fit(variable, families.WISHART, parameters, (a, b))


def _tightest(function: str, bounds: Sequence[Expr], unbounded: Expr) -> Expr:
    """Return the greatest of some lower bounds, or the least of some upper ones."""
    numbers = [bound for bound in bounds if bound.is_Number]
    others = [bound for bound in dict.fromkeys(bounds) if not bound.is_Number]
    kept = [{"max": max, "min": min}[function](numbers)] if numbers else []
    return reduce(partial(Call.of, function), [*kept, *others] or [unbounded])
