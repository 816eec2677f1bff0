import exact_oracles
import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("a", "b", "margin"),
    [
        (cf.Beta(4, 8), cf.Beta(30, 41), 0),
        (cf.Beta(4, 8), cf.Beta(30, 41), -0.1),
        (cf.Beta(2, 1), cf.Beta(1, 1), 0.3),
        (cf.Gamma(3, 2), cf.Gamma(7, 3), 0),
        (cf.InverseGamma(3, 2), cf.InverseGamma(7, 3), 0),
        (cf.Normal(0, 1), cf.Normal(1, 2), 0.5),
        (cf.StudentT(3, 1, 2), cf.StudentT(8, 0, 0.5), 0),
        (cf.Pareto(3, 2), cf.Pareto(5, 2.5), 0),
        (cf.Gamma(3, 2), cf.NegativeBinomial(3, 2), 0),
    ],
)
def test_probability_greater_against_quadrature(a, b, margin):
    cuts = np.unique(
        np.r_[a.ppf([0, 0.5, 1]), b.ppf([0, 0.5]) + margin, np.arange(40 * b.discrete)]
    )
    pieces = integrate.tanhsinh(lambda x: a.pdf(x) * b.cdf(x - margin), cuts[:-1], cuts[1:])
    assert cf.probability_greater(a, b, margin) == pytest.approx(pieces.integral.sum(), abs=1e-9)
    assert cf.probability_greater(b, a, -margin) == pytest.approx(
        1 - pieces.integral.sum(), abs=1e-9
    )


@pytest.mark.parametrize(
    "shapes",
    [(3, 9000, 500, 2000), (2, 0.001, 0.003, 0.001), (40, 1e12, 0.5, 1e9), (1, 1, 1e9, 3e9)],
)
def test_two_betas_keep_their_relative_accuracy(shapes):
    with mp.workdps(60):
        a, b, c, d = map(mp.mpf, shapes)
        log_beta = exact_oracles.log_beta
        terms = (log_beta(c + i, b + d) - log_beta(1 + i, b) - mp.log(b + i) for i in range(int(a)))
        truth = float(mp.fsum(mp.exp(term - log_beta(c, d)) for term in terms))
    answer = cf.probability_greater(cf.Beta(*shapes[:2]), cf.Beta(*shapes[2:]))
    assert answer == pytest.approx(truth, rel=1e-10, abs=0)


def test_two_betas_with_every_shape_tiny():
    # Each is all but a coin flip between 0 and 1, and its log is exponential near either end.
    assert cf.probability_greater(cf.Beta(1e-3, 2e-3), cf.Beta(1e-3, 2e-3)) == pytest.approx(
        0.5, rel=1e-10
    )


def test_ties_batches_and_models():
    die = cf.Categorical([1 / 6] * 6)
    assert cf.probability_greater(die, die, [0, 0.5, -1]) == pytest.approx(
        [15 / 36, 15 / 36, 21 / 36]
    )
    arms = cf.BetaBinomialModel(alpha=1, beta=1).update_from_summary([30, 45], 100)
    for margin in (0, 0.05):
        both = cf.probability_greater(arms, arms[0], margin)
        assert both == pytest.approx([cf.probability_greater(arm, arms[0], margin) for arm in arms])
    with pytest.raises(ValueError, match="one number"):
        cf.probability_greater(cf.Dirichlet([1, 1]), die)
    with pytest.raises(ArithmeticError):
        cf.probability_greater(cf.Gamma(0.001, 1), cf.Beta(0.001, 1))


def test_bayes_factors():
    uniform, sharp = (cf.BetaBinomialModel(alpha=size, beta=size) for size in (1, 1e12))
    data = {"successes": 9, "trials": 10}
    expected = (1 / 11) / stats.binom.pmf(9, 10, 0.5)
    assert cf.bayes_factor(uniform, {"p": 0.5}, **data) == pytest.approx(expected, rel=1e-12)
    assert cf.bayes_factor(uniform, sharp, **data) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(ValueError, match="point null"):
        cf.bayes_factor(uniform, {"q": 0.5}, **data)
    with pytest.raises(ValueError, match="improper"):
        cf.bayes_factor(cf.NormalModel.reference(), {"mu": 0}, y=[1, 2])
