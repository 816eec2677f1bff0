"""Site occupancy: binomial detections at the sites that are occupied, and none at the others.

Model
-----
    zᵢ | ψ ~ Bernoulli(ψ)
    yᵢ | zᵢ, p ~ Binomial(Kᵢ, zᵢp)
    p ~ Beta(α, β)
    ψ ~ Beta(a, b)

Update
------
The D sites with detections are occupied:

    α' = α + Σyᵢ,  β' = β + Σ(Kᵢ − yᵢ) over those sites,  a' = a + D

The E sites with none are kept in `empty`. If N(j, m) sets of j of them have m visits in all
(with equal visits, N(j, jK) = C(E, j)), the posterior is the finite mixture

    Σ w(j, m) Beta(p; α', β' + m) Beta(ψ; a' + j, b + E − j)
    w(j, m) ∝ N(j, m) B(α', β' + m) B(a' + j, b + E − j)

Predictive
----------
The same mixture of zero-inflated beta-binomials: BetaBinomial(K, α', β' + m) with probability
(a' + j) / (a' + b + E), and otherwise 0.

Evidence
--------
    ∏ C(Kᵢ, yᵢ) × Σ N(j, m) B(α', β' + m) B(a' + j, b + E − j) / (B(α, β) B(a, b))

Source
------
The likelihood is that of MacKenzie et al., "Estimating site occupancy rates when detection
probabilities are less than one", Ecology 83 (2002).

Example
-------
>>> prior = ZeroInflatedBinomialModel(alpha=1, beta=1, psi_alpha=1, psi_beta=1)
>>> posterior = prior.update(successes=[2, 0, 1, 0, 0], trials=3)
>>> print(f"{posterior['psi'].mean():.4f}")
0.5483
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Seed, Size, as_shape, choose
from closed_form.base.model import hyperparameter
from closed_form.base.occupancy import OccupancyModel, merged
from closed_form.constraints import POSITIVE
from closed_form.distributions.beta import Beta
from closed_form.distributions.components import members
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.numerics.integrals import log_beta_ratio
from closed_form.numerics.weights import draw_labels, log_sum


class ZeroInflatedBinomialModel(OccupancyModel):
    """Detection p ~ Beta(alpha, beta) and occupancy psi ~ Beta(psi_alpha, psi_beta)."""

    psi_alpha: Array = hyperparameter(POSITIVE)
    psi_beta: Array = hyperparameter(POSITIVE)
    parameters = ("p", "psi")

    def _log_occupancy(self, occupied: Array, vacant: Array) -> Array:
        return log_beta_ratio(self.psi_alpha[..., None], self.psi_beta[..., None], occupied, vacant)

    def _detected(self, sites: Array) -> dict[str, Array]:
        return {"psi_alpha": self.psi_alpha + sites}

    def _psi_given(self, occupied: Array) -> Beta:
        # In a batch, a count beyond one member's empty sites has no weight there.
        vacant = np.maximum(self.empty.sum(axis=-1, keepdims=True) - occupied, 0)
        return Beta(self.psi_alpha[..., None] + occupied, self.psi_beta[..., None] + vacant)

    def _occupancy(self, log_weights: Array) -> Mixture:
        occupied, logs = merged(self._terms.occupied, log_weights)
        return Mixture(self._psi_given(occupied), log_weights=logs)

    def _marginal(self, name: str) -> Law:
        return self._detection() if name == "p" else self._occupancy(self._log_weights)

    def _joint(self) -> Joint:
        return _Joint(self)


class _Joint(Joint):
    """p, then psi given p. Draws and the density have routes that need no weights given p."""

    def __init__(self, model: ZeroInflatedBinomialModel) -> None:
        terms, self._model = model._terms, model
        rest = terms.log_ways + model._log_occupancy(terms.occupied, model._vacant)

        def psi(p: Array) -> Mixture:
            return model._occupancy(rest + special.xlog1py(terms.visits, -np.expand_dims(p, -1)))

        super().__init__(p=model._detection(), psi=psi)

    def logpdf(self, values: Mapping[str, ArrayLike]) -> Array:
        model, (p, psi) = self._model, (self._value(values, name) for name in self.names)
        seen = Beta(model.alpha, model.beta).logpdf(p)
        seen = seen + Beta(model.psi_alpha, model.psi_beta).logpdf(psi)
        visits = np.flatnonzero(model.empty.any(axis=tuple(range(model.empty.ndim - 1)))) + 1
        with np.errstate(all="ignore"):
            missed = np.log(psi)[..., None] + visits * np.log1p(-p)[..., None]
            logs = np.logaddexp(np.log1p(-psi)[..., None], missed)
            unseen = (model.empty[..., visits - 1] * logs).sum(axis=-1)
            return choose(seen == -np.inf, seen, seen + unseen - log_sum(model._log_weights))

    def rvs(self, size: Size = None, rng: Seed = None) -> dict[str, Array]:
        model, generator = self._model, np.random.default_rng(rng)
        logs = model._log_weights - log_sum(model._log_weights)[..., None]
        labels = draw_labels(logs, as_shape(size) + model.batch_shape, generator)
        p = Beta(model.alpha[..., None], model.beta[..., None] + model._terms.visits)
        laws = {"p": p, "psi": model._psi_given(model._terms.occupied)}
        return {name: members(law, labels).rvs(rng=generator) for name, law in laws.items()}
