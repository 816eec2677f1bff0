"""A batch of distributions whose axes are in another order."""

from collections.abc import Sequence

import numpy as np

from closed_form.arrays import Array, Shape
from closed_form.distributions.law import Law


class MovedAxes(Law):
    """One distribution of a whole array, such as a matrix with independent columns.

    Axis n of the array is axis `order[n]` of a draw from `law`.
    """

    def __init__(self, law: Law, order: Sequence[int]) -> None:
        self.law, self._places = law, range(-len(order), 0)
        self._order = [place - len(order) for place in order]
        self.event_shape = tuple((law.batch_shape + law.event_shape)[place] for place in order)
        super().__init__(())

    def _inward(self, x: Array) -> Array:
        return np.moveaxis(x, self._places, self._order)

    def _outward(self, x: Array) -> Array:
        return np.moveaxis(x, self._order, self._places)

    def _logpdf(self, x: Array) -> Array:
        batch = tuple(range(-len(self.law.batch_shape), 0))
        return np.sum(self.law.logpdf(self._inward(x)), axis=batch)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._outward(self.law.rvs(shape, rng=rng))

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        scores = self.law.normal_scores(self._inward(x), rng)
        return scores.reshape(*x.shape[: -len(self._order)], -1)

    def _support(self) -> tuple[Array, Array]:
        low, high = self.law.support()
        return self._outward(low), self._outward(high)

    def _mean(self) -> Array:
        return self._outward(self.law.mean())

    def _var(self) -> Array:
        return self._outward(self.law.var())

    def __repr__(self) -> str:
        return f"{self.law!r}, transposed to {self.event_shape}"
