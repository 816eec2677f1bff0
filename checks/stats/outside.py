"""The table and the plots of draws of which some are impossible, with those draws marked."""

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import element_law
from checks.core.arrays import Array, Points, count, pool, split, take
from checks.core.evidence import Sampling
from checks.core.sample import DEFAULT_NAMES, ElementNames
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.stuck import StuckChains
from checks.stats.support import BadDraws, require_support

_FEWEST_LEFT = 0.25
"""If a smaller share of the draws than this is possible, they say little about the sampler."""
_MARKS = 20
"""The most impossible draws that a plot marks."""


def evidence_of_the_rest(
    claim: Claim,
    draws: Points,
    level: float,
    rng: np.random.Generator,
    names: ElementNames = DEFAULT_NAMES,
) -> Sampling | None:
    """Return the test of the possible ones of (chain, draw, ...) draws, or None if too few are."""
    chains, points = len(next(iter(draws.values()))), pool(draws)
    kept, impossible = np.arange(count(points)), dict[str, Array]()
    while True:
        try:
            require_support(claim, take(points, kept))
            break
        except BadDraws as error:
            if error.where is None or (~error.where).sum() < _FEWEST_LEFT * count(points):
                return None
            name = error.finding.subject
            for index, values in _by_element(claim, name, points[name][kept[error.where]]).items():
                element = names(name, index)
                impossible[element] = np.append(impossible.get(element, []), values)
            kept = kept[~error.where]
    try:
        rest = split(take(points, kept[len(kept) % chains :]), chains)
        test = GoodnessOfFitTest(claim, rest, rng, names=names)
    except StuckChains:
        return None
    fit = test.fit(level)
    summary = [
        row.model_copy(update={"marked": True, "note": _note(impossible[row.name])})
        if row.name in impossible
        else row
        for row in test.summary
    ]
    panels = [
        panel.model_copy(update={"outside": _marks(impossible.get(panel.name, np.empty(0)))})
        for panel in test.panels(first=list(impossible))
    ]
    return Sampling(fits=[fit], summary=summary, panels=panels)


@np.errstate(all="ignore")
def _by_element(claim: Claim, name: str, values: Array) -> dict[tuple[int, ...], Array]:
    """Return each element's part in a variable's impossible draws.

    All the elements of a draw share the blame if each is possible alone, as in a wrong sum.
    """
    wrong = ~np.isfinite(values)
    elements = element_law(claim.marginals[name]) if name in claim.marginals else None
    if elements is not None and not wrong.any():
        wrong = np.isneginf(elements.logpdf(values))
    wrong[~wrong.reshape(len(wrong), -1).any(axis=1)] = True
    indices = (index for index in np.ndindex(values.shape[1:]) if wrong[:, *index].any())
    return {index: values[:, *index][wrong[:, *index]] for index in indices}


def _note(values: Array) -> str:
    return f"left out: {len(values):,} outside the support, such as {values[0]:.6g}"


def _marks(values: Array) -> list[float]:
    return [float(value) for value in values[np.isfinite(values)][:_MARKS]]
