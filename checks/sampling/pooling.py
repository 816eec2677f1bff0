"""A bias that is too small to show in any one case, found by averaging over the cases of a run."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist

import numpy as np

from checks.core.evidence import POWER, Estimate, Excess, Pooled
from checks.core.record import CaseResult, Verdict

_FEWEST = 3
_SHARES = {"mean": 0.2, "sd": 0.8}


def pool(results: Iterable[CaseResult], level: float) -> list[Pooled]:
    """Test each sampler that agreed in several cases for a shared bias. The tests share `level`.

    A case that failed by itself is already a finding, and a hard one is built to be one.
    """
    runs: dict[str, dict[int | None, Excess]] = {}
    for result in results:
        first = result.sampling.first if result.sampling else None
        if first is not None and result.verdict == Verdict.AGREE and not result.hard:
            # Cases with one seed have the same random numbers, so only one of them counts.
            runs.setdefault(result.sampler, {}).setdefault(result.seed, first)
    pooled = {name: list(cases.values()) for name, cases in runs.items() if len(cases) >= _FEWEST}
    return [_pooled(name, cases, level / len(pooled)) for name, cases in pooled.items()]


def _pooled(sampler: str, cases: Sequence[Excess], level: float) -> Pooled:
    weights = np.array([case.weight for case in cases])

    def average(estimates: Sequence[Estimate], factor: float) -> Estimate:
        shares = factor * weights / weights.sum()
        return Estimate(
            value=shares @ [estimate.value for estimate in estimates],
            error=np.linalg.norm(shares * [estimate.error for estimate in estimates]),
        )

    # An sd that is off by a small share moves the mean of z² by twice that.
    found = {
        "mean": average([case.location for case in cases], 1.0),
        "sd": average([case.scale for case in cases], 0.5),
    }
    p_values = {
        what: math.erfc(abs(estimate.value) / estimate.error / math.sqrt(2)) / _SHARES[what]
        for what, estimate in found.items()
    }
    mean, sd = found.values()
    p_value = min(1.0, *p_values.values())
    if p_value >= level:
        reach = NormalDist().inv_cdf(POWER) - NormalDist().inv_cdf(level * _SHARES["sd"] / 2)
        reason = f"no shared bias; sds off by {reach * sd.error:.2%} everywhere would have shown"
    else:
        worst, size = (
            (sd, f"sds are {abs(sd.value):.2%} ± {sd.error:.2%}")
            if p_values["sd"] <= p_values["mean"]
            else (mean, f"means are {abs(mean.value):.4f} ± {mean.error:.4f} sd")
        )
        side = "high" if worst.value > 0 else "low"
        reason = f"on average, {size} too {side} (p = {max(p_value, 1e-300):.1g})"
    return Pooled(
        sampler=sampler,
        cases=len(cases),
        mean=mean,
        sd=sd,
        level=level,
        p_value=p_value,
        reason=reason,
    )
