"""Format numbers and distributions for messages, with no more digits than are true or useful."""

import re

import numpy as np

from checks.core.arrays import Array
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_ARRAY = re.compile(r"\[[-+\d.e,\s\[\]infa]*\]")


def sentence(words: str) -> str:
    """Return the words with a capital and a full stop."""
    return words[0].upper() + words[1:].removesuffix(".") + "."


def format_law(law: Law | Joint) -> str:
    """Print a distribution, leaving out any array of more than three numbers."""
    return _ARRAY.sub(lambda array: array[0] if array[0].count(",") < 3 else "[…]", repr(law))


def format_distinct(true: float, claimed: float, digits: int = 4) -> tuple[str, str]:
    """Print two numbers, with as many more digits as it takes to tell them apart.

    >>> format_distinct(0.12345678, 0.5), format_distinct(0.12345678, 0.12345711)
    (('0.1235', '0.5'), ('0.1234568', '0.1234571'))
    """
    while digits < 17 and f"{true:.{digits}g}" == f"{claimed:.{digits}g}":
        digits += 1
    return f"{true:.{digits}g}", f"{claimed:.{digits}g}"


def quartiles(name: str, draws: Array) -> str:
    """Give the quartiles of some draws, since a mean and sd would mislead where there are none.

    >>> quartiles("y", np.arange(1000, 1101))
    'y has quartiles of about 1025, 1050, 1075'
    """
    found = np.quantile(draws, [0.25, 0.5, 0.75], method="inverted_cdf").astype(float)
    size = abs(found).max() / (np.ptp(found) or np.inf)
    digits = 2 + int(np.clip(np.ceil(np.log10(size or 1)), 0, 10))
    return f"{name} has quartiles of about {', '.join(f'{q:.{digits}g}' for q in found)}"
