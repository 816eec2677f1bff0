import numpy as np
import pytest

from checks.stats.control_variates import ControlVariateTest, Sums


def statistics(starts, ends, controls):
    test = ControlVariateTest()
    test.add(Sums.of(starts), Sums.of(ends), Sums.of(ends - starts))
    test.controls += Sums.of(controls)
    return test.statistic


@pytest.mark.slow
@pytest.mark.parametrize("stays", [0, 0.8])
@pytest.mark.parametrize("feature", [np.square, lambda z: (z > 2).astype(float)])
def test_neither_tail_is_heavy_for_a_skewed_feature(feature, stays):
    rng = np.random.default_rng(0)
    starts, fresh, *controls = feature(rng.standard_normal((6, 100, 10_000)))
    ends = np.where(rng.random(starts.shape) < stays, starts, fresh)
    found = statistics(starts, ends, np.concatenate(controls))
    assert max((found > 2.576).mean(), (found < -2.576).mean()) < 0.007


def test_controls_nearly_halve_the_pairs_that_a_shift_needs():
    starts, ends, *controls = np.random.default_rng(0).standard_normal((10, 400, 500))
    controls, ends = np.concatenate(controls), ends + 0.15
    alone = statistics(starts, ends, controls[:0])
    assert alone == pytest.approx(Sums.of(ends - starts).statistic)
    assert 1.6 < (statistics(starts, ends, controls).mean() / alone.mean()) ** 2 < 2
