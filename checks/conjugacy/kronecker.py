"""Normal coefficients whose covariance is a multiple of one random matrix.

This is the matrix-normal-inverse-Wishart of multivariate regression and of VARs. The coefficients
form a table with a row for each predictor and a column for each equation, however the model
spreads that table over its variables. A normal-Wishart mean is a table with one row.
"""

from collections.abc import Callable

import numpy as np

from checks.claims.laws import Reshaped
from checks.claims.matrices import MatrixNormal, MatrixT
from checks.conjugacy.gaussian import Gaussian, triangular, upper_cholesky
from checks.core.arrays import Array, Points
from checks.model.density import ConditionalDensity
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.spread import Spread
from closed_form.distributions.wishart import InverseWishart, Wishart


class Kronecker:
    """The normal variables that the matrix `name` scales. Its `law` was fitted at their mean."""

    def __init__(
        self, gaussian: Gaussian, name: str, law: Wishart | InverseWishart, state: Points
    ) -> None:
        self.gaussian, self.name, self._is_precision = gaussian, name, isinstance(law, Wishart)
        columns = self._columns(state[name])
        self.tables: dict[str, Array] = {}
        """For each scaled variable, the places of its elements in its rows of the table."""
        for other, place in gaussian.places.items():
            counts = np.bincount(columns[place], minlength=law.size + 1)
            if not counts[0] and (counts[1:] == counts[1]).all():
                self.tables[other] = (
                    np.argsort(columns[place], kind="stable").reshape(law.size, -1).T
                )
        # At the mean of the coefficients, each row adds one to the degrees of freedom.
        rows = sum(map(len, self.tables.values()))
        self.law = type(law)(law.df - rows, law.scale)
        """The marginal distribution of the matrix."""
        self._unit = self._factor(state[name])[0, 0]

    def conditional(self, name: str) -> tuple[Callable[..., Law], list[str]]:
        """Return a variable's distribution given the matrix and earlier ones, and their names."""
        table, place = self.tables[name], self.gaussian.places[name]
        rows = self._rows(name, place)
        mean, earlier = self.gaussian.regression(name)

        def law(**given: Array) -> Law:
            centre, columns = mean(given)[..., table], self._factor(given[self.name])
            if len(table) == 1:
                spread = Spread(rows[0, 0] * columns)
                return self._shaped(name, MultivariateNormal(centre[..., 0, :], spread))
            if self._transposed(name):
                return MatrixNormal(centre.mT, columns, rows)
            return self._shaped(name, MatrixNormal(centre, rows, columns))

        return law, [self.name, *earlier]

    def marginal(self, name: str) -> Law:
        """Return a variable's distribution with the matrix integrated out, which is a t."""
        table, rows = self.tables[name], self._rows(name, slice(None))
        mean = self.gaussian.mean[self.gaussian.places[name]][table]
        df, columns = float(self.law.df) - self.law.size + 1, self._factor(self.law.scale)
        if len(table) == 1:
            spread = Spread(rows[0, 0] * columns / np.sqrt(df))
            return self._shaped(name, MultivariateT(df, mean[0], spread))
        if self._transposed(name):
            return MatrixT(df, mean.T, columns, rows)
        return self._shaped(name, MatrixT(df, mean, rows, columns))

    def _columns(self, matrix: Array) -> Array:
        """Return each normal element's equation, from 1, or 0 if the matrix does not scale it.

        Row and column j of the matrix are stretched by exp(j / size). That stretches the sd of
        equation j's coefficients by the same factor, or shrinks it if the matrix is a precision.
        """
        size, before = len(matrix), self.gaussian
        stretch = np.exp(np.arange(1, size + 1) / size)
        state = {self.name: matrix * np.outer(stretch, stretch)}
        after = Gaussian(ConditionalDensity(before.density, before.density.names, state))
        columns = abs(np.log(after.sds / before.sds)) * size
        return np.asarray(np.clip(np.round(columns), 0, size).astype(int))

    def _factor(self, matrix: Array) -> Array:
        """Return the Cholesky factor of the covariance that a value of the matrix stands for."""
        if not self._is_precision:
            return np.linalg.cholesky(matrix)
        return Spread(upper_cholesky(matrix)).inverse_factor.mT

    def _rows(self, name: str, among: slice) -> Array:
        """Return the Cholesky factor of the row covariance due to the elements of z `among`."""
        first = self.gaussian.places[name].start + self.tables[name][:, 0]
        return triangular(self.gaussian.matrix[first, among] / self._unit)

    def _transposed(self, name: str) -> bool:
        """Return whether the variable is its table transposed, with a row for each equation."""
        table = self.tables[name].T
        in_order = np.array_equal(table.ravel(), np.arange(table.size))
        return in_order and self.gaussian.shapes[name] == table.shape

    def _shaped(self, name: str, law: Law) -> Law:
        """Return a distribution of the variable's table, rearranged into its own shape."""
        order, shape = self.tables[name].ravel(), self.gaussian.shapes[name]
        if law.event_shape == shape and np.array_equal(order, np.arange(len(order))):
            return law
        return Reshaped(law, shape, order)
