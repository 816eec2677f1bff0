"""Hold draws of a vector or a matrix to a density that has no CDF, and find its total mass.

A Metropolis chain that starts from exact draws stays exact, so no feature of the draws may drift.
Its proposals add the difference of two other draws (ter Braak 2006). Those keep every linear
constraint, such as a sum of 1 or symmetry, and keep counts whole.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special, stats

from checks.core.arrays import Array, label, rows
from checks.core.evidence import POWER, FitTest, GoodnessOfFitResult, Resolution
from checks.core.sequential import Experiment
from checks.expectations.adapters import Distribution
from checks.expectations.averages import LEVEL, Average

_PILOT = 2000
_STEPS = 12
_MOST_ELEMENTS = 12
"""The most elements whose means, spreads and products are features."""
_TAIL = 5
"""The degrees of freedom of the t distribution that the total mass is measured against."""


class MetropolisDrift(Experiment):
    """The drift of some features of the draws under Metropolis steps on the density."""

    def __init__(self, distribution: Distribution, rng: np.random.Generator) -> None:
        assert distribution.draw is not None
        self._distribution, self._draw, self._rng = distribution, distribution.draw, rng
        self.pilot = self._draw(_PILOT, rng)
        self.free = free_elements(self.pilot)
        self.on_sphere = self.pilot.ndim == 2 and np.allclose(linalg.norm(self.pilot, axis=1), 1)
        self._shown = self.free[:_MOST_ELEMENTS]
        self._sorted = np.sort(self._quantities(self.pilot, self.logpdf(self.pilot)), axis=0)
        self._starts: list[Array] = []
        self._ends: list[Array] = []

    @property
    def size(self) -> int:
        return sum(map(len, self._starts))

    @np.errstate(all="ignore")
    def logpdf(self, x: Array) -> Array:
        """Return the log density, which is -inf where the distribution gives NaN."""
        return np.nan_to_num(self._distribution.logpdf(x), nan=-np.inf, neginf=-np.inf)

    @np.errstate(invalid="ignore")
    def extend(self, total: int) -> None:
        x = self._draw(total - self.size, self._rng).copy()
        logp = self.logpdf(x)
        self._starts.append(self._features(x, logp))
        for _ in range(_STEPS):
            proposed = self._proposed(x)
            new = self.logpdf(proposed)
            accepted = new - logp > -self._rng.standard_exponential(len(x))
            x[accepted], logp[accepted] = proposed[accepted], new[accepted]
        self._ends.append(self._features(x, logp))

    @np.errstate(all="ignore")
    def test(self, level: float) -> GoodnessOfFitResult:
        start, end = np.concatenate(self._starts), np.concatenate(self._ends)
        drift, names = start - end, self._feature_names()
        error = drift.std(axis=0) / np.sqrt(len(drift))
        p_values = np.nan_to_num(2 * special.ndtr(-abs(drift.mean(axis=0)) / error), nan=1)
        # An error in the draws shows only in the share of it that the chain forgets.
        forgotten = drift.var(axis=0) / (2 * start.var(axis=0))
        visible = (special.ndtri(POWER) - special.ndtri(level / 2 / len(names))) * error / forgotten
        aspects = np.array([aspect for _, aspect, _ in names])
        mean, square = (
            np.nan_to_num(visible[(aspects == aspect) & (start.var(axis=0) > 0)], nan=np.inf).max()
            for aspect in ("location", "scale")
        )
        tests = [
            FitTest(
                quantity=names[place][0],
                aspect=names[place][1],
                p_value=p_values[place],
                finding=f"its {names[place][2]} among the draws is too "
                f"{'high' if drift[:, place].mean() > 0 else 'low'} for the density",
            )
            for place in np.argsort(p_values)[:3]
        ]
        return GoodnessOfFitResult(
            chains=1,
            draws=len(drift),
            level=level,
            p_value=min(1.0, tests[0].p_value * len(names)),
            tests_made=len(names),
            tests=tests,
            resolution=Resolution(mean=min(mean, 1e3), sd=min(square / 2, 1e3)),
            ess=len(drift),
        )

    def _proposed(self, x: Array) -> Array:
        first, second = self.pilot[self._rng.integers(_PILOT, size=(2, len(x)))]
        if self._distribution.discrete:
            return np.asarray(x + first - second)
        scale = self._rng.choice([0.3, 1.0, 1.0], (len(x), *[1] * (x.ndim - 1)))
        if self.on_sphere:
            moved = x + scale * self.pilot.std(axis=0).mean() * 2 * self._rng.normal(size=x.shape)
            return np.asarray(moved / linalg.norm(moved, axis=1, keepdims=True))
        return np.asarray(x + scale * 1.7 / np.sqrt(len(self.free)) * (first - second))

    def _quantities(self, x: Array, logp: Array) -> Array:
        return np.column_stack([rows(x)[:, self._shown], logp.round(9)])

    def _features(self, x: Array, logp: Array) -> Array:
        """Return normal scores of the elements and the log density, and their products."""
        ranks = [
            np.searchsorted(pilot, values, "left") + np.searchsorted(pilot, values, "right")
            for pilot, values in zip(self._sorted.T, self._quantities(x, logp).T, strict=True)
        ]
        z = special.ndtri((np.transpose(ranks) + 1) / (2 * _PILOT + 2))
        first, second = np.triu_indices(len(self._shown))
        return np.column_stack([z, z[:, first] * z[:, second]])

    def _feature_names(self) -> list[tuple[str, str, str]]:
        shape = self.pilot.shape[1:]
        names = [label("x", map(int, np.unravel_index(place, shape))) for place in self._shown]
        return [
            *((name, "location", "mean") for name in names),
            ("the log density", "shape", "mean"),
            *(
                (names[a], "scale", "spread")
                if a == b
                else (names[a], "dependence", f"correlation with {names[b]}")
                for a, b in zip(*np.triu_indices(len(names)), strict=True)
            ),
        ]


def free_elements(draws: Array) -> list[int]:
    """Return the places of the elements that are no linear function of earlier ones."""
    flat = rows(draws) - rows(draws)[0]
    flat = flat / np.maximum(abs(flat).max(axis=1, keepdims=True), 1e-300)  # Tames a heavy tail.
    free: list[int] = []
    for place in range(flat.shape[1]):
        if np.linalg.matrix_rank(flat[:, [*free, place]], rtol=1e-6) > len(free):
            free += [place] * bool(abs(flat[:, place]).max() > 1e-9)
    return free


@np.errstate(all="ignore")
def total_mass(
    logpdf: Callable[[Array], Array], draws: Array, discrete: bool, rng: np.random.Generator
) -> Average:
    """Estimate the integral of a density over its free elements, given exact draws from it.

    For a t density g, the mean of min(1, p / g) under g is the total times the mean of
    min(1, g / p) under the draws (Meng and Wong 1996). Both are bounded, so the error is honest.
    For counts, the total is the mass of some values over the share of draws that fall on them.
    """
    pilot, rest = np.split(draws, 2)
    if discrete:
        seen = np.unique(pilot, axis=0)
        known = {value.tobytes() for value in seen}
        above = np.exp(logpdf(seen)).sum(keepdims=True)
        below = np.array([value.tobytes() in known for value in rest], dtype=float)
    else:
        free, flat = free_elements(pilot[:_PILOT]), rows(pilot)
        centre = np.median(flat[:, free], axis=0)
        low, high = np.quantile(flat[:, free], [0.01, 0.99], axis=0)
        spread = np.atleast_2d(np.cov(flat[:, free].clip(low, high).T))
        bridge = stats.multivariate_t(centre, spread, _TAIL)
        new = bridge.rvs(len(rest), random_state=rng).reshape(len(rest), -1)
        others = np.linalg.lstsq((flat - flat[0])[:, free], flat - flat[0])[0].round(9)
        values = (flat[0] + (new - flat[0, free]) @ others).reshape(rest.shape)
        above = np.exp(np.minimum(0, logpdf(values) - bridge.logpdf(new)))
        below = np.exp(np.minimum(0, bridge.logpdf(rows(rest)[:, free]) - logpdf(rest)))
    total = above.mean() / below.mean()
    if not discrete and draws.ndim == 2:
        # On a plane, such as that of a zero sum, a density may instead be per unit of its area.
        by_area = total * np.sqrt(np.linalg.det(others @ others.T))
        total = min(total, by_area, key=lambda mass: abs(np.log(mass)))
    variance = sum(each.var() / each.mean() ** 2 / len(each) for each in (above, below))
    # The second part is the mass that all the draws may have missed.
    error = total * np.expm1(-special.ndtri(LEVEL) * np.sqrt(variance) - np.log(LEVEL) / len(rest))
    error = np.nan_to_num(error, nan=np.inf, posinf=np.inf)
    return Average(np.asarray(total), error, np.ones(()), "bridge sampling")
