"""The log joint density with some variables integrated out, and the conditionals that it gives."""

from dataclasses import dataclass, replace

from sympy import Add, Expr

from checks.symbolic.centring import centred
from checks.symbolic.fits import Fit, fit_of, table_of
from checks.symbolic.joint import LogJoint, Variable
from checks.symbolic.kernels import Kernel
from checks.symbolic.nodes import names_in
from checks.symbolic.statistics import Collected, collect


@dataclass(frozen=True)
class Derivation:
    """One variable's distribution given the others, which is yet to be confirmed."""

    marginal: Marginal
    variable: Variable
    kernel: Kernel | None = None
    collected: Collected | None = None
    fit: Fit | None = None
    problem: str | None = None
    """Why there is no kernel."""

    @property
    def constant(self) -> Expr:
        """The part of the variable's terms that the kernel of its family leaves out."""
        if self.collected is None:
            assert self.kernel is not None
            return self.kernel.constant
        return Add(*(monomial.summed() for monomial in self.collected.constants))


@dataclass(frozen=True)
class Marginal:
    """A log joint density, less the variables in `hidden`, which were integrated out in turn."""

    joint: LogJoint
    hidden: tuple[Derivation, ...] = ()
    absorbed: frozenset[str] = frozenset()
    """The names of the model's terms that the integrals have taken in."""
    integrals: tuple[Expr, ...] = ()

    def terms_of(self, name: str) -> list[Expr]:
        """Return the terms that read a variable."""
        own = [self.joint.terms[t] for t in self.joint.blanket[name] if t not in self.absorbed]
        return own + [term for term in self.integrals if name in self.joint.reads(term)]

    @property
    def total(self) -> Expr:
        """The whole log density."""
        kept = (term for name, term in self.joint.terms.items() if name not in self.absorbed)
        return Add(*kept, *self.integrals)

    def derive(self, name: str) -> Derivation:
        """Return the distribution of a variable given all the others that remain."""
        variable, terms = self.joint.variables[name], self.terms_of(name)
        for read in sorted(set().union(*map(names_in, terms))):
            if name in (array := self.joint.arrays[read]).reads:
                problem = f"its density passes through the op {array.origin}, which cannot be "
                return Derivation(self, variable, problem=problem + "written in symbols")
        kernel = Kernel(variable, terms)
        if variable.discrete:
            return Derivation(self, variable, kernel, fit=table_of(kernel))
        collected = collect(terms, variable)
        if self.hidden:
            collected.coefficients = {s: centred(c) for s, c in collected.coefficients.items()}
        return Derivation(self, variable, kernel, collected, fit_of(collected))

    def without(self, name: str) -> Marginal:
        """Return the density with one more variable integrated out, or raise `ValueError`."""
        found = self.derive(name)
        tied = found.variable.discrete and found.kernel and found.kernel.coupled
        integral = found.fit.log_normaliser() if found.fit and not tied else None
        if integral is None:
            reason = found.problem or "the integral of its full conditional has no known form"
            raise ValueError(f"{name} cannot be integrated out: {reason}")
        kept = tuple(term for term in self.integrals if name not in self.joint.reads(term))
        return replace(
            self,
            hidden=(*self.hidden, found),
            absorbed=self.absorbed.union(self.joint.blanket[name]),
            integrals=(*kept, found.constant + integral),
        )
