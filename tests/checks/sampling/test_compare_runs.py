"""`compare` on whole runs made here: a released sampler bug, and files as CmdStan writes them."""

import numpy as np
import pytest
from scipy import stats

import checks

SHAPES = 2 + np.array([1, 2, 3, 5, 8, 13, 2, 4])
BETA = {"p": stats.beta(3, 9)}


def elementwise_metropolis(stale):
    """With `stale`, each move is judged against the start of its sweep, as PyMC 5.3.0 did."""
    rng = np.random.default_rng(0)
    x = np.log(rng.gamma(SHAPES, 0.5, size=(4, 8)))
    rates = np.empty((4, 2000, 8))
    for sweep in range(2000):
        proposed = x + rng.normal(size=x.shape) * 2.4 / np.sqrt(SHAPES)
        gains = SHAPES * (proposed - x) - 2 * (np.exp(proposed) - np.exp(x))
        so_far = np.zeros(4)
        for i in rng.permutation(8):
            accepted = -rng.exponential(size=4) < gains[:, i] + (so_far if stale else 0)
            x[accepted, i] = proposed[accepted, i]
            so_far += np.where(accepted, gains[:, i], 0)
        rates[:, sweep] = np.exp(x)
    return {"rate": rates}


@pytest.mark.slow
def test_a_metropolis_bug_that_r_hat_misses():
    laws = {"rate": stats.gamma(SHAPES, scale=0.5)}
    broken = checks.compare(elementwise_metropolis(stale=True), laws)
    assert broken.verdict == "disagree" and "too high" in broken.reason
    assert broken.summary()["r_hat"].max() < 1.02
    checks.compare(elementwise_metropolis(stale=False), laws).assert_agrees()


def write_as_cmdstan(path, draws, warmup=(), thin=1):
    def rows(values):
        return [f"-7.1,0.9,0.95,1,3,0,7.4,{value:g}" for value in values]

    lines = [
        "# stan_version_major = 2",
        "# method = sample (Default)",
        "#   sample",
        f"#     num_samples = {len(draws) * thin}",
        "#     num_warmup = 1000 (Default)",
        f"#     save_warmup = {int(len(warmup) > 0)}",
        f"#     thin = {thin}",
        "#     algorithm = hmc (Default)",
        "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,theta",
        *rows(warmup),
        "# Adaptation terminated",
        "# Step size = 0.95",
        "# Diagonal elements of inverse mass matrix:",
        "# 0.6",
        *rows(draws),
        "# ",
        "#  Elapsed Time: 0.01 seconds (Warm-up)",
        "#                0.01 seconds (Sampling)",
        "# ",
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("thin", [1, 10])
def test_cmdstans_saved_warm_up_is_dropped(thin, tmp_path):
    draws = BETA["p"].rvs(3000, random_state=thin)
    path = write_as_cmdstan(tmp_path / "output.csv", draws, [0.9] * (1000 // thin), thin)
    result = checks.compare(path, BETA, var={"theta": "p"})
    result.assert_agrees()
    np.testing.assert_allclose(result.idata.posterior["p"].values.ravel(), draws, rtol=1e-5)


def test_short_chains_of_cmdstan_settle_nothing(tmp_path):
    for chain, draws in enumerate(BETA["p"].rvs((4, 30), random_state=0)):
        write_as_cmdstan(tmp_path / f"output_{chain}.csv", draws)
    result = checks.compare(str(tmp_path / "output_*.csv"), BETA, var={"theta": "p"})
    assert result.verdict == "inconclusive" and "draws" in result.reason
