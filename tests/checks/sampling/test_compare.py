import subprocess
import sys

import numpy as np
import pytest
from scipy import signal, special, stats

import checks
import closed_form as cf
from checks.core import arrays

BETA = {"p": stats.beta(3, 9)}


def chains(shape=(4, 2000), rho=0.5, seed=0):
    """Stationary autocorrelated chains of standard normals."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise, axis=1)


def beta(z):
    return {"p": BETA["p"].ppf(special.ndtr(z))}


def printed(values, form="%.6g"):
    return np.char.mod(form, values).astype(float)


@pytest.mark.parametrize("shape", [(4, 2000), (1, 8000)])
def test_right_draws_agree_and_planted_errors_are_named(shape):
    z = chains(shape)
    checks.compare(beta(z), BETA).assert_agrees()
    for wrong, words in [(z + 0.25, "mean is 0.* too high"), (z * 0.85, "sd is 1.% too low")]:
        result = checks.compare(beta(wrong), BETA)
        assert result.verdict == "disagree"
        with pytest.raises(AssertionError, match=words):
            result.assert_agrees()


@pytest.mark.slow
def test_an_error_of_the_stated_resolution_is_caught_and_none_is_invented():
    law = {"x": cf.Normal(0, 1)}
    caught = alarms = 0
    for seed in range(60):
        z = chains((4, 500), 0.6, seed)
        case = checks.compare({"x": z}, law).case
        alarms += case.verdict == "disagree"
        shift = case.sampling.fits[0].resolution.mean
        caught += checks.compare({"x": z + shift}, law).verdict == "disagree"
    assert alarms <= 1
    assert caught >= 46  # Nine in ten, less three sds.


def test_dependence_is_tested_unless_only_marginals_are_claimed():
    a, b = chains(seed=1), chains(seed=2)
    draws, laws = {"a": a, "b": 0.6 * a + 0.8 * b}, dict.fromkeys("ab", stats.norm())
    assert "correlation" in checks.compare(draws, laws).reason
    checks.compare(draws, marginals=laws).assert_agrees()
    joint = cf.Joint(a=cf.Normal(0, 1), b=lambda a: cf.Normal(0.6 * a, 0.8))
    checks.compare(draws, joint).assert_agrees()
    assert checks.compare({"a": a, "b": b}, joint).verdict == "disagree"


def test_a_posterior_model_and_a_scalar_law_for_a_vector():
    posterior = cf.NormalModel(mean=0, kappa=1, shape=3, scale=2).update(y=[1.0, 2.0])
    draws = posterior.joint.rvs((4, 1000), rng=0)
    checks.compare(draws, posterior).assert_agrees()
    assert checks.compare(draws, posterior.replace(kappa=5)).verdict == "disagree"
    checks.compare({"x": chains((4, 2000, 3))}, {"x": stats.Normal()}).assert_agrees()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda z: z[:, :100], r"about [\d,]+\s+draws"),
        (lambda z: z[:, :5], "too few for any test"),
        (lambda z: z + [[0], [0], [0], [3]], "not mixed"),  # noqa: RUF005
        (lambda z: z * [[1], [1], [0], [1]], "chain 2 is stuck"),
        (lambda z: z[[0, 1, 2, 1]], "chains 1 and 3 are identical"),
        (lambda z: z[:1] + np.linspace(-1.5, 1.5, 2000), "not mixed"),
    ],
)
def test_chains_that_cannot_be_judged(spoil, words):
    result = checks.compare(beta(spoil(chains())), BETA)
    assert result.verdict == "inconclusive"
    with pytest.raises(AssertionError, match=words):
        result.assert_agrees()


@pytest.mark.parametrize(("value", "words"), [(1.2, "outside the support"), (np.nan, "NaN")])
def test_one_impossible_draw(value, words):
    draws = {"p": printed(beta(chains())["p"])}
    draws["p"][2, 7] = value
    result = checks.compare(draws, BETA)
    assert result.verdict == "disagree"
    assert "1 of 8,000" in result.reason and words in result.reason


def test_chains_of_unequal_length_are_used_in_full():
    def ragged(z):
        return {"p": [beta(x[:n])["p"] for x, n in zip(z, (2000, 1500, 2000, 20), strict=True)]}

    result = checks.compare(ragged(chains()), BETA)
    assert result.verdict == "agree" and "20 to 2,000 draws" in result.reason
    assert checks.compare(ragged(chains() * 1.2), BETA).verdict == "disagree"
    assert (
        "chain 3 is stuck" in checks.compare(ragged(chains() * [[1], [1], [1], [0]]), BETA).reason
    )


ROUNDED = [
    (cf.Dirichlet([0.3, 3, 4]), cf.Dirichlet([0.3, 3, 5])),
    (cf.InverseWishart(5, [[2, 1], [1, 3]]), cf.InverseWishart(6, [[2, 1], [1, 3]])),
    (cf.Beta(1, 0.3), cf.Beta(1, 0.4)),
    (cf.Pareto(50, 9.1234549), cf.Pareto(70, 9.1234549)),
    (cf.Normal(2000, 0.02), cf.Normal(2000, 0.024)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("law", "other"), ROUNDED, ids=lambda law: type(law).__name__)
@pytest.mark.parametrize("store", [printed, lambda x: printed(x, "%.5f"), np.float32])
def test_rounded_draws_agree_with_their_law_and_no_other(law, other, store):
    exact = law.rvs((4, 1000), rng=0)
    # A matrix's two triangles are often computed apart, and can round apart.
    draws = {"x": store(exact * (1 + 1e-9 * np.random.default_rng(0).normal(size=exact.shape)))}
    if exact.max() <= 1:
        draws["x"] = np.minimum(draws["x"], 1)
    if exact.ndim == 4:
        draws["x"][0, 0, 0, 1] = store(draws["x"][0, 0, 0, 1] * (1 + 6e-6 * (store is printed)))
    checks.compare(draws, {"x": law}).assert_agrees()
    assert checks.compare(draws, {"x": other}).verdict == "disagree"


def test_a_simplex_or_matrix_that_is_off_by_more_than_rounding():
    for (law, _), factor in zip(ROUNDED, ([1, 1, 1.001], [[1, 1.01], [1, 1]]), strict=False):
        draws = {"x": printed(law.rvs((4, 200), rng=0) * factor)}
        result = checks.compare(draws, {"x": law})
        assert result.verdict == "disagree" and "outside the support" in result.reason


@pytest.mark.parametrize(
    "law",
    [
        cf.Normal(2000.004, 0.003),
        cf.Normal(2000, 1e-6),
        cf.MultivariateNormal([500, 500.0004], [[1, 1 - 1e-8], [1 - 1e-8, 1]]),
    ],
    ids=repr,
)
def test_a_law_narrower_than_the_digits_is_neither_passed_nor_blamed(law):
    exact = law.rvs((4, 1000), rng=0)
    result = checks.compare({"x": printed(exact)}, {"x": law})
    assert result.verdict == "inconclusive" and "more digits" in result.reason
    checks.compare({"x": exact}, {"x": law}).assert_agrees()


def test_rounding_does_not_excuse_a_gross_error():
    draws = {"x": printed(2000.05 + 0.004 * chains())}
    assert checks.compare(draws, {"x": cf.Normal(2000, 0.004)}).verdict == "disagree"


def test_chunks_change_nothing(monkeypatch):
    draws, laws = {"x": np.exp(chains((4, 500, 3)))}, {"x": stats.lognorm([1, 1, 1])}
    whole = checks.compare(draws, laws).case
    monkeypatch.setattr(arrays, "CHUNK", 700)
    again = checks.compare(draws, laws)
    assert again.sampling.summary == whole.sampling.summary
    assert again.sampling.panels == whole.sampling.panels
    p_values = [[test.p_value for test in r.sampling.fits[0].tests] for r in (again, whole)]
    np.testing.assert_allclose(*p_values, rtol=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either laws or marginals"),
        ({"laws": BETA, "marginals": BETA}, "either laws or marginals"),
        ({"laws": BETA["p"]}, "must be a dict"),
        ({"laws": {"p": 0.25}}, "the claim for p"),
        ({"laws": {"q": BETA["p"]}}, "q is missing"),
        ({"laws": {"v": stats.norm([0, 0])}}, r"v has shape \(3,\)"),
        ({"laws": cf.Joint(v=cf.Normal([0, 0], 1))}, r"v has shape \(3,\)"),
    ],
)
def test_bad_laws(arguments, message):
    with pytest.raises(ValueError, match=message):
        checks.compare(beta(chains()) | {"v": chains((4, 2000, 3))}, **arguments)


def test_the_real_metropolis_bug(shared_data):
    laws = {"rate": stats.gamma(2 + np.array([1, 2, 3, 5, 8, 13, 2, 4]), scale=0.5)}
    broken = checks.compare(shared_data / "draws/metropolis_pymc_5.3.0.csv", laws)
    assert broken.verdict == "disagree" and "too high" in broken.reason
    checks.compare(shared_data / "draws/metropolis_pymc_5.3.1.csv", laws).assert_agrees()


def test_real_cmdstan_files(shared_data):
    def compared(pattern):
        return checks.compare(sorted(shared_data.glob(f"stan/{pattern}")), BETA, var={"theta": "p"})

    for pattern, draws, mean in [("*warmup.csv", 1000, 0.256), ("*thin.csv", 100, 0.249)]:
        sampling = compared(pattern).case.sampling
        assert sampling.fits[0].draws == draws
        assert sampling.summary[0].sampled.mean == pytest.approx(mean, abs=5e-4)
    short = compared("bern-?.csv")
    assert short.verdict == "inconclusive" and "draws in all" in short.reason


@pytest.mark.slow
def test_no_pymc_is_imported(tmp_path):
    script = """
import sys, checks, numpy, scipy.stats
from checks.cli import app
checks.compare({"x": numpy.arange(50.0)}, {"x": scipy.stats.norm()})
case = "normal/tap-water"
app(["export", case], standalone_mode=False)
app(["compare", f"cases/{case}/draws.csv", "--case", case, "--out", "out"], standalone_mode=False)
assert not {"pymc", "pytensor", "nutpie"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "out/report.html").exists()
