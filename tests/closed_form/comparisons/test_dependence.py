"""`probability_greater` of two parts of one model, against joint draws."""

import numpy as np
import pytest
from scipy import integrate, stats

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")

DRAWS = 200_000
X = np.column_stack([np.ones(6), [1, 2, 3, 4, 5, 7], [1.2, 1.9, 3.3, 3.8, 5.4, 6.6]])
FIT = cf.LinearRegressionModel.reference().update(X, [2, 3.5, 5, 8, 9, 13])
PAIRS = {
    "dirichlet": cf.Dirichlet([0.4, 7, 5]),
    "normal": cf.MultivariateNormal([0, 1, 0.5], [[1, 0, 0], [0, 2, 1.8], [0, 1.8, 2]]),
    "coefficients": FIT["beta"],
    "responses": FIT.predictive([[1, 0, 0], [1, 9, 3], [1, 9, 2.5]]),
    "mixture": cf.MixtureModel.of("dirichlet_multinomial", alpha=[[1, 9, 6], [5, 1, 2]])["p"],
    "units": cf.HierarchicalNormalModel(mean=0, sd=5, scale=1).update([1, 6, 2], [1, 3, 4])[
        "theta"
    ],
}


def frequency(wins):
    return pytest.approx(wins.mean(), abs=2.5 / np.sqrt(DRAWS))


@pytest.mark.slow
@pytest.mark.parametrize("law", PAIRS.values(), ids=PAIRS)
def test_two_elements_of_one_vector(law):
    draws = law.rvs(DRAWS, rng=0)
    for margin in (0, 0.1, -0.2):
        answer = cf.probability_greater(law.marginals()[1], law.marginals()[2], margin)
        assert answer == frequency(draws[:, 1] > draws[:, 2] + margin)
    apart = cf.probability_greater(law.marginals()[1], law.marginals()[2], -0.2, independent=True)
    assert apart != frequency(draws[:, 1] > draws[:, 2] - 0.2)


def test_proportions_with_a_margin_against_a_double_integral():
    density = stats.dirichlet([4, 3, 2]).pdf
    truth, _ = integrate.dblquad(
        lambda a, b: density([a, b, 1 - a - b]), 0, 0.45, lambda b: b + 0.1, lambda b: 1 - b
    )
    p = cf.Dirichlet([4, 3, 2]).marginals()
    assert cf.probability_greater(p[0], p[1], 0.1) == pytest.approx(truth, abs=1e-9)


def test_dependence_follows_the_group_through_any_indexing():
    polls = cf.DirichletMultinomialModel.flat(3).update([[30, 20, 5]] * 2, by=["may", "june"])
    tied, apart = (
        stats.beta(31, 21).sf(0.5),
        cf.probability_greater(cf.Beta(31, 27), cf.Beta(21, 37)),
    )
    may, p = polls["may"]["p"].marginals(), polls["p"].marginals()
    assert cf.probability_greater(may[0], polls["may"]["p"].marginals()[1]) == pytest.approx(tied)
    assert cf.probability_greater(may[0], p[:, 1]) == pytest.approx([apart, tied])
    assert cf.probability_greater(p[:, 0], p[:, 1]) == pytest.approx([tied, tied])
    assert cf.probability_greater(may[0], polls["p"][1].marginals()[1]) == pytest.approx(tied)


def test_the_two_rates_of_a_change_point():
    prior = cf.PoissonChangePointModel(shape=1, rate=0.2, first=1, last=5)
    post = prior.update([9, 3, 2, 3, 2, 9], range(6))
    draws = post.joint.rvs(DRAWS, rng=0)
    answer = cf.probability_greater(post["early"], post["late"], 1)
    assert answer == frequency(draws["early"] > draws["late"] + 1)


def test_other_dependent_pairs_are_refused():
    normal = cf.NormalModel.reference().update([1, 2, 4, 7])
    counts = cf.GammaPoissonModel(shape=2, rate=1)
    variances = cf.InverseWishart(5, [[2, 1], [1, 2]]).diagonal()
    pairs = [
        (normal["mu"], normal["sigma2"]),
        (normal["mu"], normal.sigma),
        (normal.predictive(), normal["mu"]),
        (counts.predictive(), counts.predictive()),
        tuple(counts.predictive([1, 2])[k] for k in (0, 1)),
        (FIT.predictive(X[0]), FIT.predictive(X[1])),
        (FIT["beta"].marginals()[0], FIT.sigma),
        (FIT.sigma, FIT["beta"].marginals()[0]),
        (variances[0], variances[1]),
    ]
    for pair in pairs:
        with pytest.raises(ValueError, match="dependent"):
            cf.probability_greater(*pair)
        assert 0 < cf.probability_greater(*pair, independent=True) < 1
