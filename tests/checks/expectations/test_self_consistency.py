"""`verify_distribution` on the distributions of other libraries, and on hand-written ones."""

import numpy as np
import pytest
from scipy import stats

import closed_form as cf
from checks import verify_distribution


def verify(distribution, resolution=0.2):
    return verify_distribution(distribution, resolution=resolution)


class Rayleigh:
    """A right distribution with no base class. The tests spoil one method at a time."""

    scale = 1.7

    def pdf(self, x):
        return np.where(x > 0, x / self.scale**2 * np.exp(-((x / self.scale) ** 2) / 2), 0)

    def sample(self, n, rng):
        return rng.rayleigh(self.scale, n)

    def mean(self):
        return self.scale * np.sqrt(np.pi / 2)

    @property
    def variance(self):
        return (2 - np.pi / 2) * self.scale**2

    def entropy(self):
        return 1 + np.log(self.scale / np.sqrt(2)) + np.euler_gamma / 2

    def mode(self):
        return self.scale

    def quantile(self, q):
        return self.scale * np.sqrt(-2 * np.log1p(-q))


class ZeroInflated:
    def logpdf(self, x):
        return np.where(x == 0, np.log(0.3), np.log(0.7) + stats.gamma.logpdf(x, 2))

    def rvs(self, size, random_state):
        return random_state.gamma(2, size=size) * (random_state.random(size) > 0.3)

    def mean(self):
        return 1.4


class Bivariate:
    def __init__(self, drawn=0.5, constant=0.0, mean=(0, 1)):
        self._drawn, self._constant, self.mean = drawn, constant, mean

    def logpdf(self, x):
        return stats.multivariate_normal([0, 1], [[1, 0.5], [0.5, 1]]).logpdf(x) + self._constant

    def rvs(self, size, rng):
        return rng.multivariate_normal([0, 1], [[1, self._drawn], [self._drawn, 1]], size)


RIGHT = {
    "hand-written": Rayleigh(),
    "an atom": ZeroInflated(),
    "angles": stats.vonmises(2, loc=2.5),
    "no mean": stats.cauchy(),
    "no variance": stats.t(1.5),
    "poles": stats.beta(0.3, 0.4),
    "a heavy count": cf.BetaNegativeBinomial(3, 2.5, 2),
    "a table": stats.rv_discrete(values=([0.5, 2.25], [0.2, 0.8])),
    "a batch": stats.gamma([0.5, 3]),
    "new style": stats.Normal(mu=1, sigma=2) * 3,
    "new style counts": stats.Binomial(n=7, p=0.3),
    "ours": cf.Lomax(3.5, 2),
    "our angles": cf.VonMises(3, 0.7),
    "a vector": Bivariate(),
    "a plane": stats.multivariate_normal([0, 0, 0], np.eye(3) - 1 / 3, allow_singular=True),
    "a simplex": cf.Dirichlet([0.7, 2, 3]),
    "a matrix": cf.Wishart(5, [[2, 0.5], [0.5, 1]]),
    "a vector of counts": stats.multinomial(6, [0.2, 0.3, 0.5]),
}


@pytest.mark.slow
@pytest.mark.parametrize("distribution", RIGHT.values(), ids=RIGHT)
def test_a_right_distribution_agrees(distribution):
    result = verify(distribution)
    assert result.verdict == "agree", result
    assert "total mass" in result.verified


SPOILT = {
    "mean": (lambda self: 1.001 * Rayleigh.mean(self), "summary-differs-from-density", "mean"),
    "variance": (Rayleigh.scale**2, "summary-differs-from-density", "variance"),
    "entropy": (lambda self: 1.0, "summary-differs-from-density", "entropy"),
    "mode": (lambda self: 1.69, "summary-differs-from-density", "mode"),
    "quantile": (
        lambda self, q: Rayleigh.quantile(self, 1 - q),
        "cdf-differs-from-density",
        "quantile function",
    ),
    "pdf": (lambda self, x: 1.01 * Rayleigh.pdf(self, x), "density-not-normalised", "total mass"),
    "sample": (
        lambda self, n, rng: rng.rayleigh(2, n),
        "draws-differ-from-density",
        "the normal score",
    ),
}


@pytest.mark.parametrize("method", SPOILT)
def test_the_spoilt_method_is_named(method):
    replacement, code, subject = SPOILT[method]
    result = verify(type("Spoilt", (Rayleigh,), {method: replacement})())
    assert [(found.code, found.subject) for found in result.findings] == [(code, subject)]


@pytest.mark.parametrize(
    ("distribution", "code"),
    [
        (Bivariate(drawn=0.2), "draws-differ-from-density"),
        (Bivariate(constant=0.2), "density-not-normalised"),
        (Bivariate(mean=(0, 1.2)), "summary-differs-from-density"),
    ],
)
def test_a_wrong_vector_disagrees(distribution, code):
    assert verify(distribution).findings[0].code == code


def test_a_scipy_subclass_with_only_a_density_and_moments():
    class Triangle(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * x

        def _stats(self):
            return 2 / 3, 1 / 12, None, None

    subjects = [found.subject for found in verify(Triangle(a=0, b=1)).findings]
    assert subjects[0] == "variance" and "mean" not in subjects


def test_a_crash_is_an_error_and_a_result_has_a_plot():
    assert verify(type("Broken", (Rayleigh,), {"mean": lambda self: {}[0]})()).verdict == "error"
    assert verify(Rayleigh()).plot().axes and verify(Bivariate()).plot().axes


@pytest.mark.slow
def test_numpyro():
    dist = pytest.importorskip("numpyro.distributions")

    class Wrong(dist.Gamma):
        @property
        def variance(self):
            return self.concentration / self.rate

    assert verify(dist.VonMises(2.0, 1.5)) and verify(dist.ZeroInflatedPoisson(0.3, 4.0))
    assert verify(Wrong(2.0, 3.0)).findings[0].subject == "variance"
