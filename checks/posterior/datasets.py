"""A claim that is a function of the data, on many data sets, the smallest first."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from checks.claims.arguments import Values
from checks.claims.of_data import on_data
from checks.claims.undefined import is_undefined
from checks.core.arrays import Points, describe
from checks.core.evidence import Check
from checks.core.problem import Claims
from checks.model.datasets import Datasets, schedule
from checks.model.density import Density
from checks.model.starts import NoFeasiblePoint
from checks.posterior.comparison import check_claims
from checks.posterior.findings import mismatches_of
from checks.posterior.reading import read_claims

_LARGE = 100_000
"""Data of more values than this are simulated only twice at their own size."""

type Trial = Callable[[Points, Points], str | bool]
"""Takes data and parameters. Returns what is wrong, or else whether all could be checked."""


def check_datasets(
    model: Any,
    density: Density,
    claims: Claims,
    read: Collection[str],
    total: int,
    rng: np.random.Generator,
) -> Check:
    """Examine the claims of `verify` on about `total` data sets. `read` names the data they use."""
    datasets = Datasets(density, read, rng)

    def trial(data: Points, _: Points) -> str | bool:
        given = on_data(claims, Values(data), model)
        checked = check_claims(read_claims(model, datasets.density, given), rng)
        wrong = mismatches_of(checked, "the posterior")
        return " ".join(finding.message for finding in wrong) or checked.exact

    return on_datasets(datasets, trial, read, total)


def on_datasets(datasets: Datasets, trial: Trial, read: Collection[str], total: int) -> Check:
    """Make the trial on about `total` data sets, until one fails."""
    outcome, own = partial(Check, name="other data"), datasets.size
    if not datasets.varies:
        message = (
            f"the claim is a function of {', '.join(sorted(read))}, which the model cannot "
            "simulate: make it a function of an observed variable, or pass datasets=0"
        )
        return outcome(passed=None, message=message)
    passed: list[int] = []
    undefined, tried = set(), 0

    def attempt(size: int, vary: bool) -> tuple[Points, str | bool]:
        if (simulated := datasets.simulate(size, vary)) is None:
            return {}, False
        data, point = simulated
        with datasets.in_force(data):
            try:
                return data, trial(datasets.own | data, point)
            except NoFeasiblePoint:
                return data, False
            except ValueError as error:
                if size < own and is_undefined(error):  # As a sample variance is at n = 1.
                    undefined.add(size)
                    return data, False
                # Under an improper prior, some data sets have no posterior to get right.
                return data, f"{error}." if datasets.proper else False

    for size, vary in schedule(datasets.sizes(), total):
        if size == own and datasets.density.data_size > _LARGE and tried >= 2:
            continue
        tried += size == own
        data, found = attempt(size, vary)
        if isinstance(found, str):
            shown = describe({name: values for name, values in data.items() if name in read})
            message = f"the smallest failing data set found is {shown}: {_lower(found)}"
            if size != own > 1 and all(attempt(own, vary)[1] is True for _ in range(3)):
                message += (
                    f" It holds at the model's own size, {own}: "
                    "if that number is written into the formula, take it from the data."
                )
            return outcome(passed=False, message=message)
        if found:
            passed.append(size)
    if len(passed) < min(total, 2):
        message = (
            "the claim could not be checked on simulated data sets: pass datasets=0 to skip that"
        )
        return outcome(passed=None, message=message)
    span = " to ".join(f"{size:,}" for size in sorted({passed[0], passed[-1]}))
    message = f"holds on {len(passed)} simulated data sets, of size {span}"
    if undefined:
        message += f"; it is undefined on some of size {', '.join(map(str, sorted(undefined)))}"
    return outcome(passed=True, message=message)


def _lower(text: str) -> str:
    return text[0].lower() + text[1:]
