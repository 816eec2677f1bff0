"""ArviZ's summary of the draws beside the exact values, and what it says about mixing."""

from collections.abc import Mapping, Sequence

import numpy as np

from checks.arrays import Array, Points, label
from checks.fit.mixing import QUANTILES, mixing
from checks.fit.scores import CHUNK, element_law
from checks.report.record import Moments, Row
from closed_form.distributions.law import Law

MAX_R_HAT = 1.05
MIN_ESS = 50
"""Below this no standard error can be trusted, so nothing is concluded either way."""
_ENDING = 100
"""Chains are compared in full only if this many last draws are the same."""


def summarise(draws: Points, marginals: Mapping[str, Law]) -> list[Row]:
    rows = []
    for name, values in draws.items():
        shape = values.shape[2:]
        exact = _exact(marginals[name], shape) if name in marginals else None
        series = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
        step = max(1, CHUNK // series[0].size)
        figures = np.hstack([_figures(series[i : i + step]) for i in range(0, len(series), step)])
        for index, (*sampled, mcse, bulk, tail, r_hat) in zip(
            np.ndindex(shape), figures.T.tolist(), strict=True
        ):
            rows.append(
                Row(
                    name=label(name, index),
                    exact=None if exact is None else _moments(exact[:, *index]),
                    sampled=_moments(sampled),
                    mcse_mean=mcse,
                    ess_bulk=bulk,
                    ess_tail=tail,
                    r_hat=r_hat,
                )
            )
    return rows


def least_ess(rows: Sequence[Row], total: int) -> float:
    """The least bulk or tail ESS, and no more than the number of draws."""
    return float(np.nanmin([total, *(ess for row in rows for ess in (row.ess_bulk, row.ess_tail))]))


def stuck(draws: Points, continuous: Sequence[str]) -> str | None:
    """Chains that no longer run would mend. ArviZ gives a motionless chain a perfect ESS."""
    for name in continuous:
        for chain, values in enumerate(draws[name]):
            if (values == values[0]).all():
                return f"chain {chain} is stuck: {name} never moves"
    seen: dict[bytes, int] = {}
    for b in range(len(next(iter(draws.values()))) if continuous else 0):
        a = seen.setdefault(b"".join(v[b, -_ENDING:].tobytes() for v in draws.values()), b)
        if a != b and all(np.array_equal(v[a], v[b]) for v in draws.values()):
            return f"chains {a} and {b} are identical, so they were given one seed"
    return None


def unmixed(rows: Sequence[Row], ess: float) -> str | None:
    worst = max(rows, key=lambda row: np.nan_to_num(row.r_hat))
    if worst.r_hat > MAX_R_HAT:
        return f"the chains have not mixed: R-hat of {worst.name} is {worst.r_hat:.2f}"
    return f"the effective sample size is only {ess:.0f}" if ess < MIN_ESS else None


@np.errstate(all="ignore")
def _figures(series: Array) -> Array:
    """The sampled moments, MCSE, bulk and tail ESS and R-hat, with a column for each series."""
    series = np.ascontiguousarray(series, dtype=float)
    found, sd = mixing(series), series.std(axis=(1, 2), ddof=1)
    moments = [series.mean(axis=(1, 2)), sd, *found.quantiles]
    return np.stack(
        [*moments, sd / np.sqrt(found.ess_mean), found.ess_bulk, found.ess_tail, found.r_hat]
    )


def _exact(law: Law, shape: tuple[int, ...]) -> Array | None:
    """Mean, sd and quantiles, stacked on a new first axis. NaN where the law has none."""
    elements = element_law(law)
    quantiles = [np.nan if elements is None else elements.ppf(q) for q in QUANTILES]
    try:
        moments = [law.mean(), law.std()]
    except (NotImplementedError, ValueError):
        moments = [np.nan, np.nan]
    return np.stack([np.broadcast_to(value, shape) for value in [*moments, *quantiles]])


def _moments(values: Array | Sequence[float]) -> Moments:
    return Moments(**dict(zip(Moments.model_fields, map(float, values), strict=True)))
