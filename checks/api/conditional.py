"""`checks.verify_conditional`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from checks.api.arguments import policy_of, require_whole
from checks.api.result import Result
from checks.conditionals.check import judge_conditional
from checks.conditionals.conditioning import FullConditional
from checks.core.policy import Policy
from checks.core.problem import Claims, Problem
from checks.model.statement import description_of
from checks.model.variables import density_of


def verify_conditional(
    model: Any = None,
    name: str | Sequence[str] | None = None,
    claim: Any = None,
    *,
    element: int | str | tuple[int | str, ...] | None = None,
    integrate_out: str | Sequence[str] = (),
    states: int | None = None,
    datasets: int = 12,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check the law of `name` given all the other variables and the data. Nothing is sampled.

    Parameters
    ----------
    name
        A free variable, a one-to-one Deterministic of one such as 1 / τ², or a list for a block.
    claim
        A function that takes the other variables, the data and Deterministics, by name or as one
        dict. It returns a law or a log density. For a block it returns what `verify` takes as a
        posterior, or one law of the variables stacked in the order of `name`.
    element
        Check only this element or row, by position or label. The claim may read the whole array.
    integrate_out
        Free variables to integrate out, as a collapsed sampler does.
    states
        How many states of the other variables to try: by default 24, or 12 with `integrate_out`.
    datasets
        About how many simulated data sets to try, if the claim reads data or `pm.Data`.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> import pymc as pm, scipy.stats
    >>> with pm.Model() as model:
    ...     rate = pm.HalfCauchy("rate", 1)
    ...     lam = pm.Gamma("lam", 2, rate)
    ...     y = pm.Poisson("y", lam, observed=5)
    >>> verify_conditional(model, "lam", lambda rate: scipy.stats.gamma(7, scale=1 / (rate + 1))).reason
    'the full conditional of lam is exact at 24 states of the other variables'
    """  # noqa: E501
    density = density_of(model)
    if not (names := [] if name is None else _names(name)):
        raise ValueError("give the name of at least one variable")
    if claim is None:
        raise ValueError(f"nothing is claimed for {', '.join(names)}: the claim is None")
    hidden = _names(integrate_out)
    if states is None:
        states = 12 if hidden else 24
    require_whole("states", states, 1)
    policy = policy_of(Policy(datasets=12), seed=seed, datasets=datasets)
    asked = FullConditional(claim, element, hidden, policy.datasets)
    title = ", ".join(names) + ("" if element is None else f"[{str(element).strip('()')}]")
    problem = Problem(
        f"{density.model.name or 'model'}/{title}",
        Claims(asked),
        density,
        description=description_of(density.model),
    )
    judge = partial(judge_conditional, names=names, total=states)
    return Result.judging(problem, policy, judge, progress)


def _names(given: Any) -> list[str]:
    """From a name or a variable, or a list of them."""
    block = given if isinstance(given, list | tuple) else [given]
    return [str(getattr(one, "name", one)) for one in block]
