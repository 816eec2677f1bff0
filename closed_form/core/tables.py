"""Labelled arguments (pandas and polars tables, pandas columns) as arrays in a model's own order.

Every public method of a model passes its arguments through `Arguments`, so that families see
plain arrays only. An argument's last axes may run over the model's columns. The axis before them
runs over observations, or in a summary, a prior or a prediction over the model's groups.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from closed_form.arrays import Array
from closed_form.core.labels import Labels, is_numbering, is_text, mismatch, reordering

_DATA_MATRICES = ("X", "y")
"""Arguments whose flat form is a column, not a row, when the model has one column."""


def is_labelled(value: Any) -> bool:
    """Return whether this is a table, or a column with an index."""
    return hasattr(value, "shape") and (hasattr(value, "iloc") or hasattr(value, "columns"))


def in_order(name: str, given: Labels, wanted: Labels, whose: str) -> Array | slice:
    """Return the index that puts `given` in the order of `wanted`.

    Labels that are only row numbers say nothing, and leave the order as it is.
    """
    if (order := reordering(given, wanted)) is not None:
        return order
    if is_numbering(given) or (is_text(wanted) and all(isinstance(k, int) for k in given)):
        return slice(None)
    raise mismatch(name, given, wanted, whose)


class Arguments:
    """The reader of one call's arguments. `columns` and `groups` end as the labels in force.

    `column_axes` gives the number of last axes of an argument that run over the columns.
    `observations` says whether rows are observations, as opposed to groups.
    """

    def __init__(
        self,
        column_axes: Mapping[str, int],
        columns: Labels | None,
        groups: Labels | None,
        *,
        observations: bool,
        one_column: bool,
    ) -> None:
        self.columns, self.groups = columns, groups
        self._column_axes, self._observations = column_axes, observations
        self._one_column = one_column
        self._rows: tuple[str, Any] | None = None
        """The first argument that had an index of observations, and that index."""

    def read(self, name: str, value: Any) -> Any:
        """Return one argument, as an array if it was labelled."""
        if not is_labelled(value):
            return value
        values, index = np.asarray(value), getattr(value, "index", None)
        axes = self._column_axes.get(name, 0)
        vector = name not in _DATA_MATRICES and len(values) > 1
        if values.shape[1:] == (1,) and (vector or not axes):
            values = values[:, 0]
        if values.ndim == 1:
            if axes and not (name in _DATA_MATRICES and self._one_column):
                return values if index is None else values[self._column_order(name, index)]
        elif axes:
            order = self._column_order(name, value.columns)
            values = values[:, order]
            if axes == 2:
                own = index is not None and not is_numbering(tuple(index))
                return values[self._column_order(name, index) if own else order]
        elif self._observations:
            raise ValueError(
                f"{name} must be one column, but it is a table with {values.shape[1]}: pick one, "
                "give by= with the data in long form, or pass an array with a data set in each row"
            )
        else:
            return values
        if index is None:
            return values
        return values[(self._row_order if self._observations else self._group_order)(name, index)]

    def _column_order(self, name: str, index: Any) -> Array | slice:
        given = tuple(index)
        if self.columns is not None:
            order = in_order(name, given, self.columns, "the model's columns")
            return slice(None) if given == self.columns else order
        if is_numbering(given):
            return slice(None)
        # Counts of the categories 0, 1, 2, ... come in order of frequency.
        if (places := reordering(given, tuple(range(len(given))))) is not None:
            return places
        if len(set(given)) == len(given):
            self.columns = given
        return slice(None)

    def _group_order(self, name: str, index: Any) -> Array | slice:
        if self.groups is not None:
            return in_order(name, tuple(index), self.groups, "the model's groups")
        if index.is_unique and (any(index.names) or is_text(tuple(index[:1]))):
            self.groups = tuple(index)
            return slice(None)
        return self._row_order(name, index)

    def _row_order(self, name: str, index: Any) -> Array | slice:
        if self._rows is None:
            self._rows = name, index
        first, known = self._rows
        if index.equals(known):
            return slice(None)
        given, wanted = tuple(index), tuple(known)
        order = reordering(given, wanted)
        if order is not None and not (is_numbering(given) or is_numbering(wanted)):
            return order
        if set(given) == set(wanted) and len(given) == len(wanted):
            raise ValueError(
                f"{first} and {name} have the same index in different orders: sort both by it, "
                "or pass .to_numpy() to pair them by position"
            )
        if is_text(given) and is_text(wanted):
            raise mismatch(name, given, wanted, f"the index of {first}")
        shared = set(given) & set(wanted)
        if [k for k in given if k in shared] != [k for k in wanted if k in shared]:
            raise mismatch(name, given, wanted, f"the order of the index of {first}")
        return slice(None)  # such as a series beside its own lag
