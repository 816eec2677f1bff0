"""Hold a claimed factor to the optimal one: log q(x) − E[log p] must be constant in x."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from checks.core.arrays import Array, Points, rows, take
from checks.variational.contrast import PROBES, TOLERANCE, Contrast, Gap, gap_of
from checks.variational.cubature import Table, table_of
from checks.variational.estimate import Estimate
from checks.variational.factors import Factor
from checks.variational.integrator import Integrator
from checks.variational.terms import Term, by_owner, mixtures
from closed_form import ScalarLaw

MOST_MEMBERS = 40
"""If the members of a batch depend on each other, this many of them are checked one by one."""


@dataclass(frozen=True)
class Judgement:
    """How one claimed factor compares with the optimal one."""

    gap: Gap
    contrast: Contrast
    """Narrowed to one member where that can be done."""
    partial: bool = False
    """Whether only some members of the batch were checked."""


def judge_factor(
    integrator: Integrator,
    terms: Sequence[Term],
    factors: Sequence[Factor],
    old: Factor,
    new: Factor,
) -> Judgement:
    """Compare the factor that an update made of `old` with the optimal one."""
    terms = [term for term in terms if set(term.variables) & set(old.names)]
    others = [factor for factor in factors if factor is not old]
    whole = Contrast(integrator, terms, others, new, new.probes(PROBES, integrator.rng))
    point, name = take(whole.points, 0), new.names[0]

    def background() -> Points:
        return integrator.background([*others, new], {})

    if len(new.names) == 1 and (table := table_of(whole.law)):
        owners = [integrator.owners(term, name, table, background) for term in terms]
        if all(owner is not None for owner in owners):
            return _by_table(whole, table, owners)
        return _by_members(whole, old)
    if not (gap := whole.gap()).wrong:
        return next(_beyond_support(whole), Judgement(gap, whole))
    laws = {name: new.law(name, point) for name in new.names}
    batches = {f.law(name, point).batch_shape for f in (old, new) for name in f.names}
    coupled = not all(
        integrator.is_additive(term, name, law, background)
        for name, law in laws.items()
        for term in terms
        if name in term.variables
    )
    if coupled and len(batches) == 1:
        return _by_members(whole, old)
    narrowed = (_narrowed(whole, name, prod(laws[name].batch_shape)) for name in new.names[::-1])
    found = next((contrast for contrast in narrowed if contrast.gap().wrong), whole)
    return Judgement(found.gap(), found)


def _by_table(whole: Contrast, table: Table, owners: Sequence[Array]) -> Judgement:
    """Compare every probability of a batch of labels, where no term reads two of them."""
    name, members = whole.claim.names[0], prod(table.batch_shape)
    at = {name: table.values.reshape(-1, *whole.claim.shapes[name])}
    values, error = (
        np.zeros((1, len(table.values), members)),
        np.zeros((len(table.values), members)),
    )
    for term, owner in zip(whole.terms, owners, strict=True):
        found = whole.integrator.expectation(term, whole.others, at)
        values = values + by_owner(found.values, owner, members)
        error = error + by_owner(found.error, owner, members)
    # A value past the end of one member's support is listed as a repeat of its last value.
    values[:, 1:][:, np.diff(rows(table.values), axis=0) == 0] = -np.inf
    with np.errstate(divide="ignore"):
        gap, member = gap_of(np.log(rows(table.probabilities)), Estimate(values, error), True)
    best = np.take_along_axis(rows(table.values), values.mean(axis=0).argmax(axis=0)[None], axis=0)
    base = replace(whole, points={name: best.reshape(1, *whole.claim.shapes[name])})
    return Judgement(gap, base.at_member(name, int(member)))


def _by_members(whole: Contrast, old: Factor) -> Judgement:
    """Compare the members of a batch one by one, each with its optimum given the others.

    The others may be at their old factors, at their new ones, or be updated in order.
    """
    members, new = prod(whole.law.batch_shape), whole.claim
    places = np.unique(np.linspace(0, members - 1, MOST_MEMBERS).astype(int))
    schemes: list[Callable[[int], Factor | None]] = [
        lambda member: old,
        lambda member: _blended(old, new, np.arange(members) < member),
        lambda member: new,
        lambda member: _blended(old, new, np.arange(members) > member),
    ]
    failures = []
    for scheme in schemes:
        passed: list[Judgement] = []
        for member in map(int, places):
            if (rest := scheme(member)) is None:
                break
            base = replace(whole, others=[*whole.others, rest], coupled=True)
            contrast = base.at_member(new.names[0], member) if len(new.names) == 1 else None
            contrast = contrast or _joint_member(base, member, members)
            found = Judgement(contrast.gap(), contrast, len(places) < members)
            if found.gap.wrong:
                failures.append((len(passed), found))
                break
            passed.append(found)
        else:
            return max(passed, key=lambda found: found.gap.resolution)
    return max(failures, key=lambda failure: failure[0])[1]


def _joint_member(whole: Contrast, member: int, members: int) -> Contrast:
    """Return a contrast in which one member of every variable of a joint factor varies."""
    mask = (np.arange(members) == member)[None]
    points = {
        name: np.concatenate([mixtures(values[0], value, mask) for value in values])
        for name, values in whole.points.items()
    }
    return replace(whole, points=points, member=member)


def _blended(old: Factor, new: Factor, updated: Array) -> Factor | None:
    """Return the factor in which some members are new, or None if it cannot be built."""
    if len(new.names) > 1:
        return None
    (name,) = new.names
    before, after = old.law(name, {}), new.law(name, {})
    mask = updated.reshape(after.batch_shape)
    if (first := table_of(before)) and (second := table_of(after)):
        if first.values.shape != second.values.shape:
            return None
        chances = np.where(mask, second.probabilities, first.probabilities)
        return Factor(new.shapes, {name: Table(second.values, chances)})
    if type(before) is not type(after) or not after.params:
        return None
    params = {}
    for key, value in after.params.items():
        pair = [getattr(each, "matrix", lambda e=each: e)() for each in (value, before.params[key])]
        axes = 2 if hasattr(value, "matrix") else after.param_ndim.get(key, 0)
        params[key] = np.where(mask.reshape(mask.shape + (1,) * axes), *pair)
    return Factor(new.shapes, {name: type(after)(**params)})


def _narrowed(whole: Contrast, name: str, members: int) -> Contrast:
    """Return a contrast in the member of a variable that is furthest off, found by bisection."""
    base, suspects = take(whole.points, 0), np.arange(members)
    while len(suspects) > 1:
        halves, sizes = np.array_split(suspects, 2), []
        for half in halves:
            mask = np.isin(np.arange(members), half)[None]
            mixed = np.concatenate([mixtures(base[name], x, mask) for x in whole.points[name][:3]])
            points = {other: np.repeat(x[None], 3, axis=0) for other, x in base.items()}
            sizes.append(replace(whole, points=points | {name: mixed}).gap().size)
        suspects = halves[int(np.argmax(sizes))]
    return whole.at_member(name, int(suspects[0]))


def _beyond_support(whole: Contrast) -> Iterator[Judgement]:
    """Yield a failure if the optimal factor has mass just outside the claim's bounds."""
    law, name = whole.law, whole.claim.names[0]
    if len(whole.claim.names) > 1 or not isinstance(law, ScalarLaw):
        return
    inside = whole.points[name]
    for bound, side in zip(law.support(), (-1, 1), strict=True):
        outside = bound + side * (1 if law.discrete else 1e-3 * np.ptp(inside, axis=0))
        if np.isfinite(bound).any() and not law.circular:
            values = np.stack([inside[0], np.where(np.isfinite(bound), outside, inside[0])])
            contrast = replace(whole, points={name: values})
            if np.isfinite(contrast.optimal().mean[1]):
                yield Judgement(Gap(np.inf, TOLERANCE, TOLERANCE, True), contrast)
