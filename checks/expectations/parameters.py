"""Values of a formula's parameters at which to try it. None is 1, where most slips vanish."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from checks.claims.laws import as_law, is_law

_TRIES = 600
"""Most tries are refused when the parameters must be ordered, whole or probabilities."""
_KINDS = {"small": 0.35, "large": 0.35, "whole": 0.2, "negative": 0.1}


def settings(
    names: Sequence[str], given: Mapping[str, Any], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Yield values of the parameters. `given` has a list of values or a distribution for some.

    If every parameter has a list, each combination comes once.
    """
    lists = {name: list(values) for name, values in given.items() if not is_law(values)}
    if lists.keys() == set(names):
        yield from (dict(zip(lists, row, strict=True)) for row in product(*lists.values()))
        return
    laws = {name: as_law(law, name) for name, law in given.items() if name not in lists}
    for _ in range(_TRIES):
        setting = {name: _any_number(rng) for name in names}
        setting |= {name: values[rng.integers(len(values))] for name, values in lists.items()}
        yield setting | {name: law.rvs(rng=rng) for name, law in laws.items()}


def _any_number(rng: np.random.Generator) -> Any:
    """Return a number with few digits, so that a message can quote it exactly."""
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    if kind == "whole":
        return int(rng.integers(2, 13))
    size = rng.uniform(0.15, 0.9) if kind == "small" else rng.uniform(1.2, 7)
    return round(round(float(size), 2) + 0.003, 3) * (-1 if kind == "negative" else 1)
