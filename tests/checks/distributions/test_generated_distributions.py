import numpy as np
import pytensor.tensor as pt
import pytest
from generated_distributions.families import FAMILIES
from generated_distributions.scoring import score
from scipy import stats


@pytest.mark.parametrize("name", FAMILIES)
def test_the_hand_written_parts_are_scipys(name):
    family, a, b = FAMILIES[name], np.float64(1.3), np.float64(2.1)
    reference = family.reference(a, b)
    x = reference.ppf([0.1, 0.5, 0.9])
    density = getattr(reference, "logpdf" if family.dtype == "float64" else "logpmf")
    for written, expected in ((family.logp, density), (family.logcdf, reference.logcdf)):
        if written:
            assert written(pt.constant(x), a, b).eval(mode="FAST_COMPILE") == pytest.approx(
                expected(x)
            )
    draws = family.random(np.random.default_rng(0), a, b, 2000)
    assert stats.ks_2samp(draws, reference.rvs(2000, random_state=1)).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_a_generated_pair_gets_the_right_verdict(seed):
    found = score(seed)
    assert found.outcome in ("right", "unscored"), found.report
