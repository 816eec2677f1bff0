"""An inverse Wishart prior on a covariance matrix."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from closed_form.arrays import Array, every
from closed_form.distributions.spread import Spread
from closed_form.distributions.wishart import InverseWishart, Wishart, require_df
from closed_form.multivariate.reading import VECTOR_AXES
from closed_form.multivariate.rooted import RootedModel
from closed_form.numerics.matrices import log_det, log_det_gain
from closed_form.numerics.stirling import log_rising


class CovarianceModel(RootedModel):
    """`_root` is that of the scale. Data arrive as rows whose cross-products add to the scale."""

    if TYPE_CHECKING:  # each family declares them, in the order of its textbook form
        df: Array
        scale: Array
    rooted = "scale"
    observation_ndim = 1
    column_axes = VECTOR_AXES

    @classmethod
    def from_precision(cls, *, scale: Any, **others: Any) -> Self:
        """Return the prior under which cov⁻¹ ~ Wishart(df, scale).

        The other arguments are the constructor's.
        """
        factor = Spread.of("scale", scale).inverse_factor
        return cls(scale=factor.mT @ factor, **others)

    @property
    def precision(self) -> Wishart:
        """The distribution of cov⁻¹."""
        self._require_proper("law of the precision")
        return self._own("precision", self._covariance().inverse())

    def _validate(self) -> None:
        require_df(self.df, self.size)
        super()._validate()

    @cached_property
    def proper(self) -> bool:
        """Whether this is a probability distribution (for a batch, whether all are)."""
        return every(self.df > self.size - 1) and super().proper

    def _find_root(self) -> Array:
        return np.linalg.cholesky(self.scale).mT

    def _covariance(self) -> InverseWishart:
        return InverseWishart(self.df, Spread(self._root.mT))

    def _student(self, inflation: Array) -> tuple[Array, Spread]:
        """Return the df and scale of the t distribution of a Normal(0, inflation × cov) vector."""
        df = self.df - (self.size - 1)
        return df, Spread(self._root.mT, np.sqrt(inflation / df))

    def _scatter(self, n: Array, rows: Array) -> dict[str, Array]:
        """Return the posterior's df and scale."""
        scale = self.scale + rows.mT @ rows
        return {"df": self.df + n, "scale": scale, "_root": self._absorb(rows)}

    def _log_wishart_ratio(self, n: Array, rows: Array) -> Array:
        """Return log [π^(−nd / 2) Γ_d(ν' / 2) det(Ψ)^(ν / 2) / (Γ_d(ν / 2) det(Ψ')^(ν' / 2))]."""
        halves = (self.df[..., None] - np.arange(self.size)) / 2
        gammas = log_rising(halves, n[..., None] / 2).sum(axis=-1)
        volume = n * (self.size * np.log(np.pi) + log_det(self._root))
        return gammas - (volume + (self.df + n) * log_det_gain(self._root, rows)) / 2
