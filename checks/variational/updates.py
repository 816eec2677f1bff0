"""The optimal mean-field update of each factor, in symbols and as a function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from checks.claims.factors import Conditional
from checks.claims.laws import Factors, Reshaped
from checks.core.arrays import Array, count, take
from checks.symbolic.evaluation import Values
from checks.symbolic.fits import Fit
from checks.symbolic.marginals import Derivation, Marginal
from checks.symbolic.nodes import length_of, names_in
from checks.variational.factors import Factor, read_factor
from checks.variational.integrator import Integrator
from checks.variational.moments import Moment, Moments, NoClosedForm
from checks.variational.states import Key
from checks.variational.terms import Term
from closed_form import Law


@dataclass(frozen=True)
class SymbolicUpdate:
    """A factor's optimum as a chain: the last variable, then each earlier one given the later."""

    block: Key
    derivations: Sequence[Derivation]
    moments: Sequence[Moment]
    """The expectations that its formulas read."""
    problem: str | None = None
    """Why the optimum cannot be computed, if it cannot."""

    def factor(
        self, factors: Mapping[Key, Factor], data: Mapping[str, Any], integrator: Integrator
    ) -> Factor:
        """Return the optimal factor, given the others."""
        if self.problem:
            raise ValueError(self.problem)
        joint = self.derivations[0].marginal.joint
        values, shapes = Values(joint, data), joint.density.space.shapes
        for moment in self.moments:
            name = moment.element.base.name
            term = Term(name, _variables_of(moment), partial(_statistic, moment, values))
            found = integrator.expectation(term, [factors[moment.block]])
            shape = [length_of(axis.size) for axis in moment.statistic.axes]
            values = values.but({name: found.mean.reshape(shape)})
        laws: dict[str, Any] = {}
        parents = {}
        for derivation in reversed(self.derivations):
            assert derivation.fit is not None
            name, formulas = derivation.variable.name, derivation.fit.parameters.values()
            parents[name] = [n for n in laws if any(n in names_in(f.expr) for f in formulas)]
            law = partial(_law, derivation.fit, values)
            arguments = [Parameter(parent, Parameter.KEYWORD_ONLY) for parent in parents[name]]
            law.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
            laws[name] = Conditional(name, law, shapes) if parents[name] else law()
        given = Factors(laws, parents) if len(laws) > 1 else laws[name]
        return read_factor(given, {name: shapes[name] for name in self.block})


def derive_update(moments: Moments, block: Key, blocks: Sequence[Key]) -> SymbolicUpdate:
    """Return the optimal factor of some variables: exp E[log p], over the other factors."""
    joint = moments.joint
    names = joint.in_order_of_integration(block)
    own = [joint.terms[t] for t in joint.terms if any(t in joint.blanket[name] for name in block)]
    try:
        expected = moments.expected(own, [other for other in blocks if other != block])
    except NoClosedForm as error:
        unknown = [
            Derivation(Marginal(joint), joint.variables[n], problem=str(error)) for n in names
        ]
        return SymbolicUpdate(block, unknown, (), f"the update of {_title(block)}: {error}")
    marginal = Marginal(joint, absorbed=frozenset(joint.terms), integrals=tuple(expected))
    for name in names[:-1]:
        marginal = marginal.without(name)
    last = marginal.derive(names[-1])
    problem = None
    if last.kernel and last.variable.discrete and last.kernel.coupled:
        problem = "its elements depend on each other, so each needs a factor of its own"
        last = Derivation(marginal, last.variable, problem=problem)
    elif last.fit is None:
        problem = last.problem or "the optimal factor is in no standard family"
    needed = _needed(moments, set().union(*map(names_in, expected)))
    problem = problem and f"the update of {_title(block)}: {problem}"
    return SymbolicUpdate(block, [*marginal.hidden, last], needed, problem)


def _needed(moments: Moments, read: set[str]) -> list[Moment]:
    """Return the moments of these names, and those that they read, in the order of definition."""
    for name, moment in reversed(moments.found.items()):
        read |= names_in(moment.statistic.expr) if name in read else set()
    return [moment for name, moment in moments.found.items() if name in read]


def _title(block: Key) -> str:
    return ", ".join(block)


def _variables_of(moment: Moment) -> tuple[str, ...]:
    return tuple(name for name in moment.block if name in names_in(moment.statistic.expr))


def _statistic(moment: Moment, values: Values, points: Mapping[str, Array]) -> Array:
    each = (values.but(take(points, place)) for place in range(count(points)))
    return np.array([moment.statistic(at).ravel() for at in each])


def _law(fit: Fit, values: Values, **parents: Array) -> Law:
    law = fit.law(values.but(parents))
    return law.law if isinstance(law, Reshaped) and not law.batch_shape else law
