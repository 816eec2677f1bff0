"""Models that carry a triangular root beside a matrix hyperparameter.

After data far from the origin, or under a vague prior, the matrix rounds to a singular one while
its root is still exact. The root also stands for improper priors, whose matrix does not exist.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, every, take
from closed_form.base.model import ConjugateModel
from closed_form.numerics.matrices import diagonal, mark_singular, per_matrix, triangle


class RootedModel(ConjugateModel):
    rooted = ""
    """The hyperparameter that `_root` stands for."""

    @abstractmethod
    def _find_root(self) -> Array:
        """Return the upper triangular root, from the hyperparameter as the user gave it."""

    @cached_property
    def _root(self) -> Array:
        return self._find_root()

    @property
    def size(self) -> int:
        """The dimension; 0 for a reference prior that has yet to see data."""
        return int(getattr(self, self.rooted).shape[-1])

    @property
    def _width(self) -> int:
        return self.size

    @property
    def _regular(self) -> Array:
        return (diagonal(self._root) > 0).all(axis=-1)

    def _settled(self, root: Array) -> Array:
        """Return an updated root, with a zero on its diagonal if the data have left it singular."""
        if every(self._regular):
            return root
        return np.where(per_matrix(self._regular), root, mark_singular(root))

    def _absorb(self, rows: Array) -> Array:
        return self._settled(triangle(self._root, rows))

    @cached_property
    def proper(self) -> bool:
        """Whether this is a probability distribution (for a batch, whether all are)."""
        others = (name for name in self.constraints if name != self.rooted)
        valid = all(every(self.constraints[name].test(getattr(self, name))) for name in others)
        return valid and self.size > 0 and every(self._regular)

    def _with(self, **changes: Any) -> Self:
        kept = {} if self.rooted in changes else {"_root": self._root}
        return super()._with(**kept, **changes)

    def at(self, index: Any) -> Self:
        """Return part of a batch, by position, as NumPy indexes."""
        part = super().at(index)
        part.__dict__["_root"] = take(self._root, self.batch_shape, 2, index)
        return part

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_root": self._root}
