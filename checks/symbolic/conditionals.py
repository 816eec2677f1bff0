"""The full conditional distributions of a model's variables, in symbols."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sympy import Expr

from checks.model.density import Density
from checks.symbolic.appendix import Appendix
from checks.symbolic.confirmation import confirmed
from checks.symbolic.evaluation import Values
from checks.symbolic.export import Exporter, parameters_of
from checks.symbolic.joint import LogJoint
from checks.symbolic.letters import Letters
from checks.symbolic.marginals import Derivation, Marginal
from checks.symbolic.page import LatexSource
from checks.symbolic.sweep import source_of
from closed_form.distributions.law import Law


class Conditional:
    """The distribution of one variable given all the others and the data.

    Its formulas are those of the variable's general element, such as `lam[i]`, with indices that
    count from 0.
    """

    def __init__(self, derivation: Derivation, letters: Letters) -> None:
        self.derivation, self._letters = derivation, letters
        self.name: str = derivation.variable.name
        self.family: str | None = derivation.fit.family.name if derivation.fit else None
        """The name of a `closed_form` distribution, or None if it is in no standard family."""
        self.problem = derivation.problem and f"{self.name} was not derived: {derivation.problem}"
        """Why there is not even a log kernel, or None if there is one."""

    @cached_property
    def parameters(self) -> dict[str, Expr]:
        """The family's parameters in SymPy. It is empty if there is no family."""
        return parameters_of(self.derivation.fit, self._letters) if self.derivation.fit else {}

    @cached_property
    def log_kernel(self) -> Expr | None:
        """The log density up to a constant, in SymPy: of all elements if they are tied."""
        if (kernel := self.derivation.kernel) is None:
            return None
        return Exporter(self._letters).over(*kernel.variable.indices)(kernel.shown)

    @property
    def one_at_a_time(self) -> bool:
        """Whether each element's distribution is given the variable's other elements too."""
        kernel = self.derivation.kernel
        return bool(kernel and kernel.variable.discrete and kernel.coupled)

    def law(self, state: Mapping[str, Any], data: Mapping[str, Any] | None = None) -> Law:
        """Return the distribution at a state, as a `closed_form` law of the variable's shape.

        `state` holds the other variables by name. `data` holds any observed values and `pm.Data`
        that are to replace the model's own, and may be of another size.
        """
        if (fit := self.derivation.fit) is None:
            kernel_only = f"the full conditional of {self.name} is in no standard family"
            raise ValueError(self.problem or f"{kernel_only}: see its log_kernel")
        return fit.law(Values.of(self.derivation.marginal.joint, state, data))

    def latex(self) -> LatexSource:
        """Return an `align*` block that states the distribution and its parameterisation."""
        return _latex([self.derivation])

    def _repr_latex_(self) -> str:
        return self.latex()

    def __repr__(self) -> str:
        if self.family is None:
            return self.problem or f"log p({self.name} | rest) = {self.log_kernel} + constant"
        given = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"{self.name} | rest ~ {self.family}({given})"


class Conditionals(Mapping[str, Conditional]):
    """Every free variable's full conditional, by name. Each has passed the identity check."""

    def __init__(self, density: Density, integrate_out: Sequence[str] = ()) -> None:
        self.joint = joint = LogJoint(density)
        marginal = Marginal(joint)
        for place, name in enumerate(integrate_out):
            if name not in joint.variables or name in integrate_out[:place]:
                raise ValueError(
                    f"integrate_out names {name}, but it must name each of these free variables "
                    f"at most once: {', '.join(joint.variables)}"
                )
            marginal = marginal.without(name)
        kept = [marginal.derive(name) for name in joint.variables if name not in integrate_out]
        if not kept:
            raise ValueError("integrate_out names every free variable, so no conditional is left")
        found = confirmed(joint, [*marginal.hidden, *kept])
        for hidden in found[: len(integrate_out)]:
            if hidden.fit is None:
                raise ValueError(
                    f"{hidden.variable.name} cannot be integrated out: its full conditional is "
                    "improper, or could not be confirmed against PyMC's log density"
                )
        self._letters = Letters(joint)
        self._found = {
            d.variable.name: Conditional(d, self._letters) for d in found[len(integrate_out) :]
        }

    def __getitem__(self, name: str) -> Conditional:
        if name not in self._found:
            raise KeyError(f"{name} has no conditional here; there are {', '.join(self)}")
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def latex(self) -> LatexSource:
        """Return an `align*` block of all the conditionals. It needs only the amsmath package."""
        return _latex([one.derivation for one in self.values()])

    def markdown(self) -> str:
        """Return the same block as displayed mathematics in Markdown."""
        return self.latex().markdown()

    def source(self, names: Sequence[str] | None = None) -> str:
        """Return the text of a NumPy module whose `step(state, data, rng)` is one Gibbs sweep.

        A variable in no standard family gets a slice or Metropolis step. `names` are the variables
        to update, in order: by default all of them.
        """
        chosen = [names] if isinstance(names, str) else names or self
        return source_of(self.joint, [self[name].derivation for name in chosen])

    def _repr_latex_(self) -> str:
        return self.latex()

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))


def _latex(found: Sequence[Derivation]) -> LatexSource:
    page = Appendix(found[0].marginal.joint)
    for one in found:
        page.add(one)
    if hidden := found[0].marginal.hidden:
        names = ", ".join(page.notation.name(one.variable.symbol) for one in hidden)
        page.group()
        page.row(names, rf"\;\text{{{'is' if len(hidden) == 1 else 'are'} integrated out}}")
    return page.latex()
