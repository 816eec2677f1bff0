"""A test that draws have the posterior's dependence between parameters, from its density alone.

Take two independent posterior draws, and propose that they exchange one coordinate. With the
Metropolis chance of accepting, that move keeps their joint distribution, so anything whose sign it
flips has mean zero when weighted by that chance. Unlike a rank, this uses every draw of a run.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import FitTest
from checks.stats.control_variates import Sums

_MAX_COORDINATES = 200
_EXCHANGES = 400
"""Exchanges tried in one simulation, over all coordinates."""


class DependenceTest:
    """The test, as sums over independent simulations. `labels` name the coordinates of a draw."""

    def __init__(self, labels: Sequence[str]) -> None:
        size = min(len(labels), _MAX_COORDINATES)
        self._places = np.linspace(0, len(labels) - 1, size).round().astype(int)
        self._labels = [labels[place] for place in self._places]
        self._alone, self._pairs = (
            Sums.of(np.zeros((0, size))),
            Sums.of(np.zeros((0, 2 * size, 2 * size))),
        )

    @np.errstate(all="ignore")
    def add(self, draws: Array, log_density: Callable[[Array], Array]) -> None:
        """Add one simulation's draws. Rows a third of the run apart must be independent."""
        size, third = len(self._places), len(draws) // 3
        if size < 2:
            return
        chosen = np.linspace(0, third - 1, min(third, _EXCHANGES // size)).astype(int)
        first, second, centre = (draws[chosen + part * third] for part in range(3))
        swapped = (np.arange(draws.shape[1]) == self._places[:, None])[:, None]
        exchanged = np.where(swapped, second, first), np.where(swapped, first, second)
        points = np.concatenate([*exchanged, [first, second]])
        logp = log_density(points.reshape(-1, draws.shape[1])).reshape(len(points), -1)
        gain = logp[:size] + logp[size:-2] - logp[-2] - logp[-1]
        gain = np.nan_to_num(np.round(gain, 9), nan=-np.inf)
        chance = np.exp(np.minimum(gain, 0))
        self._alone += Sums.of((chance * np.tanh(gain)).mean(axis=1)[None])
        # Which of the two draws is the higher, and which the further from a third.
        orders = first - second, abs(first - centre) - abs(second - centre)
        signs = np.hstack([np.sign(order[:, self._places]) for order in orders])
        self._pairs += Sums.of(
            ((np.vstack([chance, chance]) * signs.T) @ signs / len(chosen))[None]
        )

    def tests(self) -> tuple[list[FitTest], int]:
        """Return the test of each coordinate and of the worst pair, and the number of all tests."""
        size = len(self._places)
        tests = [
            _test(f"{name} with the rest", statistic, _alone(statistic))
            for name, statistic, squares in zip(
                self._labels, self._alone.statistic, self._alone.squares, strict=True
            )
            if squares > 0
        ]
        made = (self._pairs.squares > 0) & ~np.tile(np.eye(size, dtype=bool), (2, 2))
        total = len(tests) + int(made.sum())
        if made.any():
            statistics = np.where(made, self._pairs.statistic, 0)
            worst = np.unravel_index(abs(statistics).argmax(), statistics.shape)
            first, second = (
                f"{'the spread of ' if place >= size else ''}{self._labels[place % size]}"
                for place in worst
            )
            words = f"their correlation is too {'high' if statistics[worst] > 0 else 'low'}"
            tests.append(_test(f"{first} with {second}", statistics[worst], words))
        return tests, total


def _alone(statistic: float) -> str:
    """Describe the error. Exchanges that gain too often mean that the dependence is too weak."""
    return f"the draws' dependence is too {'weak' if statistic > 0 else 'strong'}"


def _test(quantity: str, statistic: float, finding: str) -> FitTest:
    p_value = float(2 * special.ndtr(-abs(statistic)))
    return FitTest(quantity=quantity, aspect="dependence", p_value=p_value, finding=finding)
