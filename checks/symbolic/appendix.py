"""Derived distributions as the appendix of a paper shows them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations_with_replacement

from sympy import Add, Expr, Integer, S, sqrt

from checks.symbolic import families
from checks.symbolic.algebra import common_factor, substituted
from checks.symbolic.bands import bands_of
from checks.symbolic.fits import Fit
from checks.symbolic.joint import Variable
from checks.symbolic.kernels import Kernel
from checks.symbolic.marginals import Derivation
from checks.symbolic.matrix_forms import MatrixForms, NoForm
from checks.symbolic.nodes import ONE, ZERO, Equal, Index, length_of, names_in
from checks.symbolic.page import LINE, Page, width
from checks.symbolic.products import as_product
from checks.symbolic.styles import ATOM, Piece
from checks.symbolic.typesetting import Typesetter

_LISTED = 4
"""A matrix up to this size is given entry by entry, if its entries have no common form."""
_SUPPORTS = {"positive": "{} > 0", "unit": "0 < {} < 1"}


class Appendix(Page):
    """A page with a group of rows for each distribution that is added to it."""

    given = r" \mid \cdot"
    """What follows a variable's name to say what it is conditioned on."""
    named = False
    """Whether every parameter gets a name and a row of its own, even if it is short."""

    def add(self, found: Derivation) -> None:
        """Add a variable's distribution, or its kernel, or the reason why there is neither."""
        self.group()
        if found.kernel is None:
            self.words(f"{found.variable.name} was not derived: {found.problem}.")
        elif found.fit is None:
            self._kernel(found.kernel)
        elif found.variable.discrete:
            self._probabilities(found.kernel, found.fit)
        else:
            self.distribution(found.fit)

    def distribution(self, fit: Fit) -> None:
        """Add the rows for a continuous distribution in a family."""
        family, write = fit.family, self.write.over(*fit.batch)
        letters = [self.notation.word(letter) for letter in family.letters.split()]
        key = f"{family.notation}({', '.join(letters)})"
        self.conventions[key] = family.convention
        subject = self.subject(fit.variable, fit.event)
        names = [f"{letter}_{{{subject}}}" for letter in letters]
        if family is families.ROOT_INVERSE_GAMMA:
            subject = write(fit.variable.element**2)
        given = {name: formula.expr for name, formula in fit.parameters.items()}

        def law(*shown: str) -> None:
            inside = Piece(r",\; ".join(shown), ATOM, any(map(_is_tall, shown)))
            self.row(
                subject + self.given, rf"\sim {family.notation}{write.style.bracketed(inside).text}"
            )

        if family is families.DIRICHLET and self.named:
            law(*names)
            self._entries(names[0], given["alpha"], fit.event, write)
        elif family is families.DIRICHLET:
            law(MatrixForms(write).listed(given["alpha"], fit.event).text)
        elif family is families.WISHART:
            law(names[0] if self.named else write(given["df"]), names[1])
            if self.named:
                self.equation(names[0], write.terms(given["df"]))
            self._matrix(f"{names[1]}^{{-1}}", given["inverse_scale"], fit.event, write)
        elif family is families.MULTIVARIATE_NORMAL:
            law(*names)
            self._normal_vector(fit, names[0], names[1], write)
        elif "precision" in given:
            self._normal(fit, names, law, write)
        elif width(" ".join(map(write, given.values()))) < LINE - 10 and not self.named:
            law(*map(write, given.values()))
        else:
            law(*names)
            for name, value in zip(names, given.values(), strict=True):
                self.equation(name, write.terms(value))
        if family is families.GENERALISED_INVERSE_GAUSSIAN and given["p"] == S.Half:
            mean, wald = write(sqrt(given["a"] / given["b"])), r"\operatorname{InvGaussian}"
            self.conventions[rf"{wald}(m, s)"] = r"\text{has mean } m \text{ and variance } m^3 / s"
            self.row(
                f"1 / {subject}{self.given}",
                rf"\sim {wald}\left({mean},\; {write(given['a'])}\right)",
            )

    def subject(self, variable: Variable, event: Sequence[Index] = ()) -> str:
        """Return the part of a variable that one draw gives: an element, a row or all of it."""
        write = self.write.over(*(index for index in variable.indices if index not in event))
        if not event:
            return write(variable.element)
        if len(event) == len(variable.indices):
            return self.notation.name(variable.symbol)
        return MatrixForms(write).whole(variable.element, event).text

    def _normal(
        self, fit: Fit, names: Sequence[str], law: Callable[..., None], write: Typesetter
    ) -> None:
        precision, shift, *ends = (formula.expr for formula in fit.parameters.values())
        if isinstance(common_factor(precision), Add) or self.named:
            law(*names[:2], *(names[2:] if ends else ()))
            self.equation(f"{names[1]}^{{-1}}", write.terms(precision))
            if _cancels(fit):
                self.equation(names[0], write.terms(fit.mean()))
            else:
                self._mean(names[0], names[1], write.terms(shift))
        else:
            law(write(fit.mean()), write(1 / common_factor(precision)), *names[2:])
        for name, end in zip(names[2:], ends, strict=True):
            self.equation(name, write.terms(end))

    def _normal_vector(self, fit: Fit, mean: str, cov: str, write: Typesetter) -> None:
        precision, shift = fit.parameters["precision"], fit.parameters["shift"].expr
        axes, left = precision.axes[len(fit.batch) :], f"{cov}^{{-1}}"
        if bands := bands_of(fit):
            for lag, (t, entry) in enumerate(bands):
                if entry != 0:
                    place = self.notation.joined(write.over(t).subscripts([t, t + lag]))
                    self.equation(f"({left})_{{{place}}}", write.over(t).terms(entry))
            self.words("This matrix is symmetric, and its other entries are zero.")
        else:
            self._matrix(left, precision.expr, axes, write)
        with suppress(NoForm):
            if len(fit.event) == 1 and _cancels(fit):
                return self.equation(mean, MatrixForms(write).terms(fit.mean(), fit.event))
            if len(fit.event) == 1:
                return self._mean(mean, cov, MatrixForms(write).terms(shift, fit.event))
        return self._entries(f"{left} {mean}", shift, fit.event, write)

    def _mean(self, mean: str, cov: str, shift: Sequence[tuple[str, Piece]]) -> None:
        whole = self.write.added(shift)
        whole = self.write.style.bracketed(whole) if whole.text.startswith(r"\frac") else whole
        product = self.write.times([Piece(cov), whole])
        if width(product.text) < LINE:
            self.row(mean, f"= {product.text}")
        else:
            self.equation(f"{cov}^{{-1}} {mean}", shift)

    def _matrix(self, left: str, entry: Expr, axes: Sequence[Index], write: Typesetter) -> None:
        with suppress(NoForm):
            if len(axes) == 2:
                return self.equation(left, MatrixForms(write).terms(entry, axes))
        return self._entries(left, entry, axes, write)

    def _entries(self, left: str, entry: Expr, axes: Sequence[Index], write: Typesetter) -> None:
        """Add an array by its general entry or, if it is small and irregular, entry by entry."""
        places: Sequence[Sequence[Expr]] = [axes]
        irregular = any(side.is_Number for test in entry.atoms(Equal) for side in test.args)
        if irregular and len(axes) <= 2 and (size := length_of(axes[0].size)) <= _LISTED:
            places = list(combinations_with_replacement(map(Integer, range(size)), len(axes)))
        write = write.over(*axes)
        for place in places:
            value = substituted(entry, dict(zip(axes, place, strict=True)))
            low = self.notation.joined(write.subscripts(place))
            self.equation(f"({left})_{{{low}}}", write.terms(value))

    def _kernel(self, kernel: Kernel) -> None:
        variable = kernel.variable
        subject = self.subject(variable, variable.indices if kernel.is_whole else ())
        write = self.write if kernel.is_whole else self.write.over(*variable.indices)
        support = _SUPPORTS.get(variable.support, "").format(subject)
        terms = [*write.terms(kernel.shown), ("+", Piece(r"\text{const}"))]
        self.equation(
            rf"\log {self.density}({subject}{self.given})", terms, support and rf", \quad {support}"
        )

    def _probabilities(self, kernel: Kernel, fit: Fit) -> None:
        variable = kernel.variable
        k = fit.parameters["log_weights"].axes[-1]
        write, subject = self.write.over(*variable.indices, k), self.subject(variable)
        if variable.support == "binary":
            cases = [(f"{subject} = {value}", kernel.at(value)) for value in (ONE, ZERO)]
        elif self.joint.arrays[variable.name].categories is not None:
            cases = [(f"{subject} = {write(k)}", kernel.at(k))]
        else:
            cases = [(subject, kernel.shown)]
        for event, logs in cases:
            self.proportional(rf"\Pr({event}{self.given})", logs, write)

    def proportional(
        self, left: str, logs: Expr, write: Typesetter, sign: str = r"\propto"
    ) -> None:
        """Add a density as a product of powers and one exponential, or in logs if that is long."""
        product = as_product(logs, write)
        if width(product.text) < LINE + 15:
            self.row(left, f"{sign} {product.text}")
        else:
            constant = [("+", Piece(r"\text{const}"))] * (sign != "=")
            self.equation(rf"\log {left}", [*write.terms(logs), *constant])


def _cancels(fit: Fit) -> bool:
    """Return whether a normal's mean is free of something that its precision reads, such as σ²."""
    return not names_in(fit.parameters["precision"].expr) <= names_in(fit.mean())


def _is_tall(latex: str) -> bool:
    return any(command in latex for command in (r"\frac", r"\sum", r"\left"))
