"""Tempered runs: a ladder of temperatures, or one chain of the posterior to the power 1/T."""

from collections.abc import Collection

import numpy as np

from checks.core.arrays import Array
from checks.readers.table import Table, column_called

TEMPERATURE = ("temperature", "temperatures", "temp", "inverse_temperature", "inv_temp")
_OR_A_PARAMETER = ("t", "beta")
"""Names for a temperature or its inverse that are also usual for a parameter."""
_MOST_RUNGS = 100
"""A column with more distinct values than this is a parameter."""
_SAME = 1e-3
"""The relative error in a temperature that comes of dividing two printed numbers."""


def ladder_column(table: Table, used: Collection[int]) -> list[int]:
    """Return the position of the column that may give each row's temperature, if there is one."""
    found = column_called(TEMPERATURE + _OR_A_PARAMETER, table.header, used)
    if table.of_model or not found:
        return []
    # Under a sure name, a missing temperature is an error, and no reason to pool the rungs.
    sure = column_called(TEMPERATURE, table.header, used)
    first = [*map(str, table.head(found[0]))] if sure else table.first_numbers(found[0])
    return found if 0 < len(set(first)) <= max(1, len(first) // 2) else []


def cold_rows(name: str, values: Array, is_ladder: bool = False) -> Array | None:
    """Return which rows are at temperature 1, or None if the column leaves all rows in.

    Only those rows follow the posterior. A column that varies freely is a parameter.
    """
    rungs, counts = np.unique(values, return_counts=True)
    if not is_ladder and len(rungs) > min(_MOST_RUNGS, len(values) // 2):
        return None
    at_an_end = len(rungs) > 0 and 1 in (rungs[0], rungs[-1])
    if name.lower().strip("._") in _OR_A_PARAMETER and not (at_an_end and np.ptp(counts) == 0):
        return None  # Every rung of a ladder has the same number of rows.
    if not at_an_end or rungs.tolist() == [0, 1]:
        shown = ", ".join(f"{rung:g}" for rung in rungs[:6])
        raise ValueError(
            f"the draws seem to be tempered, with {name} at {shown}, "
            "and only those at temperature 1 follow the posterior: give those alone, or if "
            f"{name} is a quantity of the model, leave it out"
        )
    return np.asarray(values == 1) if len(rungs) > 1 else None


def temperature_of(table: Table) -> float:
    """Return the temperature of a whole chain: as recorded, or as Cobaya's columns show it.

    Cobaya divides minuslogpost by the temperature, and leaves its two terms as they are.
    """
    columns = [column_called([n], table.header) for n in ("minuslogpost", "minuslogprior", "chi2")]
    if all(columns):
        posterior, prior, chi2 = (table.first_numbers(column[0]) for column in columns)
        if len(posterior) == len(prior) == len(chi2) and posterior.any():
            ratio = float((prior + chi2 / 2) @ posterior / (posterior @ posterior))
            fits = np.allclose(prior + chi2 / 2, ratio * posterior, _SAME, _SAME)
            if fits and abs(ratio - 1) > _SAME:
                return ratio
    return table.temperature
