"""Decide which part of a distribution is wrong, when several have been compared with logp."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from checks.core.evidence import Check
from checks.distributions import transform
from checks.distributions.consistency import DRAWS, DistributionEvidence
from checks.distributions.cumulative import CONSTANT
from checks.findings import distributions as codes

_CUMULATIVE = ("logcdf", "icdf", "logccdf")
_NORMAL_PEAK = 0.4
"""A shift of one sd moves a normal CDF by up to this."""
_KOLMOGOROV = 2.7
"""Draws stay within this over √n of their own CDF, except once in a million times."""
_CODES = {
    CONSTANT: codes.DENSITY_NOT_NORMALISED,
    DRAWS: codes.DRAWS_DIFFER_FROM_DENSITY,
    transform.NAME: codes.WRONG_TRANSFORM,
} | dict.fromkeys(_CUMULATIVE, codes.CDF_DIFFERS_FROM_DENSITY)


@dataclass(frozen=True)
class Blame:
    """The checks, with only the parts at fault marked as failed, and a clause that names those."""

    checks: list[Check]
    summary: str = ""


def assign_blame(checks: Sequence[Check], evidence: DistributionEvidence | None) -> Blame:
    """Let the parts outvote each other. The variable's parents must have their values in place."""
    checks = [_with_code(check) for check in checks]
    failed = {check.name: check for check in checks if check.passed is False}
    against = [name for name in (*_CUMULATIVE, DRAWS) if name in failed]
    if not failed:
        return Blame(checks)
    if evidence is None or (CONSTANT in failed and not against):
        return Blame(checks, "logp is the odd one out")
    if not against:
        return Blame(checks, "the transform is the odd one out")
    allies = _allies_of_the_draws(evidence, against)
    if CONSTANT in failed:
        return Blame(_excused(checks, against, allies), "logp is the odd one out")
    # The complement of a CDF is too often a copy of it to count as a witness for logp.
    beside = [check.name for check in checks if check.name in _CUMULATIVE[:2] and check.passed]
    if DRAWS not in failed and _draws_would_show(evidence, [failed[name] for name in against]):
        beside.append(DRAWS)
    if beside:
        verb = "is" if len(against) == 1 and against != [DRAWS] else "are"
        odd = "the odd one out" if len(against) == 1 else "at odds with the rest"
        return Blame(
            checks, f"{_listed(against)} {verb} {odd} ({_listed(['logp', *beside])} agree)"
        )
    if allies:
        update = {"name": "logp", "code": codes.WRONG_DENSITY.name}
        marked = [failed[allies[0]].model_copy(update=update), *_excused(checks, against, allies)]
        return Blame(marked, f"logp is the odd one out ({_listed(allies)} agree)")
    pair = _listed(["logp", *against])
    return Blame(checks, f"{pair} differ, and no third part can say which is wrong")


def _with_code(check: Check) -> Check:
    if check.code or check.passed is not False:
        return check
    return check.model_copy(update={"code": _CODES[check.name].name})


def _allies_of_the_draws(evidence: DistributionEvidence, against: Sequence[str]) -> list[str]:
    """Return the parts that differ from logp but match the draws, and the draws if any do."""
    if DRAWS not in against or not evidence.integrals:
        return []
    bound = _KOLMOGOROV / np.sqrt(len(evidence.components.pilot))
    allies = [
        name
        for name in against
        if name != DRAWS and all(one.distance_to_draws(name) < bound for one in evidence.integrals)
    ]
    return [*allies, DRAWS] if allies else []


def _excused(checks: Sequence[Check], against: Sequence[str], allies: Sequence[str]) -> list[Check]:
    """Return the checks, without the failures that a wrong logp accounts for."""

    def excused(check: Check) -> Check:
        others = [name for name in allies if name != check.name]
        if check.name in allies:
            message = f"consistent with {_listed(others)}; it is logp that differs"
            return Check(name=check.name, passed=True, message=message)
        return Check(name=check.name, passed=None, message="cannot be judged until logp is mended")

    return [excused(check) if check.name in against else check for check in checks]


def _draws_would_show(evidence: DistributionEvidence, failed: Sequence[Check]) -> bool:
    """Return whether the test of the draws could tell logp from the parts that differ from it."""
    gap = max(check.error or 0 for check in failed)
    return evidence.fit is not None and gap > _NORMAL_PEAK * evidence.fit.reached


def _listed(names: Sequence[str]) -> str:
    *first, last = ["the draws" if name == DRAWS else name for name in names]
    return f"{', '.join(first)} and {last}" if first else last
