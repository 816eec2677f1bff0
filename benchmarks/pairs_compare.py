"""Generated right and mutated draws for `compare`, whose truth is known by construction.

python benchmarks/pairs_compare.py                             1,000 pairs, half of them right
python benchmarks/pairs_compare.py --pairs 1 --first-seed 17   one pair again
"""

import argparse
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from generated_draws.scoring import OUTCOMES, Score, score

INCONCLUSIVE_SHARE = 0.03
FALSE_ALARM_SHARE = 0.006
"""At the level of 0.001, more than 3 false alarms in 500 right pairs has a chance of 0.002."""


def run(seed: int) -> Score:
    threadpool_limits(1)
    return score(seed)


def row(title: str, scores: list[Score]) -> str:
    counts = Counter(one.outcome for one in scores)
    cells = " | ".join(str(cell) for cell in (len(scores), *(counts[name] for name in OUTCOMES)))
    return f"| {title} | {cells} | {statistics.median(one.seconds for one in scores):.2f} |"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as pool:
        seeds = range(options.first_seed, options.first_seed + options.pairs)
        scores = list(pool.map(run, seeds, chunksize=10))
    print(f"| Mutation | pairs | {' | '.join(OUTCOMES)} | median CPU seconds |")
    print("|---" * (len(OUTCOMES) + 3) + "|")
    for mutation in sorted({one.mutation for one in scores}):
        print(row(mutation.replace("_", " "), [one for one in scores if one.mutation == mutation]))
    print(row("all", scores))
    for one in scores:
        if one.outcome != "right":
            print(f"{one.outcome}: seed {one.seed}, {one.kind}, {one.mutation}: {one.reason}")
    counts = Counter(one.outcome for one in scores)
    return int(
        counts["wrong agree"] + counts["crash"] > 0
        or counts["false alarm"] > max(1, FALSE_ALARM_SHARE * len(scores) / 2)
        or counts["inconclusive"] > INCONCLUSIVE_SHARE * len(scores)
    )


if __name__ == "__main__":
    sys.exit(main())
