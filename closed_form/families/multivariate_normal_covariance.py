"""Normal vectors with known mean, under an inverse Wishart prior on the covariance.

Model
-----
    yᵢ | Σ ~ MultivariateNormal(μᵢ, Σ), in d dimensions
    Σ ~ InverseWishart(df ν, scale Ψ), for any real ν > d − 1; that is, Σ⁻¹ ~ Wishart(ν, Ψ⁻¹)

The prior counts as ν observations with scatter matrix Ψ.

Update
------
    ν' = ν + n
    Ψ' = Ψ + Σᵢ (yᵢ − μᵢ)(yᵢ − μᵢ)ᵀ

Predictive
----------
    y ~ MultivariateT(df = ν − d + 1, loc = μ, scale = Ψ / (ν − d + 1))

Evidence
--------
    π^(−nd / 2) Γ_d(ν' / 2) det(Ψ)^(ν / 2) / (Γ_d(ν / 2) det(Ψ')^(ν' / 2))

Source
------
Hoff, A First Course in Bayesian Statistical Methods, section 7.3.

Example
-------
>>> prior = MultivariateNormalCovarianceModel(df=2.5, scale=[[1, 0], [0, 1]])
>>> prior.update(y=[[1, 2], [3, 2]], mu=[1, 1])["cov"]
InverseWishart(df=4.5, scale=[[5, 2], [2, 3]])
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, POSITIVE, REAL
from closed_form.core.labels import Labels
from closed_form.distributions.joint import Joint
from closed_form.distributions.multivariate import MultivariateT
from closed_form.multivariate.covariance import CovarianceModel
from closed_form.multivariate.reading import CHECKED, vectors
from closed_form.multivariate.sample import Sample
from closed_form.numerics.matrices import (
    POSITIVE_DEFINITE,
    SEMIDEFINITE,
    require_size,
    semidefinite_root,
)


class MultivariateNormalCovarianceModel(CovarianceModel):
    """cov ~ InverseWishart(df, scale), for normal vectors with known mean."""

    df: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE_DEFINITE)
    parameters = ("cov",)

    @classmethod
    def reference(cls, size: int = 0) -> Self:
        """Return the improper prior p(Σ) ∝ det(Σ)^(−(d + 1) / 2).

        The first data fix its `size` d.
        """
        return cls._unchecked(df=0, scale=np.zeros((size, size)), _root=np.zeros((size, size)))

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth."""
        return {"n": self.df, "scatter": self.scale}

    def _joint(self) -> Joint:
        return Joint(cov=self._covariance())

    def _rows(
        self, y: ArrayLike, mu: ArrayLike, by: ArrayLike | None
    ) -> tuple[Array, Array, Labels | None]:
        """Return the count, a root of Ψ' − Ψ, and the groups."""
        rows = vectors("y", y, self.size)
        centre = _centre(mu, rows.shape[-1])
        data = self._read(by, y=(rows, CHECKED.vector), mu=(centre, CHECKED.vector))
        sample = Sample.of([np.subtract(*data.columns)], data.codes, data.labels)
        return sample.weight, sample.rows_about(0.0), data.labels

    def update(self, y: ArrayLike, mu: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`, one a row, with known mean `mu`."""
        n, rows, labels = self._rows(y, mu, by)
        return self._update(n, rows).labelled(labels)

    def update_from_summary(self, n: ArrayLike, scatter: ArrayLike) -> Self:
        """Return the posterior given a sample's size and Σᵢ (yᵢ − μᵢ)(yᵢ − μᵢ)ᵀ."""
        rows = semidefinite_root(SEMIDEFINITE.check("scatter", scatter))
        return self._update(COUNT.check("n", n), rows)

    def _update(self, n: Array, rows: Array) -> Self:
        if not self.size:
            return self.reference(rows.shape[-1])._update(n, rows) if rows.shape[-1] else self
        require_size("scatter", rows, self.size, "the prior")
        return self._with(**self._scatter(n, rows))

    def log_evidence(self, y: ArrayLike, mu: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        return self._log_wishart_ratio(*self._rows(y, mu, by)[:2])

    def predictive(self, mu: ArrayLike) -> MultivariateT:
        """Return the distribution of a new observation with mean `mu`."""
        df, scale = self._student(1.0)
        return MultivariateT(df, _centre(mu, self.size), scale)

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(mu)`; many draws give a batch."""
        mu = _centre(design["mu"], self.size)
        return self.update(np.expand_dims(value, -2), mu[..., None, :])


def _centre(mu: ArrayLike, size: int) -> Array:
    centre = REAL.check("mu", mu)
    centre = centre if centre.ndim else np.full(size, centre)
    require_size("mu", centre, size, "the observations")
    return centre
