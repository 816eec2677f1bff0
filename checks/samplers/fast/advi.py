"""PyMC's mean-field ADVI, compiled once and started at the mode."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
from pymc.pytensorf import reseed_rngs
from pytensor.tensor.random.type import RandomGeneratorType

from checks.core.arrays import Array
from checks.core.draws import Draws
from checks.samplers.laplace import mode_of

if TYPE_CHECKING:
    from checks.samplers.target import Target

_ADVI_STEPS_A_TUNE = 20
"""Gives PyMC's default of 10,000 steps at our default warm-up."""


def sample(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
    """Fit from the mode, and draw from the fit. From PyMC's start its steps may not arrive."""
    rng = np.random.default_rng(seed)
    mode, cov = mode_of(target, rng)
    sd = np.diag(np.linalg.inv(cov)) ** -0.5
    mean, sd = target.once(_Advi, lambda: _Advi(target)).fit(
        mode, sd, _ADVI_STEPS_A_TUNE * tune, seed
    )
    x = rng.normal(mean, sd, size=(chains, draws, target.dim))
    return Draws(target.constrain(x), route="PyMC's ADVI step, compiled once, from the mode")


class _Advi:
    """PyMC's optimisation step, compiled once and rewound for each fit."""

    def __init__(self, target: Target) -> None:
        inference = pm.ADVI(model=target.model)
        (group,) = inference.approx.groups
        self._mean, self._rho = group.params_dict["mu"], group.params_dict["rho"]
        self._order = np.r_[*(group.ordering[value.name][1] for value in target.model.value_vars)]
        self._step = inference.objective.step_function(score=True)
        state = [given.variable for given in self._step.maker.inputs if given.update is not None]
        self._generators = [s for s in state if isinstance(s.type, RandomGeneratorType)]
        self._fresh = {s: s.get_value() for s in state if s not in self._generators}

    def fit(self, mean: Array, sd: Array, steps: int, seed: int) -> tuple[Array, Array]:
        """Return the means and sds after `steps` steps of optimisation from the given ones."""
        for variable, value in self._fresh.items():
            variable.set_value(value)
        reseed_rngs(self._generators, seed)
        places = np.argsort(self._order)
        self._mean.set_value(mean[places])
        self._rho.set_value((sd + np.log(-np.expm1(-sd)))[places])  # sd is softplus(rho).
        for _ in range(steps):
            self._step()
        mean, rho = self._mean.get_value()[self._order], self._rho.get_value()[self._order]
        return mean, np.logaddexp(0, rho)
