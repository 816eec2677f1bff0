"""Probit regression under a unified skew-normal prior, of which the normal prior is a case.

Model
-----
    yᵢ | β ~ Bernoulli(Φ(xᵢᵀβ)), where xᵢ is a row of X
    p(β) = φ(β; mean ξ, cov Ω) Φ(c + Dβ; noise Γ) / Φ(c + Dξ; Γ + D Ω Dᵀ)

Φ(·; Γ) is the distribution function of MultivariateNormal(0, Γ). With no rows in the skew D, the
prior is normal. Each row of D counts as one success already seen at that row.

Update
------
Each observation adds the row (2yᵢ − 1) xᵢ to D, a 0 to the offset c, and a 1 to the diagonal of Γ.

Predictive
----------
    P(y = 1) = E Φ(xᵀβ)

Evidence
--------
    Φ(c' + D'ξ; Γ' + D' Ω D'ᵀ) / Φ(c + Dξ; Γ + D Ω Dᵀ)

Each Φ is an integral with a dimension for each row. `evidence_error` bounds the quadrature's error.

Source
------
Durante 2019, "Conjugate Bayes for probit regression via unified skew-normal distributions",
Biometrika 106, arXiv:1802.09565.

Example
-------
>>> posterior = ProbitRegressionModel(mean=[0], cov=[[1]]).update(X=[[1], [1]], y=[1, 1])
>>> print(posterior.predictive([1]).pmf(1).round(3))
0.75
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.constraints import BINARY, COUNT, REAL, require
from closed_form.core.observations import Observations
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.multivariate.reading import design, new_rows
from closed_form.multivariate.regression import RegressionModel
from closed_form.numerics.matrices import POSITIVE_DEFINITE, diagonal
from closed_form.probit.laws import ProbitOutcomes, UnifiedSkewNormal, require_few


class ProbitRegressionModel(RegressionModel):
    """beta ~ UnifiedSkewNormal(mean, cov, skew, offset, noise); without `skew`, it is normal."""

    mean: Array = hyperparameter(REAL.vector)
    cov: Array = hyperparameter(POSITIVE_DEFINITE)
    skew: Array = hyperparameter(REAL.matrix, default=None)
    offset: Array = hyperparameter(REAL.vector, default=None)
    noise: Array = hyperparameter(REAL.matrix, default=None)
    parameters = ("beta",)

    @classmethod
    def from_sun(
        cls,
        *,
        xi: ArrayLike,
        Omega: ArrayLike,
        Delta: ArrayLike,
        gamma: ArrayLike,
        Gamma: ArrayLike,
    ) -> Self:
        """Return the prior in the form SUN(ξ, Ω, Δ, γ, Γ) of Arellano-Valle and
        Azzalini, which Durante uses.
        """
        mean, cov = REAL.vector.check("xi", xi), POSITIVE_DEFINITE.check("Omega", Omega)
        cross = np.sqrt(diagonal(cov))[..., None] * REAL.matrix.check("Delta", Delta)
        skew = np.linalg.solve(cov, cross).mT
        noise = POSITIVE_DEFINITE.check("Gamma", Gamma) - skew @ cross
        rule = "small enough that Gamma − Deltaᵀ corr(Omega)⁻¹ Delta is positive definite"
        require(POSITIVE_DEFINITE.test(noise), "Delta", np.asarray(Delta), rule)
        offset = REAL.vector.check("gamma", gamma) - np.matvec(skew, mean)
        return cls(mean=mean, cov=cov, skew=skew, offset=offset, noise=noise)

    @property
    def sun(self) -> dict[str, Array]:
        """The arguments of `from_sun`."""
        cross = self.cov @ self.skew.mT
        latent = self.noise + self.skew @ cross
        sd = np.sqrt(diagonal(latent))
        return {
            "xi": self.mean,
            "Omega": self.cov,
            "Delta": cross / np.sqrt(diagonal(self.cov))[..., None] / sd[..., None, :],
            "gamma": (self.offset + np.matvec(self.skew, self.mean)) / sd,
            "Gamma": latent / sd[..., None] / sd[..., None, :],
        }

    def _checked(self, values: dict[str, Any]) -> dict[str, Array]:
        return super()._checked(UnifiedSkewNormal(**self.hyperparameters | values).params)

    @cached_property
    def _law(self) -> UnifiedSkewNormal:
        return UnifiedSkewNormal(**self.hyperparameters)

    def _joint(self) -> Joint:
        return Joint(beta=self._law)

    def _rows(self, X: ArrayLike, y: ArrayLike, by: ArrayLike | None) -> tuple[Observations, Array]:
        """Return the data, and their signed rows. Rows of zeros pad the groups to one size."""
        data = self._read(by, **design(X, y, self.predictors, BINARY))
        require_few(int(np.max(data.count, initial=0)))
        rows = data.columns[0] * (2 * data.columns[1] - 1)[..., None] + 0.0
        if data.codes is None:
            return data, rows
        sizes = np.bincount(data.codes, minlength=len(data.labels or ()))
        padded = np.zeros((*rows.shape[:-2], len(sizes), sizes.max(initial=0), self.predictors))
        filled = np.arange(padded.shape[-2]) < sizes[:, None]
        padded[..., filled, :] = rows[..., np.argsort(data.codes, kind="stable"), :]
        return data, padded

    def update(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after outcomes `y`, each 0 or 1, at the rows of `X`."""
        data, rows = self._rows(X, y, by)
        return self._with(**self._law.selected(rows)).labelled(data.labels)

    def update_from_summary(self, X: ArrayLike, successes: ArrayLike, trials: ArrayLike) -> Self:
        """Return the posterior given the successes in so many trials at each row of `X`."""
        (rows, _), (wins, _) = design(X, successes, self.predictors, COUNT, "successes").values()
        total = COUNT.check("trials", trials)
        require(wins <= total, "successes", wins, "at most trials", trials=total)
        counts = np.stack(np.broadcast_arrays(wins, total - wins), -1)
        ends = counts.reshape(*counts.shape[:-2], -1).cumsum(axis=-1)
        require_few(longest := int(ends.max(initial=0)))
        # Row 2i is a success at X[i] and row 2i + 1 a failure; past the end, the padding is zero.
        slots = np.arange(longest)[:, None]
        covered = np.diff(slots < ends[..., None, :], axis=-1, prepend=False) * 1.0
        return self._with(**self._law.selected((covered[..., ::2] - covered[..., 1::2]) @ rows))

    def log_evidence(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y | X)."""
        data, rows = self._rows(X, y, by)
        return self._law.log_mean_likelihood(rows, data.count)[0]

    def evidence_error(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return a bound on the absolute error of `log_evidence`."""
        data, rows = self._rows(X, y, by)
        return self._law.log_mean_likelihood(rows, data.count)[1]

    def predictive(self, X: ArrayLike) -> Law:
        """Return the distribution of the outcome at one flat row, or the joint distribution of
        those at a matrix's rows.
        """
        rows, single = new_rows(X, self.predictors)
        return self._law.outcome(rows[0]) if single else ProbitOutcomes(self._law, rows)
