"""Check all the full conditionals of a Gibbs sampler, and name any variable that has none."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from checks.claims.arguments import Values, call_with, required
from checks.claims.laws import as_law, is_function, is_law
from checks.conditionals.check import check_conditional
from checks.conditionals.conditioning import Conditioning, FullConditional
from checks.conditionals.state_pool import StatePool
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.findings.formulas import CONDITIONAL_LEFT_OUT
from checks.model.density import Density
from checks.model.labels import element_name
from checks.model.variables import density_of
from checks.posterior.contrast import Index, element_of

_INDEX_NAMES = ("element", "index", "i", "j", "k", "t")
"""An argument of one of these names, if the model has no such name, takes an element's index."""
_ELEMENT = re.compile(r"(.+)\[(.+)\]")
_PER_SHARE, _MOST_SHARES = 4, 6
"""The elements of a long vector share out the states, so that each gets at least a sixth."""
_NAMED = 3
"""The wrong elements after which a vector's others are not tried, and the most that are named."""


@dataclass(frozen=True)
class Appendix:
    """What `verify_conditionals` claims, as the user wrote it."""

    claims: Mapping[tuple[str, ...], Any]
    integrate_out: Sequence[str]
    datasets: int


def judge_appendix(problem: Problem[Density], policy: Policy, total: int) -> Outcome:
    """Check each conditional at `total` states, and that together they cover every variable."""
    full, appendix = density_of(problem.model), problem.claims.posterior
    pool = StatePool(full, total, np.random.default_rng(policy.seed))
    groups = {", ".join(key): _parts(key, appendix, pool) for key in appendix.claims}
    missing = list(_left_out(full, [part for parts in groups.values() for part in parts], appendix))
    checklist, outcomes, checks = Checklist([*groups, *missing]), [], []
    *first, last = groups
    listed = (
        f"conditionals of {', '.join(first)} and {last} are"
        if first
        else f"conditional of {last} is"
    )
    for label, parts in groups.items():
        own = _check_parts(parts, pool)
        faults = [outcome for outcome in own if outcome.decision.findings]
        findings = [finding for fault in faults for finding in fault.decision.findings]
        checklist.settle(label, findings, f"the {listed} exact at every state that was tried")
        checklist.exclude(*(f"for {label}, {limit}" for limit in own[0].decision.not_covered))
        shown = max(own, key=lambda outcome: outcome.verdict.severity)
        each = (
            f"all {len(parts)} elements pass, one at a time; " if parts[1:] and not faults else ""
        )
        passed = (True, None, False)[shown.verdict.severity]
        checks.append(Check(name=label, passed=passed, message=each + shown.reason))
        outcomes += faults or [shown]
    for finding in map(CONDITIONAL_LEFT_OUT, missing):
        checklist.report(finding)
        checks.append(Check(name=finding.subject, passed=None, message=finding.message))
    worst = max(outcomes, key=lambda outcome: outcome.verdict.severity)
    symbolic = [pair for outcome in outcomes for pair in outcome.evidence.get("symbolic", [])]
    evidence = worst.evidence.copy()
    evidence.update({"checks": checks, "symbolic": symbolic})
    return replace(worst, decision=decide(checklist), evidence=evidence)


def _check_parts(parts: list[Conditioning], pool: StatePool) -> list[Outcome]:
    """Check a whole conditional, or each element's, until several are wrong."""
    shares, outcomes = _shares(len(parts)), list[Outcome]()
    with progress(
        f"Checking the conditional of {', '.join(parts[0].names)}", len(parts)
    ) as advance:
        for place, part in enumerate(parts):
            outcomes.append(check_conditional(part, pool, slice(place % shares, None, shares)))
            if sum(bool(outcome.decision.findings) for outcome in outcomes) == _NAMED:
                break
            advance()
    return outcomes


def _shares(elements: int) -> int:
    return int(np.clip(elements // _PER_SHARE, 1, _MOST_SHARES))


def _parts(key: tuple[str, ...], appendix: Appendix, pool: StatePool) -> list[Conditioning]:
    """Bind one claim to the model: as a whole, or once for each element that it speaks of."""
    full, names, element = pool.full, key, None
    match = _ELEMENT.fullmatch(key[0])
    if match and len(key) == 1 and key[0] not in full.model.named_vars:
        names, element = (match[1],), tuple(part.strip() for part in match[2].split(","))
    hidden = [name for name in appendix.integrate_out if name not in names]
    asked = FullConditional(appendix.claims[key], element, hidden, appendix.datasets)
    whole = Conditioning(full, names, asked)
    if element or len(names) > 1 or not (claims := _by_element(whole, pool)):
        return [whole]
    datasets = min(appendix.datasets, max(2, appendix.datasets // _shares(len(claims))))
    return [
        Conditioning(full, names, FullConditional(claim, index, hidden, datasets))
        for index, claim in claims.items()
    ]


def _by_element(whole: Conditioning, pool: StatePool) -> dict[Index, Any]:
    """Return a claim for each element, if the one given takes an index or reads its variable."""
    full, claim, (name,), (free,) = pool.full, whole.asked.claim, whole.names, whole.free
    shape = full.space.shapes[free]
    if full.space.free_shapes[full.names.index(free)] != shape:
        shape = shape[:-1]  # Each row of a matrix of simplexes is one element.
    if not (shape and is_function(claim)):
        return {}
    takes, indices = required(claim), list(np.ndindex(shape))
    for argument in takes:
        if argument in _INDEX_NAMES and argument not in full.model.named_vars:
            return {at: partial(claim, **{argument: at if at[1:] else at[0]}) for at in indices}
    if name in takes:  # It is a log density, unless it returns distributions.
        first = Conditioning(full, [name], replace(whole.asked, element=indices[0]))
        if is_law(first.claim(first.values(pool.usual()[0], pool.data))):
            return {at: partial(_of_element, claim, name, at) for at in indices}
    return {}


def _of_element(claim: Any, name: str, index: Index, _state: Values) -> Any:
    """Return one element's distribution, of the batch that the claim gives."""
    law = as_law(call_with(claim, _state), name, np.shape(_state[name]))
    if (own := element_of(law, index)) is None or len(law.batch_shape) != len(index):
        raise ValueError(f"{law!r} cannot be cut into elements: let the claim take an index j")
    return own


def _left_out(full: Density, parts: list[Conditioning], appendix: Appendix) -> Iterator[str]:
    """Yield each free variable that no claim covers, or the elements of it that none does."""
    covered = {name: np.zeros(shape, dtype=bool) for name, shape in full.space.shapes.items()}
    for part in parts:
        for name in part.free:
            covered[name][part.index or ()] = True
    for name, mask in covered.items():
        if name in appendix.integrate_out or mask.all():
            continue
        indices = np.argwhere(~mask).tolist() if mask.any() else [()]
        named = ", ".join(element_name(full.model, name, index) for index in indices[:_NAMED])
        yield named + (f" and {len(indices) - _NAMED} more elements" if indices[_NAMED:] else "")
