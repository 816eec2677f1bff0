"""A seeded sample of the pairs that benchmarks/pairs_compare.py gives to `compare`."""

import pytest
from generated_draws.scoring import score


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_right_draws_agree_and_mutated_ones_disagree(seed):
    found = score(seed)
    assert found.outcome == "right", found
