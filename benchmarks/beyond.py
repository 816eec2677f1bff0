"""Times of the mixture, occupancy and numerically normalised families, and of `laplace`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import closed_form as cf

RNG = np.random.default_rng(0)
SITES = cf.ZeroInflatedBinomialModel(alpha=1, beta=1, psi_alpha=1, psi_beta=1)
NUMERICAL: list[tuple[Any, Any, dict[str, Any]]] = [
    (cf.GammaShapeModel(log_product=0, count=1), partial(RNG.gamma, 3, 1), {"rate": 1}),
    (cf.GammaShapeRateModel(log_product=0, total=3, count=2), partial(RNG.gamma, 3, 1), {}),
    (cf.BetaShapesModel(log_product=-1, log_complement=-1, count=1), partial(RNG.beta, 3, 5), {}),
    (cf.VonMisesConcentrationModel(spread=1, count=1), partial(RNG.vonmises, 0, 3), {"mean": 0}),
    (cf.NormalVarianceMeanModel(p=1, a=1, b=1), partial(RNG.normal, 1, 2), {"skew": 0.25}),
]


def seconds(job: Callable[..., Any], *arguments: Any) -> str:
    """The least CPU time of two runs."""
    times = []
    for _ in range(2):
        start = time.process_time()
        job(*arguments)
        times.append(time.process_time() - start)
    return f"{min(times):.2g} s"


def analyse(prior: Any, y: Any, design: dict[str, Any]) -> None:
    """Posterior, evidence, each mean and 95% interval, and the predictive's 95% interval."""
    posterior = prior.update(y, **design)
    prior.log_evidence(y, **design)
    for name in posterior.parameters:
        posterior[name].mean()
        posterior[name].interval()
    posterior.predictive(**design).interval()


def score(prior: Any, y: Any, design: dict[str, Any], new: Any) -> None:
    """What a check asks for: 8,000 draws, their densities and scores, and 12 further updates."""
    posterior = prior.update(y, **design)
    draws = {name: v[::-1] for name, v in posterior.joint.rvs(8000, rng=0).items()}
    posterior.joint.normal_scores(draws)
    posterior.joint.logpdf(draws)
    for name, values in draws.items():
        posterior[name].normal_scores(values)
    posterior.predictive(**design).normal_scores(new)
    for value in new[:12]:
        _ = posterior.observe(value, **design).joint


def main() -> None:
    print("| Model | Analysis, n = 30 | Analysis, n = 1e6 | Error of log Z, n = 1e6 | Scoring |")
    print("|---|---|---|---|---|")
    for prior, draw, design in NUMERICAL:
        small, large = draw(30), draw(10**6)
        error = getattr(prior.update(large, **design), "error", None)
        cells = [seconds(analyse, prior, y, design) for y in (small, large)]
        cells += ["closed form" if error is None else f"{error:.0e}"]
        cells += [seconds(score, prior, small, design, draw(8000))]
        print(f"| {type(prior).__name__} | {' | '.join(cells)} |")

    y = RNG.binomial(5, 0.3, 100_000) * (RNG.random(100_000) < 0.6)
    wide = cf.MultivariateNormal(np.zeros(200), np.eye(200) + 1)
    jobs = {
        "Occupancy, 10,000 sites: analysis": lambda: analyse(SITES, y[:10_000], {"trials": 5}),
        "Occupancy, 100,000 sites: analysis": lambda: analyse(SITES, y, {"trials": 5}),
        "Occupancy, 10,000 sites: `summary()`": lambda: SITES.update(y[:10_000], 5).summary(),
        "`laplace`, 1 coordinate": lambda: cf.laplace(cf.Beta(4, 8)).total_variation,
        "`laplace`, 200 coordinates": lambda: cf.laplace(wide).total_variation,
    }
    print("\n| Job | Time |\n|---|---|")
    for name, job in jobs.items():
        print(f"| {name} | {seconds(job)} |")


if __name__ == "__main__":
    main()
