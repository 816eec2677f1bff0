import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from checks.fit.summary import summarise


@pytest.mark.parametrize("shape", [(4, 1000), (2, 333), (3, 9), (4, 4000), (1, 400)])
def test_summary_is_arviz_s(shape):
    noise = np.random.default_rng(1).normal(size=shape)
    series = [signal.lfilter([1], [1, -rho], noise) for rho in (0, -0.7, 0.9, 0.9995)]
    series += [np.round(series[2]), np.exp(3 * noise), noise + np.arange(shape[0])[:, None]]
    rows = summarise({"x": np.stack(series, axis=-1)}, {})
    for row, x in zip(rows, series, strict=True):
        assert row.ess_bulk == pytest.approx(array_stats.ess(x, method="bulk"))
        assert row.ess_tail == pytest.approx(array_stats.ess(x, method="tail", prob=(0.05, 0.95)))
        assert row.mcse_mean == pytest.approx(array_stats.mcse(x, method="mean"))
        assert row.r_hat == pytest.approx(array_stats.rhat(x if len(x) > 1 else x.reshape(2, -1)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_ess_does_not_depend_on_units(unit):
    x = signal.lfilter([1], [1, -0.9], np.random.default_rng(2).normal(size=(4, 500)))
    plain, scaled = summarise({"plain": x, "scaled": x * unit}, {})
    assert (scaled.ess_bulk, scaled.r_hat) == pytest.approx((plain.ess_bulk, plain.r_hat))
