"""The verdict on a claimed expectation under a model's posterior."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from checks.claims.arguments import Values, caller, required
from checks.claims.laws import log_density
from checks.core.arrays import Array, Points, pool
from checks.core.decision import Checklist, decide
from checks.core.evidence import Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.expectations.adapters import read_distribution
from checks.expectations.averages import Average, named_quantity
from checks.expectations.calls import at_each
from checks.expectations.check import check_of, describe_agreement, measure_of, wrong_expectation
from checks.expectations.comparison import PRECISION, compare
from checks.expectations.scores import REPLICATES
from checks.expectations.vector import average_of_draws, panels_of_draws
from checks.findings import expectations as codes
from checks.findings.finding import FindingError
from checks.model.density import Density
from checks.model.variables import data_of, function_of
from checks.posterior.reference import ReferencePosterior

_DRAWS, _CHAIN_DRAWS = 2**16, 2000
_MOST_R_HAT = 1.02
_PICTURED = 3


class PosteriorMeasure:
    """Averages of functions of a model's variables, by the most accurate method that applies."""

    def __init__(self, density: Density, rng: np.random.Generator) -> None:
        self.density, self._rng = density, rng
        self.reference = ReferencePosterior(density, rng)
        self.draws: Points | None = None
        if why := self.reference.improper:
            raise FindingError(codes.EXPECTATION_NOT_COMPUTABLE("the posterior", detail=why))

    def average(self, function: Callable[[Points], Array], reads: list[str]) -> Average:
        """Return the expectation of a function of the variables in `reads`."""
        best = None
        for found in self._averages(function, reads):
            if best is None or np.max(found.error) < np.max(best.error):
                best = found
            if np.all(best.error <= 100 * PRECISION * best.size):
                break
        assert best is not None
        return best

    def logpdf(self, points: Points) -> Array:
        """Return the normalised log density of the posterior."""
        if derived := self.reference.derived:
            return log_density(derived.joint, points)
        if grid := self.reference.grid:
            return self.density(points) - grid.log_total
        detail = "the entropy needs the evidence, and this model is too large to integrate"
        raise FindingError(codes.EXPECTATION_NOT_COMPUTABLE("the entropy", detail=detail))

    def _averages(self, function: Callable[[Points], Array], reads: list[str]) -> Iterator[Average]:
        """Yield the expectation by each method that applies, the most accurate first."""
        derived = self.reference.derived
        if derived and len(reads) == 1 and reads[0] in derived:
            law = derived[reads[0]]
            measure = measure_of(read_distribution(law), law, self._rng)
            yield measure.average(lambda x: function({reads[0]: x}))
        if grid := self.reference.grid:
            values = function(grid.points)
            pairs = np.array([grid.mean(column) for column in values.reshape(len(values), -1).T])
            value, error = (column.reshape(values.shape[1:]) for column in pairs.T)
            size = np.tensordot(grid.weights, abs(values), 1)
            # Where the function jumps, rules of different fineness can agree by chance.
            steps = len(np.unique(values)) < len(values) / 100 and not self.density.space.discrete
            error = 10 * error + (2 * grid.weights.max() ** (1 / self.density.space.dim)) * steps
            yield Average(
                value, np.nan_to_num(error, nan=np.inf, posinf=np.inf), size, "quadrature"
            )
        if derived:
            self.draws = self.draws or derived.joint.rvs(_DRAWS, rng=self._rng)
            yield average_of_draws(function(self.draws), "Monte Carlo")
        elif not grid:
            self.draws = self.draws or self._chains()
            yield average_of_draws(function(self.draws), "MCMC")

    def _chains(self) -> Points:
        """Return independent chains from PyMC's default sampler, end to end, if they have mixed."""
        import arviz
        import pymc as pm

        tree = pm.sample(
            _CHAIN_DRAWS,
            chains=REPLICATES,
            cores=1,
            model=self.density.model,
            random_seed=self._rng,
            quiet=True,
            compute_convergence_checks=False,
        )
        r_hats = arviz.rhat(tree, var_names=self.density.names)
        worst = max(float(np.nanmax(r_hats[name].values)) for name in self.density.names)
        divergences = int(np.sum(tree.sample_stats.get("diverging", 0)))
        if not worst <= _MOST_R_HAT or divergences:
            detail = (
                "the model is too large to integrate, and MCMC cannot be trusted on it (R-hat "
                f"{worst:.3f}, {divergences} divergences): reparameterise it, or make it smaller"
            )
            raise FindingError(codes.EXPECTATION_NOT_COMPUTABLE("the posterior", detail=detail))
        return pool({name: tree.posterior[name].values for name in self.density.names})


class _OneVariable:
    """The posterior of a model's only variable, as a `Measure`."""

    def __init__(self, posterior: PosteriorMeasure) -> None:
        self._posterior, self._name = posterior, posterior.density.names[0]

    def average(self, function: Callable[[Array], Array]) -> Average:
        return self._posterior.average(lambda points: function(points[self._name]), [self._name])

    def logpdf(self, x: Array) -> Array:
        return self._posterior.logpdf({self._name: x})


@np.errstate(all="ignore")
def judge_posterior_expectation(
    problem: Problem[Density], policy: Policy, function: Any, value: Any
) -> Outcome:
    """Hold a claimed value, or a function of the data, to an expectation under the posterior."""
    assert problem.model is not None
    density, rng = problem.model, np.random.default_rng(policy.seed)
    subject = f"the posterior {function if isinstance(function, str) else 'expectation'}"
    checklist, data = Checklist([subject]), data_of(density.model)
    claimed = caller(value)(Values(data)) if callable(value) else value
    posterior = PosteriorMeasure(density, rng)
    found = compare(claimed, _truth(posterior, function, data), typed=not callable(value))
    detail = found.describe(subject)
    if found.passed:
        checklist.confirm(subject, describe_agreement(subject, found))
    elif found.passed is None:
        checklist.report(codes.EXPECTATION_NOT_COMPUTABLE(subject, detail=detail))
    else:
        checklist.report(wrong_expectation(subject, found, detail))
    if callable(value):
        checklist.exclude("only the model's own data were tried")
    checks = [check_of(subject, found, detail)]
    return Outcome(decide(checklist), {"checks": checks}, panels=partial(_panels, posterior, rng))


def _truth(posterior: PosteriorMeasure, function: Any, data: Points) -> Average:
    density = posterior.density
    if function == "entropy":
        return posterior.average(lambda points: -posterior.logpdf(points), density.names)
    if isinstance(function, str):
        return named_quantity(_OneVariable(posterior), function)
    if isinstance(function, np.ufunc):
        return _OneVariable(posterior).average(function)
    derived = {v.name: v for v in density.model.deterministics if v.name in required(function)}
    computed = {name: function_of(density, variable) for name, variable in derived.items()}
    named = [name for name in required(function) if name in density.names]
    if len(density.names) == 1 and len(required(function)) == 1 and not (named or derived):
        call: Callable[..., Any] = caller(function, sole=True)
        data = {}
    else:
        call = caller(function)
    reads = named if named and not derived else density.names

    def at(point: Mapping[str, Any]) -> Any:
        return call(Values({**data, **point}))

    def over(points: Points) -> Array:
        return at_each(at, {**points, **{name: f(points) for name, f in computed.items()}})

    return posterior.average(over, reads)


def _panels(posterior: PosteriorMeasure, rng: np.random.Generator) -> list[Panel]:
    draws = posterior.draws or posterior.reference.draws(_DRAWS) or {}
    first = list(draws.items())[:_PICTURED]
    return [panel for name, each in first for panel in panels_of_draws(name, each, each, rng)]
