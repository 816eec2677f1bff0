"""verify_distribution on every distribution that PyMC ships, in each parameterisation.

python benchmarks/distributions.py [--only Wald CAR] [--resolution 0.03] [--mode NUMBA]
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pymc as pm

from checks.api.distribution import verify_distribution

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import shipped

cases = cache(shipped.cases)


def run(case, **options):
    """A conviction is tried again on new draws: one of so many may be a false alarm."""
    name, index = case
    with warnings.catch_warnings(action="ignore"):
        subject = shipped.build(name, cases()[name][index])
        start = time.process_time()
        result = verify_distribution(subject, **options)
        seconds = time.process_time() - start
        verdict = str(result.verdict)
        if verdict == "disagree" and verify_distribution(subject, seed=1, **options):
            verdict = "disagree, but not again"
    return verdict, result.reason, seconds


def written(name, index):
    def value(given):
        if hasattr(given, "owner"):
            return given.owner.op.name
        return f"{given:g}" if np.isscalar(given) else "…"

    arguments = cases()[name][index]
    return f"`{name}({', '.join(f'{key}={value(given)}' for key, given in arguments.items())})`"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(cases()), metavar="NAME")
    parser.add_argument("--resolution", type=float, default=0.03)
    parser.add_argument("--mode", choices=["NUMBA"], help="compile the draws, as pm.draw does")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    names = options.only or list(cases())
    chosen = [(name, index) for name in names for index in range(len(cases()[name]))]
    start = time.perf_counter()
    with ProcessPoolExecutor(options.workers) as pool:
        results = list(
            pool.map(partial(run, resolution=options.resolution, mode=options.mode), chosen)
        )
    counts = Counter(verdict for verdict, _, _ in results)
    seconds = [seconds for _, _, seconds in results]
    print(
        f"PyMC {pm.__version__}: {len(names)} distributions in {len(chosen)} parameterisations, at "
        f"a resolution of {options.resolution:g}, took {time.perf_counter() - start:.0f} s with "
        f"{options.workers} workers and {options.mode or 'NumPy'} draws. "
        f"The median took {np.median(seconds):.2f} CPU seconds, and the "
        f"slowest ({chosen[np.argmax(seconds)][0]}) {max(seconds):.1f}. Verdicts: "
        f"{', '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}.\n"
    )
    print("| Distribution | Verdict | Reason |\n|---|---|---|")
    for case, (verdict, reason, _) in zip(chosen, results, strict=True):
        if verdict != "agree":
            print(f"| {written(*case)} | {verdict} | {reason} |")


if __name__ == "__main__":
    main()
