"""A slice of `benchmarks/pairs.py`: a right and a wrong claim about a model of each recipe."""

import pytest
from generated.claims import CYCLE
from generated.scoring import scores

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(1000, 1000 + CYCLE))
def test_verdicts_and_numbers_are_the_oracles(seed):
    for score in scores(seed, places=(0, 1)):
        assert score.outcome == "right", score.report
