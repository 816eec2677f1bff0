"""`checks.compare`."""

from collections.abc import Mapping
from typing import Any

from checks.api.arguments import policy_of
from checks.api.result import Result
from checks.claims.reader import own_shapes
from checks.core.policy import ONE_LOOK
from checks.core.problem import Claims, Problem
from checks.readers.names import Wanted
from checks.readers.read import read
from checks.sampling.pipeline import judge


def compare(
    draws: Any,
    laws: Any = None,
    *,
    posterior: Any = None,
    marginals: Mapping[str, Any] | None = None,
    var: Mapping[str, str] | None = None,
    weights: Any = None,
    log_weights: Any = None,
    warmup: int = 0,
    chains: int | None = None,
    resolution: float | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Test whether draws from any sampler follow an exact distribution.

    Parameters
    ----------
    draws
        A DataTree, a dict of (chain, draw, ...) arrays, a DataFrame, or one or more paths of
        CSV, CmdStan CSV, NetCDF or zarr. Variables that the claim does not name are ignored.
    laws, posterior
        What `verify` takes as a posterior: a dict of distributions or of functions from other
        variables to distributions, a `Joint`, a posterior model, or the log density of one scalar.
    marginals
        A dict of distributions that claims nothing about dependence.
    var
        From names in the draws to what they stand for: {"theta": "p"}, a precision
        {"tau": "1/sigma2"}, categories from 1 {"z": "z+1"}, or a tidy table's {"b[j,i]": "b"}.
    weights, log_weights
        A column's name or an array. The usual columns are found with neither given, and
        `weights=False` says that a column called "weight" is not one.
    warmup
        Draws to drop from the start of each chain. By default, a warm-up is dropped only from
        the output of emcee, Cobaya and GetDist; for other draws the result says what to give.
    chains
        The number of chains of equal length in rows that have no chain column.
    resolution
        `agree` needs an error of this size to have been visible. The default is 0.25.
    seed
        For the random spreading of ties, and the exact draws that some tests use.
    progress
        Whether a long check shows its progress on standard error.

    Returns
    -------
    Result
        Its verdict is "agree", "disagree" or "inconclusive".

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> draws = {"theta": np.random.default_rng(0).beta(3, 9, size=(4, 1000))}
    >>> print(compare(draws, {"theta": stats.beta(3, 9)}).verdict)
    agree
    >>> print(compare(draws, {"theta": stats.beta(3, 10)}).verdict)
    disagree
    """
    policy = policy_of(ONE_LOOK, seed=seed, resolution=resolution)
    if laws is not None and posterior is not None:
        raise ValueError("laws and posterior= are two names for one argument: give only one")
    claims, renames = Claims(posterior if laws is None else laws, marginals), var or {}
    if len(claims.parts) != 1:
        raise ValueError("give either laws or marginals=, to say what the draws should follow")
    (claim,) = claims.parts.values()
    shapes = own_shapes(claim, _only_variable(draws, renames))
    sample = read(draws, Wanted(shapes, renames), weights, log_weights, warmup, chains)
    problem = Problem(", ".join(shapes), claims, draws=sample)
    return Result.judging(problem, policy, judge, progress)


def _only_variable(draws: Any, renames: Mapping[str, str]) -> list[str]:
    """Return the name that a lone distribution is about, if the draws hold only one variable."""
    variables = getattr(getattr(draws, "posterior", draws), "data_vars", draws)
    if not isinstance(variables, Mapping) or len(variables) != 1:
        return []
    return [renames.get(name, name) for name in variables]
