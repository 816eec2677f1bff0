"""`checks.verify_variational` and `checks.verify_em`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from checks.api.arguments import policy_of
from checks.api.result import Result
from checks.claims.arguments import required
from checks.claims.reader import Variables
from checks.core.arrays import take
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.expectations.comparison import numbers_of
from checks.expectations.guard import guarded
from checks.model.density import Density
from checks.model.statement import description_of
from checks.model.variables import data_of, density_of
from checks.variational.check import VariationalClaim, judge_variational
from checks.variational.em import judge_em
from checks.variational.factors import Factor, read_factor
from checks.variational.m_step import EmClaim
from checks.variational.states import Key, names_of


def verify_variational(
    model: Any = None,
    q: Mapping[Any, Any] | None = None,
    *,
    updates: Mapping[Any, Callable[..., Any]] | None = None,
    elbo: Callable[..., Any] | float | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check mean-field updates, an ELBO, or both, for the factorisation that `q` states.

    Each is tried at your starting factors, at those that your updates reach, and at wider ones.
    The check is exact where the model is conditionally conjugate, and otherwise it states its
    resolution.

    Parameters
    ----------
    q
        A starting factor for each free variable. A tuple of names keys a joint factor: a
        `closed_form.Joint`, or one multivariate normal of the variables end to end.
    updates
        For any key of `q`, a function that returns the new factor. It takes factors, observed
        values and `pm.Data` by name, or all of them as one dict. A factor comes as a `closed_form`
        distribution. A joint factor comes whole, under the name of any of its variables.
    elbo
        A function with such arguments that returns the ELBO, or its value at `q`.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> import pymc as pm
    >>> from closed_form import Gamma, Normal
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("mu"), tau=pm.Gamma("tau", 2, 1), observed=3)
    >>> def tau(mu, y):
    ...     return Gamma(2.5, 1 + (y - mu.mean()) ** 2 / 2)
    >>> q = {"mu": Normal(0, 1), "tau": Gamma(2, 1)}
    >>> verify_variational(model, q, updates={"tau": tau}).findings[0].cause
    'square-of-mean'
    """
    density, policy = density_of(model), policy_of(Policy(), seed=seed)
    factors = _factors(q, density)
    if not isinstance(updates := {} if updates is None else updates, Mapping):
        raise ValueError("updates must be a dict from each key of q to a function")
    if not updates and elbo is None:
        raise ValueError("nothing is claimed: give updates=, elbo= or both")
    known = [*(name for key in factors for name in names_of(key)), *data_of(density.model)]
    keys, keyed = {frozenset(key): key for key in factors}, {}
    for given, update in updates.items():
        if (key := keys.get(frozenset(names := names_in(given)))) is None:
            listed = "; ".join(map(", ".join, factors))
            raise ValueError(f"updates names {', '.join(names)}, but the factors are of {listed}")
        _require_function(update, f"the update of {', '.join(key)}", known)
        keyed[key] = update
    if callable(elbo):
        _require_function(elbo, "the ELBO", known)
    elif elbo is not None:
        numbers_of(elbo)
    judge = partial(judge_variational, claim=VariationalClaim(factors, keyed, elbo))
    problem = _problem(density, "variational")
    return Result.judging(problem, policy, guarded(judge, "the updates"), progress)


def verify_em(
    model: Any = None,
    step: Callable[..., Mapping[str, Any]] | None = None,
    *,
    latent: str | Sequence[str] = (),
    start: Mapping[str, Any] | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check an EM step for the posterior mode, or under flat priors for maximum likelihood.

    The reason of an "agree" says whether the step is a full M-step, which maximises the expected
    log density, or a generalised one, which raises it and stops where the gradient is zero.

    Parameters
    ----------
    step
        `step(state, data)` does an E-step and an M-step. It takes the parameters and the data as
        dicts, and returns the new parameters as a dict.
    latent
        The variables that the E-step integrates out. All other free variables are parameters.
    start
        Values of the parameters near which to start. Give them if the priors are far from the data.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("z", pm.Flat("mu"), shape=2), observed=[1, 4])
    >>> step = lambda state, data: {"mu": (state["mu"] + data["y"].mean()) / 2}
    >>> verify_em(model, step, latent=["z"]).reason.partition(":")[0]
    'this is a full M-step'
    """
    density, policy = density_of(model), policy_of(Policy(), seed=seed)
    if not callable(step) or len(required(step)) != 2:
        raise ValueError("step must be a function step(state, data) that returns new parameters")
    hidden, variables = names_in(latent), Variables.of(density.space)
    for name in hidden:
        variables.require(name, "latent names")
    if not (names := [name for name in density.names if name not in hidden]):
        raise ValueError("every free variable is latent, so the step has no parameter to move")
    if discrete := [name for name in names if name in density.space.discrete]:
        raise ValueError(f"{discrete[0]} is discrete, so it must be listed in latent")
    if start is not None:
        if not isinstance(start, Mapping) or set(start) != set(names):
            raise ValueError(f"start must be a dict with a value for each of {', '.join(names)}")
        shapes = density.space.shapes
        start = {n: np.broadcast_to(np.asarray(start[n], float), shapes[n]).copy() for n in names}
    judge = partial(judge_em, claim=EmClaim(step, hidden, None if start is None else dict(start)))
    return Result.judging(_problem(density, "em"), policy, guarded(judge, "the step"), progress)


def names_in(given: Any) -> Key:
    """Return the names in a name, a variable, or a list or tuple of them."""
    block = given if isinstance(given, list | tuple) else [given]
    return tuple(str(getattr(one, "name", one)) for one in block)


def require_partition(keys: Sequence[Key], density: Density, argument: str) -> None:
    """Raise `ValueError` unless these are free variables, each named once."""
    names, variables = [name for key in keys for name in key], Variables.of(density.space)
    for name in names:
        variables.require(name, f"{argument} names")
        if names.count(name) > 1:
            raise ValueError(f"{argument} puts {name} in more than one factor")


def _factors(q: Any, density: Density) -> dict[Key, Factor]:
    if not isinstance(q, Mapping):
        raise ValueError(
            f"q must be a dict with a starting factor for each variable, not {q!r:.60}"
        )
    given, space = {names_in(key): factor for key, factor in q.items()}, density.space
    require_partition(list(given), density, "q")
    if missing := [name for name in space.names if not any(name in key for key in given)]:
        raise ValueError(f"q has no factor for {', '.join(missing)}")
    factors = {
        key: read_factor(factor, {name: space.shapes[name] for name in key})
        for key, factor in given.items()
    }
    for factor in factors.values():
        point = take(factor.probes(1, np.random.default_rng(0)), 0)
        for name in factor.names:
            if factor.law(name, point).discrete != (discrete := name in space.discrete):
                kind = "discrete" if discrete else "continuous"
                raise ValueError(f"{name} is {kind}, and its factor is not")
    return factors


def _require_function(function: Any, role: str, known: Collection[str]) -> None:
    if not callable(function) or hasattr(function, "logpdf"):
        raise ValueError(f"{role} must be a function of the other factors, not {function!r:.60}")
    if len(names := required(function)) > 1 and (unknown := set(names) - set(known)):
        raise ValueError(
            f"{role} takes {min(unknown)}, which is neither a factor nor data; there are "
            f"{', '.join(dict.fromkeys(known))}"
        )


def _problem(density: Density, kind: str) -> Problem[Density]:
    model = density.model
    return Problem(
        f"{model.name or 'model'}/{kind}", model=density, description=description_of(model)
    )
