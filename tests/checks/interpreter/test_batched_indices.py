import numpy as np
import pytensor.tensor as pt
import pytest

from checks.interpreter.graph import BatchedInterpreter, GraphInterpreter

GRAPHS = {
    "a row": lambda x, i: x[i],
    "an element": lambda x, i: x[1, i] * x[i, 2 - i] * x[i, -1],
    "a row of a constant": lambda x, i: x * pt.constant(np.arange(9.0).reshape(3, 3))[i],
    "a join": lambda x, i: pt.concatenate([x, x[:, :1] ** 2], axis=1) * np.arange(4),
    "a diagonal": lambda x, i: pt.diag(x[i]) @ x + pt.diag(x),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_batch_has_the_values_and_gradients_of_its_points(name):
    x, i = pt.tensor(shape=(3, 3)), pt.lscalar()
    value = GRAPHS[name](x, i)
    outputs = [value, pt.grad(pt.sin(value).sum(), x)]
    rng, one = np.random.default_rng(0), GraphInterpreter([x, i], outputs)
    points = rng.normal(size=(7, 3, 3)), rng.integers(3, size=7)
    singly = [one(matrix, np.array(index)) for matrix, index in zip(*points, strict=True)]
    for place, together in enumerate(BatchedInterpreter([x, i], outputs)(*points)):
        assert together == pytest.approx(np.array([result[place] for result in singly]))
