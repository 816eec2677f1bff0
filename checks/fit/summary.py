"""ArviZ's summary of the draws beside the exact values, and what it says about mixing."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from arviz_stats.base import array_stats

from checks.arrays import Array, Points, label
from checks.fit.scores import element_law
from checks.report.record import Moments, Row
from closed_form.distributions.law import Law

MAX_R_HAT = 1.05
MIN_ESS = 50
"""Below this no standard error can be trusted, so nothing is concluded either way."""
_QUANTILES = (0.05, 0.5, 0.95)


def summarise(draws: Points, marginals: Mapping[str, Law]) -> list[Row]:
    rows = []
    for name, values in draws.items():
        shape = values.shape[2:]
        exact = _exact(marginals[name], shape) if name in marginals else None
        for index in np.ndindex(shape):
            chains = np.ascontiguousarray(values[:, :, *index], dtype=float)
            moments = None if exact is None else _moments(exact[:, *index])
            rows.append(_row(label(name, index), chains, moments))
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
    for a, b in combinations(range(len(next(iter(draws.values())))), 2):
        if continuous and all(np.array_equal(v[a], v[b]) for v in draws.values()):
            return f"chains {a} and {b} are identical, so they were given one seed"
    return None


def unmixed(rows: Sequence[Row], ess: float) -> str | None:
    worst = max(rows, key=lambda row: np.nan_to_num(row.r_hat))
    if worst.r_hat > MAX_R_HAT:
        return f"the chains have not mixed: R-hat of {worst.name} is {worst.r_hat:.2f}"
    return f"the effective sample size is only {ess:.0f}" if ess < MIN_ESS else None


def _row(name: str, chains: Array, exact: Moments | None) -> Row:
    with np.errstate(all="ignore"):
        # ArviZ takes any range below 1e-15 for a constant, whatever the units.
        spread = np.ptp(chains) or 1.0
        scaled = (chains - chains.mean()) / spread
        halves = scaled if len(scaled) > 1 else scaled[0, : scaled.size // 2 * 2].reshape(2, -1)
        return Row(
            name=name,
            exact=exact,
            sampled=_moments([chains.mean(), chains.std(ddof=1), *np.quantile(chains, _QUANTILES)]),
            mcse_mean=float(array_stats.mcse(scaled, method="mean")) * spread,
            ess_bulk=float(array_stats.ess(chains / spread, method="bulk")),
            ess_tail=float(array_stats.ess(chains / spread, method="tail", prob=(0.05, 0.95))),
            r_hat=float(array_stats.rhat(halves)),
        )


def _exact(law: Law, shape: tuple[int, ...]) -> Array | None:
    """Mean, sd and quantiles, stacked on a new first axis. NaN where the law has none."""
    elements = element_law(law)
    quantiles = [np.nan if elements is None else elements.ppf(q) for q in _QUANTILES]
    try:
        moments = [law.mean(), law.std()]
    except (NotImplementedError, ValueError):
        moments = [np.nan, np.nan]
    return np.stack([np.broadcast_to(value, shape) for value in [*moments, *quantiles]])


def _moments(values: Array | Sequence[float]) -> Moments:
    return Moments(**dict(zip(Moments.model_fields, map(float, values), strict=True)))
