"""`checks.calibrate` beside simuk, on one Beta-Binomial model with the same sampler settings.

python benchmarks/calibrate.py [--simulations 1000] [--simuk 1000]

Both run nutpie with one chain, 400 tuning steps and 250 draws. Our time includes compiling from an
empty cache, and the tests. simuk first runs one untimed simulation, to fill PyTensor's cache.
"""

import argparse
import os
import tempfile
import time
from importlib.metadata import version

import pymc as pm
import simuk

import checks

SETTINGS = {"chains": 1, "tune": 400, "draws": 250}


def model() -> pm.Model:
    with pm.Model() as beta_binomial:
        pm.Binomial("y", n=10, p=pm.Beta("p", 2, 3), observed=3)
    return beta_binomial


def time_ours(simulations: int) -> float:
    with tempfile.TemporaryDirectory() as os.environ["CLOSED_FORM_CACHE"]:
        started = time.perf_counter()
        checks.calibrate(model(), simulations, sampler="nutpie", progress=False, **SETTINGS)
        return time.perf_counter() - started


def time_simuk(simulations: int) -> float:
    options = SETTINGS | {"nuts_sampler": "nutpie", "progressbar": False}
    started = time.perf_counter()
    simuk.SBC(
        model(), num_simulations=simulations, sample_kwargs=options, seed=0, progress_bar=False
    ).run_simulations()
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--simuk", type=int, help="simulations that simuk runs (default: all)")
    arguments = parser.parse_args()
    total, run = arguments.simulations, arguments.simuk or arguments.simulations
    ours = time_ours(total)
    time_simuk(1)
    each = time_simuk(run) / run
    note = "measured" if run == total else f"extrapolated from {run}"
    print(f"| Tool | Seconds a simulation | Seconds for {total:,} | Ratio |\n|---|---|---|---|")
    print(f"| checks.calibrate | {ours / total:.4f} | {ours:.1f} (measured) | 1 |")
    print(
        f"| simuk {version('simuk')} | {each:.2f} | {each * total:,.0f} ({note}) "
        f"| {each * total / ours:.0f} |"
    )
