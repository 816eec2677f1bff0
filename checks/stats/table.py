"""ArviZ's summary table, with the exact values beside it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from checks.core.arrays import label
from checks.core.evidence import Moments, Row


def beside_exact(tree: Any, rows: Sequence[Row]) -> Any:
    """`az.summary` of the posterior group, unrounded, with a column for each exact quantity."""
    from arviz_stats import summary

    table = summary(tree, round_to="none")
    exact = {row.name: row.exact for row in rows}
    # ArviZ names an element by its coords and a row by its place, but both go in C order.
    found = [
        exact.get(label(str(name), index))
        for name, values in tree["posterior"].data_vars.items()
        for index in np.ndindex(values.shape[2:])
    ]
    for quantity in Moments.model_fields:
        column = [np.nan if moments is None else getattr(moments, quantity) for moments in found]
        place = table.columns.get_loc(quantity) + 1 if quantity in table else len(table.columns)
        table.insert(place, f"exact_{quantity}", column)
    return table
