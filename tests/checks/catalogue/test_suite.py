"""The targets of the sampler suite: their laws, and how they are selected."""

from dataclasses import replace

import numpy as np
import pytest
from cases import examined
from scipy import stats

import closed_form as cf
from checks import catalogue
from checks.catalogue import suite_laws
from checks.core.record import NO_SAMPLER

TARGETS = catalogue.select(suite="samplers", hard=True)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.id)
def test_the_law_is_that_of_the_twin(target):
    result = examined(target, NO_SAMPLER)
    assert result.verdict == "agree", result.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "law"),
    [
        ("transforms/zero-sum", {"x": suite_laws.ZeroSumNormal(4, 2.01)}),
        ("transforms/lkj-correlation", {"L": suite_laws.CorrelationFactor(4, 2.01)}),
        (
            "transforms/cholesky-covariance",
            {"L": suite_laws.CovarianceFactor(4, 3.01, cf.Gamma(20, 20))},
        ),
        ("discrete/ising", {"s": suite_laws.Ising(3, 0.251, 0.1)}),
    ],
)
def test_a_law_that_is_slightly_off_is_refused(case, law):
    wrong = replace(catalogue.find(case), law=law)
    assert examined(wrong, NO_SAMPLER).verdict == "formula_mismatch"


@pytest.mark.parametrize(
    "law",
    [
        suite_laws.SortedNormals(4),
        suite_laws.ZeroSumNormal(4, 2.0),
        suite_laws.CorrelationFactor(4, 2.0),
        suite_laws.CovarianceFactor(4, 3.0, cf.Gamma(5, 4)),
        suite_laws.Ising(3, 0.25, 0.1),
    ],
    ids=repr,
)
def test_exact_draws_have_independent_normal_scores(law):
    z = law.normal_scores(law.rvs(20_000, rng=0), rng=1)
    assert stats.kstest(z, "norm").pvalue.min() > 1e-6
    np.testing.assert_allclose(np.cov(z.T), np.eye(z.shape[1]), atol=0.05)


def test_the_suite_stands_apart_from_the_catalogue():
    easy = catalogue.select(suite="samplers")
    assert {t.id for t in TARGETS} - {t.id for t in easy} == {"shapes/funnel"}
    assert not {t.family for t in TARGETS} & {entry.family for entry in catalogue.select()}
    assert [t.id for t in catalogue.select("*/2d", suite="samplers")] == ["normals/2d"]
    assert [e.family for e in catalogue.select(["normals/1d", "normal/*"])][-1] == "normals"


def test_a_wrong_name_is_refused_with_the_right_one():
    with pytest.raises(ValueError, match="choose from samplers"):
        catalogue.select(suite="sampler")
    with pytest.raises(ValueError, match=r"shapes/banana.*list --suite samplers"):
        catalogue.select("bananas", suite="samplers")
