"""The summary's figures are ArviZ's, and its notes follow the exact law."""

import numpy as np
import pytest
from arviz_stats.base import array_stats

from checks.stats.summary import summarise
from closed_form.distributions.gamma import Gamma
from closed_form.distributions.normal import Normal, StudentT


@pytest.mark.parametrize("shape", [(4, 500), (3, 301), (2, 40)])
@pytest.mark.parametrize("digits", [0, 12])
def test_ess_and_r_hat_are_those_of_arviz(shape, digits):
    steps = np.random.default_rng(digits).standard_t(3, shape)
    chains = (steps + 0.1 * steps.cumsum(axis=1)).round(digits)
    (row,) = summarise({"x": chains}, {})
    assert row.ess_bulk == pytest.approx(array_stats.ess(chains, method="bulk"))
    assert row.ess_tail == pytest.approx(array_stats.ess(chains, method="tail", prob=(0.05, 0.95)))
    assert row.r_hat == pytest.approx(array_stats.rhat(chains))


@pytest.mark.parametrize(
    ("law", "words"),
    [
        (Normal(0, 1), ""),
        (Gamma(1, 1), ""),
        (Gamma(0.1, 1), "heavy"),
        (StudentT(1.5, 0, 1), "infinite"),
    ],
)
def test_a_note_says_when_to_go_by_the_quantiles(law, words):
    (row,) = summarise({"x": law.rvs((4, 100), rng=0)}, {"x": law})
    assert words in row.note and bool(words) == bool(row.note)
