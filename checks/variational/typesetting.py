"""Mean-field updates as the appendix of a paper shows them."""

from collections.abc import Sequence
from functools import partial

from sympy import Expr

from checks.symbolic.appendix import Appendix
from checks.symbolic.joint import LogJoint
from checks.symbolic.nodes import At, Binder, LogDet, Symmetric, SymmetricInverse, names_in, walk
from checks.symbolic.page import LatexSource
from checks.variational.moments import Moment
from checks.variational.updates import SymbolicUpdate


def latex_of(joint: LogJoint, updates: Sequence[SymbolicUpdate]) -> LatexSource:
    """Return an `align*` block with the optimal factor of each update."""
    page = Appendix(joint)
    page.density = "q"
    moments = dict.fromkeys(moment for update in updates for moment in update.moments)
    unnamed = [moment for moment in moments if not _spell(page, moment)]
    for update in updates:
        later = [derivation.variable.symbol for derivation in update.derivations]
        for derivation in reversed(update.derivations):
            parents = ", ".join(
                map(page.notation.name, later[later.index(derivation.variable.symbol) + 1 :])
            )
            page.given = parents and rf" \mid {parents}"
            page.add(derivation)
    for moment in unnamed:
        write = page.write.over(*moment.statistic.axes)
        page.group()
        page.row(write(moment.element), f"= {_mean(write(moment.statistic.expr))}")
    page.notation.remarks["Distributions and expectations are those of the factors."] = None
    return page.latex()


def _mean(statistic: str) -> str:
    return rf"\mathbb{{E}}[{statistic}]"


def _spell(page: Appendix, moment: Moment) -> bool:
    """Set how an array of expectations is written, and return whether it could be spelt out."""
    statistic, axes = moment.statistic.expr, moment.statistic.axes
    found = (part for part in walk(statistic) if isinstance(part, At))
    elements = list(dict.fromkeys(x for x in found if x.base.name in moment.block))

    def written(element: At, subscripts: Sequence[str]) -> str:
        # A whole vector or matrix is written with its last subscripts, or all of them, left out.
        known = dict(zip(axes, subscripts, strict=False))
        return page.notation.name(element.base, [known[i] for i in element.indices if i in known])

    def spelt(subscripts: Sequence[str]) -> str:
        names = [written(element, subscripts) for element in elements]
        if moment.kind == "covariance" and len(elements) == 1:
            return rf"\operatorname{{Var}}[{names[0]}]"
        if moment.kind == "covariance" and isinstance(moment.element.base, Symmetric):
            place = page.notation.joined(subscripts[len(axes) - 2 :])
            vector = written(elements[0], subscripts[: len(axes) - 2])
            return rf"\operatorname{{Cov}}[{vector}]" + (place and f"_{{{place}}}")
        if moment.kind == "covariance":
            return rf"\operatorname{{Cov}}[{', '.join(names)}]"
        if isinstance(statistic, LogDet):
            return _mean(rf"\log \det {names[0]}")
        if isinstance(statistic, SymmetricInverse):
            place = page.notation.joined(subscripts[len(axes) - 2 :])
            return _mean(f"{{{names[0]}}}^{{-1}}") + (place and f"_{{{place}}}")
        text = template
        for slot, name in enumerate(names):
            text = text.replace(_slot(slot), f"{{{name}}}" if "^" in name else name)
        return _mean(text)

    template = ""
    if moment.kind == "probability":
        return False
    if moment.kind == "mean" and not isinstance(statistic, LogDet | SymmetricInverse):
        if statistic.has(Binder) or not names_in(statistic) <= set(moment.block):
            return False
        template = page.write(statistic.xreplace(_slots(page, elements)))
    page.notation.spell(moment.element.base, spelt)
    return True


def _slot(place: int) -> str:
    return f"<{place}>"


def _slots(page: Appendix, elements: Sequence[At]) -> dict[At, Expr]:
    """Return a scalar for each element, which is written as a mark for that element to replace."""
    slots = {}
    for place, element in enumerate(elements):
        slots[element] = page.joint.define("slot", ())
        page.notation.spell(slots[element].base, partial(lambda text, _: text, _slot(place)))
    return slots
