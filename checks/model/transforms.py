"""The transform that PyMC gives a variable by default."""

import warnings
from typing import Any

from pymc.distributions.mixture import MixtureTransformWarning
from pymc.distributions.transforms import _default_transform


def default_transform(rv: Any) -> Any:
    """Return the transform that maps the variable's support to the real line, or None."""
    with warnings.catch_warnings(action="ignore", category=MixtureTransformWarning):
        return _default_transform(rv.owner.op, rv)
