"""What the families whose normalising constant needs quadrature have in common.

Such a family declares its unnormalised density in `_declare`. Its update is still exact: only
the constant is numerical.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array
from closed_form.base.model import ConjugateModel
from closed_form.distributions.axis import Axis
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.normalised import Normalised, Step
from closed_form.distributions.numerical import LIMIT, NumericalLaw
from closed_form.numerics.quadrature import Integrals


class NumericalModel(ConjugateModel):
    """A conjugate model that is normalised numerically."""

    @abstractmethod
    def _declare(self) -> Normalised:
        """Return the density of the parameters."""

    @cached_property
    def _density(self) -> Normalised:
        density = self._declare()
        if not (good := np.asarray(density.error < LIMIT)).all():
            which = self.at(np.unravel_index(good.argmin(), good.shape)) if good.ndim else self
            raise ValueError(
                f"{which!r} is improper (its density has no finite integral), or so rough or so "
                f"near to improper that float64 cannot find the integral to {LIMIT:g}"
            )
        return density

    @property
    def log_normaliser(self) -> Array:
        """The log of the integral of the unnormalised density."""
        return self._density.log_total

    @property
    def error(self) -> Array:
        """A bound on the absolute error of `log_normaliser`."""
        return self._density.error

    def evidence_error(self, *data: Any, **named: Any) -> Array:
        """Return a bound on the absolute error of `log_evidence` of the same arguments."""
        return self.error + self.update(*data, **named).error

    def _joint(self) -> Joint:
        return self._density.joint()

    def _marginal(self, name: str) -> Law:
        return self._density.marginal(name)

    def _log_ratio(self, posterior: Self) -> Array:
        return posterior.log_normaliser - self.log_normaliser

    def _predictive(
        self, step: Step, axis: Axis, kind: type[NumericalLaw] = NumericalLaw, **placing: Array
    ) -> NumericalLaw:
        """Return the distribution of a new observation.

        `step` takes it on the real line of `axis`.
        """
        quick, exact, rows, error = self._density.predictive(step)
        table = Integrals(quick, [rows])
        return kind("a new observation", table, axis, density=exact, error=error, **placing)
