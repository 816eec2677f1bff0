"""A case's exact draws and moments, as `export` writes them."""

import io
import math
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv

from checks.claims.claim import Claim
from checks.core.arrays import Points, count, rows
from checks.core.evidence import Moments
from checks.core.policy import ONE_LOOK
from checks.core.portable import portable_name
from checks.core.problem import Claims, Problem
from checks.core.record import Verdict
from checks.core.sample import Sample, require_size
from checks.sampling.pipeline import judge
from checks.stats.summary import exact_moments

CHAINS = 4
_TRIES = 3


def exact_draws(claims: Claims, claim: Claim, draws: int, rng: np.random.Generator) -> bytes:
    """Return a CSV file of exact draws. `compare` rejects one set in 1,000: that is drawn again."""
    require_size(CHAINS * draws * sum(math.prod(shape) for shape in claim.shapes.values()))
    for _ in range(_TRIES):
        points = claim.drawable.rvs(CHAINS * draws, rng=rng)
        problem = Problem("exact draws", claims, draws=Sample(points, [draws] * CHAINS))
        outcome = judge(problem, ONE_LOOK)
        if outcome.verdict != Verdict.DISAGREE:
            return _csv(points)
    raise RuntimeError(f"the distribution's own draws do not follow it: {outcome.reason}")


def exact_summaries(claim: Claim) -> dict[str, Any]:
    """Return each variable's shape, and its moments and quantiles if it has a known marginal."""
    summaries = {}
    for name, shape in claim.shapes.items():
        summaries[portable_name(name)] = summary = {"shape": shape}
        if name in claim.marginals:
            moments = exact_moments(claim.marginals[name], shape)
            summary |= dict(zip(Moments.model_fields, moments, strict=True))
    return summaries


def _csv(points: Points) -> bytes:
    """Return the draws as a CSV file with every digit, under Stan's names such as `x.1`."""
    chain, draw = np.divmod(np.arange(count(points)), count(points) // CHAINS)
    columns = {"chain": chain + 1, "draw": draw + 1}
    for name, values in points.items():
        for index, column in zip(np.ndindex(values.shape[1:]), rows(values).T, strict=True):
            columns[".".join([portable_name(name), *(str(i + 1) for i in index)])] = column
    content = io.BytesIO()
    content.write(",".join(columns).encode() + b"\n")
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pyarrow.table(columns), content, options)
    return content.getvalue()
