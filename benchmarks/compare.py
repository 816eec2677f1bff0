"""Time and peak memory of `closed-form compare`'s work, and how often right chains are rejected.

python benchmarks/compare.py [--draws 1000000 10000000] [--replicates 2000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv
from scipy import signal

import checks
import closed_form as cf

SHAPES = list(range(2, 12))
SCRIPT = f"""
import sys, checks, closed_form as cf
print(checks.compare(sys.argv[1], {{"x": cf.Gamma({SHAPES}, 2)}}).verdict)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def write(path: Path, draws: int) -> None:
    """Four chains of ten gamma variables, with every digit."""
    rng = np.random.default_rng(0)
    chain, draw = np.divmod(np.arange(draws), draws // 4)
    columns = {f"x[{i}]": rng.gamma(shape, 0.5, draws) for i, shape in enumerate(SHAPES)}
    pyarrow.csv.write_csv(pyarrow.table({"chain": chain, "draw": draw, **columns}), path)


def speed(sizes: list[int]) -> None:
    print("| Draws of 10 parameters | CSV | Seconds | Peak memory | Verdict |\n" + "|---" * 5 + "|")
    for draws in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "draws.csv"), draws)
            started = time.perf_counter()
            output = subprocess.check_output([sys.executable, "-c", SCRIPT, path], text=True)
            seconds, (verdict, kilobytes) = time.perf_counter() - started, output.split()
            print(
                f"| {draws:,} | {os.path.getsize(path) / 1e6:,.0f} MB | {seconds:.1f} "
                f"| {int(kilobytes) * 1024 / 1e6:,.0f} MB | {verdict} |"
            )


def error_rates(replicates: int) -> None:
    print(
        "| Chains | Autocorrelation | Error | agree | disagree | inconclusive |\n"
        + "|---" * 6
        + "|"
    )
    rng = np.random.default_rng(0)
    for chains, rho, shift in [(4, 0, 0), (4, 0.7, 0), (1, 0.5, 0), (4, 0.95, 0), (4, 0.7, 0.25)]:
        counts: Counter[str] = Counter()
        for seed in range(replicates):
            noise = rng.normal(size=(chains, 1200)) * np.sqrt(1 - rho**2)
            x = signal.lfilter([1], [1, -rho], noise)[:, 200:] + shift
            counts[checks.compare({"x": x}, {"x": cf.Normal(0, 1)}, seed=seed).verdict] += 1
        tally = " | ".join(f"{counts[name]:,}" for name in ("agree", "disagree", "inconclusive"))
        print(f"| {chains} × 1,000 | {rho} | {f'{shift} sd' if shift else 'none'} | {tally} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, nargs="*", default=[10_000, 1_000_000])
    parser.add_argument("--replicates", type=int, default=2000)
    arguments = parser.parse_args()
    if arguments.draws:
        speed(arguments.draws)
    if arguments.replicates:
        error_rates(arguments.replicates)
