"""`checks.verify_expectation`."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from checks.api.arguments import policy_of
from checks.api.result import Result
from checks.claims.arguments import required
from checks.claims.laws import is_law
from checks.core.policy import Policy
from checks.core.problem import Description, Problem
from checks.expectations.adapters import read_distribution
from checks.expectations.averages import QUANTITIES
from checks.expectations.check import ExpectationClaim, is_distribution, judge_expectation
from checks.expectations.comparison import numbers_of
from checks.expectations.guard import guarded
from checks.expectations.under_posterior import judge_posterior_expectation
from checks.model.statement import description_of
from checks.model.variables import data_of, density_of

_SYNONYMS = {"var": "variance", "std": "sd", "skew": "skewness", "cov": "covariance"}


def verify_expectation(
    law: Any = None,
    f: Any = None,
    value: Any = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Result:
    """Check a moment, an entropy or a KL divergence against numerical integration.

    The result says how small an error would have shown: about 1e-8 where quadrature serves.

    Parameters
    ----------
    law
        A distribution of any library, a function from parameters to one, or a PyMC model, which
        stands for its posterior. The default is the model of the enclosing `with` block.
    f
        A function of the variable, and then of any parameters by name. Under a model it takes the
        model's variables by name. It may also be "mean", "variance", "sd", "skewness",
        "excess kurtosis", "covariance" or "entropy"; or a second distribution, or a function from
        parameters to one, for the divergence KL(law ‖ f).
    value
        The claim: a number, an array, or a formula that takes parameters by name. A formula is
        tried at about 24 values of them. Under a model, it takes the data.
    parameters
        A list of values, or a distribution of them, for any parameter. The others are tried at
        numbers of all kinds, wherever the distribution is valid and the expectation is finite.
    progress
        Whether a long check shows its progress on standard error.

    Examples
    --------
    >>> from scipy import stats
    >>> exponential = lambda rate: stats.expon(scale=1 / rate)
    >>> print(verify_expectation(exponential, "variance", lambda rate: rate**-2).verdict)
    agree
    >>> print(verify_expectation(stats.norm(0, 2), lambda x: x**4, 16).verdict)
    formula_mismatch
    """
    policy = policy_of(Policy(), seed=seed)
    if value is None:
        raise ValueError("nothing is claimed: give the value of the expectation, or a formula")
    if not callable(value):
        numbers_of(value)
    f = _SYNONYMS.get(f, f) if isinstance(f, str) else f
    if not (f in QUANTITIES if isinstance(f, str) else callable(f) or is_distribution(f)):
        raise ValueError(
            f"f must be a function, a distribution or one of {', '.join(QUANTITIES)}, not {f!r:.60}"
        )
    if law is None or isinstance(law, pm.Model):
        density = density_of(law)
        _require_for_model(density, f, value, parameters)
        name, description = density.model.name or "model", description_of(density.model)
        problem = Problem(f"{name}/expectation", model=density, description=description)
        judge = partial(judge_posterior_expectation, function=f, value=value)
    else:
        fixed = is_distribution(law) or not callable(law)
        description = Description(model=read_distribution(law).name if fixed else "")
        claim = ExpectationClaim(law, f, value, parameters or {})
        _require_parameters(claim)
        problem = Problem("expectation", description=description)
        judge = partial(judge_expectation, claim=claim)
    return Result.judging(problem, policy, guarded(judge, "the expectation"), progress)


def _require_parameters(claim: ExpectationClaim) -> None:
    if not isinstance(claim.parameters, Mapping):
        raise ValueError("parameters must be a dict from each name to a list of its values")
    for name, values in claim.parameters.items():
        if name not in claim.names:
            raise ValueError(f"parameters names {name}, which no function takes")
        if not (is_law(values) or (isinstance(values, Collection) and len(values))):
            raise ValueError(f"parameters[{name!r}] must be a list of values or a distribution")
    if unknown := claim.unbound:
        raise ValueError(f"the formula takes {unknown[0]}, which neither law nor f takes")


def _require_for_model(density: Any, f: Any, value: Any, parameters: Any) -> None:
    if parameters or is_distribution(f):
        raise ValueError(
            "under a model, f must be a function of its variables, with no parameters="
        )
    anonymous = isinstance(f, np.ufunc) or (isinstance(f, str) and f != "entropy")
    if anonymous and len(density.names) > 1:
        raise ValueError(
            f"the model has several variables ({', '.join(density.names)}), so f must be a "
            "function that names some of them"
        )
    data = list(data_of(density.model))
    known = [*density.names, *data, *(variable.name for variable in density.model.deterministics)]
    for role, function, names in (("f", f, known), ("the formula", value, data)):
        taken = required(function) if callable(function) and not anonymous else []
        if len(taken) > 1 and (unknown := [name for name in taken if name not in names]):
            raise ValueError(f"{role} takes {unknown[0]}, but there are only {', '.join(names)}")
