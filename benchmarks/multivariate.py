"""Time and peak memory of the vector, regression, selection and probit families.

    python benchmarks/multivariate.py [regression] [selection] [probit]

Each job runs twice: once timed, and once under tracemalloc, which sees NumPy's arrays.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np

import closed_form as cf

type Jobs = Iterator[tuple[str, Callable[[], object]]]


def simulated(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """An intercept, independent predictors of which a few matter, and unit noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    X[:, 0] = 1
    return X, X[:, :4].sum(axis=1) / 2 + rng.standard_normal(n)


def regression() -> Jobs:
    prior = cf.LinearRegressionModel(mean=np.zeros(50), cov=np.eye(50), shape=1, scale=1)
    for n in (100_000, 1_000_000):
        X, y = simulated(n, 50)
        yield (
            f"Regression, {n:,} × 50 ({X.nbytes / 1e6:.0f} MB)",
            lambda X=X, y=y: prior.update(X, y),
        )
    yield "The same in 1,000 groups", lambda: prior.update(X, y, by=np.arange(n) % 1000)
    yield (
        "Multivariate normal, the same rows",
        lambda: cf.MultivariateNormalModel.reference().update(X),
    )
    yield "Predictive intervals, 100,000 rows", lambda: prior.predictive(X[:100_000]).interval()
    X[:, 2] = X[:, 1]
    yield "Regression, 1,000,000 × 50, collinear", lambda: prior.update(X, y)


def selection() -> Jobs:
    def fit(p: int) -> cf.VariableSelectionModel:
        prior = cf.VariableSelectionModel(inclusion=[0.5] * p, spike=0.05, slab=2, shape=1, scale=1)
        return prior.update(*simulated(200, p))

    def everything(p: int) -> object:
        posterior = fit(p)
        beta, new = posterior["beta"], posterior.predictive(np.ones(p))
        return (
            posterior.models(10),
            posterior.inclusion_probabilities,
            beta.mean(),
            beta.std(),
            new.pdf(0),
        )

    for p in (20, 22):
        yield (
            f"{p} predictors: models, inclusion, coefficients, predictive",
            lambda p=p: everything(p),
        )
    yield "20 predictors: a predictive interval", lambda: fit(20).predictive(np.ones(20)).interval()
    yield "20 predictors: every coefficient's interval", lambda: fit(20)["beta"].interval()


def probit() -> Jobs:
    for n, p in ((100, 200), (100, 5), (100, 50), (200, 10), (500, 3)):
        X, y = simulated(n, p)
        prior, data = cf.ProbitRegressionModel(mean=np.zeros(p), cov=16 * np.eye(p)), (X, y > 0)
        error = prior.evidence_error(*data)
        yield (
            f"Probit, {n} × {p}: evidence (± {error:.1g})",
            lambda m=prior, d=data: m.log_evidence(*d),
        )
        yield (
            f"Probit, {n} × {p}: 1,000 draws",
            lambda m=prior, d=data: m.update(*d)["beta"].rvs(1000, rng=0),
        )


def main() -> None:
    groups = {group.__name__: group for group in (regression, selection, probit)}
    print("| Job | Seconds | Peak MB, beyond the input |\n|---|---:|---:|")
    for name in sys.argv[1:] or groups:
        for title, job in groups[name]():
            started = time.perf_counter()
            job()
            seconds = time.perf_counter() - started
            tracemalloc.start()
            job()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"| {title} | {seconds:.2f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
