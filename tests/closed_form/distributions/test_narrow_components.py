"""A light, narrow component is seen by everything that searches a mixture."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")

SPIKE = cf.Mixture(cf.Normal([1.234, 0], [1e-7, 1]), [1e-4, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "mode"),
    [
        (SPIKE, 1.234),
        (cf.Mixture([cf.Gamma(3, 1), cf.Normal(40, 1e-12)], [1, 1e-10]), 40),
        (cf.Mixture([SPIKE, cf.StudentT(3)]), 1.234),
        (cf.Mixture(cf.Beta([3e9, 2], [7e9, 1]), [1e-3, 1]), 0.3),
        (cf.Mixture(cf.VonMises([3, 0], [1e10, 1]), [1e-3, 1]), 3),
        (
            cf.Mixture(
                [cf.NegativeBinomial(2, 1e-5), cf.ShiftedBetaBinomial(0, 1, 1, 7e5)], [1, 1e-3]
            ),
            7e5,
        ),
        (cf.Mixture(cf.Normal(np.r_[0.777, np.linspace(-3, 3, 999)], [1e-6] + [1] * 999)), 0.777),
        (cf.Mixture(cf.Normal([[5, 0], [-7, 0]], [1e-4, 1]), [[1e-3, 1], [1e-5, 1]]), [5, 0]),
    ],
)
def test_the_mode(law, mode):
    assert law.mode() == pytest.approx(mode, abs=1e-6)


def test_the_mode_is_never_lower_than_any_point_of_a_fine_grid():
    rng = np.random.default_rng(0)
    centres, sds = rng.normal(size=(40, 5)), 10 ** rng.uniform(-5, 0, (40, 5))
    law = cf.Mixture(cf.Normal(centres, sds), sds * rng.uniform(0.9, 1, (40, 5)))
    grid = (centres.T + sds.T * np.linspace(-3, 3, 301)[:, None, None]).reshape(-1, 40)
    assert (law.logpdf(law.mode()) >= law.logpdf(grid).max(axis=0) - 1e-12).all()


def test_a_short_interval_lies_in_the_spike():
    low, high = SPIKE.hdi(5e-5)
    assert 1.234 - 1e-7 < low < high < 1.234 + 1e-7


def test_the_plot_reaches_the_top_of_the_spike():
    (line,) = SPIKE.plot(Figure().subplots()).lines
    assert line.get_ydata().max() == pytest.approx(SPIKE.pdf(1.234))


def test_laplace_climbs_the_spike():
    model = cf.MixtureModel.of("normal_mean", weights=[1e-4, 1], mean=[5, 0], sd=[1e-5, 1])
    assert cf.laplace(model).mode["mu"] == pytest.approx(5)
    assert cf.laplace(model["mu"]).mode["x"] == pytest.approx(5)
