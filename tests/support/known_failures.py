"""A file of checks that each fail in another way. `baseline-2.json` is what 0.3.0 made of it."""

import numpy as np
import pymc as pm
from scipy import stats

import checks

with pm.Model() as model:
    lam = pm.Gamma("lam", 2, 1)
    pm.Poisson("y", lam, observed=[3, 1, 4])
RIGHT = stats.gamma(10, scale=1 / 4)


def draws():
    return RIGHT.rvs((4, 2000), random_state=0)


def check_posterior():
    checks.verify(model, stats.gamma(10, scale=1 / 3))


def check_evidence():
    checks.verify(model, log_evidence=-3.0)


def check_conditional():
    checks.verify_conditional(model, "lam", stats.gamma(9, scale=1 / 4))


def check_other_data():
    checks.verify(model, lambda y: stats.gamma(2 + y.sum(), scale=1 / 4))


def check_wide_draws():
    checks.compare({"lam": draws() ** 1.2}, RIGHT)


def check_impossible_draws():
    checks.compare({"lam": np.where(np.arange(2000) % 100, draws(), -1)}, RIGHT)


def check_identical_chains():
    checks.compare({"lam": draws()[[0, 0, 1, 2]]}, RIGHT)


def check_few_draws():
    checks.compare({"lam": draws()[:, :60]}, RIGHT)


def check_biased_sampler():
    def biased(target, *, draws, tune, chains, seed):
        return {"lam": 1.1 * RIGHT.rvs((chains, draws), random_state=seed)}

    checks.verify(model, RIGHT, sampler=biased)


def check_crashing_sampler():
    checks.verify(model, RIGHT, sampler=lambda target, **run: 1 / 0)


def check_step():
    checks.verify_step(model, lambda state, data, rng: {"lam": rng.gamma(3 + sum(data["y"]), 0.25)})


def check_step_that_always_raises():
    checks.verify_step(model, lambda state, data, rng: state["sigma"])


def check_step_that_stays():
    checks.verify_step(model, lambda state, data, rng: state)


def check_calibration():
    def prior(target, *, draws, tune, chains, seed):
        return {"lam": RIGHT.rvs((chains, draws), random_state=seed)}

    checks.calibrate(model, 100, sampler=prior)


def check_distribution():
    def logp(x):
        return pm.logp(pm.Normal.dist(), x)

    checks.verify_distribution(
        pm.CustomDist.dist(logp=logp, random=lambda rng, size: rng.normal(0, 1.3, size))
    )


def check_own_crash():
    raise KeyError("p")
