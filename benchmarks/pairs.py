"""Generated pairs of a model and a claim, against an oracle that shares no code with the product.

python benchmarks/pairs.py                     2,500 pairs: ten claims about each of 250 models
python benchmarks/pairs.py --seeds 600:640     the models of these seeds
python benchmarks/pairs.py --replay 612:3      one pair, in full
"""

import argparse
import resource
import signal
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from generated.claims import CLAIMS, pair_of, story_of
from generated.scoring import FAULTS, Score, score

LIMIT = 30
"""CPU seconds after which a check counts as a crash."""
MEMORY = 6 * 2**30
OUTCOMES = (*FAULTS, "inconclusive")


def stop(*_: object) -> None:
    raise TimeoutError(f"no answer after {LIMIT} CPU seconds")


def run(job: tuple[int, list[int], str | None]) -> list[Score]:
    seed, places, kind = job
    threadpool_limits(1)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, stop)
    story, found = story_of(seed), []
    for place in places:
        pair = pair_of(story, seed, place)
        if kind in (None, pair.kind):
            signal.setitimer(signal.ITIMER_VIRTUAL, LIMIT, 1)
            found.append(score(story, pair, f"{seed}:{place}"))
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return found


def row(title: str, scores: list[Score]) -> str:
    counts = Counter(one.outcome for one in scores)
    cells = [len(scores), *(counts[outcome] for outcome in OUTCOMES)]
    cells.append(sum(one.numbers for one in scores))
    seconds = [one.seconds for one in scores]
    times = f"{statistics.median(seconds):.2f} | {max(seconds):.1f}"
    return f"| {title} | {' | '.join(f'{cell:,}' for cell in cells)} | {times} |"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", default="0:250", help="FIRST:END, of the models")
    parser.add_argument("--replay", nargs="+", metavar="SEED:PLACE", help="print these pairs")
    parser.add_argument("--kind", help='only this kind of claim, such as "predictive"')
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if options.replay:
        for seed, place in (map(int, one.split(":")) for one in options.replay):
            (one,) = run((seed, [place], None))
            print(f"{one.report}\n  {one.seconds:.2f} CPU seconds", flush=True)
        return 0
    seeds = range(*map(int, options.seeds.split(":")))
    scores: list[Score] = []
    with ProcessPoolExecutor(options.workers) as pool:
        for found in pool.map(run, [(seed, list(range(CLAIMS)), options.kind) for seed in seeds]):
            scores += found
            for one in found:
                if one.outcome != "right":
                    print(one.report, file=sys.stderr, flush=True)
    headings = ["Claim", "Pairs", *map(str.capitalize, OUTCOMES), "Numbers checked"]
    headings += ["Median CPU s", "Longest"]
    print(f"From `python benchmarks/pairs.py --seeds {options.seeds}`:\n")
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for kind in sorted({one.kind for one in scores}):
        print(row(kind.capitalize(), [one for one in scores if one.kind == kind]))
    print(row("All", scores))
    slowest = sorted(scores, key=lambda one: -one.seconds)[:8]
    print("Slowest:", *(f"{one.id} ({one.seconds:.1f} s)" for one in slowest), file=sys.stderr)
    print(f"In all: {sum(one.seconds for one in scores):.0f} CPU seconds", file=sys.stderr)
    return any(one.outcome in FAULTS for one in scores)


if __name__ == "__main__":
    sys.exit(main())
