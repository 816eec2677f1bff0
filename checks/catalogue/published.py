"""A check of a case's formula against the figures that its source prints."""

from decimal import Decimal
from typing import Any

import numpy as np

from checks.core.case import Case, Figure
from checks.core.evidence import Check
from closed_form.base.model import ConjugateModel


def check_figure(figure: Figure, case: Case, posterior: ConjugateModel) -> Check:
    """Compute what a source prints, and see that it rounds to the printed digits."""
    name = figure.of
    if name == "predictive":
        value: Any = posterior.predictive(**case.new)
    elif figure.quantity is not None and name in posterior.parameters:
        value = posterior[name]
    else:
        value = getattr(posterior, name)
    if figure.quantity is not None:
        arguments = () if figure.at is None else (figure.at,)
        value = getattr(value, figure.quantity)(*arguments)
        name += f".{figure.quantity}({', '.join(map(str, arguments))})"
    printed = [figure.printed] if isinstance(figure.printed, str) else figure.printed
    values = np.ravel(value).tolist()
    passed = len(values) == len(printed) and all(map(rounds_to, values, printed, strict=True))
    shown = ", ".join(f"{number:.10g}" for number in values)
    message = f"{name} is {shown}; published: {', '.join(printed)}"
    return Check(name="published", passed=passed, message=message)


def rounds_to(value: float, printed: str) -> bool:
    """Return whether `value` is within half a unit of the last printed digit.

    >>> rounds_to(0.4460285, "0.446"), rounds_to(0.4466, "0.446")
    (True, False)
    """
    unit = 10.0 ** int(Decimal(printed).as_tuple().exponent)
    return abs(value - float(printed)) <= unit / 2 * (1 + 1e-9)
