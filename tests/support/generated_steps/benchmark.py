"""The command line that the two benchmarks of generated pairs share."""

import argparse
import statistics
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from threadpoolctl import threadpool_limits

from generated_steps.scoring import FAULTS, OUTCOMES


def main(score, description, pairs):
    """Score the pairs, print a table, and return 1 if any was a fault."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pairs", type=int, default=pairs)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--resolution", type=float, help="finer costs more")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--verbose", action="store_true", help="print the right verdicts too")
    options = parser.parse_args()
    if options.resolution:
        score = partial(score, resolution=options.resolution)
    seeds, scores = range(options.first_seed, options.first_seed + options.pairs), []
    with ProcessPoolExecutor(options.workers, initializer=_one_thread) as pool:
        for one in pool.map(score, seeds):
            scores.append(one)
            if options.verbose or one.outcome != OUTCOMES[0]:
                print(
                    f"{one.title}: {one.outcome}, {one.seconds:.1f} s\n  {one.reason}", flush=True
                )
    print(f"\n| Input | Pairs | {' | '.join(OUTCOMES)} | median CPU s |\n|{'---|' * 9}")
    for title, right in (("Right", True), ("Mutated", False)):
        if chosen := [one for one in scores if one.right == right]:
            counts = Counter(one.outcome for one in chosen)
            cells = " | ".join(str(counts[outcome]) for outcome in OUTCOMES)
            seconds = statistics.median(one.seconds for one in chosen)
            print(f"| {title} | {len(chosen)} | {cells} | {seconds:.1f} |")
    return int(any(one.outcome in FAULTS for one in scores))


def _one_thread():
    threadpool_limits(1)
