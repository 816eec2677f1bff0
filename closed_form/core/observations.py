"""Validated data, and its reduction to one statistic for each batch element or group."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import BLOCK, Array, Shape, batch_shape_of, blockwise, choose
from closed_form.constraints import Constraint
from closed_form.core.labels import Labels, look_alikes


class Observations:
    """Columns of data, broadcast to `batch + (n,) + event`, with optional groups.

    A reduction takes an array of that layout, with any event axes, and removes the axis of
    observations or, given `by`, turns it into an axis of groups.

    >>> from closed_form.constraints import REAL
    >>> data = Observations({"y": ([1, 2, 6], REAL)}, by=["b", "a", "b"])
    >>> data.labels, data.count, data.mean(*data.columns)
    (('a', 'b'), array([1., 2.]), array([2. , 3.5]))
    """

    def __init__(
        self,
        columns: Mapping[str, tuple[ArrayLike, Constraint]],
        by: ArrayLike | None = None,
        known: Labels | None = None,
    ) -> None:
        values = {name: rule.check(name, value) for name, (value, rule) in columns.items()}
        ndims = {name: rule.ndim for name, (_, rule) in columns.items()}
        self.labels: Labels | None
        self.codes: Array | None
        self.labels, self.codes = (known, None) if by is None else _encode(by, known)
        shape = batch_shape_of(values, ndims)
        if self.codes is not None:
            if shape and shape[-1] != len(self.codes):
                raise ValueError(
                    f"by must have one label for each of the {shape[-1]} observations, "
                    f"but it has {len(self.codes)}"
                )
            shape = shape or self.codes.shape
        self.shape: Shape = shape or (1,)
        self.axis = len(self.shape) - 1
        self.columns = tuple(self._expand(values[name], ndims[name]) for name in values)

    def _expand(self, value: Array, ndim: int) -> Array:
        shape = self.shape + value.shape[value.ndim - ndim :]
        if value.shape == shape:
            return value
        return (
            value[None]
            if shape[1:] == value.shape and shape[0] == 1
            else np.broadcast_to(value, shape)
        )

    @property
    def count(self) -> Array:
        """The number of observations."""
        if self.codes is None:
            return np.full(self.shape[:-1], float(self.shape[-1]))[()]
        counts = np.bincount(self.codes, minlength=len(self.labels or ())).astype(float)
        return np.broadcast_to(counts, self.shape[:-1] + counts.shape)

    def _reduce(self, operation: np.ufunc, values: Array, empty: float) -> Array:
        if self.codes is None:
            return operation.reduce(values, axis=self.axis, initial=empty)
        rows = np.moveaxis(values, self.axis, 0)
        result = np.full((len(self.labels or ()), *rows.shape[1:]), empty)
        operation.at(result, self.codes, rows)
        return np.moveaxis(result, 0, self.axis)

    def sum(self, values: Array) -> Array:
        """Return the total over observations."""
        return self._reduce(np.add, values, 0.0)

    def sum_of(self, term: Callable[..., Array], *arguments: Array) -> Array:
        """Return the total of an elementwise `term(*arguments)`, without large temporaries."""
        with np.errstate(all="ignore"):
            if self.codes is not None or self.axis or any(np.ndim(a) > 1 for a in arguments):
                return self.sum(blockwise(term, *arguments))
            columns = [np.broadcast_to(argument, self.shape) for argument in arguments]
            starts = range(0, self.shape[0], BLOCK)
            return np.sum([term(*(c[i : i + BLOCK] for c in columns)).sum() for i in starts])

    def tally(self, values: Array, size: int, weights: Array = None) -> Array:
        """Return the count or total weight of each of 0, ..., size − 1, on a new last axis."""
        shape = np.shape(self.count)
        cells = values.astype(np.intp)
        cells += self.each(size * np.arange(np.prod(shape, dtype=np.intp)).reshape(shape))
        flat = None if weights is None else np.ravel(weights)
        return np.bincount(cells.ravel(), flat, size * np.size(self.count)).reshape(*shape, size)

    def look_up(self, table: Array, values: Array) -> Array:
        """Return each observation's entry in a table that is laid out as `tally` returns it."""
        shape = np.shape(self.count)
        rows = np.arange(np.prod(shape, dtype=np.intp)).reshape(shape)
        return table.ravel()[self.each(table.shape[-1] * rows) + values.astype(np.intp)]

    def ranks(self) -> Array:
        """Return how many observations of its own group come before each."""
        if self.codes is None:
            return np.arange(self.shape[-1])
        order = np.argsort(self.codes, kind="stable")
        return np.argsort(order) - np.searchsorted(self.codes[order], self.codes)

    def max(self, values: Array) -> Array:
        """Return the largest value, which is -inf where there is none."""
        return self._reduce(np.maximum, values, -np.inf)

    def mean(self, values: Array) -> Array:
        """Return the mean, or 0 if there is none. A second pass corrects for a large offset."""
        count = np.maximum(self.count, 1)
        count = np.reshape(count, np.shape(count) + (1,) * (values.ndim - len(self.shape)))
        rough = self.sum(values) / count
        return rough + self.sum(values - self.each(rough)) / count

    def moments(self, values: Array) -> tuple[Array, Array, Array]:
        """Return the count, mean and sum of squared deviations of a scalar column."""
        count, mean = self.count, self.mean(values)
        deviations = values - self.each(mean)
        # What is left of the mean after rounding it matters when the offset dwarfs the spread.
        left = choose(count > 0, self.sum(deviations) ** 2 / np.maximum(count, 1), 0.0)
        squares = self.sum(np.square(deviations, out=deviations))
        return count, mean, np.maximum(squares - left, 0.0)

    def each(self, statistic: Array) -> Array:
        """Return a reduction's result, laid out so that each observation meets its group's."""
        if self.codes is None:
            return np.expand_dims(statistic, self.axis)
        return np.take(statistic, self.codes, axis=self.axis)


def _encode(by: ArrayLike, known: Labels | None) -> tuple[Labels, Any]:
    """Return the labels (sorted, or those a model has) and each observation's place in them."""
    # NumPy would turn the NaN in a list of strings into the label "nan".
    keys = np.array(by, dtype=object) if isinstance(by, list | tuple) else np.asarray(by)
    if keys.ndim != 1:
        raise ValueError(f"by must be one column of labels, but it has shape {keys.shape}")
    if keys.dtype.kind in "OUT":  # hashing strings is several times quicker than sorting them
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(key, len(seen)) for key in keys.tolist()], dtype=np.intp)
        found = [key.item() if isinstance(key, np.str_ | np.number) else key for key in seen]
    else:
        unique, codes = np.unique(keys, return_inverse=True)
        found = list(unique) if keys.dtype.kind in "mM" else unique.tolist()
    for place, label in enumerate(found):
        if label is None or (label == label) not in _TRUE:
            row = int(np.argmax(codes == place))
            raise ValueError(f"by must have no missing labels, but by[{row}] is {label}")
    if pair := look_alikes([*(known or ()), *found]):
        raise ValueError(
            f"by has the labels {pair}, which differ only in letter case, spaces or Unicode form: "
            "spell them alike if they are one group, and rename one if they are two"
        )
    try:
        labels = tuple(sorted(found)) if known is None else known
    except TypeError:  # labels of mixed types keep the order in which they first appear
        labels = tuple(found)
    places = {label: place for place, label in enumerate(labels)}
    try:
        return labels, np.array([places[label] for label in found], dtype=np.intp)[codes]
    except KeyError as new:
        raise ValueError(
            f"by must hold only groups that this model has, but {new} is new: "
            "update the original prior with that group's data"
        ) from None


# A set, because the truth of pandas' NA raises while its hash does not.
_TRUE = frozenset([True])
