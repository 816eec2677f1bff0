"""Generated pairs of a model and its mean-field updates: half right, and half with one slip.

python benchmarks/pairs_variational.py                              500 pairs
python benchmarks/pairs_variational.py --pairs 1 --first-seed 17    one pair again
"""

import argparse
import statistics
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from mean_field import pair_of

import checks

OUTCOMES = ("right", "wrong agree", "false alarm", "wrong subject", "no answer")


def outcome_of(result, subject):
    """Return how a result fares. `subject` is what the slip is in, or None if there is none."""
    if result.verdict not in ("agree", "formula_mismatch"):
        return "no answer"
    if subject is None:
        return "right" if result else "false alarm"
    if result:
        return "wrong agree"
    return "right" if subject in [found.subject for found in result.findings] else "wrong subject"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pairs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    scores = defaultdict(list)
    for seed in range(options.first_seed, options.first_seed + options.pairs):
        name, case, subject = pair_of(seed)
        start = time.process_time()
        result = checks.verify_variational(
            case.model, case.q, updates=case.updates, elbo=case.elbo, seed=seed, progress=False
        )
        score = outcome_of(result, subject), time.process_time() - start
        scores[name.partition(":")[0]].append(score)
        if score[0] != "right":
            print(f"seed {seed}, {name}: {score[0]}\n{result}", file=sys.stderr, flush=True)
    scores["all"] = [score for each in scores.values() for score in each]
    headings = ["Model", "Pairs", *map(str.capitalize, OUTCOMES), "Median CPU s", "Longest"]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for name, each in scores.items():
        counts, seconds = Counter(outcome for outcome, _ in each), [cost for _, cost in each]
        cells = [len(each), *(counts[outcome] for outcome in OUTCOMES)]
        times = f"{statistics.median(seconds):.2f} | {max(seconds):.1f}"
        print(f"| {name} | {' | '.join(map(str, cells))} | {times} |")
    return any(outcome != "right" for outcome, _ in scores["all"])


if __name__ == "__main__":
    sys.exit(main())
