"""`checks.verify`: check a claimed posterior, marginal, predictive or evidence."""

from functools import partial
from typing import Any

from checks.api.arguments import policy_of
from checks.api.result import Result
from checks.core.policy import Policy
from checks.core.problem import Claims, Problem
from checks.core.record import NO_SAMPLER
from checks.core.running import sampler_for
from checks.model.statement import description_of
from checks.model.variables import require_model
from checks.samplers import Sampler, name_of, validate
from checks.sampling.pipeline import judge


def verify(
    model: Any = None,
    posterior: Any = None,
    *,
    marginals: Any = None,
    predictive: Any = None,
    log_evidence: Any = None,
    sample: bool = True,
    sampler: str | Sampler | None = None,
    resolution: float | None = None,
    datasets: int = 20,
    seed: int | None = None,
    chains: int | None = None,
    tune: int | None = None,
    draws: int | None = None,
    progress: bool = True,
) -> Result:
    """Check any of a posterior, marginals, a predictive and an evidence. The model is only read.

    A distribution is ours, SciPy's or a PyMC `.dist()`. Any claim may also be a function of the
    data, whose arguments are named after observed variables and `pm.Data`.

    Parameters
    ----------
    posterior
        A dict with a distribution for each free variable, or a function from other variables to it;
        a `Joint`; or a log density, normalised or not.
    marginals
        A dict with distributions for some free variables or Deterministics.
    predictive
        A dict with the distribution of a new value of an observed variable, or of an unobserved
        one on which nothing depends.
    log_evidence
        log p(data), with every constant.
    sample
        If False, run only the deterministic checks, which compile nothing.
    sampler
        A built-in name or a callable. The default is nutpie, or "pymc" for discrete variables.
    resolution
        The error that the draws must be able to show, in sds of a mean or as a share of an sd.
        The default is 0.1, and the finest 0.005. Halving it takes four times the draws.
    datasets
        About how many simulated data sets to try a function of the data on.
    chains, tune, draws
        The sampler's chains (4), warm-up (500) and the draws a chain in its first run (2,000, and
        up to twice that for several parameters). Longer runs follow if the resolution needs them.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> import pymc as pm, scipy.stats
    >>> with pm.Model() as model:
    ...     p = pm.Beta("p", 1, 1)
    ...     y = pm.Binomial("y", 10, p, observed=3)
    >>> print(verify(model, {"p": scipy.stats.beta(8, 4)}, sample=False).reason)
    You claimed Beta(alpha=8, beta=4); this model's posterior is Beta(alpha=4, beta=8): the two are swapped.
    """  # noqa: E501
    model, claims = require_model(model), Claims(posterior, marginals, predictive, log_evidence)
    if not claims.parts:
        raise ValueError(
            "nothing is claimed: give posterior, marginals, predictive or log_evidence"
        )
    if (sampler := sampler_for(sampler)) is not None:
        validate(name_of(sampler))
    description = description_of(model)
    problem = Problem(model.name or "model", claims, model, description=description)
    lengths = {"chains": chains, "tune": tune, "draws": draws}
    policy = policy_of(Policy(), seed=seed, resolution=resolution, datasets=datasets, **lengths)
    return Result.judging(
        problem, policy, partial(judge, sampler=sampler if sample else NO_SAMPLER), progress
    )
