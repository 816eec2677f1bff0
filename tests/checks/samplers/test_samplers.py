"""The built-in samplers, a user's own, and the procedure that judges them."""

import faulty_samplers
import numpy as np
import pytest
from cases import examined, target_of
from planted import Altered, exact_sampler, with_posterior

from checks import catalogue
from checks.core.draws import Draws
from checks.core.policy import Policy
from checks.samplers import resolve
from checks.samplers.output import as_draws

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("beta_binomial")]
EXAMPLE = "beta_binomial/example-1"
EXACT = [
    "nutpie",
    "gibbs",
    "nuts",
    "metropolis",
    "demetropolisz",
    "slice",
    "smc-quick",
    "numpyro",
    "blackjax",
]


def result_of(sampler, case=EXAMPLE, prior=None, **settings):
    return examined(catalogue.find(case), sampler, Policy(**settings), prior)


def spoiled(spoil):
    return exact_sampler(catalogue.find(EXAMPLE).posterior().joint, spoil)


@pytest.mark.parametrize("sampler", [*EXACT, faulty_samplers.metropolis])
def test_a_right_sampler_agrees(sampler):
    result = result_of(sampler)
    assert result.verdict == "agree", result.reason
    (row,) = result.sampling.summary
    assert abs(row.sampled.mean - row.exact.mean) < 6 * row.mcse_mean


@pytest.mark.parametrize("sampler", EXACT[:7])
def test_a_reused_sampler_remembers_nothing(sampler):
    def draws(case):
        target = target_of(catalogue.find(case))
        output = resolve(sampler)(target, draws=100, tune=200, chains=2, seed=3)
        return as_draws(output, target).values["p"]

    first, _, again = (draws(case) for case in (EXAMPLE, "beta_binomial/example-8", EXAMPLE))
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize("sampler", ["laplace", "advi-quick"])
def test_an_approximation_shows_how_far_off_it_is(sampler):
    result = result_of(sampler, "beta_binomial/jeffreys")
    assert result.verdict == "sampler_mismatch"
    assert result.sampling.summary


def test_a_gradient_sampler_does_not_apply_to_a_discrete_parameter():
    case = catalogue.select("hypergeometric")[0].id
    assert result_of("nutpie", case).verdict == "not_applicable"
    assert result_of("pymc-quick", case).verdict == "agree"


def test_the_nan_gradient_is_named():
    result = result_of("nutpie", "beta_binomial/spike-at-one")
    assert result.verdict in ("sampler_mismatch", "inconclusive")
    assert "gradient is NaN beyond logit p = 36.7" in result.reason


def test_a_wrong_evidence_estimate_is_a_mismatch():
    def sampler(target, **settings):
        draws = resolve("smc-quick")(target, **settings)
        return Draws(draws.values, ordered=False, log_evidence=draws.log_evidence + 0.2)

    result = result_of(sampler, draws=1000, max_draws=1000)
    assert result.verdict == "sampler_mismatch"
    assert result.reason.startswith("evidence")


def test_a_sticky_sampler_gets_longer_runs_and_then_the_draws_needed():
    sticky = spoiled(lambda d, rng: {"p": np.repeat(d["p"][:, ::20], 20, axis=1)})
    patient = result_of(sticky)
    assert patient.verdict == "agree"
    assert patient.sampling.fits[-1].draws > 2000
    hurried = result_of(sticky, max_draws=3000)
    assert hurried.verdict == "inconclusive"
    assert "draws would settle it" in hurried.reason


def test_a_fault_in_one_run_only_is_not_forgiven():
    runs = iter([0.7])
    result = result_of(spoiled(lambda d, rng: {"p": d["p"] * next(runs, 1)}))
    assert result.verdict == "inconclusive"
    assert "comes and goes" in result.reason


@pytest.mark.parametrize(
    ("spoil", "verdict", "words"),
    [
        (lambda d, rng: {"p": d["p"][[0, 0, 1, 2]]}, "inconclusive", "identical"),
        (lambda d, rng: {"p": d["p"] + (d["p"] > 0.7)}, "sampler_mismatch", "outside the support"),
        (lambda d, rng: {"p": np.sort(d["p"], axis=1)}, "inconclusive", "R-hat"),
    ],
)
def test_broken_chains_are_named(spoil, verdict, words):
    result = result_of(spoiled(spoil), max_draws=4000)
    assert result.verdict == verdict
    assert words in result.reason


def test_a_wrong_shape_is_an_error_that_names_it():
    result = result_of(lambda target, **_: np.zeros(10))
    assert result.verdict == "error"
    assert "shape (10,), not (chains, draws, 1)" in result.reason


def test_a_wrong_cdf_is_not_blamed_on_the_sampler():
    def spoil(posterior):
        wrong = posterior.predictive(trials=10)
        wrong.normal_scores = posterior.replace(alpha=5).predictive(trials=10).normal_scores
        return Altered(posterior, predictive=lambda **_: wrong)

    result = result_of("nutpie", prior=with_posterior(catalogue.find(EXAMPLE).prior(), spoil))
    assert result.verdict == "formula_mismatch"
    assert "predictive" in result.reason
