"""ArviZ's summary of the draws beside the exact values, and what it says about mixing."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from checks.claims.laws import element_law
from checks.core.arrays import Array, Points
from checks.core.evidence import Moments, Resolution, Row
from checks.core.sample import DEFAULT_NAMES, ElementNames
from closed_form.distributions.law import Law

MAX_R_HAT = 1.05
MIN_ESS = 50
"""Below this no standard error can be trusted, so nothing is concluded either way."""
_QUANTILES = (0.05, 0.5, 0.95)
_PORTION = 40_000
"""Of a run several times longer than this, ArviZ is given two portions of this many draws."""
_SHORTEST, _TRUSTED_ESS = 200, 25
"""A chain's draws in a portion, and the ESS a chain from which the first portion speaks for all."""
_ERRATIC = "heavy tails make a sample's mean and sd erratic, so go by the quantiles"
_FAR, _HEAVY = 1e-4, 8.5
"""A distribution is heavy-tailed if this tail starts this many sds out. An exponential's does at
8.2."""


def summarise(
    draws: Points, marginals: Mapping[str, Law], names: ElementNames = DEFAULT_NAMES
) -> list[Row]:
    """Return a row for each element of (chain, draw, ...) arrays."""
    return [
        row
        for name, values in draws.items()
        for row in _rows(name, values, marginals.get(name), names)
    ]


def extended(rows: Sequence[Row], draws: Points, earlier: int) -> list[Row]:
    """Return the rows of `earlier` batches, updated by one more that is as long and mixes alike."""
    share = 1 / (earlier + 1)
    columns = (values[:, :, *i] for values in draws.values() for i in np.ndindex(values.shape[2:]))
    table = []
    for row, chains in zip(rows, columns, strict=True):
        old, new = (np.array([*dict(part).values()]) for part in (row.sampled, _sampled(chains)))
        merged = (1 - share) * old + share * new
        between = share * (1 - share) * (new[0] - old[0]) ** 2
        merged[1] = np.sqrt((1 - share) * old[1] ** 2 + share * new[1] ** 2 + between)
        update = {
            "sampled": _moments(merged),
            "mcse_mean": row.mcse_mean * np.sqrt(1 - share),
            "ess_bulk": row.ess_bulk / (1 - share),
            "ess_tail": row.ess_tail / (1 - share),
        }
        table.append(row.model_copy(update=update))
    return table


def annotated(rows: Sequence[Row], resolution: Resolution) -> list[Row]:
    """Return the rows of a test that passed, with a note on any that seems to contradict it.

    The tests are of normal scores. A mean or an sd that is off by more than they resolve is the
    work of a few draws from a heavy tail, as an inverse Wishart matrix has.
    """
    return [
        row.model_copy(update={"note": _ERRATIC})
        if abs(row.errors[0]) > resolution.mean or abs(row.errors[1]) > resolution.sd
        else row
        for row in rows
    ]


def wrap_angles(values: Array, law: Law | None) -> Array:
    """Wrap angles to within π of their mode, and return other values as they are."""
    if law is None or not getattr(law, "circular", False):
        return values
    low, high = law.support()
    return np.asarray(low + (values - low) % (high - low))


def least_ess(rows: Sequence[Row], total: int) -> float:
    """Return the least bulk or tail ESS, and no more than the number of draws."""
    return float(np.nanmin([total, *(ess for row in rows for ess in (row.ess_bulk, row.ess_tail))]))


def unmixed(rows: Sequence[Row], ess: float) -> str | None:
    """Return why R-hat or the ESS rules out a verdict, or None if neither does."""
    worst = max(rows, key=lambda row: np.nan_to_num(row.r_hat))
    if worst.r_hat > MAX_R_HAT:
        return f"the chains have not mixed: R-hat of {worst.name} is {worst.r_hat:.2f}"
    return f"the effective sample size is only {ess:.0f}" if ess < MIN_ESS else None


def bulk_and_tail_ess(chains: Array) -> tuple[float, float]:
    """Return ArviZ's bulk and tail ESS of one (chain, draw) series."""
    return _ess(chains, _rank_normalised(_even(chains)))


def exact_moments(law: Law, shape: tuple[int, ...]) -> Array:
    """Return the mean, sd and quantiles on a new first axis, with NaN for any unknown."""
    elements, at = element_law(law), np.reshape(_QUANTILES, (-1, *[1] * len(shape)))
    quantiles = np.nan * at if elements is None else elements.ppf(at)
    try:
        moments = [law.mean(), law.std()]
    except NotImplementedError, ValueError:
        moments = [np.nan, np.nan]
    return np.stack([np.broadcast_to(value, shape) for value in [*moments, *quantiles]])


def _rows(name: str, values: Array, law: Law | None, names: ElementNames) -> Iterator[Row]:
    shape = values.shape[2:]
    exact = None if law is None else exact_moments(law, shape)
    notes = np.full(shape, "") if law is None or exact is None else _notes(law, *exact[:2])
    for index in np.ndindex(shape):
        chains = np.ascontiguousarray(values[:, :, *index], dtype=float)
        mcse, bulk, tail, r_hat = _mixing(chains)
        yield Row(
            name=names(name, index),
            variable=name,
            exact=None if exact is None else _moments(exact[:, *index]),
            sampled=_sampled(chains),
            mcse_mean=mcse,
            ess_bulk=bulk,
            ess_tail=tail,
            r_hat=r_hat,
            note=str(notes[index]),
        )


@np.errstate(all="ignore")
def _notes(law: Law, mean: Array, sd: Array) -> Array:
    """Return, for each element, why its sample mean and sd may be far from the exact ones."""
    elements, known = element_law(law), np.isfinite(mean + sd)
    heavy = np.zeros_like(known)
    if elements is not None and known.any():
        low, high = (np.where(known, mean + side * _HEAVY * sd, 0) for side in (-1, 1))
        heavy = known & (sd > 0) & (np.maximum(elements.cdf(low), elements.sf(high)) > _FAR)
    notes = (
        "the exact sd is infinite, so go by the quantiles",
        _ERRATIC,
    )
    return np.select([np.isinf(sd), heavy], notes, "")


def _mixing(chains: Array) -> tuple[float, float, float, float]:
    """Return ArviZ's MCSE of the mean, bulk and tail ESS, and R-hat.

    Of a long run, a thinned copy shows whether it mixes slowly, and its start how quickly if not.
    """
    step = min(chains.size // _PORTION, chains.shape[1] // _SHORTEST)
    if step < 4:
        return _by_arviz(chains)
    mcse, bulk, tail, r_hat = _by_arviz(chains[:, ::step])
    first = _by_arviz(chains[:, : chains.shape[1] // step])
    # A thinned copy that is far from independent has about all of the run's effective draws.
    if min(first[1:3]) >= _TRUSTED_ESS * len(chains) and min(bulk, tail) > chains.size / step / 2:
        return first[0] / np.sqrt(step), first[1] * step, first[2] * step, r_hat
    return mcse, bulk, tail, r_hat


@np.errstate(all="ignore")
def _by_arviz(chains: Array) -> tuple[float, float, float, float]:
    spread = np.ptp(chains) or 1.0
    scaled = (chains - chains.mean()) / spread
    mcse = array_stats.mcse(scaled, method="mean") * spread
    # ArviZ's own ranking would be three stable sorts, which take most of a summary's time.
    kept = _even(chains)
    ranked, folded = _rank_normalised(kept), _rank_normalised(abs(kept - np.median(kept)))
    r_hats = (
        array_stats.rhat(z.reshape(max(len(z), 2), -1), method="split") for z in (ranked, folded)
    )
    return float(mcse), *_ess(chains, ranked), float(max(r_hats))


@np.errstate(all="ignore")
def _ess(chains: Array, ranked: Array) -> tuple[float, float]:
    """Return the bulk and tail ESS, given the rank-normalised chains too."""
    # ArviZ takes any range below 1e-15 for a constant, whatever the units.
    tail = array_stats.ess(chains / (np.ptp(chains) or 1.0), method="tail", prob=(0.05, 0.95))
    return float(array_stats.ess(ranked, method="mean")), float(tail)


def _even(chains: Array) -> Array:
    """Return the draws that ArviZ's split keeps: all but the middle one of an odd number."""
    half = chains.shape[1] // 2
    return np.hstack([chains[:, :half], chains[:, -half:]]).astype(float)


def _rank_normalised(values: Array) -> Array:
    """Return normal scores of average ranks, as in Vehtari et al. (2021, arXiv:1903.08008)."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = ties.cumsum() - (ties - 1) / 2
    return np.asarray(special.ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[places])


@np.errstate(all="ignore")
def _sampled(chains: Array) -> Moments:
    values = np.asarray(chains, dtype=float)
    return _moments([values.mean(), values.std(ddof=1), *np.quantile(values, _QUANTILES)])


def _moments(values: Array | Sequence[float]) -> Moments:
    return Moments(**dict(zip(Moments.model_fields, map(float, values), strict=True)))
