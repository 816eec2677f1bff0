"""From a table in any layout to draws in chains, with their weights."""

from collections.abc import Collection

import numpy as np

from checks.core.arrays import take
from checks.readers.draws import Draws, combined, in_chains
from checks.readers.names import Wanted
from checks.readers.stacking import stacked
from checks.readers.table import DRAW, Table, column_called
from checks.readers.tempering import cold_rows, ladder_column, temperature_of
from checks.readers.tidy import widened
from checks.readers.weights import Weighting, are_counts

LOG_LIKELIHOOD = ("log_likelihood", "loglikelihood", "loglike", "logl", "log_l", "lnl", "lnlike")


def read_table(table: Table, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a table, which may be wide, tidy, or hold its chains side by side."""
    table, wanted = widened(stacked(table, wanted), wanted, weighting)
    header = table.header
    layouts = wanted.locate(header)
    used = {column for layout in layouts.values() for column in layout.columns}
    weights, chain = weighting.columns(header, used), table.chain_columns(used)
    draw = [] if table.of_model else column_called(DRAW, header, used)
    ladder, likelihood = ladder_column(table, used), _rising_likelihood(table, used)
    getdist, temperature = column_called(["minuslogpost"], header, used), temperature_of(table)
    tempered = getdist if temperature != 1 else []
    extras = weights + draw + ladder + likelihood + tempered
    groups = [layout.columns for layout in layouts.values()] + [[i] for i in extras]
    matrices, labels = table.collect(groups, chain, len(used))
    points = {name: layout.values(matrices.pop(0)) for name, layout in layouts.items()}
    columns = {header[i]: matrices.pop(0).ravel() for i in extras}
    chains, notes = combined(labels, ", walker ".join) if chain else None, []
    if ladder and (cold := cold_rows(name := header[ladder[0]], columns[name])) is not None:
        points, columns = take(points, cold), take(columns, cold)
        chains = chains and chains.at(cold)
        notes.append(f"of the tempered draws, only those at which {name} is 1 were read")
    nested = bool(likelihood) and bool((np.diff(columns[header[likelihood[0]]]) >= 0).all())
    draws = in_chains(points, columns, chains, columns.pop(header[draw[0]]) if draw else None)
    draws.describe(layouts)
    draws.notes += notes
    draws.nested = nested
    candidates = {header[i]: columns[header[i]] for i in weights}
    variables = header if table.of_model else ()
    weighting.from_columns(draws, candidates, variables, ["weight"] if getdist else ())
    # Ensembles and GetDist's chains save their warm-up. A Markov chain's weights count repeats.
    if getdist or column_called(["walker"], header, used):
        draws.has_warmup = draws.log_weights is None or are_counts(draws.log_weights)
    if tempered:
        cooling = (1 - temperature) * columns[header[tempered[0]]]
        draws.log_weights = cooling if draws.log_weights is None else draws.log_weights + cooling
        draws.notes.append(f"the chain was reweighted from temperature {temperature:.3g} to 1")
    return draws


def _rising_likelihood(table: Table, used: Collection[int]) -> list[int]:
    """Return the position of a log likelihood that starts by rising, as a nested sampler's does."""
    found = column_called(LOG_LIKELIHOOD, table.header, used)
    steps = np.diff(table.first_numbers(found[0])) if found else np.empty(0)
    return found if steps.any() and (steps >= 0).all() else []
