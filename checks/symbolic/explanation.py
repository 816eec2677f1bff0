"""Say in symbols what is wrong with a claimed distribution, as in "your rate lacks the term b₀".

The right parameters are changed in one way at a time. A change is named only if it reproduces the
claim at every state and data set that was tried.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from latex2mathml.converter import convert
from scipy import special
from sympy import Expr, S

from checks.claims.laws import Repeated
from checks.core.arrays import Array
from checks.model.variables import density_of
from checks.symbolic.confirmation import confirmed
from checks.symbolic.evaluation import Values
from checks.symbolic.fits import Fit
from checks.symbolic.joint import LogJoint
from checks.symbolic.marginals import Marginal
from checks.symbolic.matrix_forms import MatrixForms
from checks.symbolic.mutations import Slip, global_slips, local_slips, missing_terms
from checks.symbolic.nodes import indices_in, names_in
from checks.symbolic.notation import Notation
from checks.symbolic.styles import Plain
from checks.symbolic.typesetting import Typesetter

_SAME = 1e-7
"""The relative difference up to which two parameters are taken for the same."""
_MOST_CHANGES = 600
"""How many changes are tried, the likeliest first: about a second's work."""
_WORDS = {
    "shift": "precision × mean",
    "log_weights": "log probability",
    "inverse_scale": "inverse scale matrix",
    "df": "number of degrees of freedom",
}
_MISTAKEN_FOR: dict[str, list[tuple[str, Callable[[Expr], Expr]]]] = {
    "rate": [
        ("is the reciprocal of the right one: a rate and a scale were swapped", lambda x: 1 / x)
    ],
    "scale": [
        ("is the reciprocal of the right one: a rate and a scale were swapped", lambda x: 1 / x)
    ],
    "precision": [
        ("is the square of the right one: the variance was given for the sd", lambda x: x**2),
        (
            "is the reciprocal of the right one: a variance and a precision were swapped",
            lambda x: 1 / x,
        ),
        ("is the root of the right one: the sd was given for the variance", lambda x: x**S.Half),
    ],
}


@dataclass(frozen=True)
class Explanation:
    """A slip in a formula, with the right formula and the claimed one ready to be typeset."""

    sentence: str
    parameter: str
    right_latex: str
    claimed_latex: str
    right_mathml: str
    claimed_mathml: str


class _Change(NamedTuple):
    """New formulas for some parameters, and for each of those the slip that gives it."""

    formulas: dict[str, Expr]
    slips: dict[str, Slip]


def explain_conditional(
    model: Any, name: str, trials: Iterable[tuple[Mapping[str, Any], Mapping[str, Any] | None, Any]]
) -> Explanation | None:
    """Return the slip behind a wrong full conditional, or None if no single one is found.

    Each trial is a state, any data in place of the model's own, and the law that was claimed there.

    >>> import pymc as pm, closed_form as cf
    >>> with pm.Model() as model:
    ...     lam = pm.Gamma("lam", pm.Data("a0", 2.0), pm.Data("b0", 0.7))
    ...     y = pm.Poisson("y", lam, observed=[3, 0, 4])
    >>> explain_conditional(model, "lam", [({}, None, cf.Gamma(9, 3))]).sentence
    'your rate lacks the term b₀'
    """
    return _explained(model, name, trials, marginal=False)


def explain_posterior(
    model: Any, name: str, trials: Iterable[tuple[Mapping[str, Any] | None, Any]]
) -> Explanation | None:
    """Return the slip behind a wrong marginal posterior, given it for each of some data sets."""
    return _explained(model, name, (({}, data, law) for data, law in trials), marginal=True)


def _explained(model: Any, name: str, trials: Iterable[Any], marginal: bool) -> Explanation | None:
    try:
        joint = LogJoint(density_of(model))
        fit = _right(joint, name, marginal)
        return _Search(joint, fit, trials).explanation() if fit else None
    except Exception:  # An explanation is an extra, and must never change or lose a verdict.
        return None


def _right(joint: LogJoint, name: str, alone: bool) -> Fit | None:
    """Return a variable's confirmed conditional or, if `alone`, its marginal posterior."""
    marginal = Marginal(joint)
    while alone and (others := _neighbours(marginal, name)):
        marginal = marginal.without(others[0])
    found = confirmed(joint, [*marginal.hidden, marginal.derive(name)])
    return found[-1].fit if all(one.fit for one in found) else None


def _neighbours(marginal: Marginal, name: str) -> list[str]:
    """Return the other free variables in a variable's terms."""
    read = set().union(*map(names_in, marginal.terms_of(name)))
    return marginal.joint.in_order_of_integration(read - {name})


class _Search:
    """The search for a change to the right parameters that gives the claimed ones."""

    def __init__(self, joint: LogJoint, fit: Fit, trials: Iterable[Any]) -> None:
        self._joint, self._fit = joint, fit
        self._right = {
            k: f.expr for k, f in fit.parameters.items() if k not in ("low", "lower", "upper")
        }
        self._trials = [
            (Values.of(joint, state, data), _parameters_of(law, fit)) for state, data, law in trials
        ]
        self._trials.sort(key=lambda trial: self._gives({}, *trial))

    def explanation(self) -> Explanation | None:
        """Return the first change that fits every trial, in words and in symbols."""
        if self._gives({}, *self._trials[0]):
            return None
        for change in islice(self._changes(), _MOST_CHANGES):
            if all(self._gives(change.formulas, *trial) for trial in self._trials):
                return self._worded(change)
        return None

    def _changes(self) -> Iterator[_Change]:
        right, scalar = self._right, not self._fit.event
        missing = {name: list(missing_terms(expr)) for name, expr in right.items()}
        for name, slips in missing.items():
            yield from (_Change({name: slip.expr}, {name: slip}) for slip in slips)
        for name, expr in right.items():
            for words, swap in _MISTAKEN_FOR.get(name, ()) if scalar else ():
                yield _Change({name: swap(expr)}, {name: Slip(swap(expr), words)})
        for name, expr in right.items():
            yield from (_Change({name: slip.expr}, {name: slip}) for slip in local_slips(expr))
        for change, slip in global_slips(list(right.values())):
            formulas = {k: new for k, expr in right.items() if (new := change(expr)) != expr}
            if formulas:
                yield _Change(formulas, {next(iter(formulas)): slip})
        if len(right) == 2:  # A prior or a likelihood that is forgotten is missing from both.
            for pair in product(*missing.values()):
                both = dict(zip(right, pair, strict=True))
                yield _Change({name: slip.expr for name, slip in both.items()}, both)
        for (name, expr), extra in product(right.items(), (1, -1, S.Half, -S.Half)):
            slip = Slip(
                expr + extra,
                f"is too {'large' if extra > 0 else 'small'} by {{}}",
                (S(abs(extra)),),
            )
            yield _Change({name: slip.expr}, {name: slip})

    def _gives(
        self, changed: Mapping[str, Expr], values: Values, claimed: Mapping[str, Array]
    ) -> bool:
        """Return whether the right parameters, with some changed, are those that were claimed."""
        for name in sorted(self._right, key=lambda name: name not in changed):
            formula = self._fit.parameters[name]
            try:
                value = (replace(formula, expr=changed[name]) if name in changed else formula)(
                    values
                )
            except ArithmeticError, KeyError, ValueError, TypeError:
                return False
            if name == "log_weights":
                value = special.softmax(np.where(np.isnan(value), -np.inf, value), axis=-1)
            if _close(value, claimed[name]):
                continue
            # A wrong spread about the right mean is one slip, although it changes both parameters.
            spread_only = name == "shift" and set(changed) == {"precision"}
            if not (spread_only and _close(self._fit.law(values).mean(), claimed["mean"])):
                return False
        return True

    def _worded(self, change: _Change) -> Explanation:
        plain, latex = Notation(self._joint, Plain()), Notation(self._joint)
        clauses = []
        for name, slip in change.slips.items():
            parts = [self._written(plain, name, part, slip) for part in slip.parts]
            clauses.append(f"your {_WORDS.get(name, name)} {slip.words.format(*parts)}")
        sides = [
            r", \quad ".join(
                f"{_label(name)} = {self._written(latex, name, formulas[name])}"
                for name in change.formulas
            )
            for formulas in (self._right, change.formulas)
        ]
        name = next(iter(change.slips))
        return Explanation(
            ", and ".join(clauses), _WORDS.get(name, name), *sides, *map(convert, sides)
        )

    def _written(self, notation: Notation, name: str, expr: Expr, slip: Slip | None = None) -> str:
        """Return a parameter or a part of one: in matrix notation if it spans a normal vector."""
        axes = self._fit.parameters[name].axes
        block = (
            axes[len(self._fit.batch) :] if name in ("precision", "shift", "inverse_scale") else ()
        )
        write = Typesetter(notation).over(*self._fit.batch)
        others = sorted(indices_in(expr) - set(axes), key=str)
        if block and indices_in(expr) >= set(block) and not others:
            return MatrixForms(write).whole(expr, block).text
        return write.over(*axes, *(slip.indices if slip else ()), *others)(expr)


def _parameters_of(law: Any, fit: Fit) -> dict[str, Array]:
    """Return a claim's parameters as the fit has them, or raise if it is of another family."""
    law = law.law if isinstance(law, Repeated) else law
    family = fit.family.name
    if family == "Categorical":
        low = int(np.min(law.support()[0]))
        weights = np.stack([law.pmf(k) for k in range(low, int(np.max(law.support()[1])) + 1)], -1)
        return {"log_weights": weights}
    if family == "MultivariateNormal" and type(law).__name__ == family:
        precision = np.linalg.inv(law.cov())
        return {"precision": precision, "shift": np.matvec(precision, law.loc), "mean": law.loc}
    if type(law).__name__ != family:
        raise ValueError(f"the claim is not a {family}")
    if family == "Wishart":
        return {"df": law.df, "inverse_scale": np.linalg.inv(law.scale)}
    if "shift" in fit.parameters:
        return {"precision": law.sd**-2, "shift": law.loc / law.sd**2, "mean": law.loc}
    return dict(law.params)


def _close(value: Array, claimed: Array) -> bool:
    scale = np.max(np.abs(claimed))
    return bool(np.allclose(value, claimed, rtol=_SAME, atol=1e-12 * scale))


def _label(name: str) -> str:
    """Return the words for a parameter, in LaTeX."""
    return r" \times ".join(rf"\text{{{words}}}" for words in _WORDS.get(name, name).split(" × "))
