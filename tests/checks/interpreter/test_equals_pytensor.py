"""The interpreter against PyTensor's own run of the same generated graph, with no rewrites."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.scalar as ps
import pytensor.sparse
import pytensor.tensor as pt
import pytest
from pytensor.compile import Mode
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from scipy import sparse

from checks.interpreter import elementwise
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import BatchedInterpreter, vectorised
from checks.interpreter.rewrites import simplified

EDGES = np.array([-np.inf, -800, -2, -1, -0.5, -0.0, 0, 0.25, 1, 3, 800, np.inf, np.nan])
X, Y, K = pt.dvector("x", shape=(4,)), pt.dvector("y", shape=(4,)), pt.lscalar("k")
LOWER = np.tril(np.arange(1.0, 17).reshape(4, 4))


def square(a, b):
    return pt.outer(a, b) + np.eye(4)


def padded(part):
    """A vector of four numbers that depend on the length and the order of `part`."""
    return (part * pt.arange(1, part.shape[0] + 1)).sum() + part.shape[0] * np.arange(4.0)


def inner_graph(a, b):
    u, v = a.type(), b.type()
    return OpFromGraph([u, v], [u * v - 2])(a, b)


# Each takes two vectors of four numbers and an integer, and gives a vector of four numbers.
OPS = {
    "add": lambda a, b, k: pt.add(a, b, k),
    "mul": lambda a, b, k: pt.mul(a, b, k),
    "sub": lambda a, b, k: a - b,
    "div": lambda a, b, k: a / b + k / (k - 1),
    "compare": lambda a, b, k: (a < b) + 2.0 * (a <= k) + 4 * (a > b) + 8 * (a >= 0),
    "logic": lambda a, b, k: 1.0 * ((pt.eq(a, b) | (a < 0)) & (b > 0)) + ((k & 2) | 1),
    "booleans": lambda a, b, k: 1.0 * ((a > 0) + (b > 0)) + (a > 0) * (b > 0),
    "switch": lambda a, b, k: pt.switch(a, b, k),
    "softplus": lambda a, b, k: pt.softplus(a) + pt.softplus(k) + pt.softplus(k.astype("uint32")),
    "log1mexp": lambda a, b, k: pt.log1mexp(a),
    "trigamma": lambda a, b, k: pt.tri_gamma(abs(a)),
    "clip": lambda a, b, k: pt.clip(a, b, k),
    "second": lambda a, b, k: pt.second(a, b[0]),
    "identity": lambda a, b, k: pt.identity(a),
    "cast": lambda a, b, k: 1.0 * a.astype(bool) + pt.switch(abs(b) < 99, b, 0).astype("int8"),
    "view": lambda a, b, k: pytensor.gradient.disconnected_grad(a),
    "inner graph": lambda a, b, k: inner_graph(a, b),
    "complement twice": lambda a, b, k: pt.log1mexp(pt.log1mexp(a)),
    "complement of log1p": lambda a, b, k: pt.log1mexp(pt.log1p(-a)),
    "complement of a power": lambda a, b, k: pt.log1mexp(pt.log1p(-(a**k))),
    "complement of a real power": lambda a, b, k: pt.log1mexp(pt.log(1 - a**b)),
    "complement of ones": lambda a, b, k: padded(pt.log1mexp(pt.log(np.ones(4) - a[0]))),
    "complement of a switch": lambda a, b, k: pt.log1mexp(pt.switch(b > 0, pt.log1p(-a), b)),
    "complement of a fill": lambda a, b, k: pt.log1mexp(pt.alloc(pt.log1p(-a[0]), 4)),
    "lower gamma": lambda a, b, k: pt.log1mexp(pt.log(pt.gammainc(a, b))),
    "upper gamma": lambda a, b, k: pt.log1mexp(pt.log(pt.gammaincc(a, b))),
    "beta": lambda a, b, k: pt.log1mexp(pt.log(pt.betainc(a, k, b))),
    "element": lambda a, b, k: a[k] * b,
    "elements": lambda a, b, k: a[(k + np.arange(4)) % 5 - 1],
    "mask": lambda a, b, k: padded(a[b > 0]),
    "head": lambda a, b, k: padded(a[:k]),
    "tail": lambda a, b, k: padded(a[k:]),
    "split": lambda a, b, k: padded(pt.split(a, pt.stack([k, 4 - k]), n_splits=2)[1]),
    "split by value": lambda a, b, k: padded(pt.split(a, [k, (b > 0).sum()], n_splits=2)[0]),
    "range": lambda a, b, k: padded(pt.arange(k) * a[0]),
    "fill": lambda a, b, k: padded(pt.alloc(a[0], k)),
    "reshape": lambda a, b, k: padded(a.reshape((k, -1)).sum(axis=0)),
    "increment": lambda a, b, k: a[k].inc(b[0]),
    "increment twice": lambda a, b, k: a[pt.stack([k, 1, 1])].inc(b[:3]),
    "increment a slice": lambda a, b, k: a[1:].inc(b[:3]),
    "set": lambda a, b, k: a[pt.stack([k, 0])].set(b[:2]),
    "set a slice": lambda a, b, k: a[:k].set(b[0]),
    "diagonal": lambda a, b, k: pt.diag(a).sum(axis=0),
    "dot": lambda a, b, k: pt.dot(square(a, b), square(b, b))[1],
    "cholesky": lambda a, b, k: pt.linalg.cholesky(square(a, b))[3],
    "lower solve": lambda a, b, k: pt.linalg.solve_triangular(LOWER, a, lower=True, b_ndim=1),
    "upper solve": lambda a, b, k: pt.linalg.solve_triangular(square(a, b), b, b_ndim=1),
}
MATRICES = {"dot", "cholesky", "lower solve", "upper solve"}


def pytensors_own(graph, points):
    """The graph's value at each point, or None where PyTensor raises."""
    mode = Mode("py", None)
    function = pytensor.function([X, Y, K], graph, mode=mode, on_unused_input="ignore")
    for point in zip(*points, strict=True):
        try:
            yield function(*point)
        except IndexError, ValueError, ZeroDivisionError:
            yield None


@np.errstate(all="ignore")
def assert_same(graph, points, tolerance, any_failure=False):
    """With `any_failure`, NaN and infinity count as one, since LAPACK does not say which comes."""
    ours = BatchedInterpreter([X, Y, K], simplified([graph]))
    expected = list(pytensors_own(graph, points))
    valid = np.array([value is not None for value in expected])
    for place in np.flatnonzero(~valid)[:3]:
        with pytest.raises(DomainError):
            ours(*(values[[place]] for values in points))
    if valid.any():
        (found,) = ours(*(values[valid] for values in points))
        wanted = np.array([value for value in expected if value is not None])
        if any_failure:
            found, wanted = (
                np.where(np.isfinite(v).all(axis=1, keepdims=True), v, np.nan)
                for v in (found, wanted)
            )
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)
    return valid.sum()


def some_points(rng, share_of_edges, count):
    vectors = np.where(
        rng.random((2, count, 4)) < share_of_edges,
        rng.choice(EDGES, (2, count, 4)),
        rng.normal(0.3, 0.6, (2, count, 4)),
    )
    return *vectors, rng.integers(-2, 6, count)


@pytest.mark.parametrize("name", OPS)
def test_each_op_at_both_signs_zeros_and_infinities(name):
    rng, graph = np.random.default_rng(0), OPS[name](X, Y, K)
    points = some_points(rng, 0.5, 60)
    if "complement" in name or "gamma" in name or name == "beta":
        # Where a probability rounds to 0 or 1, the rewritten tail is meant to be the better one.
        points = [np.where(abs(values) == 800, np.sign(values) * 4, values) for values in points]
    assert assert_same(graph, points, 1e-6, name in MATRICES)
    assert assert_same(graph, some_points(rng, 0, 30), 1e-6, name in MATRICES)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_generated_graphs(seed):
    rng, values = np.random.default_rng(seed), [X, Y]
    for name in rng.choice(list(OPS), 4):
        result = OPS[name](values[-1], values[rng.integers(len(values))], K)
        # Bounded and finite values keep every later op away from underflow.
        bounded = pt.switch(pt.isnan(result) | pt.isinf(result), 0.4, pt.sin(result.clip(-9, 9)))
        values.append(pt.specify_shape(0.9 * bounded + 0.05, (4,)))
    assert_same(sum(values[2:]), some_points(rng, 0, 30), 1e-5)


def test_every_elementwise_replacement_is_covered():
    graphs = [make(X, Y, K) for make in OPS.values()]
    covered = {type(getattr(node.op, "scalar_op", None)) for node in toposort(graphs)}
    assert covered >= {*elementwise._WHOLE_ARRAY, *elementwise._PLAIN}


def test_a_users_subclass_of_a_known_op_runs_its_own_code():
    class Doubled(ps.Softplus):
        def impl(self, x):
            return 2 * x

    doubled = pt.elemwise.Elemwise(Doubled())
    assert assert_same(doubled(X), some_points(np.random.default_rng(0), 0, 5), 1e-12)


def test_an_op_that_cannot_be_vectorised_is_run_point_by_point():
    product = pytensor.sparse.structured_dot(sparse.csr_matrix(LOWER), X[:, None])[:, 0]
    x = np.random.default_rng(0).normal(size=(5, 4))
    np.testing.assert_allclose(vectorised([X], simplified([product]))(x)[0], x @ LOWER.T)


def test_a_rewritten_tail_does_not_underflow():
    logp = pm.logp(pm.Censored.dist(pm.Pareto.dist(400.0, 1.0), None, 100.0), X)
    (found,) = BatchedInterpreter([X], simplified([logp]))(np.full((1, 4), 100.0))
    assert found == pytest.approx(-400 * np.log(100))
