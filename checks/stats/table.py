"""ArviZ's summary table, with the exact values beside it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from checks.core.evidence import Moments, Row


def beside_exact(tree: Any, rows: Sequence[Row]) -> Any:
    """Return `az.summary` of the posterior, unrounded, with a column for each exact quantity."""
    from arviz_stats import summary

    table = summary(tree, round_to="none")
    own: dict[str, list[Row | None]] = {}
    for row in rows:  # Older records have no `variable`, and only ArviZ's names.
        own.setdefault(row.variable or row.name.partition("[")[0], []).append(row)
    # ArviZ names an element by its coords and a row as the user does, but both go in C order.
    matched = [
        row
        for name, values in tree["posterior"].data_vars.items()
        for row in own.get(name) or [None] * math.prod(values.shape[2:])
    ]
    found = [row and row.exact for row in matched]
    if not any(map(_is_labelled, tree["posterior"].data_vars.values())):
        table.index = [
            row.name if row else name for row, name in zip(matched, table.index, strict=True)
        ]
    for quantity in Moments.model_fields:
        column = [np.nan if moments is None else getattr(moments, quantity) for moments in found]
        place = table.columns.get_loc(quantity) + 1 if quantity in table else len(table.columns)
        table.insert(place, f"exact_{quantity}", column)
    return table


def _is_labelled(values: Any) -> bool:
    """Return whether a variable has coords other than 0, 1, 2, ..., which then name its rows."""
    return any(
        list(values[dim].values) != list(range(values.sizes[dim])) for dim in values.dims[2:]
    )
