"""Normal vectors with unknown mean and covariance, under a normal-inverse-Wishart prior.

Model
-----
    yᵢ | μ, Σ ~ MultivariateNormal(μ, Σ), in d dimensions
    μ | Σ ~ MultivariateNormal(m, Σ / κ)
    Σ ~ InverseWishart(df ν, scale Ψ), for any real ν > d − 1

The prior counts as κ observations with mean m, and ν with scatter matrix Ψ.

Update
------
With ȳ the mean of the n observations and S = Σᵢ (yᵢ − ȳ)(yᵢ − ȳ)ᵀ:

    κ' = κ + n
    m' = (κm + nȳ) / (κ + n)
    ν' = ν + n
    Ψ' = Ψ + S + κn (ȳ − m)(ȳ − m)ᵀ / (κ + n)

Predictive
----------
    y ~ MultivariateT(df = ν − d + 1, loc = m, scale = Ψ (1 + 1 / κ) / (ν − d + 1))

Evidence
--------
    π^(−nd / 2) (κ / κ')^(d / 2) × Γ_d(ν' / 2) det(Ψ)^(ν / 2) / (Γ_d(ν / 2) det(Ψ')^(ν' / 2))

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.6.

Example
-------
>>> prior = MultivariateNormalModel(mean=[0, 0], kappa=2, df=3.5, scale=[[1, 0], [0, 1]])
>>> prior.update(y=[[1, 2], [3, 2]])
MultivariateNormalModel(mean=[1, 1], kappa=4, df=5.5, scale=[[7, 4], [4, 5]])
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose, weighted
from closed_form.base.model import hyperparameter
from closed_form.constraints import POSITIVE, REAL
from closed_form.core.labels import Labels
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.spread import Spread
from closed_form.multivariate.covariance import CovarianceModel
from closed_form.multivariate.reading import CHECKED, vectors
from closed_form.multivariate.sample import Sample
from closed_form.numerics.matrices import POSITIVE_DEFINITE, cholesky, require_size


class MultivariateNormalModel(CovarianceModel):
    """cov ~ InverseWishart(df, scale) and mu | cov ~ MultivariateNormal(mean, cov / kappa)."""

    mean: Array = hyperparameter(REAL.vector)
    kappa: Array = hyperparameter(POSITIVE)
    df: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE_DEFINITE)
    parameters = ("mu", "cov")

    @classmethod
    def reference(cls, size: int = 0) -> Self:
        """Return the improper prior p(μ, Σ) ∝ det(Σ)^(−(d + 1) / 2).

        The first data fix its `size` d.
        """
        zero = np.zeros((size, size))
        return cls._unchecked(mean=np.zeros(size), kappa=0, df=-1, scale=zero, _root=zero)

    def _validate(self) -> None:
        require_size("mean", self.mean, self.size, "scale")
        super()._validate()

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth: n for the mean, df for the covariance."""
        return {"n": self.kappa, "mean": self.mean, "df": self.df, "scatter": self.scale}

    def _joint(self) -> Joint:
        def mu(cov: Array) -> Law:
            return MultivariateNormal(self.mean, Spread(cholesky(cov)[0], self.kappa**-0.5))

        return Joint(cov=self._covariance(), mu=mu)

    def _marginal(self, name: str) -> Law:
        return self._about_mean(1 / self.kappa) if name == "mu" else self._covariance()

    def _about_mean(self, inflation: Array) -> MultivariateT:
        df, scale = self._student(inflation)
        return MultivariateT(df, self.mean, scale)

    def _sample(self, y: ArrayLike, by: ArrayLike | None) -> tuple[Sample, Labels | None]:
        data = self._read(by, y=(vectors("y", y, self.size), CHECKED.vector))
        return Sample.of(data.columns, data.codes, data.labels), data.labels

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`, one a row."""
        sample, labels = self._sample(y, by)
        return self._update(sample).labelled(labels)

    def update_from_summary(self, n: ArrayLike, mean: ArrayLike, cov: ArrayLike) -> Self:
        """Return the posterior given a sample's size, mean and covariance (divisor n − 1)."""
        return self._update(Sample.from_summary(n, mean, cov))

    def _update(self, sample: Sample) -> Self:
        if not self.size:
            size = sample.anchor.shape[-1]
            return self.reference(size)._update(sample) if size else self
        require_size("mean", sample.anchor, self.size, "the prior")
        n, ybar = sample.weight, sample.anchor + sample.offset
        return self._with(
            mean=weighted(self.mean, self.kappa[..., None], ybar, n[..., None]),
            kappa=self.kappa + n,
            **self._scatter(n, self._rows(sample)),
        )

    def _rows(self, sample: Sample) -> Array:
        """Return a root of Ψ' − Ψ."""
        total = self.kappa + sample.weight
        return sample.rows_about(
            self.mean, self.kappa * sample.weight / choose(total > 0, total, 1)
        )

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        sample, _ = self._sample(y, by)
        shrinkage = -self.size / 2 * np.log1p(sample.weight / self.kappa)
        return shrinkage + self._log_wishart_ratio(sample.weight, self._rows(sample))

    def predictive(self) -> MultivariateT:
        """Return the distribution of a new observation."""
        return self._about_mean(1 + 1 / self.kappa)
