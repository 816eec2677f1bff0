"""Time `derive_conditionals` by rows and by variables, and count wrong results on random graphs.

python benchmarks/derivations.py [--graphs 300] [--rows 1000000]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pymc as pm

import checks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from conjugate_graphs import faults_in


def additive(variables: int, rows: int) -> pm.Model:
    """Return one likelihood that reads every variable: slopes, group effects and their scales."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        mean = pm.Normal("intercept")
        for k in range((variables - 2) // 3):
            effects = pm.Normal(f"u{k}", tau=pm.Gamma(f"tau{k}", 2, 1), shape=5)
            mean += effects[rng.integers(5, size=rows)] + pm.Normal(f"b{k}") * rng.normal(size=rows)
        pm.Normal("y", mean, tau=pm.Gamma("noise", 2, 1), observed=rng.normal(size=rows))
    return model


def mixtures(variables: int, rows: int) -> pm.Model:
    """Return Poisson mixtures with a label for every row, whose rates share a prior."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        rate = pm.Gamma("rate", pm.Exponential("shape", 1), 1)
        for k in range((variables - 2) // 3):
            labels = pm.Categorical(f"z{k}", pm.Dirichlet(f"w{k}", np.ones(3)), shape=rows)
            rates = pm.Gamma(f"lam{k}", 2, rate, shape=3)
            pm.Poisson(f"y{k}", rates[labels], observed=rng.poisson(3, rows))
    return model


def seconds(model: pm.Model) -> float:
    """Return the CPU seconds that it takes to derive and confirm every conditional."""
    start = time.process_time()
    found = checks.derive_conditionals(model)
    assert not any(one.problem for one in found.values())
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=300)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    seconds(mixtures(5, 10))  # SymPy loads.
    print("| Model | Variables | Rows | CPU seconds |\n|---|---|---|---|")
    for build in (additive, mixtures):
        for variables, rows in ((20, 10), (20, options.rows), (41, 10), (80, 10)):
            taken = seconds(build(variables, rows))
            print(f"| {build.__name__} | {variables} | {rows:,} | {taken:.2f} |")
    faults = [fault for seed in range(options.graphs) for fault in faults_in(seed)]
    print(
        f"\n{len(faults)} wrong or missing conditionals in {options.graphs} graphs",
        *faults,
        sep="\n",
    )


if __name__ == "__main__":
    main()
