"""A conjugate posterior, step by step: prior × likelihood, posterior, predictive and evidence."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from sympy import Add, Expr, Mul, S

from checks.model.density import Density
from checks.symbolic.abbreviations import Abbreviations
from checks.symbolic.algebra import common_factor, log, separated, substituted, with_gamma_ratios
from checks.symbolic.appendix import Appendix
from checks.symbolic.confirmation import confirmed, is_log_evidence
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.families import NORMAL
from checks.symbolic.fits import Fit
from checks.symbolic.joint import LogJoint
from checks.symbolic.kernels import kernel_in
from checks.symbolic.marginals import Derivation, Marginal
from checks.symbolic.matrix_forms import MatrixForms
from checks.symbolic.nodes import AtMost, Binary, Index, Total, indices_in, names_in
from checks.symbolic.page import LatexSource, prose
from checks.symbolic.predictive import Elliptical, Predictive
from checks.symbolic.reference import INVALID
from checks.symbolic.typesetting import Typesetter

_NAMES = {
    ("Beta", "BinomialRV"): "beta-binomial",
    ("Beta", "GeometricRV"): "beta-geometric",
    ("Beta", "NegBinomialRV"): "beta negative binomial",
    ("Dirichlet", "MultinomialRV"): "Dirichlet-multinomial",
    ("Gamma", "PoissonRV"): "negative binomial",
    ("Gamma", "ExponentialRV"): "Lomax",
    ("Gamma", "GammaRV"): "scaled beta prime",
}
"""What the literature calls the predictive of a posterior family and a likelihood."""


def steps_of(density: Density) -> LatexSource:
    """Return the derivation as an `align*` block, or raise `ValueError` if there is none."""
    if density.space.discrete:
        raise ValueError(f"{min(density.space.discrete)} is discrete, so it is not conjugate")
    marginal = _integrated(LogJoint(density))
    for found in confirmed(marginal.joint, marginal.hidden):
        if found.fit is None:
            raise ValueError(
                f"the posterior of {found.variable.name} is improper, or its formula "
                "could not be confirmed against PyMC's log density"
            )
    return _Steps(marginal).latex()


def _integrated(joint: LogJoint) -> Marginal:
    """Return the joint density with every variable integrated out."""
    marginal, errors = Marginal(joint), []
    waiting = joint.in_order_of_integration(joint.variables)
    while waiting:
        for name in waiting:
            try:
                marginal = marginal.without(name)
            except ValueError as error:
                errors.append(error)
            else:
                waiting.remove(name)
                break
        else:
            raise ValueError(f"the posterior has no form in symbols: {errors[-1]}")
    return marginal


class _Steps(Appendix):
    """The page of one derivation."""

    named = True

    def __init__(self, marginal: Marginal) -> None:
        super().__init__(marginal.joint)
        self._marginal, self._abbreviations = marginal, Abbreviations(self.notation)
        joint = self.joint
        self._data = self._listed(rv.name for rv in joint.model.observed_RVs)
        self._short: dict[str, Fit] = {}
        self._product()
        for found in marginal.hidden:
            self._posterior(found)
        values = self._abbreviations.added_to(Values.of(joint, {}))
        for observed in joint.model.observed_RVs:
            self._predictive(Predictive(marginal, self._short, observed), observed.name, values)
        self._evidence()

    def _listed(self, names: Iterable[str]) -> str:
        return ", ".join(self.notation.name(self.joint.arrays[name].symbol) for name in names)

    def _heading(self, words: str) -> None:
        self.group()
        self.row("", prose(words, "textbf"))

    def _product(self) -> None:
        joint = self.joint
        free, given = self._listed(joint.variables), self._data and rf" \mid {self._data}"
        priors = [term for name, term in joint.terms.items() if name in joint.variables]
        others = [term for name, term in joint.terms.items() if name not in joint.variables]
        likelihood = rf"{self.density}({self._data} \mid {free})" if self._data else f"L({free})"
        self._heading(r"Prior $\times$ likelihood")
        self.row(
            f"{self.density}({free}{given})", rf"\propto {self.density}({free}) \, {likelihood}"
        )
        for left, terms in ((f"{self.density}({free})", priors), (likelihood, others)):
            self.proportional(left, kernel_in(terms, joint.variables.keys()), self.write)

    def _posterior(self, found: Derivation) -> None:
        assert found.fit and found.collected and found.kernel
        fit, variable = found.fit, found.variable
        read = set().union(*map(names_in, found.kernel.terms))
        later = [name for name in self.joint.variables if name in read - {variable.name}]
        conditions = ", ".join(filter(None, [self._listed(later), self._data]))
        self.given = conditions and rf" \mid {conditions}"
        earlier = {d.variable.name: d.kernel.terms for d in found.marginal.hidden if d.kernel}
        hidden = [name for name, terms in earlier.items() if variable.name in names_in(Add(*terms))]
        name = self.notation.name(variable.symbol)
        self._heading(
            f"The terms in ${name}$"
            + (f", with ${self._listed(hidden)}$ integrated out" if hidden else "")
        )
        left = f"{self.density}({self.subject(variable, fit.event)}{self.given})"
        self.proportional(left, _collected(found), self.write.over(*fit.batch))
        self._heading("Posterior" if len(self.joint.variables) == 1 else f"Posterior of ${name}$")
        self.distribution(fit)
        if not later:
            self._short[variable.name] = self._abbreviations.short(fit)

    def _predictive(self, new: Predictive, name: str, values: Values) -> None:
        found = None
        with suppress(*INVALID):
            found = new.found(values)
        if found is None:
            return
        parts = [found.mean, found.scale] if isinstance(found, Elliptical) else [found]
        rows = [index for index in new.rows if any(index in indices_in(x) for x in parts)]
        write, old = self.write.over(*rows), self.joint.arrays[name].symbol
        low = write.subscripts(rows)
        tilde = rf"\tilde{{{self.notation.name(old)}}}"
        self.notation.spell(
            new.value.base,
            lambda at: self.notation.style.scripted(tilde, self.notation.joined([*low, *at])),
        )
        subject, given = self.notation.name(new.value.base), rf" \mid {self._data}"
        families = [fit.family.name for fit in self._short.values()]
        known = next((f": {_NAMES[f, new.kind]}" for f in families if (f, new.kind) in _NAMES), "")
        self._heading(f"Predictive of a new observation{known}")
        if isinstance(found, Elliptical):
            subject = rf"\log {subject}" if new.kind == "LogNormalRV" else subject
            self._elliptical(found, subject + given, write)
        elif isinstance(old, Binary):
            success = with_gamma_ratios(substituted(found, {new.value: S.One}))
            self.proportional(rf"\Pr({subject} = 1{given})", success, write, "=")
        else:
            self.proportional(f"{self.density}({subject}{given})", found, write, "=")

    def _elliptical(self, found: Elliptical, left: str, write: Typesetter) -> None:
        forms, scale = MatrixForms(write), common_factor(found.scale)
        family = r"\mathcal{N}" if found.df is None else f"t_{{{write(found.df)}}}"
        spread = r"\tilde{V}" if found.axes else r"\tilde{v}"
        self.row(left, rf"\sim {family}(\tilde{{m}},\; {spread})")
        for name, x, axes in (
            (r"\tilde{m}", found.mean, found.axes[:1]),
            (spread, scale, found.axes),
        ):
            self.equation(name, [("+", forms.whole(x, axes))] if axes else write.terms(x))
        if found.df is not None:
            self.conventions[r"t_{\nu}(m, v)"] = (
                r"\text{has location } m \text{ and squared scale } v"
            )
        elif not any(key.startswith(family) for key in self.conventions):
            self.conventions[f"{family}(m, v)"] = NORMAL.convention

    def _evidence(self) -> None:
        marginal = self._marginal
        last = [found for found in marginal.hidden if found.variable.name in self._short]
        parts = [d.constant + self._short[d.variable.name].log_normaliser() for d in last]
        logs = Add(marginal.total, *(-x for x in marginal.integrals), *parts)
        if self._data and is_log_evidence(
            marginal, lambda v: float(Formula(logs)(self._abbreviations.added_to(v)))
        ):
            self._heading("Evidence")
            self.proportional(f"{self.density}({self._data})", logs, self.write, "=")


def _collected(found: Derivation) -> Expr:
    """Return the sum of coefficient × statistic, for one element or one block of elements."""
    assert found.fit and found.collected
    fit, collected = found.fit, found.collected
    if "shift" in fit.parameters and fit.event:
        precision, shift = fit.parameters["precision"], fit.parameters["shift"].expr
        twins = precision.axes[len(fit.batch) + len(fit.event) :]
        x = fit.variable.element
        square = x * precision.expr * substituted(x, dict(zip(fit.event, twins, strict=True)))
        return Total.closed(x * shift, fit.event) - Total.closed(square, (*fit.event, *twins)) / 2
    terms = [
        Mul(part, statistic)
        for statistic, c in collected.coefficients.items()
        for part in (c.args if c.is_Add and sum(t.has(Total) for t in c.args) > 1 else [c])
    ]
    limits = (
        [log(AtMost(fit.parameters["scale"].expr, fit.variable.element))] if collected.lower else []
    )
    return Add(
        *limits,
        *(_summed(term, fit.event) for term in terms),
    )


def _summed(term: Expr, indices: Sequence[Index]) -> Expr:
    """Return a term summed over some indices, with its coefficient left whole."""
    weight, body = separated(term, lambda factor: indices_in(factor).intersection(indices))
    return term if body == 1 else weight * Total.closed(body, indices)
