"""Log-normal data with unknown mean and variance of the logs.

Model
-----
    yᵢ | μ, σ² ~ LogNormal(μ, σ²)
    μ | σ² ~ Normal(m, σ² / κ)
    σ² ~ InverseGamma(shape a, scale b)

The prior counts as κ logs with mean m, and 2a with sum of squared deviations 2b.

Update
------
That of the normal family, on the logs. With x̄ their mean and S = Σ(log yᵢ − x̄)²:

    κ' = κ + n
    m' = (κm + nx̄) / (κ + n)
    a' = a + n / 2
    b' = b + S / 2 + κn (x̄ − m)² / (2 (κ + n))

Predictive
----------
    log y ~ StudentT(df = 2a, loc = m, scale² = b (1 + 1 / κ) / a)

The mean of y is infinite, so use its median.

Evidence
--------
    ∏ (1 / yᵢ) × (2π)^(−n / 2) √(κ / κ') × bᵃ Γ(a') / (Γ(a) b'^a')

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.3.

Example
-------
>>> posterior = LogNormalModel.reference().update(y=[1, 10, 100])
>>> print(f"{posterior.predictive().median():.1f}")
10.0
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import POSITIVE, REAL
from closed_form.distributions.transformed import LogStudentT
from closed_form.families.normal import NormalModel


class LogNormalModel(NormalModel):
    """`NormalModel` for the logs of positive data; `update_from_summary` summarises the logs."""

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after positive observations `y`."""
        return super().update(np.log(POSITIVE.check("y", y)), by=by)

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y), a density in y and not in log y."""
        logs = np.log(POSITIVE.check("y", y))
        data = self._read(by, y=(logs, REAL))
        return super().log_evidence(logs, by=by) - data.sum(*data.columns)

    def predictive(self) -> LogStudentT:
        """Return the distribution of a new observation."""
        return LogStudentT(**super().predictive().params)
