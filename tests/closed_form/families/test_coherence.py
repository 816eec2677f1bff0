"""Laws of probability that every family must obey, tried on its own cases."""

import pickle
import pkgutil

import numpy as np
import pytest

from checks import catalogue

ENTRIES = [entry for entry in catalogue.entries() if not entry.case.hard]


def observations(entry):
    """The arguments that have an axis over observations, and its length."""
    arrays = {name: np.asarray(value) for name, value in entry.case.data.items() if np.ndim(value)}
    return arrays, len(next(iter(arrays.values()), []))


def part(entry, index):
    return {**entry.case.data, **{name: v[index] for name, v in observations(entry)[0].items()}}


def one_a_family(keep):
    chosen = {}
    for entry in ENTRIES:
        if keep(entry) and entry.prior().proper:
            chosen.setdefault(entry.family, entry)
    return pytest.mark.parametrize("entry", chosen.values(), ids=chosen)


several = one_a_family(lambda entry: observations(entry)[1] >= 2)


def assert_same_law(one, other):
    points = other.joint.rvs(20, rng=0)
    slack = 1e-9 + 2 * other.joint.error
    np.testing.assert_allclose(one.joint.logpdf(points), other.joint.logpdf(points), 1e-9, slack)


def test_every_family_has_a_twin_and_a_case_with_several_observations():
    from closed_form import families

    files = {module.name for module in pkgutil.iter_modules(families.__path__)}
    assert {name for name in files if name[0] != "_"} == set(catalogue.families())
    assert set(several.kwargs["ids"]) == set(catalogue.families())


@several
def test_sequential_updates_equal_a_pooled_one(entry):
    first = entry.prior().update(**part(entry, slice(1)))
    assert_same_law(first.update(**part(entry, slice(1, None))), entry.posterior())


@several
def test_evidence_obeys_the_chain_rule(entry):
    prior, head, tail = entry.prior(), part(entry, slice(1)), part(entry, slice(1, None))
    chained = prior.log_evidence(**head) + prior.update(**head).log_evidence(**tail)
    slack = 1e-10 + 4 * entry.posterior().joint.error
    assert chained == pytest.approx(prior.log_evidence(**entry.case.data), rel=1e-10, abs=slack)


@several
def test_a_batch_equals_a_loop(entry):
    prior = entry.prior()
    batch = prior.update(**part(entry, np.array([[0], [1]])))
    evidence = prior.log_evidence(**part(entry, np.array([[0], [1]])))
    for place in range(2):
        alone = part(entry, [place])
        assert_same_law(batch[place], prior.update(**alone))
        assert evidence[place] == pytest.approx(prior.log_evidence(**alone), rel=1e-10)


@several
def test_groups_equal_a_loop(entry):
    prior, count = entry.prior(), observations(entry)[1]
    grouped = prior.update(**entry.case.data, by=["a"] + ["b"] * (count - 1))
    assert_same_law(grouped["a"], prior.update(**part(entry, slice(1))))
    assert_same_law(grouped["b"], prior.update(**part(entry, slice(1, None))))


@several
def test_no_data_leave_the_prior(entry):
    assert_same_law(entry.prior().update(**part(entry, slice(0))), entry.prior())


@pytest.mark.slow
@several
def test_a_posterior_pickles_and_summarises(entry):
    posterior = entry.posterior()
    assert_same_law(pickle.loads(pickle.dumps(posterior)), posterior)
    assert all(name in str(posterior.summary()) for name in posterior.parameters)
