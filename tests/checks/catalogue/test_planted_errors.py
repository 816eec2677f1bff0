"""Every family joins these tests by having a twin. They show that each check can fail."""

import numpy as np
import pytest
from cases import examined
from planted import (
    Altered,
    exact_sampler,
    favour_high,
    nudges,
    one_nan,
    stick_one_chain,
    with_clipped_support,
    with_posterior,
)

from checks import catalogue
from checks.core.policy import Policy
from checks.samplers import NotApplicable

pytestmark = pytest.mark.slow

QUICK = Policy(draws=1000, max_draws=4000)


def size(entry):
    return sum(np.abs(value).sum() for value in entry.case.data.values())


@pytest.fixture(
    params=[pytest.param(f, marks=pytest.mark.xdist_group(f)) for f in catalogue.families()]
)
def entry(request):
    """The family's case with the least data, where an error in the prior shows most."""
    proper = [entry for entry in catalogue.select(request.param) if entry.prior().proper]
    return min((entry for entry in proper if size(entry)), key=size)


def no_sampler(target, **settings):
    raise NotApplicable("the formula passed")


def judged(entry, prior):
    return examined(entry, no_sampler, QUICK, prior)


def failed(result):
    assert result.verdict == "formula_mismatch", result.reason
    return [check.name for check in result.checks if check.passed is False]


def test_every_right_formula_passes_on_any_seed(entry):
    cases = catalogue.select(entry.family, hard=True)
    assert len([case for case in cases if not case.case.hard]) >= 4
    for seed, case in enumerate(cases, start=100):
        result = examined(case, no_sampler, Policy(seed=seed))
        assert result.reason == "the formula passed", case.id
        assert {"support", "posterior", "predictive"} <= {check.name for check in result.checks}


def test_a_millionth_in_any_hyperparameter_is_a_formula_mismatch(entry):
    wrong = dict(nudges(entry.posterior(), 1e-6))
    assert wrong
    for name, posterior in wrong.items():
        result = judged(entry, with_posterior(entry.prior(), lambda _, p=posterior: p))
        assert result.verdict == "formula_mismatch", name


def test_wrong_support_is_a_formula_mismatch(entry):
    assert "support" in failed(judged(entry, with_posterior(entry.prior(), with_clipped_support)))


def test_wrong_predictive_is_a_formula_mismatch(entry):
    def forget_the_data(posterior):
        return Altered(posterior, predictive=entry.prior().predictive)

    def lose_a_little_mass(posterior):
        law = posterior.predictive(**entry.case.new)
        leaky = Altered(law, logpdf=lambda y: law.logpdf(y) - 1e-5 - 10 * law.error)
        return Altered(posterior, predictive=lambda **_: leaky)

    for change in (forget_the_data, lose_a_little_mass):
        assert "predictive" in failed(judged(entry, with_posterior(entry.prior(), change)))


def test_wrong_evidence_is_a_formula_mismatch(entry):
    prior = entry.prior()
    error = 1e-6 + 10 * entry.posterior().joint.error
    wrong = Altered(prior, log_evidence=lambda **data: prior.log_evidence(**data) + error)
    assert failed(judged(entry, wrong)) == ["evidence"]


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (favour_high, "sampler_mismatch"),
        (one_nan, "sampler_mismatch"),
        (stick_one_chain, "inconclusive"),
    ],
)
def test_a_faulty_sampler_never_agrees(entry, spoil, verdict):
    result = examined(entry, exact_sampler(entry.posterior().joint, spoil), QUICK)
    assert result.verdict == verdict, result.reason


def test_the_default_sampler_agrees(entry):
    result = examined(entry, entry.case.sampler, Policy(seed=7))
    assert result.verdict == "agree", result.reason
    assert result.sampling.fits[-1].reached <= 0.1
