"""One suite for every law: its methods must agree with each other."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")

SCALAR = [
    cf.TruncatedNormal(1, 2, -0.5, 4),
    cf.TruncatedNormal(-3, 1, 0),
    cf.Beta(4, 8),
    cf.Beta(0.7, 3),
    cf.Beta(0.6, 0.8),
    cf.Gamma(6, 101),
    cf.Gamma(0.5, 2),
    cf.Gamma(3e5, 2),
    cf.InverseGamma(9, 3),
    cf.Normal(2, 3),
    cf.StudentT(9.5, -1, 2),
    cf.BetaPrime(3, 9, 2),
    cf.Burr(5, 3, 2.5),
    cf.Lomax(9, 2),
    cf.Pareto(9, 2),
    cf.UniformPareto(9, 2),
    cf.LogStudentT(30, 1, 0.5),
    cf.LogLomax(30, 9, 2),
    cf.VonMises(3, 2),
    cf.VonMises(-1, 900),
    cf.VonMisesSum(-3, 4, 7),
    cf.BetaBinomial(30, 4, 8),
    cf.BetaBinomial(12, 0.4, 0.7),
    cf.ShiftedBetaBinomial(15, 5, 2, 4),
    cf.NegativeBinomial(3.3, 2, 7),
    cf.BetaNegativeBinomial(1, 12, 30),
    cf.BetaNegativeBinomial(4, 12, 30),
    cf.Categorical([0.2, 0.1, 0.45, 0.25]),
]
VECTOR = [cf.Dirichlet([2, 0.7, 5]), cf.DirichletMultinomial(9, [2, 0.7, 5, 1])]
SATURATING = [
    cf.Beta(11, 0.001),
    cf.Beta(0.001, 0.002),
    cf.Gamma(0.001, 0.001),
    cf.InverseGamma(0.001, 0.001),
    cf.Pareto(0.001, 1),
    cf.StudentT(0.002),
    cf.BetaNegativeBinomial(1, 0.2, 1),
    cf.Dirichlet([0.01] * 4),
    cf.Dirichlet([0.001, 5, 0.002]),
]


def each(laws):
    return pytest.mark.parametrize("law", laws, ids=repr)


def expectation(law, function, upto=None):
    """By summing the mass, or by quadrature of the density between quantiles."""
    if law.discrete:
        k = np.arange(law.support()[0], 1 + (law.isf(1e-16) if upto is None else upto))
        return np.sum(function(k) * law.pmf(k))
    cuts = np.r_[law.ppf([0, 1e-6, 0.1, 0.5, 0.9, 1 - 1e-6, 1]), law.params.get("scale", [])]
    cuts = np.unique(np.clip(cuts, law.support()[0], law.support()[1] if upto is None else upto))
    return integrate.tanhsinh(
        lambda x: function(x) * law.pdf(x), cuts[:-1], cuts[1:]
    ).integral.sum()


def looks_standard_normal(scores):
    pairs = np.atleast_2d(np.corrcoef(scores.T)) - np.eye(scores.shape[1])
    fits = [stats.kstest(column, special.ndtr).pvalue for column in scores.T]
    return min(fits) > 1e-6 and abs(pairs).max() < 5 / np.sqrt(len(scores))


@each(SCALAR)
def test_density_sums_to_the_cdf_and_the_moments(law):
    x = law.ppf(0.7)
    assert expectation(law, np.ones_like, upto=x) == pytest.approx(law.cdf(x), rel=1e-8)
    assert law.cdf(x) + law.sf(x) == pytest.approx(1, abs=1e-14)
    if np.isfinite(law.var()):
        assert expectation(law, lambda x: x) == pytest.approx(law.mean(), rel=1e-7)
        assert expectation(law, lambda x: (x - law.mean()) ** 2) == pytest.approx(
            law.var(), rel=1e-7
        )


@each(SCALAR)
def test_quantiles_invert_the_tails(law):
    q = np.array([1e-3, 0.2, 0.5, 0.8, 0.999])
    x = law.ppf(q)
    if law.discrete:
        assert np.all((law.cdf(x - 1) < q) & (q <= law.cdf(x) + 1e-12))
        assert np.array_equal(law.ppf(law.cdf(x)), x)
        assert np.array_equal(law.isf(law.sf(x)), x)
    else:
        assert law.cdf(x) == pytest.approx(q, rel=1e-10)
        assert law.sf(law.isf(q)) == pytest.approx(q, rel=1e-10)
    assert [law.ppf(one) for one in q] == pytest.approx(x, rel=1e-11)
    assert tuple(law.ppf([0, 1])) == tuple(law.isf([1, 0])) == law.support()
    assert np.isnan(law.ppf([-0.1, 1.1, np.nan])).all()


@each(SCALAR)
def test_outside_the_support(law):
    low, high = law.support()
    assert law.cdf([-np.inf, low - 1, high + 1, np.inf]).tolist() == [0, 0, 1, 1]
    assert np.isnan([law.logpdf(np.nan), law.cdf(np.nan), law.logsf(np.nan)]).all()
    assert not np.isnan(law.logpdf([low, high])).any()
    if law.circular:
        assert law.logpdf(0.3 + 4 * np.pi) == pytest.approx(law.logpdf(0.3))
    else:
        assert np.all(law.logpdf([-np.inf, low - 1, high + 1, np.inf]) == -np.inf)
    if law.discrete:
        assert law.pmf(low + 0.5) == 0
        assert law.cdf(low + 0.5) == law.cdf(low)
    assert law.logpdf([]).shape == law.cdf([]).shape == law.ppf([]).shape == (0,)


@each(SCALAR)
@pytest.mark.parametrize("mass", [0.5, 0.95])
def test_no_interval_is_shorter_than_the_hdi(law, mass):
    low, high = law.hdi(mass)
    held = law.cdf(high) - law.cdf(low - law.discrete)
    assert held >= mass if law.discrete else held == pytest.approx(mass, rel=1e-9)
    start = np.linspace(0, 1 - mass, 200)
    lows = law.ppf(start)
    highs = law.ppf(np.minimum(law.cdf(lows - law.discrete) + mass, 1))
    assert high - low <= np.min(highs - lows) * (1 + 1e-9)


@each(SCALAR)
def test_no_point_is_denser_than_the_mode(law):
    top = law.logpdf(law.ppf(np.linspace(0.001, 0.999, 200))).max()
    assert law.logpdf(law.mode()) >= top - 1e-12
    searched = cf.ScalarLaw._mode(law) if np.isfinite(law.logpdf(law.mode())) else law.mode()
    assert law.logpdf(searched) == pytest.approx(law.logpdf(law.mode()), abs=1e-9)


@each(SCALAR + VECTOR + SATURATING)
def test_draws_have_standard_normal_scores(law):
    draws = law.rvs(4000, rng=1)
    assert np.array_equal(draws, law.rvs(4000, rng=1))
    assert looks_standard_normal(law.normal_scores(draws, rng=2))


@pytest.mark.parametrize(
    ("law", "wrong"),
    [
        (cf.Beta(11, 0.001), cf.Beta(11, 0.01)),
        (cf.BetaBinomial(30, 4, 8), cf.BetaBinomial(30, 4.5, 8)),
        (cf.Dirichlet([0.01] * 4), cf.Dirichlet([0.02] * 4)),
        (cf.VonMises(3, 2), cf.VonMises(3.2, 2)),
    ],
)
def test_scores_expose_draws_from_another_law(law, wrong):
    assert not looks_standard_normal(law.normal_scores(wrong.rvs(4000, rng=1), rng=2))


def test_scores_keep_both_tails_and_recentre_angles():
    law = cf.Gamma(3, 2)
    x = [law.ppf(special.ndtr(-30)), law.isf(special.ndtr(-30))]
    assert law.normal_scores(x)[:, 0] == pytest.approx([-30, 30])
    assert law.normal_scores(-1.0) == -np.inf
    angles = np.random.default_rng(0).vonmises(3, 2, 4000)  # cut at π, beside the mode
    assert looks_standard_normal(cf.VonMises(3, 2).normal_scores(angles, rng=0))


@each(SCALAR + VECTOR)
def test_a_batch_is_its_members(law):
    name = "p" if "p" in law.params else list(law.params)[1 - (len(law.params) == 1)]
    value = law.params[name]
    other = type(law)(**law.params | {name: value[::-1] if value.ndim else value * 2})
    batch = type(law)(**law.params | {name: np.stack([value, other.params[name]])})
    draws = batch.rvs((3, 1), rng=0)
    assert draws.shape == (3, 1, 2, *law.event_shape)
    assert batch.normal_scores(draws, rng=0).shape[:-1] == (3, 1, 2)
    for place, member in enumerate([law, other]):
        assert repr(batch[place]) == repr(member) == repr(pickle.loads(pickle.dumps(member)))
        assert batch.logpdf(draws)[:, :, place] == pytest.approx(member.logpdf(draws[:, :, place]))
        for method in ("mean", "std", "median"):
            assert getattr(batch, method)()[place] == pytest.approx(getattr(member, method)())
        for method in ("interval", "hdi", "support"):
            ends = np.array(getattr(batch, method)())[:, place]
            assert ends == pytest.approx(np.array(getattr(member, method)()))


def test_vector_laws_match_scipy():
    alpha, p, y = [2, 0.7, 5], [0.2, 0.1, 0.7], [3, 0, 6]
    for ours, theirs, x, method in [
        (cf.Dirichlet(alpha), stats.dirichlet(alpha), p, "logpdf"),
        (cf.DirichletMultinomial(9, alpha), stats.dirichlet_multinomial(alpha, 9), y, "logpmf"),
    ]:
        assert ours.logpdf(x) == pytest.approx(getattr(theirs, method)(x), rel=1e-13)
        assert ours.mean() == pytest.approx(theirs.mean())
        assert ours.var() == pytest.approx(theirs.var())
        assert ours.logpdf([[0.5, 0.1, 0.7], [-1, 1, 1], [3.5, 0, 5.5]]).tolist() == [-np.inf] * 3
        assert np.isnan(ours.logpdf([np.nan, 0, 1]))
        with pytest.raises(ValueError, match="event shape"):
            ours.logpdf([0.5, 0.5])
    assert cf.Dirichlet([1, 2, 1]).pdf([0, 0.5, 0.5]) == pytest.approx(3)


def test_moments_that_do_not_exist():
    heavy = [
        cf.InverseGamma(1, 1),
        cf.Pareto(0.5, 1),
        cf.Lomax(1, 1),
        cf.BetaNegativeBinomial(1, 1, 1),
    ]
    assert [law.mean() for law in heavy] == [law.std() for law in heavy] == [np.inf] * 4
    assert np.isnan(cf.StudentT(1).mean())
    assert cf.StudentT(2).var() == np.inf


def test_hdi_of_a_batch_of_every_shape():
    law = cf.Beta([4, 1, 0.5, 1, 1.1, 3], [8, 5, 0.5, 1, 7, 0.8])  # bell, J, U, flat, steep, J
    low, high = law.hdi(0.9)
    assert law.cdf(high) - law.cdf(low) == pytest.approx(0.9, rel=1e-10)
    assert (low[1], low[3], high[5]) == (0, pytest.approx(0.05), 1)
    assert low[2] == 0 or high[2] == 1
    assert law.pdf(low)[[0, 4]] == pytest.approx(law.pdf(high)[[0, 4]], rel=1e-8)


def test_a_u_shape_has_a_region_in_two_pieces():
    law = cf.Beta(0.4, 0.7)
    (start, left), (right, stop) = law.highest_density_region(0.8)
    assert (start, stop) == (0, 1)
    assert law.cdf(left) + law.sf(right) == pytest.approx(0.8)
    assert law.pdf(left) == pytest.approx(law.pdf(right))
    assert cf.Beta(1, 5).highest_density_region() == [cf.Beta(1, 5).hdi()]


@pytest.mark.parametrize("most", [20, 300, 10**7])
@pytest.mark.parametrize("jitter", [0, 0.1])
def test_quantiles_of_many_betas(most, jitter):
    rng = np.random.default_rng(most)
    law = cf.Beta(*(0.5 + rng.integers(0, most, (2, 3000)) + jitter * rng.random((2, 3000))))
    low, high = law.interval(0.9)
    np.testing.assert_allclose([law.cdf(low), law.sf(high)], 0.05, rtol=1e-10)


@pytest.mark.slow
def test_beta_binomial_tables_agree_with_quadrature():
    a = np.linspace(0.5, 9, 2200)  # too many laws for one table
    many, k = cf.BetaBinomial(1000, a, 3), 400
    mixed = cf.BetaBinomial([1000, 1000, 10**9], a[[0, -1, 0]], 3)  # too many trials for any
    assert mixed.cdf(k)[:2] == pytest.approx(many.cdf(k)[[0, -1]], rel=1e-11)
    assert np.array_equal(mixed.median()[:2], many.median()[[0, -1]])


def test_a_joint_follows_from_its_conditionals():
    joint = cf.Joint(v=cf.InverseGamma(3, 2), m=lambda v: cf.Normal([1, 5], np.sqrt(v)))
    draws = joint.rvs(4000, rng=0)
    assert draws["v"].shape == draws["m"].shape == (4000, 2)
    assert looks_standard_normal(
        np.hstack([z[..., 0] for z in joint.normal_scores(draws).values()])
    )
    expected = stats.invgamma(3, scale=2).logpdf(2) + stats.norm([1, 5], 2**0.5).logpdf(0)
    density = joint.logpdf({"v": [[2], [-1], [np.nan]], "m": 0})
    np.testing.assert_allclose(density, [expected, [-np.inf] * 2, [np.nan] * 2])
    with pytest.raises(ValueError, match="only on earlier"):
        cf.Joint(m=lambda v: cf.Normal(0, v), v=cf.Gamma(1, 1))
    with pytest.raises(ValueError, match="m is missing"):
        joint.logpdf({"v": 1})
