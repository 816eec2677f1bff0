"""The outcome of `compare` on one generated pair, held to the pair's known truth."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import checks
from generated_draws.pairs import pair_of

OUTCOMES = ("right", "wrong agree", "false alarm", "inconclusive", "crash")


@dataclass(frozen=True)
class Score:
    seed: int
    kind: str
    mutation: str
    outcome: str
    reason: str
    seconds: float


def score(seed):
    with tempfile.TemporaryDirectory() as folder:
        pair, start = pair_of(seed, Path(folder)), time.process_time()
        try:
            result = checks.compare(pair.draws, pair.target.claim, seed=seed)
            verdict, reason = str(result.verdict), result.reason
        except Exception as error:
            verdict, reason = "error", repr(error)
    outcome = {
        "agree": "wrong agree" if pair.mutation else "right",
        "disagree": "right" if pair.mutation else "false alarm",
        "inconclusive": "inconclusive",
    }.get(verdict, "crash")
    seconds = time.process_time() - start
    return Score(seed, pair.target.kind, pair.mutation or "none", outcome, reason, seconds)
