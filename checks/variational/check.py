"""The verdict on mean-field updates and on an ELBO."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from checks.claims.arguments import required
from checks.core.arrays import concatenate
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.expectations.comparison import numbers_of
from checks.expectations.vector import panels_of_draws
from checks.findings import variational as codes
from checks.findings.finding import Finding
from checks.model.density import Density
from checks.model.threads import one_thread
from checks.model.variables import data_of
from checks.variational.elbo import Elbo, ElboTrial, elbo_finding
from checks.variational.factors import Factor
from checks.variational.integrator import Integrator
from checks.variational.optimality import MOST_MEMBERS, Judgement, judge_factor
from checks.variational.pictures import panels_of
from checks.variational.slips import multiples, plug_ins
from checks.variational.states import Key, State, widened_states
from checks.variational.terms import terms_of

ELBO = "the ELBO"
_SWEEPS = 2
_PICTURED_DRAWS = 1024
_COARSEST = 0.25
"""A sampled check confirms nothing if an error of this many nats could have passed."""
_OVERFLOW = (ValueError, ArithmeticError)
"""What right code raises at factors far from any that it was written for."""


@dataclass(frozen=True)
class VariationalClaim:
    """Starting factors, the updates of some of them, and an ELBO: a function or a number."""

    factors: Mapping[Key, Factor]
    updates: Mapping[Key, Callable[..., Any]]
    elbo: Any = None


@np.errstate(all="ignore")
@one_thread()
def judge_variational(
    problem: Problem[Density], policy: Policy, claim: VariationalClaim
) -> Outcome:
    """Hold each update to the optimal factor, and the ELBO to its true value, at many states."""
    assert problem.model is not None
    run = _Run(problem.model, claim, np.random.default_rng(policy.seed))
    with progress("Checking the updates", len(claim.updates) + 1) as advance:
        for key in claim.updates:
            run.check_update(key)
            advance()
        if claim.elbo is not None:
            run.check_elbo()
    if claim.updates and (rest := [", ".join(k) for k in claim.factors if k not in claim.updates]):
        run.checklist.exclude(f"no update was given for {' or '.join(rest)}")
    return Outcome(decide(run.checklist), {"checks": run.checks}, panels=run.panels)


class _Run:
    """The states of one check, and the evidence as it comes in."""

    def __init__(self, density: Density, claim: VariationalClaim, rng: np.random.Generator) -> None:
        self.claim, self.rng = claim, rng
        self.terms, self.integrator = terms_of(density), Integrator(rng)
        items = [*map(_item, claim.updates), *([] if claim.elbo is None else [ELBO])]
        self.checklist, self.checks = Checklist(items), list[Check]()
        self._shown: list[tuple[bool, Judgement]] = []
        self.start = State(claim.factors, data_of(density.model), "the starting factors")
        self.last = self.start
        self._before: dict[Key, list[State]] = {key: [] for key in claim.updates}
        for key in [*claim.updates] * _SWEEPS:
            try:
                factor = self.last.updated(key, claim.updates[key])
            except _OVERFLOW:
                break  # If that is this update's own fault, `check_update` meets it again.
            self._before[key] = [self.last]
            self.last = self.last.with_factor(key, factor, "factors that your updates reached")
        functions = [*claim.updates.values(), *([claim.elbo] if callable(claim.elbo) else [])]
        read = [name for function in functions for name in required(function)]
        self.wide = list(widened_states(self.start, self.last, density, read, rng))

    def check_update(self, key: Key) -> None:
        """Judge one update at each state, as far as the first at which it is wrong."""
        passed: list[tuple[State, Judgement]] = []
        states = {id(state): state for state in (self.start, *self._before[key], *self.wide)}
        for state in states.values():
            if not (found := self._judged(key, state)):
                continue
            if found.gap.wrong:
                finding = self._update_finding(key, state, found, [state for state, _ in passed])
                self.checklist.report(finding)
                self.checks.append(Check(name=_item(key), passed=False, message=finding.message))
                self._shown.append((False, found))
                return
            passed.append((state, found))
        gaps = [found.gap for _, found in passed]
        exact = all(gap.exact for gap in gaps)
        self._settle(_item(key), [s for s, _ in passed], exact, [gap.resolution for gap in gaps])
        self._shown += [(True, found) for _, found in passed[:1]]
        if any(found.partial for _, found in passed):
            self.checklist.exclude(f"only {MOST_MEMBERS} elements of {', '.join(key)} were checked")

    def check_elbo(self) -> None:
        """Judge the ELBO at each state. A number is a claim about the starting factors alone."""
        others = [self.last] * (self.last is not self.start) + self.wide
        states = [self.start, *(others if callable(self.claim.elbo) else ())]
        trials = [trial for trial in map(self._elbo_trial, states) if trial]
        if wrong := [trial for trial in trials if trial.wrong]:
            self.checklist.report(elbo_finding(trials, self._elbo_trial))
            self.checks += wrong[0].checks()
            return
        totals = [trial.elbo.total() for trial in trials]
        exact, bounds = all(t.exact for t in totals), [t.bound.item() for t in totals]
        self._settle(ELBO, [trial.elbo.state for trial in trials], exact, bounds)

    def panels(self) -> list[Panel]:
        """Return pictures of the optimal factors under the claimed ones, the wrong ones first."""
        made: list[Panel] = []
        for _, found in sorted(self._shown, key=lambda pair: pair[0]):
            contrast = found.contrast
            if contrast.variable is None:
                contrast = contrast.at_member(contrast.claim.names[0], 0)
            if (laws := contrast.laws()) and laws[1] is not None:
                made += panels_of(contrast.subject, laws[1], laws[0], self.rng)
        for factor in () if made else self.start.factors.values():
            for name, draws in factor.draws(_PICTURED_DRAWS, self.rng).items():
                made += panels_of_draws(name, draws, draws, self.rng)
        return made

    def _judged(self, key: Key, state: State) -> Judgement | None:
        """Return how the update fares at a state, or None if the state is of no use."""
        try:
            new = state.updated(key, self.claim.updates[key])
        except _OVERFLOW as error:
            if state is self.start:
                raise ValueError(f"{_item(key)} failed at the starting factors: {error}") from error
            return None
        factors = list(state.factors.values())
        with state.in_force():
            found = judge_factor(self.integrator, self.terms, factors, state.factors[key], new)
            if np.isinf(found.gap.size):
                # The fault is the other factors' if they allow values that the model rules out.
                points = concatenate([f.probes(4, self.rng) for f in (state.factors[key], new)])
                others = [factor for factor in factors if factor is not state.factors[key]]
                anywhere = replace(found.contrast, points=points, others=others, coupled=False)
                return found if np.isfinite(anywhere.optimal().mean).any() else None
        return found

    def _update_finding(
        self, key: Key, state: State, found: Judgement, passed: Sequence[State]
    ) -> Finding:
        contrast, gap = found.contrast, found.gap
        read = [name for term in contrast.terms for name in term.variables if name not in key]
        detail, cause = f"At {state.describe(read)}, ", ""
        with state.in_force():
            laws = contrast.laws()
            titles = {frozenset([term.name]): f"the term of {term.name}" for term in contrast.terms}
            slips = chain(
                plug_ins(contrast.terms, contrast.others, self.integrator), multiples(titles)
            )
            slip = next((slip for slip in slips if not contrast.gap(slip).wrong), None)
        given = contrast.claim.parents.get(contrast.variable or "")
        subject = contrast.subject + (f" at one value of {', '.join(given)}" if given else "")
        if laws and laws[1] is not None:
            about = "" if gap.exact else "about "
            detail += (
                f"it gives {laws[0]!r} for {subject}, and the optimal factor is {about}{laws[1]!r}."
            )
        elif np.isinf(gap.size):
            cause = "support"
            detail += "it does not allow the same values as the optimal factor."
        elif laws and not slip:
            cause, family = "family", type(laws[0]).__name__
            detail += f"the optimal factor of {subject} is not a {family} distribution."
        else:
            detail += f"its log density is off by {gap.size:.3g} between two ordinary values."
        if slip and not cause:
            cause = slip.cause
            detail += f" The claim is what results when {slip.words}."
        if not state.own and any(earlier.own for earlier in passed):
            detail += " It is right at the starting factors, so those hide the error."
        size = gap.size if np.isfinite(gap.size) else None
        return codes.WRONG_UPDATE(", ".join(key), cause=cause, size=size, detail=detail)

    def _elbo_trial(self, state: State) -> ElboTrial | None:
        """Return the claimed and the true ELBO, or None if the state is of no use."""
        try:
            given = state.call(self.claim.elbo) if callable(self.claim.elbo) else self.claim.elbo
        except _OVERFLOW:
            if state is self.start:
                raise
            return None
        if (claimed := numbers_of(given)).size != 1:
            raise ValueError(f"the ELBO must be one number, not an array of shape {claimed.shape}")
        elbo = Elbo(self.integrator, self.terms, state)
        usable = np.isfinite(elbo.total().mean).all() and (state.own or np.isfinite(claimed).all())
        return ElboTrial(claimed.item(), elbo) if usable else None

    def _settle(self, item: str, states: Sequence[State], exact: bool, bounds: list[float]) -> None:
        """Confirm a claim that passed at these states, unless it would have passed anyway."""
        sharp = [bound for bound in bounds if exact or bound <= _COARSEST]
        unknown = partial(codes.EXPECTED_DENSITY_UNKNOWN, item)
        if not states:
            detail = f"{item} cannot be checked: the factors allow values that the model rules out"
            self.checklist.report(unknown(detail=detail))
        elif not sharp:
            detail = (
                f"{item} needs sampling, and only an error of {min(bounds):.2g} would have shown"
            )
            self.checklist.report(unknown(size=min(bounds), detail=detail))
        else:
            places = f"{len(sharp)} sets of factors" if len(sharp) > 1 else "one set of factors"
            words = f"{item} is exact at {places}"
            if not exact:
                words = (
                    f"{item} matches quasi-Monte Carlo at {places}, with a resolution of "
                    f"{max(sharp):.2g} in the log density"
                )
            self.checklist.confirm(item, words)
            self.checks.append(Check(name=item, passed=True, message=words, tolerance=max(sharp)))
            if all(state.own for state in states):
                self.checklist.exclude(f"{item} was not tried at other factors than your own")


def _item(key: Key) -> str:
    return f"the update of {', '.join(key)}"
