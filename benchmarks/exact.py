"""Time closed_form beside conjugate-models and SciPy, and print a Markdown table.

    python benchmarks/exact.py [imports] [small] [groups] [predictive] [large]

Each time is the best of several runs, except SciPy's beta-binomial, which runs once.
"""

import subprocess
import sys
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import closed_form as cf

type Row = tuple[str, float, float | None, str]
type Job = Callable[[], object]

rng = np.random.default_rng(0)


def best(job: Job, repeat: int = 3, number: int = 1) -> float:
    return min(timeit.repeat(job, repeat=repeat, number=number)) / number


def peak_bytes(job: Job) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def imports() -> Iterator[Row]:
    def run(statement: str) -> float:
        return best(lambda: subprocess.run([sys.executable, "-c", statement], check=True))

    ours = run("from closed_form import BetaBinomialModel")
    yield "Start Python and import", ours, run("import conjugate.models"), "conjugate-models"


def update_mean_interval(successes: Any, trials: Any, alpha: Any = 1.0) -> tuple[Job, Job]:
    from conjugate.distributions import Beta
    from conjugate.models import binomial_beta

    prior, their_prior = cf.BetaBinomialModel(alpha=alpha, beta=1), Beta(alpha, 1.0)
    update = prior.update_from_summary if np.ndim(trials) else prior.update

    def ours() -> object:
        law = update(successes=successes, trials=trials)["p"]
        return law.mean(), law.interval(0.95)

    def theirs() -> object:
        law = binomial_beta(n=trials, x=successes, prior=their_prior).dist
        return law.mean(), law.interval(0.95)

    return ours, theirs


def small() -> Iterator[Row]:
    ours, theirs = (best(job, 7, 200) for job in update_mean_interval(3, 10))
    yield "One update, mean and 95% interval", ours, theirs, "conjugate-models"


def groups() -> Iterator[Row]:
    size = 1_000_000
    for most, alpha in ((100, 1.0), (10_000, 1.0), (100, rng.uniform(1, 2, size))):
        trials = rng.integers(1, most, size)
        jobs = update_mean_interval(rng.binomial(trials, rng.beta(2, 5, size)), trials, alpha)
        ours, theirs = (best(job, 2) for job in jobs)
        priors = "each with its own prior" if np.ndim(alpha) else "one prior"
        yield f"1e6 groups of up to {most} trials, {priors}", ours, theirs, "conjugate-models"


def predictive() -> Iterator[Row]:
    from scipy import stats

    posterior, theirs = cf.BetaBinomialModel(alpha=31, beta=71), stats.betabinom(100_000, 31, 71)

    def ours(method: str, trials: float, at: object) -> object:
        return getattr(posterior.predictive(trials), method)(at)

    k, q = np.linspace(0, 100_000, 1000).round(), np.linspace(0.001, 0.999, 1000)
    title = "Beta-binomial `{}`, 1e5 trials, 1000 points"
    yield (
        title.format("cdf"),
        best(partial(ours, "cdf", 1e5, k)),
        best(lambda: theirs.cdf(k), 1),
        "SciPy",
    )
    sampled = 50 * best(lambda: theirs.ppf(q[10::50]), 1)
    yield title.format("ppf"), best(partial(ours, "ppf", 1e5, q)), sampled, "SciPy, from 20 points"
    for method, at in (("cdf", 3e8), ("ppf", 0.975)):
        job = partial(ours, method, 1e9, at)
        note = f"peak memory {peak_bytes(job) / 1e3:.0f} kB"
        yield f"Beta-binomial `{method}`, 1e9 trials, one point", best(job), None, note


def large() -> Iterator[Row]:
    normal = cf.NormalModel(mean=0, kappa=1, shape=2, scale=2)
    poisson = cf.GammaPoissonModel(shape=1, rate=1)
    for power in (6, 7):
        y, counts = rng.normal(size=10**power), rng.poisson(3, 10**power)
        for title, method, data in (
            ("Normal update", normal.update, y),
            ("Poisson evidence", poisson.log_evidence, counts),
        ):
            job = partial(method, data)
            note = f"extra memory {peak_bytes(job) / data.nbytes:.1f} × input"
            yield f"{title}, 1e{power} observations", best(job), None, note


def show(seconds: float) -> str:
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1])
    return f"{seconds / size:.3g} {unit}"


if __name__ == "__main__":
    sections = {job.__name__: job for job in (imports, small, groups, predictive, large)}
    print("| Task | closed_form | Peer | Speed-up | Note |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or sections:
        for task, ours, theirs, note in sections[name]():
            versus = (
                f"{show(theirs)} | {theirs / ours:.{int(theirs < 10 * ours)}f}×"
                if theirs
                else "– | –"
            )
            print(f"| {task} | {show(ours)} | {versus} | {note} |", flush=True)
