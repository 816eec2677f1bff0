"""The test of draws against one claim, a batch of chains at a time, in bounded memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import element_law
from checks.core import arrays
from checks.core.arrays import Array, Points, pool, split
from checks.core.evidence import Estimate, Excess, FitTest, GoodnessOfFitResult, Panel, Row
from checks.core.sample import DEFAULT_NAMES, ElementNames, Sample
from checks.findings.draws import TOO_FEW_DRAWS
from checks.stats import summary
from checks.stats.battery import battery
from checks.stats.descriptions import TestDescriber
from checks.stats.directions import leading_directions
from checks.stats.empirical_marginals import EmpiricalMarginals
from checks.stats.gaps import lattices
from checks.stats.means import Spectrum, block_edges, means_of, spectrum_of
from checks.stats.panels import panels
from checks.stats.score_statistics import SDS, STATISTICS, ScoreAccumulator, ScoreStatistics
from checks.stats.scores import JOINT, LOG_DENSITY, Scorer, is_long
from checks.stats.stuck import MIN_DRAWS, StuckChains, stuck
from checks.stats.support import require_support

_PANEL_DRAWS, _PANEL_VALUES, _PANEL_VARIABLES = 20_000, 2_000_000, 6
_RADIAL = 2.0
"""A nested sampler does not know the mass of its shells, which doubles the variance of a spread."""
_POOLED_SCORES, _USUAL_TIME = 10, 2.5


class GoodnessOfFitTest:
    """The summary and the tests of draws. Untestable ones raise `BadDraws` or `StuckChains`.

    `draws` are (chain, draw, ...) arrays: the first batch, which is kept for the pictures.
    `radial` is for draws whose distances from the mode have an error in common.
    `trouble` is a reason, known beforehand, why no standard error can be trusted.
    `names` are the user's names for the elements.
    """

    def __init__(
        self,
        claim: Claim,
        draws: Points,
        rng: np.random.Generator,
        *,
        ordered: bool = True,
        radial: bool = False,
        trouble: str | None = None,
        names: ElementNames = DEFAULT_NAMES,
    ) -> None:
        self._trouble, self._names = trouble, names
        self._directions: list[ScoreStatistics] = []
        self._claim, self._rng, self._ordered, self._radial = claim, rng, ordered, radial
        self._laws = {**claim.marginals, **{p.name: p.law for p in claim.predictions}}
        self._tallies: dict[str, ScoreStatistics] = {}
        self._z: dict[str, Array] = {}
        self._faulty: list[str] = []
        self.batches, self.chains = 1, len(next(iter(draws.values())))
        points, discrete = self._admitted(draws, predicting=True)
        self._values = self._shown(points)
        self.predicted = {
            p.replicates: self._values[p.name] for p in claim.predictions if p.replicates
        }
        """New observations that the model made from the first batch."""
        self._summarised = [*draws, *(p.name for p in claim.predictions if not p.replicates)]
        counters = self._counted(points, keep=True)
        self._rows = summary.summarise(self._to_summarise(self._values), self._laws, names)
        self.summary: list[Row] = self._rows
        """A row for each element, as the last call of `fit` marked it."""
        self.excess = self._excess(counters)
        """The first batch's bias in location and scale, for pooling with other cases."""
        ess = self._ess()
        self._lattices = list(
            lattices(claim, {name: points[name] for name in discrete}, ess, rng, names)
        )
        self.frozen = stuck(Sample.of_chains(draws, names), (), self._spread(draws))
        """The finding, if one element never moves in some chain."""

    def add(self, draws: Points) -> None:
        """Take in further chains, independent of the earlier ones and of the same size."""
        # Under a joint claim the predictions follow from the parameters, and one batch will do.
        points, _ = self._admitted(draws, predicting=self._claim.joint is None)
        known = self._to_summarise(self._shown(points))
        size = sum(values[0, 0].size for values in known.values())
        self._rows[:size] = summary.extended(self._rows[:size], known, self.batches)
        self._counted(points)
        self.batches += 1

    def fit(self, level: float, others: Sequence[FitTest] = ()) -> GoodnessOfFitResult:
        """Return the result of the tests on all the batches so far, and mark the faulty rows."""
        ess = self._ess()
        tallies = [*self._tallies.values(), *self._directions]
        test = partial(
            battery,
            wording=TestDescriber({row.name: row for row in self._rows}, self._quantile),
            chains=self.chains * self.batches,
            ess=ess,
            level=level,
            others=[*others, *self._lattices],
            inflation=_RADIAL if self._radial else 1.0,
        )
        fit, self._faulty = test(tallies)
        if fit.rejects and (ranked := self._empirical.tallies()):
            # These choose the words. The p-value stays that of the tests that were planned.
            named, faulty = test([*tallies, *ranked])
            if named.rejects:
                fit, self._faulty = fit.model_copy(update={"tests": named.tests}), faulty
        self.summary = [
            row.model_copy(update={"marked": True}) if row.name in self._faulty else row
            for row in self._rows
        ]
        frozen = self.frozen.message if self.frozen else None
        unmixed = summary.unmixed(self._rows, ess) or fit.unmixed or frozen or self._trouble
        if not (fit.rejects or unmixed):
            self.summary = summary.annotated(self.summary, fit.resolution)
        return fit.model_copy(update={"unmixed": unmixed})

    def panels(self, first: Sequence[str] = ()) -> list[Panel]:
        """Return panels of the first batch: `first`, the faulty elements, and then the rest."""
        faulty = [*first, *self._faulty]
        at_fault = {row.variable for row in self._rows if row.name in faulty}
        names = sorted(self._claim.marginals, key=lambda name: name not in at_fault)
        predicted = [p.name for p in self._claim.predictions]
        made = [
            panel
            for name in [*names[:_PANEL_VARIABLES], *predicted]
            for panel in panels(
                name,
                self._laws[name],
                self._values[name][:, :: self._step],
                self._spectrum,
                self._rng,
                predictive=name in predicted,
                scores=self._z,
                first=faulty,
                names=self._names,
            )
        ]
        if faulty:
            made += self._empirical.panels(faulty, self._spectrum)
        rank = {name: place for place, name in reversed(list(enumerate(faulty)))}
        return sorted(made, key=lambda panel: rank.get(panel.name, len(rank)))

    @cached_property
    def _empirical(self) -> EmpiricalMarginals:
        thinned = {name: values[:, :: self._step] for name, values in self._values.items()}
        return EmpiricalMarginals(self._claim, thinned, self._ordered, self._rng, self._names)

    def _admitted(self, draws: Points, predicting: bool) -> tuple[Points, list[str]]:
        """Refuse draws that cannot be tested, and add predictions and the log density to the rest.

        Returns them pooled over the chains, and the names of the discrete variables.
        """
        chains, length = next(iter(draws.values())).shape[:2]
        if length < MIN_DRAWS or (chains < 4 and not self._ordered):
            detail = f"{chains} × {length} draws are too few for any test"
            raise StuckChains(TOO_FEW_DRAWS("the draws", detail=detail))
        points = pool(draws)
        laws, density = require_support(self._claim, points)
        discrete = [name for name, law in laws.items() if law.discrete]
        if finding := stuck(Sample.of_chains(draws), laws.keys() - discrete):
            raise StuckChains(finding)
        more = {p.name: p.draw(points, self._rng) for p in self._claim.predictions if predicting}
        if sum(values[0].size for values in points.values()) > 1 and not self._radial:
            more[LOG_DENSITY] = density
        return points | more, discrete

    def _shown(self, points: Points) -> Points:
        """Return the points as chains for the summary and the plots, with angles unwrapped."""
        turned = {name: summary.wrap_angles(v, self._laws.get(name)) for name, v in points.items()}
        return split({name: v for name, v in turned.items() if name != LOG_DENSITY}, self.chains)

    def _to_summarise(self, values: Points) -> Points:
        return {name: values[name] for name in self._summarised if name in values}

    def _counted(self, points: Points, keep: bool = False) -> dict[str, ScoreAccumulator]:
        """Score a batch and add it to the statistics. With `keep`, hold scores for later use."""
        scorer, chains = (
            Scorer(self._claim, points, self._rng, self._names),
            split(points, self.chains),
        )
        width = sum(values[0].size for values in points.values())
        length = arrays.count(points) // self.chains
        self._edges = edges = block_edges(self.chains, length, 2 * len(STATISTICS) * width)
        self._step = max(
            -(-length // _PANEL_DRAWS),
            min(self.chains * length * width // _PANEL_VALUES, length // 500),
        )
        counters: dict[str, ScoreAccumulator] = {}
        kept: dict[str, list[Array]] = {}
        long: set[str] = set()
        for blocks, start, stop in _stretches(edges, self.chains * width):
            part = pool({name: values[:, start:stop] for name, values in chains.items()})
            for key, scores in scorer(part).items():
                if key not in counters:
                    counters[key] = ScoreAccumulator(scores, self.chains, edges)
                counters[key].add(scores, blocks)
                if keep and np.isinf(scores.reference):
                    z = scores.values.reshape(len(scores.values), self.chains, -1)
                    long |= {key} if is_long(scores) else set()
                    kept.setdefault(key, []).append(
                        z[..., -start % self._step :: self._step].copy()
                    )
        for key, parts in kept.items():
            quantities, z = counters[key].quantities, np.concatenate(parts, axis=-1)
            self._z |= {q.name: own for q, own in zip(quantities, z, strict=True) if not q.given}
            if key in long:
                self._directions += leading_directions(quantities, z, self._ordered)
        bulk = np.concatenate([counter.bulk for counter in counters.values()])
        self._spectrum = spectrum_of(bulk, edges) if self._ordered else Spectrum(0)
        for key, counter in counters.items():
            tally = counter.tally(self._spectrum)
            self._tallies[key] = self._tallies[key].joined(tally) if key in self._tallies else tally
        return counters

    def _ess(self) -> float:
        """Return the least ESS: ArviZ's, or ours if the chains move together."""
        total = max(tally.draws for tally in self._tallies.values())
        ess = summary.least_ess(self._rows, total)
        if not self._spectrum.coupled:
            return ess
        whole = [tally for tally in self._tallies.values() if tally.draws == total]
        return min(ess, *(total / tally.single.times(total)[0].max() for tally in whole))

    def _excess(self, counters: dict[str, ScoreAccumulator]) -> Excess | None:
        """Return the means of z and of z² − 1 over the continuous parameters, for pooling."""
        joint = counters.get(JOINT)
        if joint is None or not np.isinf(joint.reference) or self._radial:
            return None
        chosen = [not quantity.discrete for quantity in joint.quantities]
        if not any(chosen):
            return None
        sums = joint.sums[:2, chosen].mean(axis=1) * SDS[:2, None, None]
        means = means_of(sums, self._edges, self._spectrum)
        if not (means.variance > 0).all():  # Draws so far out that their scores are all alike.
            return None
        location, scale = (
            Estimate(value=value, error=np.sqrt(variance))
            for value, variance in zip(means.mean, means.variance, strict=True)
        )
        size = self._tallies[JOINT].draws
        # A weight that followed the estimated variance closely would favour low values of z².
        slowness = 4 ** max(
            0, round(np.log(means.variance[1] * size * sum(chosen) / 2 / _USUAL_TIME) / np.log(4))
        )
        weight = size * min(sum(chosen), _POOLED_SCORES) / slowness / _USUAL_TIME
        return Excess(location=location, scale=scale, weight=weight)

    def _spread(self, draws: Points) -> dict[str, Array]:
        """Return masks of the elements whose exact distribution is not a single point."""
        wide = {row.name for row in self._rows if row.exact and row.exact.q05 < row.exact.q95}
        return {
            name: np.reshape(
                [self._names(name, i) in wide for i in np.ndindex(v.shape[2:])], v.shape[2:]
            )
            for name, v in draws.items()
        }

    def _quantile(self, element: str, probability: float) -> float | None:
        name = next((row.variable for row in self._rows if row.name == element), "")
        if name not in self._laws or (laws := element_law(self._laws[name])) is None:
            return None
        shape = self._values[name].shape[2:]
        index = next(i for i in np.ndindex(shape) if self._names(name, i) == element)
        return float(np.broadcast_to(laws.ppf(probability), shape)[index])


def _stretches(edges: Array, width: int) -> Iterator[tuple[slice, int, int]]:
    """Yield runs of blocks that are small enough to score at once, with their ends in draws."""
    blocks = len(edges) - 1
    step = max(1, int(arrays.CHUNK * blocks // (width * edges[-1])))
    for first in range(0, blocks, step):
        last = min(first + step, blocks)
        yield slice(first, last), int(edges[first]), int(edges[last])
