"""A check of `update_from_summary` against `update`, on statistics worked out here."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from checks.claims.laws import log_density
from checks.core.arrays import Array, describe, rows
from checks.core.evidence import Check
from checks.core.signatures import signature_of
from closed_form.base.model import ConjugateModel
from closed_form.families.mixture import MixtureModel

_TOLERANCE = 1e-9
_PROBES = 8


def _moments(y: Array) -> tuple[Any, ...]:
    return len(y), y.mean(axis=0), y.std(axis=0, ddof=len(y) > 1)


def _products(X: Array, y: Array) -> tuple[Any, ...]:
    return len(y), X.T @ X, X.T @ y, y @ y


def _occupancy(successes: Array, *, trials: Array) -> tuple[Any, ...]:
    return len(successes), np.sum(successes > 0), sum(successes), trials


def _by_unit(y: Array, unit: Array, *, sigma: Array) -> tuple[Any, ...]:
    n = np.bincount(unit.astype(int))
    return n, np.bincount(unit.astype(int), y) / np.maximum(n, 1), sigma


# By family, from the arguments of `update` to those of `update_from_summary`. An argument after
# the star is one that all the observations of a summary must share.
_STATISTICS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "beta_bernoulli": lambda outcomes: (sum(outcomes), len(outcomes)),
    "beta_binomial": lambda successes, trials: (sum(successes), sum(trials)),
    "beta_geometric": lambda failures: (len(failures), sum(failures)),
    "beta_negative_binomial": lambda failures, successes: (sum(failures), sum(successes)),
    "beta_shapes": lambda y: (len(y), sum(np.log(y)), sum(np.log1p(-y))),
    "dirichlet_categorical": lambda outcomes, prior: (
        np.bincount(outcomes.astype(int), minlength=prior.alpha.shape[-1]),
    ),
    "dirichlet_multinomial": lambda counts: (sum(counts),),
    "gamma_exponential": lambda times, censored: (sum(1 - censored), sum(times)),
    "gamma_gamma": lambda y, known_shape: (sum(known_shape), sum(y)),
    "gamma_inverse_gamma": lambda y, known_shape: (sum(known_shape), sum(1 / y)),
    "gamma_pareto": lambda y, minimum: (len(y), sum(np.log(y / minimum))),
    "gamma_poisson": lambda counts, exposure: (sum(counts), sum(exposure)),
    "gamma_shape": lambda y, *, rate: (len(y), sum(np.log(y)), rate),
    "gamma_shape_rate": lambda y: (len(y), sum(np.log(y)), sum(y)),
    "hierarchical_normal": _by_unit,
    "hypergeometric": lambda successes, draws: (sum(successes), sum(draws)),
    "inverse_gamma_weibull": lambda times, known_shape, censored: (
        sum(1 - censored),
        sum(times**known_shape),
    ),
    "linear_regression": _products,
    "linear_regression_known_variance": lambda X, y, *, sigma: (X.T @ X, X.T @ y, sigma),
    "log_normal": lambda y: _moments(np.log(y)),
    "multivariate_normal": lambda y: (len(y), y.mean(axis=0), np.cov(y.T, ddof=int(len(y) > 1))),
    "multivariate_normal_covariance": lambda y, mu: (len(y), (y - mu).T @ (y - mu)),
    "multivariate_normal_mean": lambda y, *, noise_cov: (len(y), y.mean(axis=0), noise_cov),
    "normal": _moments,
    "normal_mean": lambda y, *, sigma: (len(y), y.mean(axis=0), sigma),
    "normal_variance": lambda y, mu: (len(y), sum((y - mu) ** 2)),
    "normal_variance_mean": lambda y, *, skew, loc: (*_moments(y), skew, loc),
    "probit_regression": lambda X, y: (X, y, np.ones(len(y))),
    "uniform_pareto": lambda y: (len(y), y.max(axis=0)),
    "variable_selection": _products,
    "von_mises": lambda angles, *, concentration: (
        sum(np.cos(angles)),
        sum(np.sin(angles)),
        concentration,
    ),
    "von_mises_concentration": lambda angles, mean: (len(angles), sum(np.cos(angles - mean))),
    "zero_inflated_binomial": _occupancy,
    "zero_inflated_known_psi": _occupancy,
}


def check_summary_update(prior: ConjugateModel, data: Mapping[str, Any]) -> list[Check]:
    """Compare the posterior from summary statistics with that from the data themselves.

    There is no check if there are no data, or if the family's statistics are not listed.
    """
    family = prior.components[0] if isinstance(prior, MixtureModel) else prior
    statistics = _STATISTICS.get(family.__module__.rpartition(".")[2])
    if statistics is None or not np.size(next(iter(data.values()))):
        return []
    wanted = signature_of(statistics).parameters
    columns = _columns(family, data)
    shared = [name for name in wanted if wanted[name].kind is inspect.Parameter.KEYWORD_ONLY]
    alike = np.ones(len(next(iter(columns.values()))), dtype=bool)
    for name in shared:
        alike &= rows(columns[name] == columns[name][0]).all(axis=1)
    columns = {name: values[alike] for name, values in columns.items()}
    given = columns | {name: columns[name][0] for name in shared} | {"prior": family}
    summary = statistics(**{name: given[name] for name in wanted})
    whole = prior.update(**(data if alike.all() else columns))
    names = signature_of(family.update_from_summary).parameters
    call = f"update_from_summary({describe(dict(zip(names, summary, strict=False)))})"
    try:
        brief = prior.update_from_summary(*summary)
    except ValueError as refusal:
        return [Check(name="from summary", passed=False, message=f"{call} is refused: {refusal}")]
    passed = _same_numbers(whole, brief) or _same_density(whole, brief)
    message = "update_from_summary gives the posterior that update does"
    if not passed:
        message = f"{call} gives {brief!r}, but update gives {whole!r}"
    return [Check(name="from summary", passed=passed, message=message)]


def _columns(family: ConjugateModel, data: Mapping[str, Any]) -> dict[str, Array]:
    """Return the arguments of `update` and its defaults, each with an axis of observations."""
    call = signature_of(family.update).bind(**data)
    call.apply_defaults()
    given = {k: np.asarray(v, dtype=float) for k, v in call.arguments.items() if v is not None}
    first, *_ = given
    if first != "X" and not family.observation_ndim:  # Any earlier axes are a batch.
        columns = np.broadcast_arrays(*map(np.atleast_1d, given.values()))
        return {name: np.moveaxis(v, -1, 0) for name, v in zip(given, columns, strict=True)}
    return {name: v if v.ndim else np.full(len(given[first]), v) for name, v in given.items()}


def _same_numbers(one: ConjugateModel, other: ConjugateModel) -> bool:
    """Return whether the hyperparameters are equal, which is cheaper than comparing densities."""
    pairs = [(getattr(one, name), getattr(other, name)) for name in one.constraints]
    return len(pairs) == len(one.hyperparameters) and all(
        np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-12, atol=0) for a, b in pairs
    )


def _same_density(one: ConjugateModel, other: ConjugateModel) -> bool:
    if not (one.proper and other.proper):
        return one.proper == other.proper
    points = one.joint.rvs(_PROBES, rng=0)
    a, b = (log_density(model.joint, points) for model in (one, other))
    slack = _TOLERANCE + one.joint.error + other.joint.error
    return bool(np.allclose(a, b, rtol=_TOLERANCE, atol=slack))
