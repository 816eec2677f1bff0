"""False alarms and power of the goodness-of-fit battery, by kind of draws.

    python benchmarks/calibration.py [--replicates 2000] [SOURCE ...]

A source is a kind from tests/support/kinds_of_draws.py, which goes through `checks.compare`, or a
built-in sampler, whose 4 × 1000 draws of Beta(4, 8) take one run of the battery with their
predictive. Errors are planted on the normal scores, in a quarter of the replicates.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import special, stats

from checks import catalogue
from checks.posterior.comparison import check_claims, claim_for_draws
from checks.posterior.reading import read_claims
from checks.samplers import resolve
from checks.samplers.output import run_sampler
from checks.samplers.target import Target
from checks.stats.goodness_of_fit import GoodnessOfFitTest

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import kinds_of_draws

KINDS = {kind.__name__: kind for kind in kinds_of_draws.KINDS}
BETA = stats.beta(4, 8)


def without_a_region(z):
    """Nothing between the 70% and 71% quantiles."""
    u = special.ndtr(z) * 0.99
    return special.ndtri(u + 0.01 * (u > 0.7))


ERRORS = [lambda z: z + 0.1, lambda z: z * 1.05, without_a_region]


def of_kind(name, seed, spoil):
    return kinds_of_draws.compared(KINDS[name], np.random.default_rng(seed), spoil).sampling.fits[0]


@cache
def example():
    problem, rng = catalogue.find("beta_binomial/example-1").problem(), np.random.default_rng(0)
    found = check_claims(read_claims(problem.model.model, problem.model, problem.claims), rng)
    return claim_for_draws(found), Target(problem.model)


def sampled(name, seed):
    """A function from a planted error to the fit of one run."""
    (claim, target), rng = example(), np.random.default_rng([seed, 1])
    draws = run_sampler(resolve(name), target, draws=1000, tune=500, chains=4, seed=seed)
    z = special.ndtri(BETA.cdf(draws.values["p"]))

    def fit(spoil):
        values = {"p": BETA.ppf(special.ndtr(spoil(z)))}
        return GoodnessOfFitTest(claim, values, rng, ordered=draws.ordered).fit(1e-3)

    return fit


def replicate(source, seed):
    fit = partial(of_kind, source, seed) if source in KINDS else sampled(source, seed)
    right = fit(lambda z: z)
    planted = [fit(error).p_value if seed % 4 == 0 else np.nan for error in ERRORS]
    return right.p_value, right.ess, bool(right.unmixed) or right.reached > 0.25, *planted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["nutpie", *KINDS])
    parser.add_argument("--replicates", type=int, default=2000)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    count = options.replicates
    print(
        "| Draws | ESS | False alarms at 5% | at 1% | at 0.1% | Inconclusive "
        "| Power: mean off 0.1 sd | sd off 5% | 1% missed |\n|---" + "|--:" * 8 + "|"
    )
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for source in options.sources:
            results = pool.map(replicate, [source] * count, range(count), chunksize=20)
            p_values, ess, unsettled, *planted = np.transpose(list(results))
            alarms = [
                f"{(p_values < level).mean():.{digits}%}"
                for level, digits in ((0.05, 1), (0.01, 1), (0.001, 2))
            ]
            power = [f"{(each[::4] < 0.01).mean():.0%}" for each in planted]
            cells = [source, f"{np.median(ess):,.0f}", *alarms, f"{unsettled.mean():.1%}", *power]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
