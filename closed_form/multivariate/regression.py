"""What every regression family does alike."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import ConjugateModel
from closed_form.constraints import Constraint
from closed_form.core.observations import Observations
from closed_form.multivariate.reading import design, new_rows
from closed_form.multivariate.sample import Sample


class RegressionModel(ConjugateModel):
    """A family whose data are the rows of X and a response for each."""

    column_axes = dict.fromkeys(
        ["X", "xty", "mean", "skew", "inclusion", "spike", "slab"], 1
    ) | dict.fromkeys(["xtx", "cov"], 2)

    @property
    def _one_column(self) -> bool:
        return self.predictors <= 1

    @property
    def predictors(self) -> int:
        """The number of columns of X; 0 for a reference prior that has yet to see data."""
        return int(self.hyperparameters["mean"].shape[-1])

    @property
    def _width(self) -> int:
        return self.predictors

    def _sample(
        self, X: ArrayLike, y: ArrayLike, by: ArrayLike | None, **sd: tuple[ArrayLike, Constraint]
    ) -> tuple[Observations, Sample]:
        """Return the data, and the reduction of [X, y];
        an extra column holds each row's noise sd.
        """
        data = self._read(by, **design(X, y, self.predictors), **sd)
        rows, response, *noise = data.columns
        return data, Sample.of([rows, response[..., None]], data.codes, data.labels, *noise)

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(X, ...)`;
        many draws give a batch.
        """
        rows, single = new_rows(design.pop("X"), self.predictors)
        if not single:
            return self.update(rows, value, **design)
        noise: dict[str, Array] = {name: np.expand_dims(sd, -1) for name, sd in design.items()}
        return self.update(rows, np.expand_dims(value, -1), **noise)
