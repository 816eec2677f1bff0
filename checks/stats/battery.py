"""The goodness-of-fit tests, each of which asks whether scores are standard normal.

Most compare the mean of a function of the scores with its exact value. The battery's p-value is
the least of theirs, each divided by its share of the level (weighted Bonferroni), so it is valid
whatever the dependence between them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import POWER, FitTest, GoodnessOfFitResult, Resolution
from checks.stats.descriptions import TestDescriber, Tests
from checks.stats.gaps import detectable_gap, widest_gap
from checks.stats.score_statistics import PAIRINGS, SDS, STATISTICS, ScoreStatistics, Series
from checks.stats.scores import Kind

SHARES = {
    "location": 0.36,
    "scale": 0.36,
    "tails": 0.05,
    "shape": 0.08,
    "extremes": 0.02,
    "gaps": 0.03,
    "dependence": 0.10,
    "evidence": 0.10,
}
"""How the level is divided among the aspects that are tested. Most goes to where bugs have been."""
_MARGIN = 0.01
"""Added to the power, for the few errors that a retest lets through."""
_ASPECTS = dict(
    zip(STATISTICS, ("location", "scale", "tails", "tails", "shape", "shape"), strict=True)
)
_UNMIXED_LEVEL = 1e-4
_TESTS_KEPT = 6
_CERTAIN, _CLEAR, _CLOSE = 1e-40, 1e-3, 0.7
_INNER, _OUTER = 0.5, 0.7
"""Visits to a narrow region cluster at least this much, as a share of the bulk's time."""
_PAIR_TIME = 1.3
"""A product's autocorrelation time is put at this many times its slower factor's."""


def battery(
    tallies: Sequence[ScoreStatistics],
    wording: TestDescriber,
    *,
    chains: int,
    ess: float,
    level: float,
    others: Sequence[FitTest] = (),
    inflation: float = 1.0,
) -> tuple[GoodnessOfFitResult, list[str]]:
    """Return the result of all the tests, and the elements that are at fault, the worst first.

    `others` are tests that come ready made. `inflation` multiplies every variance but the means'.
    """
    groups = [group for tally in tallies for group in _tests(tally, inflation)]
    counts = Counter(test.aspect for test in others)
    for group in groups:
        counts[group.aspect] += len(group.p_values)
    total = sum(SHARES[aspect] for aspect in counts)
    share = {aspect: SHARES[aspect] / total / number for aspect, number in counts.items()}
    found = [(test.p_value / share[test.aspect], Kind.MARGINAL, 0.0, test) for test in others]
    for group in groups:
        sizes = abs(group.excess) / group.errors
        for place in map(int, np.lexsort((-sizes, group.p_values))[:_TESTS_KEPT]):
            test = wording.test(group, place)
            found.append(
                (test.p_value / share[group.aspect], group.kind(place), sizes[place], test)
            )
    p_value = min(1.0, *(adjusted for adjusted, *_ in found))
    clear = min(level, _CLEAR)
    strongest = max(size for *_, size, test in found if test.error is not None)

    def order(item: tuple[float, Kind, float, FitTest]) -> tuple[float, ...]:
        """Rank an element's own finding first if clear, and a mean or an sd first if certain."""
        adjusted, kind, size, test = item
        plain = test.aspect in ("location", "scale")
        # A marginal that is nearly as far off as the strongest score accounts for it.
        close = (
            plain
            and kind == Kind.MARGINAL
            and p_value < level
            and size > max(3, _CLOSE * strongest)
        )
        # Draws that are all far off fail every test, and their mean says so most plainly.
        far_off = test.aspect == "location" and adjusted < clear and abs(test.size or 0) > 1
        return (
            kind if adjusted < clear or close else len(Kind),
            _CERTAIN if far_off else max(adjusted, _CERTAIN),
            not plain,
            -size,
        )

    found.sort(key=order)
    distinct: dict[tuple[str, str], FitTest] = {}
    displaced: set[str] = set()
    for adjusted, *_, test in found:
        # A shift or a stretch makes the scores skewed and peaked, though the draws are not.
        if not (test.aspect == "shape" and test.quantity in displaced):
            distinct.setdefault((test.quantity, test.finding), test)
        if test.aspect in ("location", "scale") and adjusted < clear:
            displaced.add(test.quantity)
    blamed = [t for adjusted, kind, _, t in found if adjusted < clear and kind == found[0][1]]
    faulty = (
        [e for test in [found[0][3], *blamed] for e in test.elements] if p_value < level else []
    )
    draws = max(tally.draws for tally in tallies)
    fit = GoodnessOfFitResult(
        chains=chains,
        draws=draws // chains,
        level=level,
        p_value=p_value,
        tests_made=counts.total(),
        tests=list(distinct.values())[:_TESTS_KEPT],
        resolution=_resolution([g for g in groups if g.tally.draws == draws], level, share),
        ess=ess,
        unmixed=None if _all_chains_off(tallies, level * share["location"]) else _unmixed(tallies),
    )
    return fit, list(dict.fromkeys(faulty))


def _resolution(groups: Sequence[Tests], level: float, share: dict[str, float]) -> Resolution:
    """Return the errors that would be caught in the least well sampled parameter or outcome."""
    groups = [group for group in groups if group.kind(0) != Kind.AUXILIARY]

    def detectable(group: Tests) -> float:
        df = group.tally.single.means.df
        critical = -special.stdtrit(df, level * share[group.aspect] / 2)
        # The noncentrality at which a t test has this power, by the usual normal approximation.
        reach = critical + special.ndtri(POWER + _MARGIN) * np.sqrt(1 + critical**2 / (2 * df))
        return float(reach * group.errors.max())

    mean, spread = (
        max(detectable(g) for g in groups if g.aspect == a) for a in ("location", "scale")
    )
    # An sd too high by a factor f moves the mean of z² by f² - 1, and multiplies its error by f².
    sd = 1 / np.sqrt(1 - spread) - 1 if spread < 1 else np.inf
    gap = max(
        detectable_gap(*_visits(group.tally), level * share["gaps"])
        for group in groups
        if group.aspect == "gaps"
    )
    return Resolution(mean=mean, sd=sd, gap=gap)


def _tests(tally: ScoreStatistics, inflation: float) -> Iterator[Tests]:
    """Yield every test of one set of scores: of each score, and of each pair."""
    times = tally.single.times(tally.draws)
    # A rarely visited tail hides its own autocorrelation, so assume at least that of the bulk.
    times[2:4] = np.maximum(times[2:4], times[:2].max(axis=0))
    errors = _errors(tally, tally.single, times)
    errors[1:] *= np.sqrt(inflation)
    means = tally.single.means
    p_values = _two_sided(means.mean, errors, means.df)
    for place, name in enumerate(STATISTICS):
        excess, error = means.mean[place] * SDS[place], errors[place] * SDS[place]
        yield Tests(tally, name, _ASPECTS[name], p_values[place], excess, error)

    # The union bound holds under any dependence, and sees what a few wild draws hide in a mean.
    ones = np.ones(len(tally.quantities))
    p_values = np.minimum(1, 2 * tally.draws * special.ndtr(-tally.furthest))
    yield Tests(tally, "extremes", "extremes", p_values, tally.furthest, ones)

    gaps = list(map(widest_gap, tally.visited, *_visits(tally), strict=True))
    starts = np.array([np.nan if gap.start is None else gap.start for gap in gaps])
    p_values, masses = np.transpose([(gap.p_value, gap.mass) for gap in gaps])
    yield Tests(tally, "gaps", "gaps", p_values, masses, ones, starts)

    if len(tally.pairs[0]):
        if isinstance(paired := tally.paired, Series):
            excess, errors = paired.means.mean, _errors(tally, paired, paired.times(tally.draws))
        else:
            slowest = np.maximum(times[:2].max(axis=0), 1)
            slower = _PAIR_TIME * np.maximum(*(slowest[side] for side in tally.pairs))
            excess, errors = paired, np.broadcast_to(np.sqrt(slower / tally.draws), paired.shape)
        errors = errors * np.sqrt(inflation)
        p_values = _two_sided(excess, errors, means.df)
        for place, name in enumerate(PAIRINGS):
            yield Tests(tally, name, "dependence", p_values[place], excess[place], errors[place])


def _errors(tally: ScoreStatistics, series: Series, times: Array) -> Array:
    """Return standard errors, taking each series' variance to be at least its exact one.

    The larger of the seen and the exact variance keeps the test valid on both sides.
    """
    variance = times * np.maximum(series.seen, 1) / tally.draws + 1 / tally.reference
    return np.asarray(np.sqrt(np.maximum(variance, 1e-300)))


def _two_sided(excess: Array, errors: Array, df: int) -> Array:
    return np.asarray(2 * special.stdtr(df, -abs(excess) / errors))


def _visits(tally: ScoreStatistics) -> tuple[Array, Array]:
    """Return the effective numbers of draws for a narrow region in the bulk, and in a tail."""
    times = tally.single.times(tally.draws)
    bulk, tails = times[:2].max(axis=0), np.maximum(times[2:4].max(axis=0), tally.stay)
    # These times are estimates, and the chance of a gap is exponential in them.
    doubt = 1 + 3 / np.sqrt(tally.single.means.df)
    inner, outer = (
        1 / (doubt * np.maximum(tails, share * bulk) / tally.draws + 1 / tally.reference)
        for share in (_INNER, _OUTER)
    )
    return np.maximum(inner, 1), np.maximum(outer, 1)


@np.errstate(divide="ignore", invalid="ignore")
def _all_chains_off(tallies: Sequence[ScoreStatistics], level: float) -> bool:
    """Return whether the chains err together by far more than they differ from each other."""
    for tally in tallies:
        means = tally.single.means
        errors = np.sqrt(means.across[:2] / means.across_df / tally.draws + 1 / tally.reference)
        if (_two_sided(means.mean[:2], errors, means.across_df) < level).any():
            return True
    return False


def _unmixed(tallies: Sequence[ScoreStatistics]) -> str | None:
    """Return the way in which the chains differ from each other, or None if they do not."""
    agreement = [tally.single.means.chains_agree[:2] for tally in tallies]
    worst = int(np.argmin([p_values.min() for p_values in agreement]))
    if agreement[worst].min() * sum(p_values.size for p_values in agreement) >= _UNMIXED_LEVEL:
        return None
    statistic, place = np.unravel_index(agreement[worst].argmin(), agreement[worst].shape)
    name = tallies[worst].quantities[place].name
    return f"the chains differ in the {STATISTICS[statistic]} of {name}"
