"""Check a claimed predictive distribution against the model's own, at a few new values."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from checks.claims.claim import Prediction
from checks.claims.laws import as_law, is_function, shape_of
from checks.claims.reader import by_name
from checks.core.arrays import Array, describe, label
from checks.core.evidence import Check
from checks.model.density import Density
from checks.model.variables import leaves
from checks.numerics.identity import BLIND, NEGLIGIBLE
from checks.posterior.formatting import format_distinct, format_law, quartiles
from checks.posterior.log_density import LogDensity
from checks.posterior.precision import ROUNDED_AWAY, nudge
from checks.posterior.reference import OUT_OF_REACH, ReferencePosterior
from checks.posterior.replicate import Index, NewTerm, Replicate
from checks.posterior.screening import Screening
from closed_form.distributions.law import Law

_IN_FULL = 2
"""Elements that are tried at several values. The others get the fewest that can show an error."""
_SIMULATED = 2_000_000
"""Posterior draws times the size of a new value."""


def read_predictive(claims: Any, model: Any) -> dict[str, Any]:
    """Name each claim's variable, which must be observed or else have no child."""
    observed = [rv.name for rv in model.observed_RVs]
    unobserved = [rv.name for rv in leaves(model)]
    named = by_name(claims, observed or unobserved, "predictive")
    for name in named:
        if name not in observed + unobserved:
            raise ValueError(
                f"predictive names {name}, which is neither an observed variable nor one on which "
                f"nothing depends; choose from {', '.join(observed + unobserved) or 'none'}"
            )
    return named


class Predictive:
    """The claimed distribution of new values of `rv`. A batch claims each element's marginal."""

    def __init__(self, rv: Any, claim: Any, density: Density) -> None:
        self.name = rv.name
        self._new = new = Replicate(rv, density)
        if is_function(claim):
            self.law: Law = LogDensity(claim, rv.name, new.example)
        else:
            claim = as_law(claim, rv.name)
            shape = shape_of(claim)
            if len(shape) > new.example.ndim or np.prod(shape) > new.example.size:
                new.enlarge()
            self.law = as_law(claim, rv.name, new.example.shape)
        self._normalised = not isinstance(self.law, LogDensity)
        self._term = NewTerm(new, by_element=len(self.law.batch_shape) == new.example.ndim)

    @property
    def prediction(self) -> Prediction:
        """The claim in the form that a sampler's draws are held to."""
        return Prediction(
            f"new {self.name}", self.law, self._new.draw, independent=False, replicates=self.name
        )

    def check(self, reference: ReferencePosterior, precision: float) -> Check:
        """Compare the claim with the true predictive, until one value shows a difference."""
        name, law = self.name, self.law
        outcome = partial(Check, name=f"predictive of {name}")
        unknown = (
            f"only draws can check the predictive of {name}"
            if self._normalised
            else f"the predictive of {name} cannot be checked as a log density"
        )
        if law.discrete != (self._new.example.dtype.kind != "f"):
            kind = "continuous" if law.discrete else "discrete"
            return outcome(passed=False, message=f"{name} is {kind}, and {format_law(law)} is not")
        size = int(np.clip(_SIMULATED // self._new.example.size, 200, 4000))
        points = reference.draws(size)
        if points is None or len(law.batch_shape) > len(self._term.shape):
            reason = OUT_OF_REACH if points is None else "the claim is of its single elements"
            return outcome(passed=None, message=f"{unknown}: {reason}")
        screening = Screening(law, self._term, points, self._new.draw(points, reference.rng))
        elements, exact, blind, constant = screening.elements(reference.rng), 0, 0, 0.0
        for rank, index in enumerate(elements):
            first = None
            for trial in self._trials(screening, index, rank < _IN_FULL, reference, precision):
                if not trial.error < BLIND:
                    blind += 1
                elif not self._normalised and first is None and np.isfinite(trial.gap):
                    first = trial
                    constant = trial.gap if abs(trial.gap) > trial.tolerance else constant
                elif trial.differs(first):
                    message = self._mismatch(trial, first, index, screening.of_element(index))
                    return outcome(passed=False, message=message)
                else:
                    exact += 1
        if blind > exact or not exact:
            reason = (
                "quadrature is too coarse"
                if reference.grid
                else f"with a new {name}, {OUT_OF_REACH}"
            )
            return outcome(passed=None, message=f"{unknown}: {reason}")
        message = f"the predictive of {name} is exact at {exact} new values"
        if (total := int(np.prod(law.batch_shape))) > len(elements):
            message += f", of the {len(elements)} of {total} elements that fit {size} draws worst"
        if constant:
            message += f", up to a constant: the log density is off by {constant:+.4g}"
        return outcome(passed=True, message=message)

    def _trials(
        self,
        screening: Screening,
        index: Index,
        in_full: bool,
        reference: ReferencePosterior,
        precision: float,
    ) -> Iterator[_Trial]:
        """Yield the claimed and the true density of one element, at each value chosen for it."""

        def at(value: Array) -> _Trial:
            return self._trial(screening.with_value(index, value), index, reference, precision)

        values = screening.values(index, in_full)
        if not (in_full and values):
            yield from map(at, values[: 1 if self._normalised else 2])
            return
        yield (central := at(values[0]))
        yield from map(at, values[1:])
        # A wrong tail puts a distribution off by a constant elsewhere, but not a log density.
        for value in () if self._normalised else screening.tails(index):
            try:
                trial = at(value)
            except ValueError:  # A formula need have no value outside the support.
                continue
            depth = central.true - trial.true
            lost = depth > (NEGLIGIBLE if np.isfinite(trial.claimed) else ROUNDED_AWAY)
            if trial.error < BLIND and not lost:
                # Written as log(1 − p), a formula loses as many digits as the value is rare.
                yield trial._replace(tolerance=trial.tolerance + min(2.0**-44 * np.exp(depth), 1))

    def _trial(
        self, new: Array, index: Index, reference: ReferencePosterior, precision: float
    ) -> _Trial:
        claimed = float(self.law.logpdf(new)[index])
        true, error = self._term.log_predictive(new, index, reference, claimed)
        if true == -np.inf and not self._normalised:
            claimed = true  # A formula is meant only where the model allows the value.
        if np.isnan(claimed):
            raise ValueError(f"the claim for {self.name} has a density of NaN at {new[index]}")
        tolerance = error + self.law.error + precision * (1 + np.nan_to_num(abs(claimed), posinf=0))
        if not self.law.discrete:
            moved = float(self.law.logpdf(new * (1 + nudge(precision)))[index])
            tolerance += abs(moved - claimed) if np.isfinite([moved, claimed]).all() else 0
        return _Trial(new[index], claimed, true, error, tolerance)

    @np.errstate(all="ignore")
    def _mismatch(self, trial: _Trial, first: _Trial | None, index: Index, simulated: Array) -> str:
        """Say how the claim differs from the model. `simulated` are new values of the element."""
        law = self.law
        element = label(self.name, index if np.prod(law.batch_shape) > 1 else ())
        at, digits = describe({element: trial.value}), 4 if trial.error < 1e-4 else 2
        if first is not None:
            true, claimed = format_distinct(
                np.exp(trial.true - first.true), np.exp(trial.claimed - first.claimed), digits
            )
            return (
                f"the log density is not the predictive of {self.name}: it makes {at} "
                f"{claimed} times as likely as {describe({element: first.value})}, "
                f"and the model {true} times"
            )
        true, claimed = format_distinct(np.exp(trial.true), np.exp(trial.claimed), digits)
        message = (
            f"you claimed {format_law(law)}, which is not the predictive of {self.name}: "
            f"it gives {at} "
            f"a {'probability' if law.discrete else 'density'} of {claimed}, and the model {true}"
        )
        if simulated.ndim > 1:
            return message
        return f"{message}. A new {quartiles(element, simulated)}"


class _Trial(NamedTuple):
    """The claimed and the true log density of one new value."""

    value: Array
    claimed: float
    true: float
    error: float
    """Of `true`."""
    tolerance: float

    @property
    def gap(self) -> float:
        return self.claimed - self.true

    def differs(self, first: Self | None) -> bool:
        """Return whether the gap exceeds the tolerance. `first` fixes a log density's constant."""
        gap, more = (self.gap - first.gap, first.tolerance) if first else (self.gap, 0.0)
        impossible = self.claimed == self.true == -np.inf
        return not (impossible or abs(gap) <= self.tolerance + more)
