"""Try a claim that is a function of the data on many simulated data sets, the smallest first."""

import dis
import traceback
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from checks.claims.arguments import Values
from checks.claims.of_data import on_data
from checks.claims.undefined import is_undefined
from checks.core.arrays import Points, describe
from checks.core.evidence import Check
from checks.core.problem import Claims
from checks.core.progress import progress
from checks.model.datasets import Datasets, schedule
from checks.model.density import Density
from checks.model.starts import NoFeasiblePoint
from checks.posterior.common_errors import Hint
from checks.posterior.comparison import CheckedClaims, check_claims
from checks.posterior.diagnosis import hints_for
from checks.posterior.findings import mismatches_of
from checks.posterior.reading import read_claims

WITNESSES = 2
"""The further states or data sets at which a hint must hold before it is given."""
_LARGE = 100_000
"""Data of more values than this are simulated only twice at their own size."""
_LIBRARIES = {"checks", "closed_form", "numpy", "scipy", "pymc", "pytensor"}


class Trial(Protocol):
    """The comparison of a claim with the model on one data set."""

    @property
    def failed(self) -> bool: ...

    @property
    def exact(self) -> bool: ...

    def hints(self) -> set[Hint]:
        """Return the slips that would give the claim on this data set."""

    def explain(self, confirmed: Container[Hint] | None) -> str:
        """Say what is wrong, naming no slip but the `confirmed` ones."""


@dataclass(frozen=True)
class PosteriorTrial:
    """The claims of `verify`, checked on one data set."""

    data: Points
    checked: CheckedClaims

    @property
    def failed(self) -> bool:
        return self.checked.failed

    @property
    def exact(self) -> bool:
        return self.checked.exact

    def hints(self) -> set[Hint]:
        return hints_for(self.checked)

    def explain(self, confirmed: Container[Hint] | None) -> str:
        findings = mismatches_of(self.checked, "the posterior", confirmed)
        return " ".join(finding.message for finding in findings)


@dataclass
class OtherData[T: Trial]:
    """What the simulated data sets showed."""

    check: Check
    trials: list[T] = field(default_factory=list)
    """The last few trials that were made, whether they passed or not."""
    limits: list[str] = field(default_factory=list)
    """What a pass does not cover."""


def check_datasets(
    model: Any,
    density: Density,
    claims: Claims,
    read: Collection[str],
    total: int,
    rng: np.random.Generator,
) -> OtherData[PosteriorTrial]:
    """Check the claims of `verify` on about `total` data sets. `read` names the data they use."""
    datasets = Datasets(density, read, rng)

    def trial(data: Points, _: Points) -> PosteriorTrial:
        given = on_data(claims, Values(data), model)
        return PosteriorTrial(data, check_claims(read_claims(model, datasets.density, given), rng))

    return on_datasets(datasets, trial, read, total)


def on_datasets[T: Trial](
    datasets: Datasets,
    trial: Callable[[Points, Points], T | None],
    read: Collection[str],
    total: int,
) -> OtherData[T]:
    """Make the trial, with data and the parameters that gave them, until one fails."""
    if not datasets.varies:
        message = (
            f"the claim is a function of {', '.join(sorted(read))}, which the model cannot "
            "simulate: make it a function of an observed variable, or pass datasets=0"
        )
        return OtherData(_check(None, message))
    search = _Search(datasets, trial, read)
    check = search.run(total)
    held = [f"{name} could not be given other values" for name in datasets.held]
    return OtherData(check, search.trials, held)


class _Search[T: Trial]:
    """The search for a data set on which a claim fails."""

    def __init__(
        self, datasets: Datasets, trial: Callable[[Points, Points], T | None], read: Collection[str]
    ) -> None:
        self._datasets, self._trial, self._read = datasets, trial, read
        self._undefined: set[int] = set()
        self.trials: list[T] = []

    def run(self, total: int) -> Check:
        """Try about `total` data sets, and return the check that sums them up."""
        own, passed, at_own_size = self._datasets.size, [], 0
        planned = list(schedule(self._datasets.sizes(), total))
        with progress("Trying other data sets", len(planned)) as advance:
            for size, vary in planned:
                at_own_size += size == own
                if size == own and self._datasets.density.data_size > _LARGE and at_own_size > 2:
                    continue
                data, outcome = self._attempt(size, vary)
                if isinstance(outcome, ValueError) or (outcome and outcome.failed):
                    return self._failure(size, vary, data, outcome)
                passed += [size] if outcome and outcome.exact else []
                advance()
        if len(passed) < min(total, 2):
            advice = "pass datasets=0 to skip that"
            return _check(None, f"the claim could not be checked on simulated data sets: {advice}")
        span = " to ".join(f"{size:,}" for size in sorted({passed[0], passed[-1]}))
        message = f"holds on {len(passed)} simulated data sets, of size {span}"
        if self._undefined:
            sizes = ", ".join(map(str, sorted(self._undefined)))
            message += f"; it is undefined on some of size {sizes}"
        return _check(True, message)

    def _attempt(self, size: int, vary: bool) -> tuple[Points, T | ValueError | None]:
        """Return one data set, and its trial, the error that the claim raised, or else None."""
        datasets = self._datasets
        if (simulated := datasets.simulate(size, vary)) is None:
            return {}, None
        data, point = simulated
        try:
            with datasets.in_force(data):
                outcome = self._trial(datasets.own | data, point)
        except NoFeasiblePoint:
            return data, None
        except ValueError as error:
            # A sample variance has no value at n = 1, and a formula may refuse so few.
            if size < datasets.size and (is_undefined(error) or _is_refusal(error)):
                self._undefined.add(size)
                return data, None
            # Under an improper prior, some data sets have no posterior to get right.
            return data, error if datasets.proper else None
        self.trials = [*self.trials[-3:], *([outcome] if outcome else [])]
        return data, outcome

    def _failure(self, size: int, vary: bool, data: Points, outcome: T | ValueError) -> Check:
        """Describe the failing data set, with the hints that hold on others of its size too."""
        datasets, why = self._datasets, f"{outcome}." if isinstance(outcome, ValueError) else ""
        if not isinstance(outcome, ValueError):
            hints = []
            for other, witness in (self._attempt(size, vary) for _ in range(WITNESSES)):
                if witness and not isinstance(witness, ValueError):
                    with datasets.in_force(other):
                        hints.append(witness.hints())
            with datasets.in_force(data):
                why = outcome.explain(set.intersection(*hints) if hints else None)
        shown = describe({name: values for name, values in data.items() if name in self._read})
        message = f"the smallest failing data set found is {shown}: {why[0].lower()}{why[1:]}"
        trials, own = self.trials, datasets.size
        retried = (self._attempt(own, vary)[1] for _ in range(3))
        if size != own > 1 and all(getattr(again, "exact", False) for again in retried):
            message += (
                f" It holds at the model's own size, {own}: "
                "if that number is written into the formula, take it from the data."
            )
        self.trials = trials
        return _check(False, message)


def _check(passed: bool | None, message: str) -> Check:
    return Check(name="other data", passed=passed, message=message)


def _is_refusal(error: BaseException) -> bool:
    """Return whether the user's own code stopped at a `raise` or `assert`, as a guard does."""
    while error.__cause__ is not None:
        error = error.__cause__
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_raise = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"
    return is_raise and frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
