"""Hold each derived distribution to PyMC's own log density, by the numerical identity check."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from checks.core.arrays import Array, Points, rows
from checks.interpreter.errors import GraphError
from checks.numerics.identity import IdentityCheck
from checks.numerics.probes import Probes
from checks.symbolic.evaluation import Formula, Values
from checks.symbolic.families import integer_table
from checks.symbolic.fits import Fit
from checks.symbolic.joint import LogJoint
from checks.symbolic.marginals import Derivation, Marginal
from checks.symbolic.reference import INVALID, Reference, cuts_for, is_ordinary
from closed_form.distributions.law import Law

_STATES = 2
"""A formula must pass at this many states, since at one a coefficient may happen to be zero."""
_DRAWS, _SINGLES = 8, 6
"""At each state: draws from the derived distribution, and changes of a single element."""
_SLACK = 1e-9
"""The relative rounding error allowed to a formula, whose sums are not ordered as PyMC's are."""
_SAME = 1e-6
"""How near two log evidences must be. A textbook formula loses digits in Σy² − n ȳ²."""
_FAILURES = (*INVALID, IndexError, TypeError, GraphError)
"""What a formula that cannot be evaluated raises, as when a cut has broken a graph's sizes."""
UNCONFIRMED = (
    "its kernel could not be confirmed against PyMC's log density. If the model's initial point "
    "has zero probability, give its variables an initval"
)


def confirmed(
    joint: LogJoint, found: Sequence[Derivation], kernels: bool = True
) -> list[Derivation]:
    """Return the derivations, less any family or kernel that the identity check does not pass.

    Without `kernels` only the families are checked, and the kernels must not be shown.
    """
    fits = {d.variable.name: d.fit for d in found if d.fit and not d.marginal.hidden}
    formulas = {place: _formulas(d, kernels) for place, d in enumerate(found) if d.kernel}
    passed: dict[int, set[str]] = {place: set() for place in formulas}
    for cut in cuts_for(joint):
        waiting = {place: set(f) - passed[place] for place, f in formulas.items()}
        if not any(waiting.values()):
            break
        try:
            reference = Reference(joint, cut, np.random.default_rng(0))
            results = _outcomes(reference, fits, found, formulas, waiting)
        except _FAILURES:
            if not cut:
                raise
            continue
        for (place, part), outcomes in results.items():
            if True in outcomes and False not in outcomes:
                passed[place].add(part)
    return [
        _kept(d, formulas[place].keys() - passed[place]) if d.kernel else d
        for place, d in enumerate(found)
    ]


def is_log_evidence(marginal: Marginal, formula: Callable[[Values], float]) -> bool:
    """Return whether a formula gives log p(θ, y) − log p(θ | y), with every θ integrated out."""
    joint, last = marginal.joint, marginal.hidden[-1]
    for cut in cuts_for(joint):
        with suppress(*_FAILURES):
            reference = Reference(joint, cut, np.random.default_rng(0))
            *_, state = reference.states({d.variable.name: d.fit for d in marginal.hidden if d.fit})
            trial = _Trial(reference, replace(last, marginal=marginal), state)
            true = trial.log_density(state, terms=joint.terms)
            if np.isclose(formula(reference.values(state)), true, rtol=_SAME, atol=_SAME):
                return True
    return False


def _formulas(found: Derivation, kernels: bool) -> dict[str, Formula | Fit]:
    """Return what there is to confirm. A discrete variable's table is its kernel."""
    assert found.kernel is not None
    kernel, variable = found.kernel, found.variable
    formulas: dict[str, Formula | Fit] = {"fit": found.fit} if found.fit else {}
    if kernels and not (found.fit and variable.discrete):
        each = (
            Formula(kernel.whole)
            if kernel.coupled
            else Formula(kernel.at(variable.element), variable.indices)
        )
        formulas["kernel"] = each
    return formulas


def _outcomes(
    reference: Reference,
    fits: dict[str, Fit],
    found: Sequence[Derivation],
    formulas: dict[int, dict[str, Formula | Fit]],
    waiting: dict[int, set[str]],
) -> dict[tuple[int, str], list[bool | None]]:
    """Return whether each formula passes, fails or is undecided at each state that was needed."""
    outcomes: dict[tuple[int, str], list[bool | None]] = {
        (place, part): [] for place, parts in waiting.items() for part in parts
    }
    for state in reference.states(fits):
        for place, parts in waiting.items():
            trial = _Trial(reference, found[place], state)
            for part in sorted(parts):
                if outcomes[place, part].count(True) < _STATES:
                    outcomes[place, part].append(trial.passes(formulas[place][part]))
        if all(each.count(True) >= _STATES or False in each for each in outcomes.values()):
            break
    return outcomes


def _kept(found: Derivation, failed: set[str]) -> Derivation:
    if ("fit" if found.fit and found.variable.discrete else "kernel") in failed:
        return Derivation(found.marginal, found.variable, problem=UNCONFIRMED)
    return replace(found, fit=None) if "fit" in failed else found


class _Trial:
    """One variable's conditional density at one state, and the points at which it is probed."""

    def __init__(self, reference: Reference, found: Derivation, state: Points) -> None:
        self._reference, self._found, self._state = reference, found, state
        self._name, self._rng = found.variable.name, reference.rng
        self._terms = found.marginal.absorbed.union(reference.joint.blanket[self._name])

    def passes(self, formula: Formula | Fit) -> bool | None:
        """Return whether a formula is the log density up to a constant, or None if undecided."""
        try:
            return self._compared(formula)
        except _FAILURES:
            return False

    def _compared(self, formula: Formula | Fit) -> bool | None:
        if isinstance(formula, Formula):
            claimed = self._each(lambda state: formula(self._reference.values(state)).sum())
        elif self._law is None:
            return None
        else:
            with np.errstate(all="ignore"):
                claimed = rows(np.asarray(self._law.logpdf(self._points))).sum(axis=1)
        claimed = np.where(np.isnan(claimed), -np.inf, claimed)
        typical = np.isfinite(self._logp) & (self._logp >= np.median(self._logp))
        probes = Probes({self._name: self._points}, typical)
        with np.errstate(invalid="ignore"):
            slack = _SLACK * np.minimum(abs(claimed - claimed[typical.argmax()]) + 1, 1e300)
            identity = IdentityCheck(self._model, claimed, probes, self._rng, slack)
            inside = np.isfinite(self._logp)
            # A density of PyMC's may underflow in a far tail, but a formula may never add a gap.
            if (inside & ~np.isfinite(claimed)).any() or identity.support().passed is False:
                return False if inside.any() else None
            return identity.shape().passed

    def _each(self, function: Callable[[Points], float], points: Array | None = None) -> Array:
        points = self._points if points is None else points
        return np.array([function(self._state | {self._name: point}) for point in points])

    def _model(self, points: Points, jitter: np.random.Generator | None) -> Array:
        if jitter is None:
            return self._logp
        return self._each(lambda state: self.log_density(state, jitter), points[self._name])

    @cached_property
    def _logp(self) -> Array:
        return self._each(self.log_density)

    def log_density(
        self, state: Points, jitter: np.random.Generator | None = None, terms: Iterable[str] = ()
    ) -> float:
        """Return log p(x, w) − log p(w | x), which is log p(x) at any w that is integrated out."""
        given = 0.0
        for hidden in reversed(self._found.marginal.hidden):
            assert hidden.fit is not None
            try:
                law, name = _exact_law(hidden.fit, self._reference, state), hidden.variable.name
            except INVALID:
                return -np.inf
            if not np.isfinite(law.logpdf(state[name])).all():
                state = state | {name: law.rvs(rng=0)}
            given += float(np.sum(law.logpdf(state[name])))
        return self._reference.log_density(terms or self._terms, state, jitter) - given

    @cached_property
    def _law(self) -> Law | None:
        try:
            fit = self._found.fit
            return _exact_law(fit, self._reference, self._state) if fit else None
        except INVALID:
            return None

    @cached_property
    def _points(self) -> Array:
        """The present value, single elements changed, steps of all lengths, and the law's draws."""
        variable, now, reference = self._found.variable, self._state[self._name], self._reference
        one_at_a_time = variable.discrete and self._found.kernel and self._found.kernel.coupled
        points = [now]
        if variable.support not in ("simplex", "matrix", "other"):
            places = [0, -1, *self._rng.integers(now.size, size=3 * _SINGLES)]
            for place in places[: None if variable.discrete else _SINGLES]:
                points.append(now.copy())
                points[-1].flat[place] = reference.anywhere(variable, self._state).flat[place]
        if not one_at_a_time or variable.support == "other":
            points += reference.moves(variable, self._state)
            if self._law is None:
                points += [
                    x
                    for _ in range(3)
                    for x in islice(reference.moves(variable, self._state), 1, None)
                ]
            else:
                draws = np.asarray(self._law.rvs(_DRAWS, rng=self._rng))
                kept = is_ordinary(draws) | variable.discrete
                if self._found.fit and self._found.fit.event:
                    kept = rows(kept).all(axis=1).reshape(-1, *[1] * now.ndim)
                points += list(np.where(kept, draws, now))
        return np.array(points)


def _exact_law(fit: Fit, reference: Reference, state: Points) -> Law:
    """Return a fit's distribution: if discrete, one that keeps the logs of tiny probabilities."""
    values = reference.values(state)
    if fit.variable.discrete:
        return integer_table(**{name: formula(values) for name, formula in fit.parameters.items()})
    return fit.law(values)
