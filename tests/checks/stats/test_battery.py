"""The battery on chains whose law is known. Long calibration runs are in benchmarks/."""

import numpy as np
import pytest
from kinds_of_draws import ar1
from scipy import stats

import checks
import closed_form as cf
from checks.claims.reader import read_claim
from checks.core.problem import Claims
from checks.stats.goodness_of_fit import GoodnessOfFitTest


def judgement(z, **options):
    """`z` is (chain, draw, ...), and is claimed to be independent standard normals."""
    claim = read_claim(Claims({"x": cf.Normal(0, 1)}), {"x": z.shape[2:]})
    return GoodnessOfFitTest(claim, {"x": z}, np.random.default_rng(0), **options)


def fit(z, level=0.01, **options):
    return judgement(z, **options).fit(level)


@pytest.mark.slow
@pytest.mark.parametrize("rho", [0, 0.5, 0.95])
def test_false_alarms_stay_within_the_level(rho):
    rng = np.random.default_rng(1)
    alarms = sum(fit(ar1(rng, rho, (4, 1000)), 0.05).rejects for _ in range(300))
    assert stats.binomtest(alarms, 300, 0.05, "greater").pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("aspect", ["mean", "sd", "gap"])
def test_an_error_of_the_stated_resolution_is_caught_nine_times_in_ten(aspect):
    rng = np.random.default_rng(2)
    stated = np.median(
        [getattr(fit(ar1(rng, 0.5, (4, 1000))).resolution, aspect) for _ in range(50)]
    )

    def with_gap(z):
        u, start = stats.norm.cdf(z) * (1 - stated), rng.uniform(0, 1 - stated)
        return stats.norm.ppf(u + stated * (u > start))

    plant = {"mean": lambda z: z + stated, "sd": lambda z: z * (1 + stated), "gap": with_gap}
    caught = sum(fit(plant[aspect](ar1(rng, 0.5, (4, 1000)))).rejects for _ in range(200))
    assert stats.binomtest(caught, 200, 0.9, "less").pvalue > 1e-4


def standardised(z):
    return (z - z.mean()) / z.std()


def with_outlier(z):
    z[0, 0, 0] = 9
    return z


def second_from(mix):
    return lambda z: np.stack([z[..., 0], standardised(mix(z[..., 0], z[..., 1]))], axis=-1)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda z: z + 0.1, "sd too high"),
        (lambda z: z * 0.92, "% too low"),
        (lambda z: standardised(z + 0.05 * z**2), "skewed too far to the right"),
        (lambda z: standardised(np.clip(z, -1.9, 1.9)), "no draw is in the"),
        (lambda z: standardised(np.sinh(z / 2)), "too peaked"),
        (second_from(lambda x, y: y - 0.1 * x), "correlation is too low"),
        (second_from(lambda x, y: y * np.exp(0.1 * x)), "the spread of x[1] grows as x[0] rises"),
        (with_outlier, "furthest draw"),
    ],
)
def test_each_kind_of_error_is_caught_and_named(damage, words):
    result = fit(damage(np.random.default_rng(3).normal(size=(4, 4000, 2))))
    assert result.rejects
    assert any(words in test.finding for test in result.tests), result.tests


def test_chains_whose_errors_cancel_are_unmixed():
    z = np.random.default_rng(4).normal(size=(4, 2000))
    assert "location" in fit(z + np.array([0.15, -0.15, 0, 0])[:, None]).unmixed
    assert fit(z).unmixed is None


@pytest.mark.slow
def test_particles_are_not_read_as_a_chain():
    """Shuffled copies of a few ancestors look independent in any order."""
    rng = np.random.default_rng(5)

    def populations():
        return rng.permuted(np.repeat(rng.normal(size=(20, 40)), 10, axis=-1), axis=-1)

    alarms = sum(fit(populations(), 0.05, ordered=False).rejects for _ in range(200))
    assert stats.binomtest(alarms, 200, 0.05, "greater").pvalue > 1e-4
    assert sum(fit(populations(), 0.05).rejects for _ in range(200)) > 30


@pytest.mark.slow
@pytest.mark.parametrize(
    "tie", [lambda a, b: a, lambda a, b: abs(a) * np.sign(b), lambda a, b: 0.6 * b - 0.8 * a]
)
def test_any_strong_dependence_shows_among_200_elements(tie):
    z = ar1(np.random.default_rng(6), 0.3, (4, 400, 200))
    z[..., 171] = tie(z[..., 58], z[..., 171])
    result = fit(z, 1e-3)
    assert result.rejects
    assert result.tests[0].elements == ["x[58]", "x[171]"]


@pytest.mark.slow
def test_many_elements_raise_no_false_alarm():
    rng = np.random.default_rng(7)
    alarms = sum(fit(ar1(rng, 0.7, (4, 500, 40)), 0.05).rejects for _ in range(25))
    assert stats.binomtest(alarms, 25, 0.05, "greater").pvalue > 1e-4


def test_batches_add_up_to_the_whole():
    z = ar1(np.random.default_rng(8), 0.5, (32, 2000, 2)) * [1, 1.03]
    stream = judgement(z[:4])
    for batch in np.split(z[4:], 7):
        stream.add({"x": batch})
    whole = judgement(z)
    joined, single = stream.fit(0.01), whole.fit(0.01)
    assert (joined.chains, joined.draws) == (32, 2000)
    assert joined.tests[0].size == pytest.approx(single.tests[0].size, abs=1e-3)
    assert joined.resolution.sd == pytest.approx(single.resolution.sd, rel=0.15)
    assert stream.summary[1].sampled.sd == pytest.approx(z[..., 1].std(), rel=1e-3)
    assert stream.summary[1].ess_bulk == pytest.approx(whole.summary[1].ess_bulk, rel=0.25)


@pytest.mark.parametrize(("rho", "tolerance"), [(0.5, 0.15), (0.999, 0.5)])
def test_the_ess_of_a_long_run_is_right_from_two_portions(rho, tolerance):
    (row,) = judgement(ar1(np.random.default_rng(9), rho, (4, 200_000))).summary
    assert row.ess_bulk == pytest.approx(800_000 * (1 - rho) / (1 + rho), rel=tolerance)


@pytest.mark.parametrize(
    ("law", "keep"),
    [
        (stats.poisson(1e6), lambda x: x % 3 == 1),
        (stats.nbinom(3, 0.05), lambda x: x % 7 != 0),
        (stats.randint(0, 200), lambda x: x % 20 != 5),
        (stats.norm(), lambda x: abs(x - 0.7) > 0.03),
    ],
)
def test_values_that_are_never_drawn_are_a_gap(law, keep):
    x = law.rvs(40_000, random_state=10)
    assert checks.compare({"x": x[:8000].reshape(4, -1)}, law).verdict == "agree"
    result = checks.compare({"x": x[keep(x)][:8000].reshape(4, -1)}, law)
    assert result.verdict == "disagree"
    assert result.sampling.fits[0].tests[0].aspect == "gaps", result.reason


def test_an_error_spread_thinly_over_many_elements_is_caught():
    result = fit(np.random.default_rng(11).normal(size=(4, 500, 100)) * 1.012, 1e-3)
    assert result.rejects and result.tests[0].quantity == "the distance from the centre"


def test_chains_that_differ_but_are_all_far_off_are_rejected():
    z = np.random.default_rng(12).normal(size=(4, 20_000))
    result = fit(z + np.array([0.5, 0.55, 0.6, 0.52])[:, None])
    assert result.rejects and result.unmixed is None
