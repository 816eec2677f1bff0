"""Tests of elements with no known margin, as in a Wishart matrix, by ranks among exact draws.

That takes many exact draws, so it is done only after a test has rejected, to say which is wrong.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import element_law
from checks.core.arrays import Array, Points
from checks.core.evidence import Panel
from checks.core.sample import DEFAULT_NAMES, ElementNames
from checks.stats.means import Spectrum
from checks.stats.panels import ELEMENTS, ranked_panel
from checks.stats.score_statistics import ScoreStatistics, statistics_of
from checks.stats.scores import Quantity, Scores, rank_scores

_FEWEST, _MOST, _VALUES = 4000, 60_000, 4_000_000
"""Bounds on the exact draws, and on the numbers in them."""


class EmpiricalMarginals:
    """The tests and plots of such elements of `draws`, which are (chain, draw, ...) arrays."""

    def __init__(
        self,
        claim: Claim,
        draws: Points,
        ordered: bool,
        rng: np.random.Generator,
        label: ElementNames = DEFAULT_NAMES,
    ) -> None:
        self._ordered, self._rng = ordered, rng
        self._columns: dict[str, tuple[Array, Array]] = {}
        """Each element's draws, and its exact draws."""
        laws = claim.marginals
        names = [n for n in claim.drawable.names if n not in laws or element_law(laws[n]) is None]
        if names:
            width = sum(draws[name][0, 0].size for name in claim.drawable.names)
            exact = claim.drawable.rvs(int(np.clip(_VALUES // width, _FEWEST, _MOST)), rng=rng)
            self._columns = {
                label(name, index): (draws[name][:, :, *index], exact[name][:, *index])
                for name in names
                for index in np.ndindex(draws[name].shape[2:])
            }

    def tallies(self) -> list[ScoreStatistics]:
        """Return the statistics of the elements' rank scores."""
        if not self._columns:
            return []
        pairs = list(self._columns.values())
        z = np.stack(
            [rank_scores(seen.ravel(), np.sort(exact), self._rng) for seen, exact in pairs]
        )
        chains, reference = len(pairs[0][0]), len(pairs[0][1])
        scores = Scores([Quantity(name) for name in self._columns], z, False, reference)
        return [statistics_of(scores, chains, self._ordered)]

    def panels(self, faulty: Sequence[str], spectrum: Spectrum) -> Iterator[Panel]:
        """Yield panels for the first few of these elements that are at fault."""
        for name in [name for name in faulty if name in self._columns][:ELEMENTS]:
            yield ranked_panel(name, *self._columns[name], spectrum, self._rng)
