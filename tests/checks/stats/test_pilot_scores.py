"""Normal scores that are fixed on a pilot sample."""

import numpy as np

from checks.stats.pilot_scores import NormalScores


def test_draws_that_nearly_underflow_keep_moderate_increasing_scores():
    rng = np.random.default_rng(0)
    pilot, later = np.exp(rng.uniform(-744, -680, size=(2, 4000, 1)))
    scores = NormalScores(pilot)(np.sort(later, axis=0))[:, 0]
    assert abs(scores).max() < 5 and (np.diff(scores) >= 0).all()
    assert 0.8 < scores.std() < 1.2
