"""The cost of a fine resolution, and what pooling over a catalogue run can see.

python benchmarks/resolution.py cost
python benchmarks/resolution.py pooling [--seeds 3]
"""

import argparse
import resource
import time

import checks
from checks import catalogue
from checks.core.policy import Policy
from checks.samplers import resolve
from checks.samplers.target import Target
from checks.sampling.pipeline import judge

SCALAR = ["beta_binomial", "gamma_poisson", "normal_mean", "mixture", "von_mises", "gamma_shape"]


def cost():
    print("| Case | Resolution | Draws | Seconds | Bare sampler | Ratio | Peak memory so far |")
    print("|---" + "|--:" * 6 + "|")
    runs = [(family, 0.01) for family in SCALAR] + [("beta_binomial", 0.005), ("normal", 0.005)]
    for family, resolution in runs:
        entry = catalogue.select(family)[0]
        judge(entry.problem(), Policy())  # Compiles.
        started = time.perf_counter()
        outcome = judge(entry.problem(), Policy().at(resolution))
        seconds = time.perf_counter() - started
        assert outcome.verdict == "agree", outcome.reason
        last, target = outcome.evidence["sampling"].fits[-1], Target(entry.problem().model)
        started = time.perf_counter()
        for seed in range(last.chains // 4):
            resolve("nutpie")(target, draws=last.draws, tune=500, chains=4, seed=seed)
        bare, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        print(
            f"| {entry.id} | {resolution} | {last.chains * last.draws:,} | {seconds:.1f} "
            f"| {bare:.1f} | {seconds / bare:.2f} | {peak * 1024 / 1e6:.0f} MB |",
            flush=True,
        )


def stretched(target, **run):
    """nutpie, with every unconstrained sd 0.5% too high."""
    values = resolve("nutpie")(target, **run).values
    x = target.unconstrain({name: v.reshape(-1, *v.shape[2:]) for name, v in values.items()})
    x = x.mean(axis=0) + 1.005 * (x - x.mean(axis=0))
    return x.reshape(run["chains"], run["draws"], -1)


def pooling(seeds):
    print("| Sampler | Seed | Cases that agree | Pooled error of the sds | p | Found |")
    print("|---|--:|--:|--:|--:|---|")
    for name, sampler in (("nutpie", "nutpie"), ("sds 0.5% too high", stretched)):
        for seed in range(1, seeds + 1):
            record = checks.run(samplers=[sampler], seed=seed, keep_draws=False)
            (pooled,), ran = record.pooled, sum(c.verdict != "not_applicable" for c in record.cases)
            print(
                f"| {name} | {seed} | {sum(map(bool, record.cases))} of {ran} "
                f"| {pooled.sd.value:+.2%} ± {pooled.sd.error:.2%} | {pooled.p_value:.1g} "
                f"| {'yes' if pooled.rejects else 'no'} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cost", "pooling"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    cost() if options.part == "cost" else pooling(options.seeds)
