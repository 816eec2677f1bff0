"""Run `verify_distribution` on a pair, and compare its answer with the oracle's."""

import time
import warnings
from dataclasses import dataclass

import checks
from generated_distributions.pairs import pair_of

FAULTS = ("crash", "wrong agree", "false alarm", "wrong part")
CODES = {
    "logp": {"wrong-density", "density-not-normalised", "draws-differ-from-density"},
    "random": {"draws-differ-from-density"},
    "logcdf": {"cdf-differs-from-density"},
}
"""With no third part to outvote it, a wrong logp is reported as differing from the draws."""


@dataclass(frozen=True)
class Score:
    outcome: str
    """One of `FAULTS`, "inconclusive", "right", or "unscored" for a slip that is too slight."""
    report: str
    seconds: float


def score(seed):
    pair, start = pair_of(seed), time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            result = checks.verify_distribution(pair.model, seed=seed, progress=False)
        outcome, said = _outcome(pair, result), f"{result.verdict}: {result.reason}"
    except Exception as error:
        outcome, said = "crash", repr(error)
    report = f"{seed}, {outcome}: {pair.description}\n  {said}"
    return Score(outcome, report, time.process_time() - start)


def _outcome(pair, result):
    if result.verdict not in ("agree", "disagree"):
        return "inconclusive" if result.verdict == "inconclusive" else "crash"
    if result.verdict == "agree":
        return {True: "wrong agree", False: "right", None: "unscored"}[pair.wrong]
    if pair.wrong is False:
        return "false alarm"
    return "right" if result.findings[0].code in CODES[pair.part] else "wrong part"
