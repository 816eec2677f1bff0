"""The numbers that a record calls exact, and `update_from_summary`, can each be shown wrong."""

import numpy as np
import pytest
from cases import examined
from planted import Altered

import checks
import closed_form as cf
from checks import catalogue
from checks.catalogue.reported import check_reported
from checks.catalogue.summaries import check_summary_update
from checks.claims.reader import stated_marginals
from checks.core.policy import Policy


@pytest.fixture(params=catalogue.families())
def cases(request):
    return catalogue.select(request.param, hard=True)


def reported(posterior, **changed):
    return check_reported(posterior.joint, stated_marginals(posterior, posterior.joint) | changed)


@pytest.mark.slow
def test_every_case_reports_the_numbers_of_its_density(cases):
    for entry in cases:
        check = reported(entry.posterior())
        assert check.passed, (entry.id, check.message)


@pytest.mark.slow
@pytest.mark.parametrize("quantity", ["mean", "std", "ppf"])
def test_a_tenth_of_an_sd_shows_in_each_variable_of_every_family(cases, quantity):
    def shows(posterior, name):
        law = posterior[name]
        shift = np.nan_to_num(law.std(), posinf=1) / 10 + (law.discrete and quantity == "ppf")
        if quantity != "ppf" or not law.event_shape:
            method = getattr(law, quantity)
            wrong = Altered(law, **{quantity: lambda *at: method(*at) + shift})
        else:
            try:
                elements = law.marginals()
            except NotImplementedError:
                return True  # No quantile is reported.
            shifted = Altered(elements, ppf=lambda q: elements.ppf(q) + shift)
            wrong = Altered(law, marginals=lambda: shifted)
        return not reported(posterior, **{name: wrong}).passed

    posteriors = [entry.posterior() for entry in cases]
    for name in {name for posterior in posteriors for name in posterior.parameters}:
        assert any(shows(one, name) for one in posteriors if name in one.parameters), name


def test_a_marginal_that_is_not_the_joints():
    posterior = catalogue.select("normal")[1].posterior()
    law = posterior["mu"]
    check = reported(posterior, mu=cf.StudentT(law.df + 0.01, law.loc, law.scale))
    assert check.passed is False and "the joint density integrates to" in check.message


def test_an_infinite_variance_is_told_from_a_finite_one():
    for shape, sd in ((1.5, 3.0), (3.0, np.inf)):
        law = cf.InverseGamma(shape, 1)
        assert check_reported(cf.Joint(v=law), {"v": law}).passed
        assert not check_reported(cf.Joint(v=law), {"v": Altered(law, std=lambda sd=sd: sd)}).passed


def test_a_wrong_variance_is_a_formula_mismatch(monkeypatch):
    def no_sampler(target, **settings):
        raise checks.NotApplicable("the formula passed")

    monkeypatch.setattr(cf.Gamma, "_var", lambda law: law.shape / law.rate)
    case = examined(catalogue.find("gamma_poisson/rental-cars"), no_sampler, Policy())
    assert case.verdict == "formula_mismatch" and "the sd of lam is given as" in case.reason


def test_update_from_summary_is_held_to_update(cases, monkeypatch):
    found = [check_summary_update(entry.prior(), entry.case.data) for entry in cases]
    assert all(check.passed for made in found for check in made)
    entry = next(entry for entry in cases[::-1] if entry.prior().proper and not entry.case.hard)
    prior, family = entry.prior(), type(entry.prior())
    right = entry.posterior()
    monkeypatch.setattr(family, "update_from_summary", lambda self, *summary: self)
    # Where `update` goes through `update_from_summary`, the identity check covers both.
    if repr(prior.update(**entry.case.data)) == repr(right):
        (check,) = check_summary_update(prior, entry.case.data)
        assert check.passed is False
