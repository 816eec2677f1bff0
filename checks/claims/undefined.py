"""Tell a claim that is undefined for some input from one that is faulty."""

import traceback
from statistics import StatisticsError

import numpy as np

from closed_form.constraints import NotFinite

_UNDEFINED = ArithmeticError, np.linalg.LinAlgError, StatisticsError, NotFinite


def is_undefined(error: BaseException) -> bool:
    """Return whether a claim failed in its arithmetic, as by 0 / 0, and not for another reason.

    The type of the exception or of its cause decides, and never its wording.
    """
    if isinstance(error, _UNDEFINED) or _is_scipys_finiteness_check(error):
        return True
    return error.__cause__ is not None and is_undefined(error.__cause__)


def _is_scipys_finiteness_check(error: BaseException) -> bool:
    """Recognise `check_finite=True` by the function that raised, since its error has no type."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code is np.asarray_chkfinite.__code__ for frame, _ in frames)
