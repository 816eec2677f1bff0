"""Find the total mass of a scalar density that a user wrote, by summing or integrating it."""

import numpy as np

from closed_form.arrays import Array
from closed_form.distributions.law import Law

_OFFSETS = np.geomspace(1e-15, 1e15, 380)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_ELEMENTS = 200
"""The most elements whose totals are computed."""
_TERMS = 2**20
_DRAWS = 64


class NotNormalised(ValueError):
    """A claimed density does not sum or integrate to one."""


def require_normalised(law: Law, name: str, has_sampler: bool) -> None:
    """Raise `NotNormalised` if any element's total differs from one by more than its error."""
    total, error = total_mass(law, has_sampler)
    wrong = abs(total - 1) > 1e-6 + 10 * error
    if wrong.any():
        place = wrong.argmax()
        digits = int(np.clip(-np.log10(error.flat[place] / total.flat[place] + 1e-9), 1, 7))
        verb = "probabilities sum" if law.discrete else "density integrates"
        raise NotNormalised(
            f"the claim for {name} is not a distribution: "
            f"its {verb} to {total.flat[place]:.{digits}g}, not 1"
        )


@np.errstate(all="ignore")
def total_mass(law: Law, has_sampler: bool) -> tuple[Array, Array]:
    """Return each element's total mass and its error, which is infinite if no mass was found.

    Draws show where the mass is. But SciPy's generic sampler may never return from a density
    that falls short of one, so they are taken only from a distribution that has its own.
    """
    if np.prod(law.batch_shape) > _ELEMENTS:
        return np.ones(1), np.full(1, np.inf)
    draws = law.rvs(_DRAWS, rng=0) if has_sampler else np.empty((0, *law.batch_shape))
    peak = _peak(law, draws)
    total, error = (_summed if law.discrete else _integrated)(law, peak, draws)
    return np.ravel(total), np.ravel(np.where((total > 0) & np.isfinite(total), error, np.inf))


def _around(law: Law, centre: Array) -> Array:
    """Return sorted points in the support, ever closer together near `centre` and each bound."""
    low, high = law.support()
    offsets = _OFFSETS.reshape(-1, *[1] * len(law.batch_shape))
    x = np.concatenate([low + offsets, high - offsets, centre - offsets, centre + offsets])
    inside = (x > low) & (x < high)
    return np.sort(np.where(inside, x, np.where(inside, x, -np.inf).max(axis=0)), axis=0)


def _peak(law: Law, draws: Array) -> Array:
    """Find a point of high density: the best of a scan, and then of closer scans around it."""
    x = np.sort(np.concatenate([_around(law, np.zeros(law.batch_shape)), draws]), axis=0)
    for _ in range(4):
        x = np.round(x) if law.discrete else x
        best = np.nan_to_num(law.logpdf(x), nan=-np.inf).argmax(axis=0)[None]
        peak = np.take_along_axis(x, best, axis=0)[0]
        below = np.where(x < peak, x, x[0]).max(axis=0)
        x = np.linspace(below, np.where(x > peak, x, x[-1]).min(axis=0), 65)
    return np.asarray(peak)


def _integrated(law: Law, peak: Array, draws: Array) -> tuple[Array, Array]:
    """Integrate by Boole's rule on each cell and on its halves. Their gap is the error."""
    low, high = law.support()
    draws = np.where((draws > low) & (draws < high), draws, peak)
    cuts = np.sort(np.concatenate([_around(law, peak), draws]), axis=0)
    density = np.nan_to_num(law.pdf(np.linspace(cuts[:-1], cuts[1:], 9)), posinf=np.inf)
    coarse, left, right = (
        np.tensordot(_BOOLE, density[part], 1) * np.diff(cuts, axis=0)
        for part in np.s_[::2, :5, 4:]
    )
    fine = (left + right) / 2
    gaps = np.fmin(cuts[0] - low, 1e15), np.fmin(high - cuts[-1], 1e15)
    beyond = density[0, 0] * gaps[0] + density[-1, -1] * gaps[1]
    return fine.sum(axis=0), abs(fine - coarse).sum(axis=0) + 1e3 * beyond


def _summed(law: Law, peak: Array, draws: Array) -> tuple[Array, Array]:
    """Sum over a window about the peak, widened until its ends hold nothing."""
    reach = 256
    while True:
        offsets = np.arange(-reach, reach + 1).reshape(-1, *[1] * peak.ndim)
        terms = np.nan_to_num(law.pdf(peak + offsets))
        error = 10 * reach * (terms[:8].max(axis=0) + terms[-8:].max(axis=0))
        error = np.where((abs(draws - peak) > reach).any(axis=0), np.inf, error)
        reach *= 16
        if error.max() < 1e-9 or reach * peak.size > _TERMS:
            return terms.sum(axis=0), error
