"""Are the ranks uniform? Simulations are independent, so every test here has an exact law."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import POWER, FitTest, GoodnessOfFitResult, Panel, Resolution

PROBABILITIES = np.arange(1, 40) / 40
_SHARES = {"location": 0.36, "scale": 0.36, "shape": 0.14, "dependence": 0.14}
_TESTS_KEPT = 6
_REPLICATES = 4000


class RankUniformityTest:
    """Sums over simulations, so that memory does not grow with their number."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self.kept: Counter[int] = Counter()
        """How many simulations had each number of draws to rank the truth among."""
        self._sums = np.zeros((len(labels), 2))
        self._below = np.zeros((len(labels), len(PROBABILITIES)), dtype=int)

    def add(self, ranks: Array, kept: int) -> None:
        """`ranks` is (simulation, quantity), each found among `kept` draws."""
        z = special.ndtri(np.clip(ranks, 1e-16, 1 - 1e-16))
        self._sums += np.column_stack([z.sum(axis=0), (z * z).sum(axis=0)])
        self._below += (ranks[..., None] < PROBABILITIES).sum(axis=0)
        self.kept[kept] += len(ranks)

    def fit(
        self, level: float, dependence: Sequence[FitTest] = (), made: int = 0
    ) -> GoodnessOfFitResult:
        """`dependence` holds the worst of the `made` tests of dependence."""
        count = self.kept.total()
        tests = [
            test
            for name, (total, squares), below in zip(
                self.labels, self._sums, self._below, strict=True
            )
            for test in _tests(name, count, total, squares, below)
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
    """How many of the ranks lie below each of `PROBABILITIES`."""
    return np.searchsorted(np.sort(ranks), PROBABILITIES)


def rank_panel(name: str, ranks: Array) -> Panel:
    """The histogram of one quantity's ranks, and their ECDF less the uniform CDF."""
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
    """How often the central interval of the draws held the truth."""
    return float((abs(ranks - 0.5) < mass / 2).mean())


@lru_cache(maxsize=4)
def band(count: int) -> Array:
    """Half-widths that the whole ECDF difference of uniform ranks stays within, 95 times in 100.

    Found by simulation, as by Säilynoja, Bürkner and Vehtari (2022).
    """
    cells = np.diff([0, *PROBABILITIES, 1])
    counts = np.random.default_rng(0).multinomial(count, cells, _REPLICATES).cumsum(axis=1)
    sd = np.sqrt(PROBABILITIES * (1 - PROBABILITIES) / count)
    furthest = (abs(counts[:, :-1] / count - PROBABILITIES) / sd).max(axis=1)
    return np.asarray(np.quantile(furthest, 0.95) * sd)


def _tests(name: str, count: int, total: float, squares: float, below: Array) -> Iterator[FitTest]:
    """From the sums of the ranks' normal scores and of their squares, and their ECDF."""

    def test(aspect: str, lower: float, upper: float, finding: str) -> FitTest:
        p_value = min(1.0, 2 * min(lower, upper))
        return FitTest(quantity=name, aspect=aspect, p_value=p_value, finding=finding)

    # A truth that ranks low means draws that are high; one in the tails, draws that are narrow.
    shift, t = -total / count, total / np.sqrt(count)
    shifted = f"the draws are about {abs(shift):.2f} sd too {'high' if shift > 0 else 'low'}"
    yield test("location", special.ndtr(t), special.ndtr(-t), shifted)

    sd = max(squares / count - shift**2, 1e-6) ** -0.5 - 1
    spread = f"the draws are about {abs(sd):.0%} too {'wide' if sd > 0 else 'narrow'}"
    finding = shifted if abs(shift) > abs(np.log1p(sd)) else spread
    yield test("scale", special.chdtr(count, squares), special.chdtrc(count, squares), finding)

    lower = special.bdtr(below, count, PROBABILITIES)
    upper = special.bdtr(count - below, count, 1 - PROBABILITIES)
    at = np.minimum(lower, upper).argmin()
    finding = (
        f"{below[at] / count:.1%} of true values lie below the draws' "
        f"{PROBABILITIES[at]:.1%} quantile"
    )
    yield test("shape", lower[at] * len(below), upper[at] * len(below), finding)


@lru_cache(maxsize=1)
def _sensitivity(kept: tuple[tuple[int, int], ...]) -> tuple[float, float]:
    """How far E[z] moves for a shift of one sd, and E[z²] for a unit of log sd.

    With endless draws these are 1 and 2. A rank among few draws is a noisy score, and shows less.
    """
    rng = np.random.default_rng(0)
    sizes, counts = np.transpose(kept)
    x, size = rng.standard_normal(100_000), rng.choice(sizes, 100_000, p=counts / counts.sum())
    z = special.ndtri((rng.binomial(size, special.ndtr(x)) + rng.random(len(x))) / (size + 1))
    return float(np.corrcoef(z, x)[0, 1]), float(2 * np.corrcoef(z * z, x * x)[0, 1])
