"""A finding names the element that is wrong, in its own units."""

import numpy as np
import pytest
from scipy import stats

import checks
import closed_form as cf
from checks import catalogue


def exact_draws(case, seed=0):
    posterior = catalogue.find(case).posterior()
    return posterior, posterior.joint.rvs((4, 4000), rng=seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "name", "index"),
    [
        ("linear_regression/cement", "beta", (2,)),
        ("gamma_poisson/eight-rates", "lam", (7,)),
        ("normal/tap-water", "mu", ()),
    ],
)
def test_a_stretched_element_is_named_marked_and_plotted_first(case, name, index):
    posterior, draws = exact_draws(case)
    values = draws[name][:, :, *index]
    centre = 0 if name == "lam" else values.mean()
    values[:] = centre + (values - centre) * 1.4
    sampling = checks.compare(draws, posterior).sampling
    element = f"{name}[{index[0]}]" if index else name
    assert [row.name for row in sampling.summary if row.marked] == [element]
    assert sampling.panels[0].name == element
    spread = next(test for test in sampling.fits[0].tests if test.aspect == "scale")
    assert spread.quantity == element
    assert spread.size == pytest.approx(0.4, abs=0.05)


def test_right_marginals_put_the_blame_on_the_dependence():
    posterior, draws = exact_draws("linear_regression/cement")
    draws["beta"][..., 2] = np.random.default_rng(1).permuted(draws["beta"][..., 2], axis=1)
    assert "the dependence is wrong" in checks.compare(draws, posterior).reason


def test_words_and_table_give_one_size_for_a_missed_mode():
    law = cf.MixtureModel.of("normal_mean", weights=[0.5, 0.5], mean=[-13, 13], sd=[1, 1])
    result = checks.compare({"mu": np.random.default_rng(2).normal(13, 1, (4, 2000))}, law)
    sizes = {test.aspect: test.size for test in reversed(result.sampling.fits[0].tests)}
    assert sizes["location"] == pytest.approx(13 / np.hypot(13, 1), rel=0.01)
    assert "no draw is in the lowest 50% of the mass" in result.reason


def test_angles_are_summarised_on_the_turn_of_their_law():
    posterior, draws = exact_draws("von_mises/across-the-cut")
    wrapped = {name: (x + np.pi) % (2 * np.pi) - np.pi for name, x in draws.items()}
    (row,) = checks.compare(wrapped, posterior).sampling.summary
    assert abs(row.sampled.mean - row.exact.mean) < 5 * row.mcse_mean
    assert row.sampled.sd == pytest.approx(row.exact.sd, rel=0.1)


@pytest.mark.parametrize(
    ("law", "noted"), [(stats.t(2.5), True), (stats.t(1.5), True), (stats.expon(), False)]
)
def test_heavy_tails_are_noted(law, noted):
    (row,) = checks.compare({"x": law.rvs((4, 500), random_state=3)}, law).sampling.summary
    assert bool(row.note) == noted
