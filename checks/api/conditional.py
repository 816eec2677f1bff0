"""`checks.verify_conditional`."""

from collections.abc import Sequence
from typing import Any

from checks.api.result import Result
from checks.conditionals.conditioning import FullConditional
from checks.core.policy import Policy
from checks.core.problem import Claims, Problem
from checks.core.running import policy_for
from checks.model.statement import description_of
from checks.model.variables import density_of
from checks.sampling.modelled import judge_conditional


def verify_conditional(
    model: Any,
    name: str | Sequence[str],
    claim: Any,
    *,
    element: int | str | tuple[int | str, ...] | None = None,
    integrate_out: str | Sequence[str] = (),
    states: int | None = None,
    datasets: int = 12,
    seed: int | None = None,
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
    density, policy = density_of(model), policy_for(Policy(), seed=seed)
    names, hidden = _names(name), _names(integrate_out)
    if states is None:
        states = 12 if hidden else 24
    if not names or not isinstance(states, int) or states < 1:
        raise ValueError(f"give at least one name and one state, not {name!r} and {states!r}")
    if not isinstance(datasets, int) or datasets < 0:
        raise ValueError(f"datasets must be a whole number, 0 or more, not {datasets!r}")
    asked = FullConditional(claim, element, hidden, datasets)
    title = ", ".join(names) + ("" if element is None else f"[{str(element).strip('()')}]")
    problem = Problem(
        f"{density.model.name or 'model'}/{title}",
        Claims(asked),
        density,
        description=description_of(density.model),
    )
    return Result.of(problem, policy, judge_conditional(problem, policy, names, states))


def _names(given: Any) -> list[str]:
    """From a name or a variable, or a list of them."""
    block = given if isinstance(given, list | tuple) else [given]
    return [str(getattr(one, "name", one)) for one in block]
