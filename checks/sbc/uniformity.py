"""Tests that ranks are uniform. Simulations are independent, so each p-value is exact."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import POWER, FitTest, GoodnessOfFitResult, Panel, Resolution

PROBABILITIES = np.arange(1, 40) / 40
_SHARES = {"location": 0.36, "scale": 0.36, "drift": 0.08, "shape": 0.1, "dependence": 0.1}
"""The share of the level for each kind of test. The first two set the resolution."""
_CENTRES_KEPT = 50
_TESTS_KEPT = 6
_REPLICATES = 4000


class RankUniformityTest:
    """The tests of ranks, kept as sums so that memory does not grow with the simulations."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self.kept: Counter[int] = Counter()
        """How many simulations had each number of draws to rank the truth among."""
        self._sums = np.zeros((len(labels), 3))
        self._centres: list[Array] = []
        self._usual = np.zeros(len(labels))
        self._below = np.zeros((len(labels), len(PROBABILITIES)), dtype=int)

    def add(self, ranks: Array, kept: int, centres: Array | None = None) -> None:
        """Add a row of ranks for each simulation, each found among `kept` draws.

        `centres` says where each quantity's posterior lay. Too much or too little shrinkage shifts
        the draws one way where that is above its past values, and the other way where it is below.
        """
        z, sides = special.ndtri(np.clip(ranks, 1e-16, 1 - 1e-16)), np.zeros(len(self.labels))
        if centres is not None:
            sides = np.sign(centres - self._usual)
            if len(self._centres) < _CENTRES_KEPT:
                self._centres.append(centres)
                self._usual = np.median(self._centres, axis=0)
        self._sums += np.stack([z, z * z, z * sides], axis=-1).sum(axis=0)
        self._below += (ranks[..., None] < PROBABILITIES).sum(axis=0)
        self.kept[kept] += len(ranks)

    def fit(
        self, level: float, dependence: Sequence[FitTest] = (), made: int = 0
    ) -> GoodnessOfFitResult:
        """Return the result of all tests. `dependence` has the worst of `made` further ones."""
        count = self.kept.total()
        tests = [
            test
            for name, sums, below in zip(self.labels, self._sums, self._below, strict=True)
            for test in _tests(name, count, sums, below)
        ]
        share = {aspect: part / len(self.labels) for aspect, part in _SHARES.items()}
        share["dependence"] = _SHARES["dependence"] / max(1, made)
        every = sorted([*tests, *dependence], key=lambda test: test.p_value / share[test.aspect])
        p_value = min(1.0, every[0].p_value / share[every[0].aspect])
        # A wrong margin upsets the tests of dependence too, so where ranks reject they come first.
        every.sort(key=lambda t: t.aspect == "dependence" or t.p_value >= level * share[t.aspect])
        shift, stretch = _sensitivity(tuple(sorted(self.kept.items())))
        reach = special.ndtri(POWER) - special.ndtri(level * share["location"] / 2)
        tail = level * share["scale"] / 2
        # The factors on the mean of z², upwards and downwards, that the test sees with this power.
        up = special.chdtri(count, tail) / special.chdtri(count, POWER)
        down = special.chdtri(count, 1 - tail) / special.chdtri(count, 1 - POWER)
        with np.errstate(divide="ignore", over="ignore"):
            sd = np.expm1(max(np.log(up), -np.log(down)) / np.float64(stretch))
        return GoodnessOfFitResult(
            chains=1,
            draws=count,
            level=level,
            p_value=p_value,
            tests_made=len(tests) + made,
            tests=every[:_TESTS_KEPT],
            resolution=Resolution(mean=reach / np.sqrt(count) / shift, sd=sd),
            ess=count,
        )


def ecdf(ranks: Array) -> Array:
    """Return how many of the ranks lie below each of `PROBABILITIES`."""
    return np.searchsorted(np.sort(ranks), PROBABILITIES)


def rank_panel(name: str, ranks: Array) -> Panel:
    """Return the histogram of one quantity's ranks, and their ECDF less the uniform CDF."""
    heights, edges = np.histogram(ranks, bins=20, range=(0, 1), density=True)
    return Panel(
        name=f"rank of the true {name}",
        predictive=False,
        discrete=False,
        edges=edges.tolist(),
        heights=heights.tolist(),
        grid=[0.0, 1.0],
        exact=[1.0, 1.0],
        probabilities=PROBABILITIES.tolist(),
        ecdf_difference=(ecdf(ranks) / len(ranks) - PROBABILITIES).tolist(),
        band=band(len(ranks)).tolist(),
    )


def coverage(ranks: Array, mass: float) -> float:
    """Return how often the central interval of the draws held the truth."""
    return float((abs(ranks - 0.5) < mass / 2).mean())


@lru_cache(maxsize=4)
def band(count: int) -> Array:
    """Return the half-widths of a simultaneous 95% band for the ECDF of uniform ranks.

    They are found by simulation, as by Säilynoja, Bürkner and Vehtari (2022).
    """
    cells = np.diff([0, *PROBABILITIES, 1])
    counts = np.random.default_rng(0).multinomial(count, cells, _REPLICATES).cumsum(axis=1)
    sd = np.sqrt(PROBABILITIES * (1 - PROBABILITIES) / count)
    furthest = (abs(counts[:, :-1] / count - PROBABILITIES) / sd).max(axis=1)
    return np.asarray(np.quantile(furthest, 0.95) * sd)


def _tests(name: str, count: int, sums: Array, below: Array) -> Iterator[FitTest]:
    """Yield one quantity's tests, from the sums of its ranks' normal scores and their ECDF."""

    def test(aspect: str, tails: Iterable[float], finding: str, size: float) -> FitTest:
        p_value, error = min(1.0, 2 * min(tails)), count**-0.5
        return FitTest(
            quantity=name, aspect=aspect, p_value=p_value, finding=finding, size=size, error=error
        )

    # A truth that ranks low means draws that are high; one in the tails, draws that are narrow.
    (shift, squares, drift), root = sums * [-1, 1, -1] / count, np.sqrt(count)
    shifted = f"the draws are about {abs(shift):.2f} sd too {'high' if shift > 0 else 'low'}"
    yield test("location", special.ndtr([shift * root, -shift * root]), shifted, shift)

    first, second = ("high", "low") if drift > 0 else ("low", "high")
    drifted = (
        f"the draws are about {abs(drift):.2f} sd too {first} on data sets for which they are "
        f"high, and too {second} on the others"
    )
    yield test("drift", special.ndtr([drift * root, -drift * root]), drifted, drift)

    # A shift alone, common or not, also puts the truth in the tails.
    sd = max(squares - shift**2 - drift**2, 1e-6) ** -0.5 - 1
    spread = f"the draws are about {abs(sd):.0%} too {'wide' if sd > 0 else 'narrow'}"
    readings = [(spread, sd), (shifted, shift), (drifted, drift)]
    reading = readings[plainest := np.argmax(np.abs([np.log1p(sd), shift, drift]))]
    tails = special.chdtr(count, squares * count), special.chdtrc(count, squares * count)
    # It is reported under the aspect that it is read as. That has no greater share of the level.
    yield test(("scale", "location", "drift")[plainest], tails, *reading)

    lower = special.bdtr(below, count, PROBABILITIES)
    upper = special.bdtr(count - below, count, 1 - PROBABILITIES)
    at = np.minimum(lower, upper).argmin()
    share = below[at] / count
    finding = f"{share:.1%} of true values lie below the draws' {PROBABILITIES[at]:.1%} quantile"
    tails = lower[at] * len(below), upper[at] * len(below)
    yield test("shape", tails, finding, share - PROBABILITIES[at])


@lru_cache(maxsize=1)
def _sensitivity(kept: tuple[tuple[int, int], ...]) -> tuple[float, float]:
    """Return how far E[z] moves for a shift of one sd, and E[z²] for a unit of log sd.

    With endless draws these are 1 and 2. A rank among few draws is a noisy score, and shows less.
    """
    rng = np.random.default_rng(0)
    sizes, counts = np.transpose(kept)
    x, size = rng.standard_normal(100_000), rng.choice(sizes, 100_000, p=counts / counts.sum())
    z = special.ndtri((rng.binomial(size, special.ndtr(x)) + rng.random(len(x))) / (size + 1))
    return float(np.corrcoef(z, x)[0, 1]), float(2 * np.corrcoef(z * z, x * x)[0, 1])
