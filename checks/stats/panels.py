"""The few numbers that a plot of draws against their exact distribution needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from checks.claims.laws import element_law
from checks.core.arrays import Array
from checks.core.evidence import Panel
from checks.core.sample import DEFAULT_NAMES, ElementNames
from checks.stats.means import Spectrum, chain_means
from checks.stats.scores import rank_scores
from closed_form.distributions.law import Law

ELEMENTS = 3
"""Of a vector or matrix, this many elements are drawn."""
_MISFIT = 4.0
"""An element is drawn first if its mean or variance is this many standard errors off."""
_BINS = 36
_PROBABILITIES = np.arange(1, 20) / 20
_BAND_LEVEL = 0.05
_MARKS, _NEAR = np.array([0.002, 0.25, 0.75, 0.998]), 0.3
"""The quantiles that set the range of a picture, and an error in their scores that is no matter."""


def panels(
    name: str,
    law: Law,
    values: Array,
    spectrum: Spectrum,
    rng: np.random.Generator,
    *,
    predictive: bool = False,
    scores: Mapping[str, Array] | None = None,
    first: Sequence[str] = (),
    names: ElementNames = DEFAULT_NAMES,
) -> Iterator[Panel]:
    """Yield panels for a few elements of `values`, which is (chain, draw, ...).

    The elements named in `first` are taken first. `scores` are normal scores from a test.
    Without those, the draws must be independent, and elements that plainly misfit come next.
    """
    elements = element_law(law)
    if elements is None:
        return
    shape, known = values.shape[2:], dict(scores or {})
    every = {names(name, index): index for index in np.ndindex(shape)}
    preferred = [element for element in first if element in every]
    chosen = list(dict.fromkeys([*preferred, *every]))[:ELEMENTS]
    if not known.keys() >= set(chosen):
        z = elements.normal_scores(values, rng)[..., 0]
        known = {element: z[:, :, *index] for element, index in every.items()}
        if scores is None:
            chosen = list(dict.fromkeys([*preferred, *_misfits(known), *every]))[:ELEMENTS]

    def exact(index: tuple[int, ...], method: str, at: Any) -> Array:
        at = np.reshape(at, (-1, *[1] * len(shape)))
        each: Any = np.broadcast_to(getattr(elements, method)(at), (len(at), *shape))
        return np.asarray(each[:, *index])

    for element in chosen:
        draws, own = values[:, :, *every[element]], partial(exact, every[element])
        yield _panel(element, draws, known[element], own, law.discrete, spectrum, predictive)


def _misfits(scores: Mapping[str, Array]) -> list[str]:
    """Return the elements whose independent scores have a wrong mean or variance, worst first."""
    distances = {
        name: np.sqrt(z.size) * max(abs(z.mean()), abs((z * z).mean() - 1) / np.sqrt(2))
        for name, z in scores.items()
    }
    far = [name for name, distance in distances.items() if not distance < _MISFIT]
    return sorted(far, key=lambda name: -distances[name])


def ranked_panel(
    name: str, draws: Array, expected: Array, spectrum: Spectrum, rng: np.random.Generator
) -> Panel:
    """Return the panel of an element that is known only through `expected`, many exact draws."""
    ordered = np.sort(expected)

    def exact(method: str, at: Any) -> Array:
        if method == "ppf":
            return np.asarray(np.quantile(ordered, at, method="nearest"))
        if method == "cdf":
            return np.asarray(np.searchsorted(ordered, at, "right") / len(ordered))
        step = at[1] - at[0]
        return np.asarray((exact("cdf", at + step) - exact("cdf", at - step)) / (2 * step))

    z = rank_scores(draws.ravel(), ordered, rng).reshape(draws.shape)
    return _panel(name, draws, z, exact, expected.dtype.kind != "f", spectrum, False)


def _panel(
    name: str,
    draws: Array,
    z: Array,
    exact: Callable[[str, Any], Array],
    discrete: bool,
    spectrum: Spectrum,
    predictive: bool,
) -> Panel:
    """Return one element's panel. `exact(method, at)` gives its "ppf", "cdf" or "pdf"."""
    seen = np.quantile(draws.astype(float), _MARKS, method="nearest")
    # Exact quantiles can take a search. Draws that have theirs in the right places need none.
    placed = abs(np.quantile(z, _MARKS, method="nearest") - special.ndtri(_MARKS)).max() < _NEAR
    edges = _edges(seen, seen if placed else exact("ppf", _MARKS), discrete)
    if discrete:
        grid = (edges[1:] + edges[:-1]) / 2
        density = np.diff(exact("cdf", edges)) / np.diff(edges)
    else:
        grid = np.linspace(edges[0], edges[-1], 2 * _BINS + 2)[1:-1]
        density = exact("pdf", grid)
    below = chain_means(z < special.ndtri(_PROBABILITIES)[:, None, None], spectrum)
    # Where no draw or every draw is below, the estimate is 0: use that of independent draws.
    least = _PROBABILITIES * (1 - _PROBABILITIES) / draws.size
    critical = -special.stdtrit(below.df, _BAND_LEVEL / 2 / len(_PROBABILITIES))
    return Panel(
        name=name,
        predictive=predictive,
        discrete=discrete,
        edges=edges.tolist(),
        heights=_short(np.histogram(draws, edges)[0] / draws.size / np.diff(edges)),
        grid=grid.tolist(),
        exact=_short(density),
        probabilities=_PROBABILITIES.tolist(),
        ecdf_difference=_short(below.mean - _PROBABILITIES),
        band=_short(critical * np.sqrt(np.maximum(below.variance, least))),
    )


def _edges(seen: Array, quantiles: Array, discrete: bool) -> Array:
    """Return bins that cover the draws' quantiles and the exact ones, less any long tail."""
    low, lower = np.fmin(quantiles, seen)[:2]
    upper, high = np.fmax(quantiles, seen)[2:]
    if upper > lower:
        low, high = max(low, lower - 4 * (upper - lower)), min(high, upper + 4 * (upper - lower))
    if discrete:
        width = np.ceil((high - low + 1) / _BINS)
        return np.asarray(np.arange(low, high + width + 1, width) - 0.5)
    least = 4 * _BINS * np.spacing(max(abs(low), abs(high), 1e-280))
    return np.asarray(np.linspace(min(low, high - least), high, _BINS + 1))


def _short(values: Array) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
