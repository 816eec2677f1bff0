"""Run Stan or JAGS on the built-in cases, and split the processor time between it and us.

python benchmarks/programs.py jags                    the catalogue
python benchmarks/programs.py stan --suite samplers   Stan's first run compiles each program
python benchmarks/programs.py jags normals/2d --resolution 0.02
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from checks import catalogue
from checks.core.policy import Policy
from checks.samplers.external.base import ProgramSampler
from checks.sampling.pipeline import judge
from checks.sampling.sampler_test import SamplerTest

spent: Counter[str] = Counter()


def count_time(owner: type, method: str, name: str) -> None:
    """Add this process's time inside a method to `spent[name]`."""
    inner: Callable[..., Any] = getattr(owner, method)

    def counted(*arguments: Any, **options: Any) -> Any:
        started = time.process_time()
        try:
            return inner(*arguments, **options)
        finally:
            spent[name] += time.process_time() - started

    setattr(owner, method, counted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--suite")
    parser.add_argument("--resolution", type=float)
    arguments = parser.parse_args()
    count_time(ProgramSampler, "__call__", "driving")
    count_time(SamplerTest, "__init__", "sampling")
    verdicts, started = Counter[str](), time.process_time()
    for entry in catalogue.select(arguments.patterns, suite=arguments.suite):
        policy = Policy(seed=catalogue.seed_for(entry.id, 0)).at(arguments.resolution)
        outcome = judge(entry.problem(), policy, arguments.sampler)
        verdicts[outcome.verdict.value] += 1
        if outcome.verdict.severity:
            print(f"{entry.id}: {outcome.verdict}: {outcome.reason}", flush=True)
    program = os.times().children_user + os.times().children_system
    ours = {
        "writing its input and reading its draws": spent["driving"],
        "testing the draws": spent["sampling"] - spent["driving"],
        "importing PyMC and checking the formulas": time.process_time()
        - started
        - spent["sampling"],
    }
    print(f"{dict(verdicts)}\n{program:7.1f} s  {arguments.sampler}")
    for name, seconds in ours.items():
        print(f"{seconds:7.1f} s  {name} ({seconds / program:.0%})")


if __name__ == "__main__":
    main()
