"""The base of distributions that are made of a source of coefficients and a design matrix."""

from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, take
from closed_form.base.model import ConjugateModel
from closed_form.distributions.law import Law


class ProjectedLaw[Source: Law | ConjugateModel](Law):
    """A vector with an element for each row of `X`. They are dependent, through `source`."""

    def __init__(self, source: Source, X: Array) -> None:
        self.source, self.X, self.event_shape = source, X, X.shape[-2:-1]
        super().__init__(np.broadcast_shapes(source.batch_shape, X.shape[:-2]), source=source, X=X)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError(f"{type(self).__name__} has no affordable Rosenblatt transform")

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            return super().__getitem__(index)
        places = np.indices(self.source.batch_shape, sparse=True)
        chosen = tuple(take(place, self.batch_shape, 0, index) for place in places)
        source: Any = self.source[chosen] if chosen else self.source
        return type(self)(source, take(self.X, self.batch_shape, 2, index))
