"""Each whole-array form gives what PyTensor gives one point at a time."""

import numpy as np
import pytensor.tensor as pt
import pytest
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import toposort

from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.matrices import whole_matrices

FIXED = np.array([[2.0, 0.0, 0.0], [0.5, 1.0, 0.0], [-1.0, 0.3, 1.5]])
GRAPHS = {
    "product": lambda x: pt.dot(x, x.T),
    "cholesky": lambda x: pt.linalg.cholesky(x @ x.T),
    "no cholesky": lambda x: pt.linalg.cholesky(x + x.T + 3 * np.eye(3)),
    "lower solve": lambda x: pt.linalg.solve_triangular(FIXED, x, lower=True, b_ndim=1),
    "upper solve": lambda x: pt.linalg.solve_triangular(x, FIXED, lower=False),
    "fill": lambda x: pt.alloc(x[0], (x[0, 0] < 100) + 1, 3),
    "range": lambda x: pt.arange((x[0, 0] < 100) + 3),
    "slice": lambda x: x[(x[0, 0] < 100).astype(int) :],
    "increment": lambda x: x[1:].inc(x[0]),
    "set": lambda x: x[[0, 2], [1, 1]].set(x[1, :2]),
    "set by value": lambda x: x[x[0].argmax()].set(0),
    "reshape": lambda x: pt.reshape(x, ((x[0, 0] < 100) + 0, 9)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_matches_pytensor(name):
    one, many = pt.matrix(shape=(3, 3)), pt.tensor3(shape=(None, 3, 3))
    graph = vectorize_graph(GRAPHS[name](one), {one: many})
    values, compared = np.random.default_rng(0).normal(size=(20, 3, 3)), 0
    for node in toposort([graph]):
        if form := whole_matrices(node):
            inputs, expected = GraphInterpreter([many], node.inputs)(values), [None]
            node.op.perform(node, inputs, [expected])
            np.testing.assert_allclose(form(*inputs)[0], expected[0], rtol=1e-9, strict=True)
            compared += 1
    assert compared
