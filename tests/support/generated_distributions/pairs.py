"""A seeded model with one hand-written distribution, and SciPy's judgement of its slip."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

from generated_distributions.families import FAMILIES

GROSS = 0.08
"""A gap between two CDFs that is far above the default resolution: a normal's shift of 0.2 sd."""
COMMON = 0.1
"""A slip must be found if it is gross on this share of the prior."""
SIZES = (1, 1, 5, 5, 5, 300)
# By name: PyMC's prior, and SciPy's.
REAL_PRIORS = {
    "Normal(0, 1)": (lambda: pm.Normal("a", 0, 1), stats.norm()),
    "Normal(5, 10)": (lambda: pm.Normal("a", 5, 10), stats.norm(5, 10)),
    "Normal(0, 1000)": (lambda: pm.Normal("a", 0, 1000), stats.norm(0, 1000)),
    "Uniform(-50, 50)": (lambda: pm.Uniform("a", -50, 50), stats.uniform(-50, 100)),
}
POSITIVE_PRIORS = {
    "Gamma(2, 1)": (lambda: pm.Gamma("a", 2, 1), stats.gamma(2)),
    "HalfCauchy(5)": (lambda: pm.HalfCauchy("a", 5), stats.halfcauchy(0, 5)),
    "LogNormal(0, 2)": (lambda: pm.LogNormal("a", 0, 2), stats.lognorm(2)),
    "Gamma(0.001, 0.001)": (lambda: pm.Gamma("a", 1e-3, 1e-3), stats.gamma(1e-3, scale=1e3)),
}
# Each gives the parameters that a part really uses. `m` is NumPy or PyTensor, and `high` is a
# quantile in the upper part of the prior.
SLIPS = {
    "a rate for a scale": lambda m, a, b, high: (a, 1 / b),
    "a variance for an sd": lambda m, a, b, high: (a, b**2),
    "a factor of 2": lambda m, a, b, high: (2 * a, b),
    "an absolute value": lambda m, a, b, high: (abs(a), b),
    "a clipped parameter": lambda m, a, b, high: (m.minimum(a, high), b),
    "a wrong branch": lambda m, a, b, high: (m.where(a > high, 1.7 * a, a), b),
}
OTHER_SLIPS = ("a dropped constant", "a constant dropped in one branch", "a rare blow-up")


@dataclass(frozen=True)
class Pair:
    model: pm.Model
    description: str
    wrong: bool | None
    """None if the slip is too slight, or too rare under the prior, for either verdict to count."""
    part: str | None
    """The part that has the slip."""


def pair_of(seed: int) -> Pair:
    """Return the pair of a seed. Even seeds are right, and odd ones have a slip."""
    rng = np.random.default_rng([23, seed])
    name = rng.choice(list(FAMILIES))
    family, size, b = FAMILIES[name], int(rng.choice(SIZES)), rng.uniform(1.4, 3)
    priors = POSITIVE_PRIORS if family.positive else REAL_PRIORS
    prior_name = rng.choice(list(priors))
    make_prior, prior = priors[prior_name]
    high = max(prior.ppf(rng.uniform(0.55, 0.85)), 0.5)
    parts = ["logp", "random"] + ["logcdf"] * bool(family.logcdf and rng.random() < 0.7)
    slip, part, wrong = None, None, False
    if seed % 2:
        slip = rng.choice([*SLIPS, *OTHER_SLIPS])
        part = rng.choice(parts) if slip in SLIPS else "random" if "rare" in slip else "logp"
        wrong = _is_wrong(family, prior, b, high, slip)

    def used(m, which, a):
        return SLIPS[slip](m, a, b, high) if which == part and slip in SLIPS else (a, b)

    def logp(x, a):
        dropped = {OTHER_SLIPS[0]: 0.4, OTHER_SLIPS[1]: 0.4 * (a > high)}.get(slip, 0)
        return family.logp(x, *used(pt, "logp", a)) + dropped

    def random(a, rng=None, size=None):
        draws = family.random(rng, *used(np, "random", a), size)
        if slip == OTHER_SLIPS[2]:
            return np.where(rng.random(size) < 1 / 2000, 10**12 * (1 + abs(draws)), draws)
        return draws

    written: dict[str, Callable] = {"logp": logp, "random": random}
    if "logcdf" in parts:
        written["logcdf"] = lambda x, a: family.logcdf(x, *used(pt, "logcdf", a))
    with pm.Model() as model:
        data = np.ones(size, family.dtype)
        pm.CustomDist("y", make_prior(), **written, dtype=family.dtype, observed=data)
    words = f"{size} × {name}, a ~ {prior_name}: " + (f"{slip} in {part}" if slip else "right")
    return Pair(model, words, wrong, part)


@np.errstate(all="ignore")
def _is_wrong(family, prior, b, high, slip) -> bool | None:
    """Judge a slip by the gap between SciPy's CDFs, over evenly spaced quantiles of the prior."""
    a = prior.ppf(np.linspace(0.005, 0.995, 100))
    if slip == OTHER_SLIPS[1]:
        return True if (a > high).mean() >= COMMON else None
    if slip not in SLIPS:
        return True
    slipped = SLIPS[slip](np, a, b, high)
    right, other = family.reference(a, b), family.reference(*slipped)
    x = right.ppf(np.linspace(0.02, 0.98, 25)[:, None])
    gaps = np.nan_to_num(abs(right.cdf(x) - other.cdf(x))).max(axis=0)
    if (gaps >= GROSS).mean() >= COMMON:
        return True
    harmless = slip == "an absolute value" and family.positive
    return False if harmless else None
