"""The true ELBO, term by term, and what explains a wrong one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from checks.core.evidence import Check
from checks.findings import variational as codes
from checks.findings.finding import Finding
from checks.variational.estimate import NOTHING, Estimate
from checks.variational.integrator import Integrator
from checks.variational.slips import Slip, multiples, plug_ins
from checks.variational.states import State
from checks.variational.terms import Term

_ABSOLUTE, _RELATIVE = 1e-7, 1e-10
"""The error that is put down to rounding in the user's code, and as a share of the terms' sizes."""
_FEWEST_STATES = 3
"""With fewer states than this, two errors could be equal by chance."""


@dataclass(frozen=True)
class Elbo:
    """The ELBO at one state."""

    integrator: Integrator
    terms: Sequence[Term]
    state: State

    @cached_property
    def parts(self) -> dict[str, Estimate]:
        """The expectation of each term by its name, and then the entropy of each factor."""
        parts = {term.name: self._expected(term, frozenset()) for term in self.terms}
        factors = self.state.factors.values()
        return parts | {_entropy_name(f.title): self.integrator.entropy(f) for f in factors}

    def total(self, slip: Slip | None = None) -> Estimate:
        """Return the ELBO, with a slip made in it if one is given."""
        parts = dict(self.parts)
        if slip and slip.at_mean:
            slipped = (term for term in self.terms if term.name in slip.terms)
            parts |= {term.name: self._expected(term, slip.at_mean) for term in slipped}
            for factor in self.state.factors.values():
                if _entropy_name(factor.title) in slip.terms:
                    parts[_entropy_name(factor.title)] = self.integrator.entropy(
                        factor, slip.at_mean
                    )
        elif slip:
            parts |= {name: parts[name] * slip.multiple for name in slip.terms}
        size = np.abs([part.mean for part in parts.values()]).sum(axis=0)
        return sum(parts.values(), Estimate(NOTHING.values, _ABSOLUTE + _RELATIVE * size))

    def _expected(self, term: Term, at_mean: frozenset[str]) -> Estimate:
        with self.state.in_force():
            factors = list(self.state.factors.values())
            return self.integrator.expectation(term, factors, at_mean=at_mean).summed()


@dataclass(frozen=True)
class ElboTrial:
    """A claimed ELBO beside the true one."""

    claimed: float
    elbo: Elbo

    def error(self, slip: Slip | None = None) -> tuple[float, float]:
        """Return the claim less the true value, and how much of that could be numerical error."""
        total = self.elbo.total(slip)
        return self.claimed - total.mean.item(), total.bound.item()

    @property
    def wrong(self) -> bool:
        """Whether the claim is further from the true value than can be explained."""
        error, bound = self.error()
        return not abs(error) <= bound

    def checks(self) -> Iterator[Check]:
        """Yield the comparison, and for a wrong claim the true value of each term."""
        error, bound = self.error()
        message = f"it is {self.claimed - error:.10g}, and the claim is {self.claimed:.10g}"
        yield Check(name="ELBO", passed=not self.wrong, message=message, tolerance=bound)
        if self.wrong:
            parts = (
                f"{_title(name)} is {part.mean.item():.8g}"
                for name, part in self.elbo.parts.items()
            )
            yield Check(name="its true terms", passed=False, message="; ".join(parts))


def elbo_finding(
    trials: Sequence[ElboTrial], trial_at: Callable[[State], ElboTrial | None]
) -> Finding:
    """Return the finding for an ELBO that is wrong at some state, with any cause that fits."""
    first = next(trial for trial in trials if trial.wrong)
    error = first.error()[0]
    alike = [trial for trial in trials if not trial.elbo.state.changed]
    if all(trial.wrong for trial in alike) and _constant(alike, None) is not None:
        return codes.ELBO_OFF_BY_CONSTANT("the ELBO", size=error, count=len(alike))
    state = first.elbo.state
    detail = (
        f"At {state.describe([name for key in state.factors for name in key])} it is "
        f"{first.claimed - error:.8g}, and the claim is {first.claimed:.8g}."
    )
    for slip in chain(_slips(first.elbo), _rescalings(alike)) if np.isfinite(error) else ():
        if (constant := _constant(alike, slip)) is not None and any(t.wrong for t in alike):
            rest = f", apart from a constant of {constant:.6g}" if constant else ""
            detail += f" The claim is what results when {slip.words}{rest}."
            return codes.WRONG_ELBO("the ELBO", cause=slip.cause, size=error, detail=detail)
    detail += _dependence(first, trials, trial_at) if np.isfinite(error) and len(trials) > 1 else ""
    return codes.WRONG_ELBO("the ELBO", size=error if np.isfinite(error) else None, detail=detail)


def _constant(trials: Sequence[ElboTrial], slip: Slip | None) -> float | None:
    """Return the error that remains after a slip, if it is the same at every state."""
    low, high = -np.inf, np.inf
    for trial in trials:
        error, bound = trial.error(slip)
        low, high = max(low, error - bound), min(high, error + bound)
        if not (np.isfinite(error) and low <= high):
            return None
    if low <= 0 <= high:
        return 0.0
    distinct = {round(trial.claimed, 6) for trial in trials} | {
        round(trial.elbo.total().mean.item(), 6) for trial in trials
    }
    return (low + high) / 2 if len(distinct) > _FEWEST_STATES else None


def _slips(elbo: Elbo) -> Iterator[Slip]:
    factors = list(elbo.state.factors.values())
    entropies = frozenset(_entropy_name(factor.title) for factor in factors)
    titles = {entropies: "the entropy of the factors"} if len(entropies) > 1 else {}
    titles |= {frozenset([name]): _title(name) for name in reversed(elbo.parts)}
    for factor in factors:
        divergence = frozenset([*factor.names, _entropy_name(factor.title)])
        titles[divergence] = f"the KL divergence of q({factor.title}) from its prior"
    for slip in chain(multiples(titles), plug_ins(elbo.terms, factors, elbo.integrator)):
        lost = slip.terms <= entropies and not slip.multiple
        yield Slip("lost-entropy", slip.words, slip.terms, multiple=0) if lost else slip
        if slip.at_mean and len(slip.terms) == len(elbo.terms):
            yield Slip(slip.cause, slip.words, slip.terms | entropies, slip.at_mean)


def _rescalings(trials: Sequence[ElboTrial]) -> Iterator[Slip]:
    """Yield, for each part, the multiple of it that explains the errors at two of many states."""
    if len(trials) <= _FEWEST_STATES:
        return
    first, last = trials[0], trials[-1]
    for name, part in first.elbo.parts.items():
        if change := (part.mean - last.elbo.parts[name].mean).item():
            multiple = 1 + (first.error()[0] - last.error()[0]) / change
            words = f"{_title(name)} is multiplied by {multiple:.6g}"
            yield Slip("scaled-term", words, frozenset([name]), multiple=multiple)


def _dependence(
    first: ElboTrial, trials: Sequence[ElboTrial], trial_at: Callable[[State], ElboTrial | None]
) -> str:
    """Return which terms may be at fault, from which factors move the error."""
    state, (error, bound) = first.elbo.state, first.error()
    if state.changed:
        usual = replace(first.elbo, state=replace(state, changed={})).parts
        parts = first.elbo.parts.items()
        names = [n for n, p in parts if abs(p.mean - usual[n].mean) > p.bound + usual[n].bound]
        return f" It is right at the model's own data: check {' or '.join(map(_title, names))}."
    other = next((t.elbo.state for t in trials if not t.elbo.state.own and t is not first), None)
    moving: set[str] = set()
    for key, factor in other.factors.items() if other else ():
        if (moved := trial_at(state.with_factor(key, factor, state.title))) is None:
            return ""
        moving |= set(key) if abs(moved.error()[0] - error) > bound + moved.error()[1] else set()
    reads = {term.name: set(term.variables) for term in first.elbo.terms}
    reads |= {_entropy_name(factor.title): set(key) for key, factor in state.factors.items()}
    owner = {name: set(key) for key in state.factors for name in key}
    covers = [
        n for n, own in reads.items() if moving <= set().union(*(owner[name] for name in own))
    ]
    words = ""
    if moving and covers:
        suspects = " or ".join(map(_title, covers))
        words = (
            f" The error depends on the factors of {', '.join(sorted(moving))}: check {suspects}."
        )
    own = [trial for trial in trials if trial.elbo.state.own][1:]
    if own and not own[-1].wrong:
        words += (
            " It is right after a sweep of the updates, so it may assume that they were just made."
        )
    return words


def _entropy_name(title: str) -> str:
    return f"q({title})"


def _title(part: str) -> str:
    return f"the entropy of {part}" if part.startswith("q(") else f"the term E[log p({part} | ·)]"
