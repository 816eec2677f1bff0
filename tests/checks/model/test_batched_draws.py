import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified
from checks.model.batched_draws import batched_draws


def driven(scale):
    """A scan with a sequence, a state, and an output that is no state."""

    def step(push, last, rng, scale):
        rng, new = pm.Normal.dist(push + last / 2, scale, rng=rng, return_next_rng=True)
        return new, new**2, rng

    states, squares, _ = pytensor.scan(
        step,
        sequences=[np.arange(4.0)],
        outputs_info=[pm.Normal.dist(), None, pytensor.shared(np.random.default_rng(0))],
        non_sequences=[scale],
        return_updates=False,
    )
    return states[-1] - squares[1:]


START = {"init_dist": pm.Normal.dist(1, 2), "steps": 3}
LOOPS = {
    "AR": lambda scale: pm.AR.dist([1, 0.7, -0.4], scale, constant=True, **START),
    "two ARs": lambda scale: pm.AR.dist([[0.9], [-0.9]], scale, **START),
    "GARCH": lambda scale: pm.GARCH11.dist(scale, 0.5, 0.3, 1.0, steps=3),
    "by hand": driven,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LOOPS)
def test_a_batched_scan_has_the_law_of_the_scan(name):
    scale, rng = pm.LogNormal.dist(), np.random.default_rng(0)
    outputs = simplified([scale, LOOPS[name](scale)])
    one = GraphInterpreter([], outputs)
    singly = [np.stack(x) for x in zip(*(one(rng=rng) for _ in range(300)), strict=True)]
    together = batched_draws(outputs)(5000, rng)

    def summaries(scales, paths):
        paths = paths.reshape(len(paths), -1)
        return np.column_stack([paths, np.diff(paths), np.diff(paths) / scales[:, None]])

    assert together[1].shape[1:] == singly[1].shape[1:]
    assert stats.ks_2samp(summaries(*together), summaries(*singly)).pvalue.min() > 1e-5


def test_a_rejection_loop_is_not_batched():
    assert batched_draws(simplified([pm.Truncated.dist(pm.Poisson.dist(3), lower=1)])) is None
