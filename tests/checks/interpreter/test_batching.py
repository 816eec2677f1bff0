import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import toposort
from scipy import stats

from checks.interpreter.batching import whole_batch
from checks.interpreter.graph import GraphInterpreter


@pytest.mark.parametrize("shared_values", [False, True])
@pytest.mark.parametrize(
    "index", [lambda z: (z,), lambda z: (z[:, None], z[:2] - 2), lambda z: (z[0], z)]
)
def test_indexing_and_its_gradient_are_those_of_single_points(index, shared_values):
    rng = np.random.default_rng(0)
    x, z = pt.tensor(shape=(3, 3, 2)), pt.tensor(shape=(5,), dtype="int64")
    outputs = [x[index(z)], pt.grad((x[index(z)] ** 2).sum(), x)]
    values = rng.normal(size=(1 if shared_values else 4, 3, 3, 2)), rng.integers(3, size=(4, 5))
    inputs = [pt.tensor(shape=value.shape, dtype=str(value.dtype)) for value in values]
    batched = vectorize_graph(outputs, dict(zip([x, z], inputs, strict=True)))
    nodes = [node for node in toposort(batched) if whole_batch(node)]
    assert len(nodes) >= 2
    for node in nodes:
        arguments = GraphInterpreter(inputs, node.inputs)(*values)
        (expected,) = node.op.make_node(*map(pt.constant, arguments)).outputs
        np.testing.assert_allclose(
            whole_batch(node)(*arguments)[0], expected.eval(mode="FAST_COMPILE")
        )


def test_labels_are_drawn_with_their_chances():
    p = np.array([[0.0, 0.3, 0.7], [0.9, 0.1, 0.0]])
    draw = whole_batch(pm.Categorical.dist(p).owner)
    _, labels = draw(np.random.default_rng(0), np.array([20_000, 2]), p)
    shares = (labels[..., None] == np.arange(3)).mean(axis=0)
    np.testing.assert_allclose(shares, p, atol=0.02)
    assert not shares[p == 0].any()


def test_each_row_of_dirichlet_draws_has_its_beta_margins():
    alpha = np.array([[0.05, 0.5, 2.0], [3.0, 1.0, 1.0]])
    draw = whole_batch(pm.Dirichlet.dist(alpha).owner)
    _, chances = draw(np.random.default_rng(0), np.array([5000, 2]), alpha)
    uniform = stats.beta.cdf(chances, alpha, alpha.sum(axis=1, keepdims=True) - alpha)
    assert stats.kstest(uniform.reshape(5000, 6), "uniform", axis=0).pvalue.min() > 1e-4
