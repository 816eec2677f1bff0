import mpmath as mp
import numpy as np
import pytest
from cases import examined
from scipy import integrate, stats

import closed_form as cf
from checks import catalogue
from checks.core.policy import Policy
from closed_form.distributions.mixture import Mixture, VectorMixture

ROBUST = cf.MixtureModel.of("beta_binomial", weights=[0.5, 0.5], alpha=[4, 1], beta=[10, 1])


def test_published_robust_mixture():
    posterior = ROBUST.update(successes=18, trials=20)
    assert posterior.weights == pytest.approx([0.002672948, 0.997327052], abs=5e-10)
    prior = cf.MixtureModel.of("beta_binomial", weights=[0.8, 0.2], alpha=[15, 1], beta=[50, 1])
    assert prior.predictive(10).pmf([0, 10]) == pytest.approx([0.08814590, 0.01818400], abs=5e-9)


@pytest.mark.parametrize("family", [f for f in catalogue.families() if f != "mixture"])
def test_a_mixture_of_any_family_obeys_bayes_rule(family):
    entry = next(entry for entry in catalogue.select(family) if entry.prior().proper)
    data, first = entry.case.data, entry.prior()
    # A hypergeometric posterior has a smaller urn, and so another likelihood.
    other = first.replace(alpha=5) if family == "hypergeometric" else first.update(**data)
    prior = cf.MixtureModel([first, other], weights=[0.3, 0.7])
    posterior = prior.update(**data)
    points = posterior.joint.rvs(20, rng=0)
    likelihood = entry.posterior().joint.logpdf(points) - first.joint.logpdf(points)
    expected = prior.joint.logpdf(points) + likelihood + first.log_evidence(**data)
    found = posterior.joint.logpdf(points) + prior.log_evidence(**data)
    np.testing.assert_allclose(found, expected, atol=1e-9 + 4 * posterior.joint.error)


def test_a_weight_that_underflows_can_recover():
    prior = cf.MixtureModel.of("normal_mean", mean=[-1, 1], sd=[1e-3, 1e-3])
    swayed = prior.update(y=np.ones(2000), sigma=1)
    assert swayed.weights[0] == 0
    assert swayed.update(y=-np.ones(2000), sigma=1).weights == pytest.approx([0.5, 0.5])


def test_a_summary_gives_the_weights_of_the_full_data():
    y = np.array([1.2, 3.1, -0.4, 2.2])
    prior = cf.MixtureModel.of("normal", mean=[0, 3], kappa=[1, 2], shape=[2, 3], scale=[2, 1])
    summarised = prior.update_from_summary(4, y.mean(), y.std(ddof=1))
    assert summarised.weights == pytest.approx(prior.update(y=y).weights, rel=1e-10)
    batch = ROBUST.update_from_summary([18, 3], [20, 20])
    assert batch[1].weights == pytest.approx(ROBUST.update(3, 20).weights, rel=1e-10)


def test_nested_mixtures_flatten_and_matrices_summarise():
    nested = cf.MixtureModel([ROBUST, ROBUST.components[0]], weights=[1, 3])
    assert nested.weights == pytest.approx([1 / 8, 1 / 8, 3 / 4])
    model = catalogue.select("multivariate_normal")[0].posterior()
    found, expected = (m.summary()["cov"]["upper"] for m in (cf.MixtureModel([model] * 2), model))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("components", "weights", "message"),
    [
        ([], None, "one or more models"),
        (ROBUST.components, [1], "each of the 2 components"),
        (ROBUST.components, [1, -1], r"weights\[1\] is -1"),
        (ROBUST.components, [0, 0], "some component weight"),
        ([ROBUST.components[0], cf.GammaPoissonModel(shape=1, rate=1)], None, "one family"),
        ([cf.NormalModel.reference()] * 2, None, "improper"),
    ],
)
def test_bad_mixtures(components, weights, message):
    with pytest.raises(ValueError, match=message):
        cf.MixtureModel(components, weights=weights)


def test_a_light_component_rules_its_own_tail():
    k = np.arange(300.0)
    law = Mixture(cf.Normal(k, 1), log_weights=-(k**2))
    total = mp.fsum(mp.exp(-(j**2)) for j in range(300))
    for x in (0.5, 9.0, 200.0):
        tail = mp.fsum(mp.exp(-(j**2)) * mp.ncdf(j - x) for j in range(300)) / total
        density = mp.fsum(mp.exp(-(j**2)) * mp.npdf(j - x) for j in range(300)) / total
        assert law.logsf(x) == pytest.approx(float(mp.log(tail)), rel=1e-12)
        assert law.logpdf(x) == pytest.approx(float(mp.log(density)), rel=1e-12)
    low, high = law.hdi(0.9)
    assert law.cdf(high) - law.cdf(low) == pytest.approx(0.9)
    assert law.pdf(low) == pytest.approx(law.pdf(high))


def test_a_mixture_of_angles_counts_from_one_cut():
    law = Mixture([cf.VonMises(3, 4), cf.VonMises(-1, 2)], weights=[0.6, 0.4])
    low, high = law.support()
    for x in (0.5, 2.0, 3.0, 5.5):
        assert law.cdf(x) == pytest.approx(integrate.quad(law.pdf, low, x)[0], abs=1e-10)
    assert law.mean() == pytest.approx(integrate.quad(lambda x: x * law.pdf(x), low, high)[0])


def test_vector_scores_are_normal_and_see_wrong_weights():
    parts = cf.Dirichlet([[2, 3, 40], [30, 2, 3]])
    law = VectorMixture(parts, [0.3, 0.7])
    right = law.normal_scores(law.rvs(4000, rng=0), rng=1)
    wrong = law.normal_scores(VectorMixture(parts, [0.5, 0.5]).rvs(4000, rng=0), rng=1)
    assert stats.kstest(right.ravel(), "norm").pvalue > 1e-5
    assert stats.kstest(wrong[:, 0], "norm").pvalue < 1e-20


@pytest.mark.parametrize("mode", [0, 1, None])
def test_chains_that_all_sit_in_one_mode_do_not_agree(mode):
    entry = catalogue.find("mixture/separated-modes")
    posterior = entry.posterior()
    law = (posterior if mode is None else posterior.components[mode])["mu"]

    def sampler(target, *, draws, tune, chains, seed):
        return {"mu": law.rvs((chains, draws), rng=seed)}

    result = examined(entry, sampler, Policy(draws=1000, max_draws=4000))
    assert (result.verdict == "agree") == (mode is None), result.reason
