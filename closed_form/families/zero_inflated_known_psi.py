"""Zero-inflated binomial counts when the share of occupied sites is known.

Model
-----
    zᵢ ~ Bernoulli(ψ), for a known ψ
    yᵢ | zᵢ, p ~ Binomial(Kᵢ, zᵢp)
    p ~ Beta(α, β)

Update
------
The D sites with detections are occupied:

    α' = α + Σyᵢ,  β' = β + Σ(Kᵢ − yᵢ) over those sites

The E sites with none are kept in `empty`. If N(j, m) sets of j of them have m visits in all
(with equal visits, N(j, jK) = C(E, j)), the posterior is the finite mixture

    Σ w(j, m) Beta(p; α', β' + m)
    w(j, m) ∝ N(j, m) ψʲ (1 − ψ)^(E − j) B(α', β' + m)

Predictive
----------
With probability ψ, the same mixture of BetaBinomial(K, α', β' + m); otherwise 0.

Evidence
--------
    ∏ C(Kᵢ, yᵢ) × Σ N(j, m) ψ^(D + j) (1 − ψ)^(E − j) B(α', β' + m) / B(α, β)

Source
------
The likelihood is that of MacKenzie et al., "Estimating site occupancy rates when detection
probabilities are less than one", Ecology 83 (2002).

Example
-------
>>> prior = ZeroInflatedKnownPsiModel(alpha=1, beta=1, psi=0.6)
>>> print(f"{prior.predictive(trials=3).pmf(0):.2f}")
0.55
"""

from scipy import special

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.base.occupancy import OccupancyModel
from closed_form.constraints import Constraint
from closed_form.distributions.joint import Joint


class ZeroInflatedKnownPsiModel(OccupancyModel):
    """Detection p ~ Beta(alpha, beta), at sites occupied with the known probability psi."""

    psi: Array = hyperparameter(Constraint("above 0 and at most 1", lambda x: (x > 0) & (x <= 1)))
    parameters = ("p",)

    def _log_occupancy(self, occupied: Array, vacant: Array) -> Array:
        psi = self.psi[..., None]
        return special.xlogy(occupied, psi) + special.xlog1py(vacant, -psi)

    def _joint(self) -> Joint:
        return Joint(p=self._detection())
