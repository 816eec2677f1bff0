"""`checks.derive_variational`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from checks.api.arguments import require_whole
from checks.api.variational import names_in, require_partition
from checks.model.variables import density_of
from checks.variational.approximation import MeanField


def derive_variational(
    model: Any = None, *, factors: Sequence[str | Sequence[str]] = (), seed: int = 0
) -> MeanField:
    """Derive the optimal mean-field update of each variable, in symbols.

    Each update is held to the numerical check of `verify_variational` before it is shown. The
    result has `.latex()`, the updates as functions in `.updates`, and their fixed point in `.q`.
    Where the exact posterior is known, `.kl`, `.sd_ratios` and `.plot()` compare the two.

    Parameters
    ----------
    factors
        Lists of variables that share a joint factor, as in `[["mu", "tau"], "z"]`. Every other
        variable has a factor of its own, with any dependence that is optimal among its elements.
    seed
        For the random start of the fit.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("mu"), tau=pm.Gamma("tau", 2, 1), observed=3)
    >>> derive_variational(model)["tau"].family
    'Gamma'
    """
    density = density_of(model)
    require_whole("seed", seed, 0)
    if not isinstance(factors, list | tuple) or not all(joined := list(map(names_in, factors))):
        raise ValueError('factors must be a list of names or lists of names, as in [["mu", "tau"]]')
    require_partition(joined, density, "factors")
    blocks = (next((b for b in joined if name in b), (name,)) for name in density.names)
    return MeanField(density, list(dict.fromkeys(blocks)), np.random.default_rng(seed))
