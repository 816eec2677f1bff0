"""Tell a claim that is undefined for some input from one that is faulty."""

import re
from statistics import StatisticsError

import numpy as np


def is_undefined(error: BaseException) -> bool:
    """Whether a claim failed in its arithmetic, as by 0 / 0, and not by a wrong name or shape."""
    if isinstance(error, ArithmeticError | np.linalg.LinAlgError | StatisticsError):
        return True
    said = re.search(r"\b(nan|inf)\b", str(error), re.IGNORECASE)
    return bool(said or (error.__cause__ and is_undefined(error.__cause__)))
