"""The product's verdict on a generated pair, held against the oracle."""

import time
import traceback
from dataclasses import dataclass

import checks
from generated_steps.pairs import pair_of
from generated_steps.stories import FAST_MIXING, STORIES

FAULTS = ("crash", "wrong agree", "false alarm")
OUTCOMES = ("right verdict", "below the resolution", "inconclusive", *FAULTS)


@dataclass(frozen=True)
class Score:
    title: str
    right: bool
    outcome: str
    reason: str
    seconds: float


def score_step(seed, resolution=0.25):
    pair, options = pair_of(seed, STORIES), {"resolution": resolution, "seed": seed}
    return _score(pair, checks.verify_step, pair.sweep, **options)


def score_calibration(seed, resolution=0.5):
    # A chain that has met a NaN, or never moves, gets the verdict `error` or `inconclusive`.
    pair = pair_of(seed, FAST_MIXING, without=("misspelt", "rare NaN"))
    options = {"sampler": pair.sampler, "resolution": resolution, "seed": seed}
    return _score(pair, checks.calibrate, round(55 / resolution**2), tune=10, draws=60, **options)


def _score(pair, verb, *arguments, **options):
    started = time.process_time()
    try:
        result = verb(pair.story.model, *arguments, progress=False, **options)
    except Exception as error:
        refused = isinstance(error, ValueError) and pair.slip == "misspelt"
        outcome, reason = "right verdict" if refused else "crash", traceback.format_exc(-3)
    else:
        outcome, reason = _outcome(pair, result), f"{result.verdict}: {result.reason}"
    return Score(pair.title, pair.right, outcome, reason, time.process_time() - started)


def _outcome(pair, result):
    if result.verdict == "inconclusive":
        return "inconclusive"
    if pair.right:
        return "right verdict" if result.verdict == "agree" else "false alarm"
    if result.verdict != "agree":
        # A mutant may raise, which is `error`, but only the sampler may be blamed.
        return "right verdict" if result.verdict in ("sampler_mismatch", "error") else "false alarm"
    seen = result.sampling.fits[-1].reached
    return "wrong agree" if pair.error() > seen else "below the resolution"
