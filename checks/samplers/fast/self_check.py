"""A check of the compiled density against PyMC's own graph, evaluated with no compiler."""

from itertools import islice

import numpy as np

from checks.model.density import Density
from checks.model.flat import LogpAndGrad
from checks.model.starts import chain_starts

_POINTS, _TRIED = 3, 200
_TOLERANCE = 1e-5
"""This is relative. PyTensor computes some constants of compiled code in single precision."""


def require_pymc_density(density: Density, compiled: LogpAndGrad, reference: LogpAndGrad) -> None:
    """Raise `RuntimeError` unless the log density and its gradient are PyMC's, at a few points."""
    rows = islice(chain_starts(density, np.random.default_rng(0)), _TRIED)
    checked = 0
    for x in rows:
        (logp, gradient), (our_logp, our_gradient) = reference(x), compiled(x)
        if not np.isfinite(logp):
            continue
        if not abs(our_logp - logp) <= _TOLERANCE * (1 + abs(logp)):
            raise RuntimeError(f"the compiled log density is {our_logp:.9g}, and PyMC's {logp:.9g}")
        # Compiled code is stabilised, so it may have a gradient where the plain graph has NaN.
        known = np.isfinite(gradient)
        gap = np.linalg.norm((our_gradient - gradient)[known])
        if not gap <= _TOLERANCE * (1 + np.linalg.norm(gradient[known])):
            raise RuntimeError(f"the compiled gradient is {gap:.3g} away from PyMC's")
        if (checked := checked + 1) == _POINTS:
            return
    if not checked:
        raise RuntimeError("no start of finite density was found, to check the compiled code at")
