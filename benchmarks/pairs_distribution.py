"""`verify_distribution` on generated right and wrong distributions, against SciPy's judgement.

python benchmarks/pairs_distribution.py --pairs 1000 --first-seed 10000
python benchmarks/pairs_distribution.py --pairs 1 --first-seed 37 --verbose
"""

import argparse
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from generated_distributions.scoring import FAULTS, score

OUTCOMES = ("right", "unscored", "inconclusive", *FAULTS)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--verbose", action="store_true", help="print every pair")
    options = parser.parse_args()
    seeds, scores = range(options.first_seed, options.first_seed + options.pairs), []
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for one in pool.map(score, seeds):
            scores.append(one)
            if options.verbose or one.outcome not in ("right", "unscored"):
                print(one.report, file=sys.stderr, flush=True)
    counts, seconds = Counter(one.outcome for one in scores), [one.seconds for one in scores]
    headings = ["Pairs", *map(str.capitalize, OUTCOMES), "Median CPU s", "Longest"]
    cells = [f"{count:,}" for count in (len(scores), *(counts[each] for each in OUTCOMES))]
    cells += [f"{statistics.median(seconds):.2f}", f"{max(seconds):.1f}"]
    print(f"Seeds {seeds[0]} to {seeds[-1]}, in {sum(seconds):.0f} CPU seconds:\n")
    print(f"| {' | '.join(headings)} |\n|{'--:|' * len(headings)}\n| {' | '.join(cells)} |")
    return any(counts[fault] for fault in FAULTS)


if __name__ == "__main__":
    sys.exit(main())
