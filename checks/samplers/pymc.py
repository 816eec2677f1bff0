"""PyMC's entry points, called as its users call them. They compile the model on every call."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods import metropolis
from pymc.step_methods.compound import Competence
from pymc.variational.opvi import ObjectiveFunction

from checks.core.arrays import pool, split
from checks.core.draws import Draws
from checks.samplers.base import NotApplicable, populations_for, require_continuous
from checks.samplers.options import choice, keywords, require_known, split_options
from checks.samplers.target import Target

# Cases already run side by side, and the checks make their own tests of convergence.
_QUIETLY = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}
_PRIOR_TRIALS = 32
_PROPOSALS = {
    name: getattr(metropolis, name)
    for name in vars(metropolis)
    if name.endswith("Proposal") and name != "Proposal"
}
STEPS = (
    "NUTS",
    "HamiltonianMC",
    "Slice",
    "Metropolis",
    "DEMetropolis",
    "DEMetropolisZ",
    "BinaryMetropolis",
    "BinaryGibbsMetropolis",
    "CategoricalGibbsMetropolis",
)
_NUTS_SAMPLERS = ("pymc", "nutpie", "numpyro", "blackjax")
_METHODS = ("advi", "fullrank_advi", "svgd", "asvgd")
_SUPPLIED = {"model", "vars", "random_seed", "rng"}


class PmSample:
    """A sampler that calls `pm.sample`.

    With `step`, options that `pm.sample` does not name go to that step method. The step takes the
    variables that it can, and `pm.sample` assigns its usual steps to the rest.
    """

    def __init__(self, step: str | None = None, **options: Any) -> None:
        if options.get("nuts_sampler"):
            given = options["nuts_sampler"]
            options["nuts_sampler"] = choice("PyMC", "nuts_sampler", given, _NUTS_SAMPLERS)
        self.step: Any = step if step is None else getattr(pm, choice("PyMC", "step", step, STEPS))
        if self.step is None:
            # It passes other options to NUTS, or by a step's name to that step.
            known = keywords(pm.sample, pm.NUTS) | {getattr(pm, name).name for name in STEPS}
            require_known("pm.sample", options, known - _SUPPLIED)
            self._options, own = options, dict[str, Any]()
        else:
            known = keywords(pm.sample, self.step) - _SUPPLIED
            require_known(f"pm.sample with {self.step.__name__}", options, known)
            self._options, own = split_options(options, pm.sample)
            if "tune" in self._options and "tune" in keywords(self.step):
                own["tune"] = self._options.pop("tune")  # No number of steps, but what to tune.
        self.step_options = _as_objects(own)

    def __call__(
        self, target: Target, *, draws: int, tune: int | None = None, chains: int, seed: int
    ) -> Draws:
        # pm.sample writes into the dicts among its arguments.
        options = _QUIETLY | {"quiet": True, "tune": tune} | deepcopy(self._options)
        if options.get("nuts_sampler"):
            require_continuous(target)
        if self.step is not None:
            options["step"] = self._untuned_step(target)
        if self.step is pm.DEMetropolis and chains <= target.dim:
            chains = 2 * target.dim  # Its moves span only the differences between the chains.
        tree = pm.sample(draws, chains=chains, random_seed=seed, model=target.model, **options)
        library = tree["posterior"].attrs.get("inference_library", "pymc")
        route = "pm.sample" if library == "pymc" else f"pm.sample, with {library}"
        return Draws.from_datatree(tree, route)

    def _untuned_step(self, target: Target) -> Any:
        """Return the step method, on the variables that it can update, as if newly built."""
        kind, model = self.step, target.model
        if kind in (pm.DEMetropolis, pm.DEMetropolisZ):
            require_continuous(target, "PyMC sizes its proposals for all the variables")
        gradient = (
            [target.density.differentiable] if "has_grad" in keywords(kind.competence) else []
        )
        able = [
            rv for rv in model.free_RVs if kind.competence(rv, *gradient) != Competence.INCOMPATIBLE
        ]
        if not able:
            raise NotApplicable(f"{kind.__name__} can update none of the model's variables")

        def build() -> tuple[Any, Any]:
            step = kind(able, model=model, **self.step_options)
            return step, step.sampling_state

        step, untuned = target.once_for_data(self, build)
        step.sampling_state = untuned
        return step


class PmSampleSmc:
    """A sampler that runs `pm.sample_smc` as independent populations, and keeps their evidence."""

    def __init__(self, kernel: str = "IMH", **options: Any) -> None:
        kind = getattr(pm.smc, choice("pm.sample_smc", "kernel", kernel, ("IMH", "MH")))
        require_known("pm.sample_smc", options, keywords(pm.sample_smc, kind) - _SUPPLIED)
        self._options = _QUIETLY | options | {"kernel": kind}

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_continuous(target, "its proposals are continuous")
        target.prior_starts(_PRIOR_TRIALS, seed)  # PyMC would go on from NaNs.
        populations, particles = populations_for(target, draws, chains)
        tree = pm.sample_smc(
            particles, chains=populations, random_seed=seed, model=target.model, **self._options
        )
        stages = tree["sample_stats"]["log_marginal_likelihood"].values
        return replace(
            Draws.from_datatree(tree["posterior"], "pm.sample_smc"),
            ordered=False,
            log_evidence=np.array([np.ravel(estimates)[-1] for estimates in stages], dtype=float),
        )


class PmFit:
    """A sampler that calls `pm.fit`, and draws from the approximation that it returns."""

    def __init__(self, method: str = "advi", **options: Any) -> None:
        known = keywords(pm.fit, pm.ADVI.fit, ObjectiveFunction.step_function) - _SUPPLIED
        require_known("pm.fit", options, known)
        method = choice("pm.fit", "method", method, _METHODS)
        self._options = {"progressbar": False, "method": method} | options

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_continuous(target)
        approximation = pm.fit(model=target.model, random_seed=seed, **self._options)
        with target.model:
            tree = approximation.sample(chains * draws, random_seed=seed + 1)
        return Draws(split(pool(Draws.from_datatree(tree).values), chains), route="pm.fit")


def _as_objects(options: dict[str, Any]) -> dict[str, Any]:
    """Convert a step method's literal options to the objects that it takes."""
    arguments = dict(options)
    if "proposal_dist" in options:
        proposal = choice("PyMC", "proposal_dist", options["proposal_dist"], _PROPOSALS)
        arguments["proposal_dist"] = _PROPOSALS[proposal]
    if "S" in options:
        arguments["S"] = np.array(options["S"], dtype=float, ndmin=1)
    return arguments
