"""`checks.verify_conditional` and `verify_conditionals`: check a Gibbs sampler's formulas."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from checks.api.arguments import policy_of, require_whole
from checks.api.result import Result
from checks.conditionals.appendix import Appendix, judge_appendix
from checks.conditionals.check import judge_conditional
from checks.conditionals.conditioning import FullConditional
from checks.core.policy import Policy
from checks.core.problem import Claims, Problem
from checks.model.density import Density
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
    """Check the distribution of `name` given the other variables and the data. Nothing is sampled.

    Parameters
    ----------
    name
        A free variable, a one-to-one Deterministic of one such as 1 / τ², or a list for a block.
    claim
        A function that takes the other variables, the data and Deterministics, by name or as one
        dict. It returns a distribution or a log density. For a block it returns what `verify` takes
        as a posterior, or one distribution of the variables stacked in the order of `name`.
    element
        Check only this element or row, by position or label. The claim may read the whole array.
    integrate_out
        Free variables to integrate out, as a collapsed sampler does.
    states
        How many states of the other variables to try: by default 24, or 12 with `integrate_out`.
        A few more for each variable follow, far out in its tails.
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
    _require_claim(names := [] if name is None else _names(name), claim)
    hidden = _names(integrate_out)
    states = _states(states, hidden)
    policy = policy_of(Policy(datasets=12), seed=seed, datasets=datasets)
    asked = FullConditional(claim, element, hidden, policy.datasets)
    title = ", ".join(names) + ("" if element is None else f"[{str(element).strip('()')}]")
    judge = partial(judge_conditional, names=names, total=states)
    return Result.judging(_problem(density, title, asked), policy, judge, progress)


def verify_conditionals(
    model: Any = None,
    claims: Mapping[Any, Any] | None = None,
    *,
    integrate_out: str | Sequence[str] = (),
    states: int | None = None,
    datasets: int = 12,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check all the full conditionals of a Gibbs sampler. With any left out, it cannot agree.

    Parameters
    ----------
    claims
        A dict from what `verify_conditional` takes as a name to what it takes as a claim. A tuple
        of names is a block, and "theta[2]" is one element. A claim is checked for each element in
        turn, given the others, if it takes an index (`element`, `index`, `i`, `j`, `k` or `t`), or
        if it reads its own variable and returns a distribution for every element.
    integrate_out
        Free variables that a collapsed sampler integrates out of every conditional but their own.
    states, datasets, progress
        As in `verify_conditional`.

    Examples
    --------
    >>> import pymc as pm, scipy.stats
    >>> with pm.Model() as model:
    ...     rate = pm.Exponential("rate", 1)
    ...     y = pm.Poisson("y", pm.Gamma("lam", 2, rate), observed=5)
    >>> verify_conditionals(model, {"lam": lambda rate: scipy.stats.gamma(7, 0, 1 / (rate + 1))}).reason
    'no conditional was given for rate'
    """  # noqa: E501
    density, hidden = density_of(model), _names(integrate_out)
    if not (isinstance(claims, Mapping) and claims):
        raise ValueError(
            f"claims must be a dict from each variable to its conditional, not {claims!r:.80}"
        )
    named = {tuple(_names(key)): claim for key, claim in claims.items()}
    for names, claim in named.items():
        _require_claim(names, claim)
    policy = policy_of(Policy(datasets=12), seed=seed, datasets=datasets)
    problem = _problem(density, "conditionals", Appendix(named, hidden, policy.datasets))
    judge = partial(judge_appendix, total=_states(states, hidden))
    return Result.judging(problem, policy, judge, progress)


def _require_claim(names: Sequence[str], claim: Any) -> None:
    if not names:
        raise ValueError("give the name of at least one variable")
    if claim is None:
        raise ValueError(f"nothing is claimed for {', '.join(names)}: the claim is None")


def _states(states: int | None, hidden: Sequence[str]) -> int:
    """Return the number of states to try. A collapsed conditional is costly, and gets fewer."""
    states = (12 if hidden else 24) if states is None else states
    require_whole("states", states, 1)
    return states


def _problem(density: Density, title: str, asked: FullConditional | Appendix) -> Problem[Density]:
    name, description = density.model.name or "model", description_of(density.model)
    return Problem(f"{name}/{title}", Claims(asked), density, description=description)


def _names(given: Any) -> list[str]:
    """Return a list of names, given a name or a variable, or a list of them."""
    block = given if isinstance(given, list | tuple) else [given]
    return [str(getattr(one, "name", one)) for one in block]
