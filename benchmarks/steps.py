"""`checks.verify_step` beside the tests of Geweke (2004) and of Gandy and Scott (2020).

python benchmarks/steps.py [--sweeps 20480] [--effort 1] [--only LDA] [--costs]

For each slip of tests/support/showcase.py: the sweeps that each test needs for 80% power. Sizes
double until the power is reached, and the figure is interpolated between the last two. A size has
from 60 replicates, if it is small, down to 10.
With --costs, instead: the time and the overhead of a default call on each right sampler.

All three tests are held to a real false-alarm rate of 1%: a p-value must be below the 1% quantile
of that test's p-values on 200 runs of the right sampler, at each size up to 1,280. Longer runs keep
the last of these thresholds, or for a rival 0.01 if that is laxer.

Both rivals see every element, the log prior and the log likelihood, with a Bonferroni correction.
Geweke's successive-conditional test compares the means of their normal scores, squares and products
with those of 100,000 direct draws, by batch means. The probit's latent z is redrawn with its data,
since z fixes the data and the chain could not move otherwise. The two-sample test is a
Kolmogorov-Smirnov test of as many direct draws against those after 1 or after 5 sweeps from exact
starts, whichever needs fewer sweeps in all.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

import checks
from checks.core.arrays import concatenate, count, rows, stack, take
from checks.invariance.paired_test import PairedTest
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator
from checks.model.variables import function_of
from checks.stats.pilot_scores import NormalScores

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from showcase import DESIGN, SHOWCASE

LEVEL, POWER, BATCHES = 0.01, 0.8, 20
SIZES = 20 * 2 ** np.arange(13)
CALIBRATED = SIZES[SIZES <= 1280]


class Study:
    """Each test is a generator: for each (size, replicates), the p-value of each replicate.

    A replicate's run goes on from one size to the next.
    """

    def __init__(self, name, slip):
        self.sampler, self.slip = SHOWCASE[name], slip
        self.rng = np.random.default_rng(list(f"{name}{slip}".encode()))
        model = self.sampler.model()
        self.simulator = Simulator(model)
        self.quantities = Quantities(self.simulator, self.rng)
        (self.observed,) = self.simulator.observed
        self.draw_data = function_of(self.simulator.density, model[self.observed])
        self.scores = NormalScores(self.direct(2000))
        direct = np.vstack([self.moments(self.direct(10_000)) for _ in range(10)])
        self.mean, self.variance, self.draws = direct.mean(axis=0), direct.var(axis=0), len(direct)
        five = partial(self.two_sample, sweeps=5)
        self.tests = self.paired, self.two_sample, five, self.geweke

    def sweep(self, cases):
        step, data = self.sampler.sweep(self.slip), self.simulator.data(cases)
        states = [step(take(cases, i), take(data, i), self.rng) for i in range(count(cases))]
        return cases | stack(states)

    def functions(self, cases):
        terms, free = self.simulator.log_terms(cases), len(self.simulator.names)
        elements = [rows(cases[name]) for name in self.simulator.names]
        return np.column_stack([*elements, terms[:, :free].sum(1), terms[:, free:].sum(1)])

    def direct(self, size):
        return self.functions(self.simulator.draw(size, self.rng))

    def moments(self, values):
        scores = self.scores(values)
        first, second = np.triu_indices(scores.shape[1])
        return np.column_stack([scores, scores[:, first] * scores[:, second]])

    def paired(self, plan):
        runs = [PairedTest(self.quantities.features) for _ in range(plan[0][1])]
        for size, replicates in plan:
            for run in runs[:replicates]:
                starts = self.simulator.draw(size - run.pairs, self.rng)
                run.add(self.quantities(starts), self.quantities(self.sweep(starts)))
                self.quantities.add_controls(run, self.rng)
            yield [run.fit(LEVEL).p_value for run in runs[:replicates]]

    def two_sample(self, plan, sweeps=1):
        parts, done = [], 0
        for size, replicates in plan:
            more, done = size // sweeps - done, size // sweeps
            cases = self.simulator.draw(replicates * more, self.rng)
            # A right sweep would leave their law as it is.
            for _ in range(sweeps if self.slip else 0):
                cases = self.sweep(cases)
            parts.append(self.functions(cases).reshape(replicates, more, -1))
            moved = np.hstack([part[:replicates] for part in parts])
            direct = self.direct(replicates * done).reshape(moved.shape)
            yield list(map(kolmogorov_smirnov, direct, moved, strict=True))

    def geweke(self, plan):
        """The replicates' chains run side by side, so that their data are drawn in one batch."""
        cases, parts, done = self.simulator.draw(plan[0][1], self.rng), [], 0
        for size, replicates in plan:
            cases, visited = take(cases, slice(replicates)), []
            for _ in range(size - done):
                visited.append(self.sweep(cases))
                cases = self.with_new_data(visited[-1])
            parts.append(self.functions(concatenate(visited)).reshape(size - done, replicates, -1))
            series, done = np.vstack([part[:, :replicates] for part in parts]), size
            yield [self.batch_means(series[:, chain]) for chain in range(replicates)]

    def with_new_data(self, cases):
        if self.sampler is SHOWCASE["Albert-Chib probit"]:
            cases = cases | {"z": self.rng.normal(cases["beta"] @ DESIGN.T)}
        return cases | {self.observed: self.draw_data(cases, self.rng)}

    def batch_means(self, values):
        means = self.moments(values).reshape(BATCHES, len(values) // BATCHES, -1).mean(axis=1)
        # A short chain that has missed a tail would understate its error without this floor.
        own = np.maximum(means.var(axis=0, ddof=1) / BATCHES, self.variance / len(values))
        error = np.sqrt(own + self.variance / self.draws + 1e-12)
        furthest = (abs(means.mean(axis=0) - self.mean) / error).max()
        return 2 * special.stdtr(BATCHES - 1, -furthest) * len(self.mean)


def kolmogorov_smirnov(first, second):
    distances = []
    for x, y in zip(np.sort(first.T), np.sort(second.T), strict=True):
        both = np.concatenate([x, y])
        distances.append(abs(x.searchsorted(both, "right") - y.searchsorted(both, "right")).max())
    return special.kolmogorov(max(distances) / np.sqrt(2 * len(first))) * len(distances)


def when_right(name, effort):
    """The p-values on a right sampler, by test, size and replicate."""
    plan = [(size, round(200 * effort)) for size in CALIBRATED]
    return [list(test(plan)) for test in Study(name, None).tests]


def when_wrong(name, slip, null, sizes, effort):
    """The sweeps that each test needs."""
    thresholds = np.quantile(null, LEVEL, axis=2)
    longer = np.maximum(thresholds[:, -1], [0, LEVEL, LEVEL, LEVEL])
    thresholds = np.column_stack([thresholds, *[longer] * len(sizes)])
    plan = [(size, max(2, round(effort * np.clip(80_000 / size, 10, 60)))) for size in sizes]
    tests = zip(Study(name, slip).tests, thresholds, strict=True)
    return [needed(test(plan), row) for test, row in tests]


def needed(p_values, thresholds):
    """Infinite if the largest size is not enough."""
    last = 0.0
    for size, values, threshold in zip(SIZES, p_values, thresholds, strict=False):
        power = np.mean(np.array(values) < threshold)
        if power >= POWER:
            return size / 2 ** ((power - POWER) / (power - last))
        last = power
    return np.inf


def cost(name):
    """The time of a default call. Its overhead is all that is not inside the sweeps."""
    sweep, inside = SHOWCASE[name].sweep(), []

    def timed(state, data, rng):
        started = time.perf_counter()
        state = sweep(state, data, rng)
        inside.append(time.perf_counter() - started)
        return state

    model, started = SHOWCASE[name].model(), time.perf_counter()
    result = checks.verify_step(model, timed, progress=False)
    total, sweeps = time.perf_counter() - started, len(inside)
    return (
        f"| {name} | {result.verdict} | {sweeps:,} | {total:.1f} | "
        f"{sum(inside) / sweeps * 1e6:.0f} | {(total - sum(inside)) / sweeps * 1e6:.0f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=20_480, help="the most that a test is given")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the replicates")
    parser.add_argument("--only", nargs="+", choices=SHOWCASE, default=list(SHOWCASE))
    parser.add_argument("--costs", action="store_true")
    options = parser.parse_args()
    names, sizes = options.only, SIZES[: SIZES.searchsorted(options.sweeps, "right")]
    effort = options.effort
    if options.costs:
        print("| Right sampler | Verdict | Sweeps | Seconds | µs in a sweep | µs of overhead |")
        print("|---|---|---|---|---|---|", *map(cost, names), sep="\n")
        return
    with ProcessPoolExecutor(2) as pool:
        null = dict(zip(names, pool.map(partial(when_right, effort=effort), names), strict=True))
        jobs = {
            (name, slip): pool.submit(when_wrong, name, slip, null[name], sizes, effort)
            for name in names
            for slip in SHOWCASE[name].slips
        }

    print("| Sampler | Slip | `verify_step` | Two-sample | Geweke |\n|---|---|---|---|---|")
    ratios = []
    for (name, slip), job in jobs.items():
        ours, one, five, geweke = job.result()
        row = ours, min(one, five), geweke
        ratios.append([ours / min(rival, sizes[-1]) for rival in row[1:]])
        cells = [f"{round(n, -1):,.0f}" if n < np.inf else f"> {sizes[-1]:,}" for n in row]
        print(f"| {name} | {slip} | {' | '.join(cells)} |")
    longest = np.dstack(list(null.values()))[[0, 1, 3], -1]
    alarms = " | ".join(f"{share:.1%}" for share in (longest < LEVEL).mean(axis=1))
    print(f"| All | none: p < {LEVEL} in {CALIBRATED[-1]:,} sweeps | {alarms} |")
    print(
        "\nOn the median slip, `verify_step` needs {:.2f} of the two-sample test's sweeps and "
        "{:.2f} of Geweke's. A rival that needs more than {:,} is counted at that.".format(
            *np.median(ratios, axis=0), sizes[-1]
        )
    )


if __name__ == "__main__":
    main()
