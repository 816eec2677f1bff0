"""Convert whatever a user gives as a distribution to our own type, in the variable's shape."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from checks.claims.total import require_normalised, total_mass
from checks.core.arrays import chunks, count, rows
from closed_form.arrays import Array, Seed, Shape, Size, as_shape
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import VectorMixture
from closed_form.distributions.scalar import ScalarLaw


def is_law(claim: Any) -> bool:
    """Return whether `as_law` knows this kind of object."""
    return isinstance(claim, Law) or _library(claim) is not None


def is_function(claim: Any) -> bool:
    """Return whether a claim is a function, and not one of SciPy's callable distributions."""
    return callable(claim) and not is_law(claim)


def as_law(claim: Any, name: str, shape: Shape | None = None) -> Law:
    """Convert a distribution of ours, of SciPy's or of PyMC's into the `Law` of `name`.

    With `shape`, the result has `batch_shape + event_shape == shape`: a smaller one is repeated
    as independent elements. A claim that does not fit raises a `ValueError` that names `name`:
    `NotNormalised`, if its density is the user's own and does not come to one.

    >>> from scipy import stats
    >>> as_law(stats.gamma(6, scale=0.25), "lam")
    Gamma(shape=6, rate=4)
    >>> as_law(stats.norm(), "theta", (8,)).rvs(2, rng=0).shape
    (2, 8)
    """
    if not is_law(claim):
        raise ValueError(
            f"the claim for {name} must be a closed_form distribution, a SciPy distribution with "
            "its parameters or a PyMC .dist(), not "
            f"{getattr(claim, '__name__', type(claim).__name__)}"
        )
    law = claim
    try:
        if _library(claim) == "scipy":
            from checks.claims.from_scipy import scipy_law

            law = scipy_law(claim)
        elif _library(claim) == "pytensor":
            from checks.claims.from_pymc import pymc_law

            law = pymc_law(claim)
    except ValueError as error:
        raise ValueError(f"the claim for {name} is not a valid distribution: {error}") from error
    if _user_written(law) and isinstance(law, ScalarLaw):
        require_normalised(law, name, getattr(law, "has_sampler", True))
    return law if shape is None else _shaped(law, name, tuple(shape))


def known_to_be_normalised(law: Law) -> bool:
    """Return whether the density is a library's, or has been found to have a mass of one."""
    law = law.law if isinstance(law, Repeated) else law
    if not _user_written(law):
        return True
    has_sampler = getattr(law, "has_sampler", True)
    return isinstance(law, ScalarLaw) and bool(total_mass(law, has_sampler)[1].max() < 1e-4)


def is_mixture(law: Law) -> bool:
    """Return whether a distribution has components, of which its draws may miss a light one."""
    law = law.law if isinstance(law, Repeated) else law
    return isinstance(law, VectorMixture) or getattr(law, "mixed", False)


def shape_of(law: Law) -> Shape:
    """Return the shape of one draw."""
    return law.batch_shape + law.event_shape


@np.errstate(all="ignore")
def log_density(joint: Joint, points: Mapping[str, Array]) -> Array:
    """Return the joint log density of each point. A batch stands for independent elements."""
    total = np.zeros(count(points))
    for place, part in chunks(points):
        for name, law in joint.conditionals(part).items():
            total[place] += rows(np.asarray(law.logpdf(part[name]))).sum(axis=1)
    return total


def element_law(law: Law) -> Any | None:
    """Return the marginal distributions of the elements, or None if they are not known."""
    try:
        return law.marginals() if law.event_shape else law
    except NotImplementedError:
        return None


def has_cdf(law: Law) -> bool:
    """Return whether a distribution can give normal scores, which the tests of draws need."""
    try:
        law.normal_scores(law.rvs(rng=0), rng=0)
    except NotImplementedError:
        return False
    return True


class Factors(Joint):
    """A joint distribution whose variables each have their own shape, as in a model.

    In a plain `Joint`, the factors must share their batch axes, which then form a batch of joints.
    """

    def __init__(self, factors: Mapping[str, Any], parents: Mapping[str, Sequence[str]]) -> None:
        """Take the factors in order, each after its parents, and the parents of the functions."""
        self.names, self.factors = tuple(factors), dict(factors)
        self.parents = {name: tuple(parents.get(name, ())) for name in factors}

    def rvs(self, size: Size = None, rng: Seed = None) -> dict[str, Array]:
        generator = np.random.default_rng(rng)
        draws: dict[str, Array] = {}
        for name in self.names:
            lead = () if self.parents[name] else as_shape(size)
            draws[name] = self.given(name, draws).rvs(lead, rng=generator)
        return draws


def independent(laws: Mapping[str, Law]) -> Joint:
    """Return the joint distribution of independent variables."""
    return Factors(laws, {})


class Repeated(Law):
    """Independent copies of a distribution, to fill a larger batch."""

    def __init__(self, law: Any, batch_shape: Shape) -> None:
        self.law, self.event_shape = law, law.event_shape
        self.discrete, self.error = law.discrete, law.error
        super().__init__(batch_shape)

    def _logpdf(self, x: Array) -> Array:
        return self.law.logpdf(x) + np.zeros(self.batch_shape)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        # Each place gets a whole draw, and keeps only its own element of it.
        inner = self.law.batch_shape
        lead = shape[: len(shape) - len(inner)]
        if lead + inner == shape:
            return self.law.rvs(lead, rng=rng)
        places = [np.broadcast_to(i, shape) for i in np.indices(inner)]
        return self.law.rvs(shape, rng=rng)[(*np.indices(shape, sparse=True), *places)]

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self.law.normal_scores(x, rng)

    def _support(self) -> tuple[Array, Array]:
        low, high = self.law.support()
        return low, high

    def _mean(self) -> Array:
        return self.law.mean()

    def _var(self) -> Array:
        return self.law.var()

    def marginals(self) -> ScalarLaw:
        """Return the marginal distribution of each element."""
        return _RepeatedScalar(self.law.marginals(), shape_of(self))

    def __repr__(self) -> str:
        return repr(self.law)


class _RepeatedScalar(Repeated, ScalarLaw):
    def __init__(self, law: Any, batch_shape: Shape) -> None:
        super().__init__(law, batch_shape)
        self.circular = law.circular

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        below, above = self.law.log_tails(x)
        return below, above

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self.law.isf(q) if upper else self.law.ppf(q)

    def marginals(self) -> Any:
        return self


class Reshaped(Law):
    """A distribution whose draws are put into another shape. `order` places each element."""

    def __init__(self, law: Law, event_shape: Shape, order: Array | None = None) -> None:
        self.law, self.event_shape = law, event_shape
        order = np.arange(np.prod(event_shape)) if order is None else order
        self._from: Any = np.unravel_index(order.reshape(law.event_shape), event_shape)
        self._to: Any = np.unravel_index(np.argsort(order).reshape(event_shape), law.event_shape)
        super().__init__(law.batch_shape)

    def _flat(self, x: Array) -> Array:
        return x[..., *self._from]

    def _shaped(self, x: Array) -> Array:
        return x[..., *self._to]

    def _logpdf(self, x: Array) -> Array:
        return self.law.logpdf(self._flat(x))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._shaped(self.law.rvs(shape[: len(shape) - len(self.batch_shape)], rng=rng))

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self.law.normal_scores(self._flat(x), rng)

    def _support(self) -> tuple[Array, Array]:
        low, high = self.law.support()
        return self._shaped(low), self._shaped(high)

    def _mean(self) -> Array:
        return self._shaped(self.law.mean())

    def _var(self) -> Array:
        return self._shaped(self.law.var())

    def marginals(self) -> ScalarLaw:
        return self.law.marginals()[..., *self._to]

    def __repr__(self) -> str:
        return f"{self.law!r}, reshaped to {self.event_shape}"


def _user_written(law: Law) -> bool:
    """Return whether a user wrote the density. A wrapper says so, and otherwise the class does."""
    ours = type(law).__module__.partition(".")[0] in ("closed_form", "checks")
    return bool(getattr(law, "user_written", not ours))


def _library(claim: Any) -> str | None:
    """Name an object's library, SciPy or PyTensor, from its class, so that neither is imported."""
    roots = {kind.__module__.partition(".")[0] for kind in type(claim).__mro__}
    return next((name for name in ("scipy", "pytensor") if name in roots), None)


def _shaped(law: Law, name: str, shape: Shape) -> Law:
    """Broadcast a distribution to a variable's shape, or raise if it does not fit."""
    if shape_of(law) == shape:
        return law
    cut = len(shape) - len(law.event_shape)
    batch, inner = shape[:cut], law.batch_shape
    if cut >= 0 and shape[cut:] == law.event_shape:
        if len(inner) > cut and set(inner) == {1} and law.params:
            return _shaped(law[(0,) * len(inner)], name, shape)
        pairs = zip(inner[::-1], batch[::-1], strict=False)
        if len(inner) <= cut and all(own in (1, wanted) for own, wanted in pairs):
            return (_RepeatedScalar if isinstance(law, ScalarLaw) else Repeated)(law, batch)
    raise ValueError(f"{name} has shape {shape}, but the claim for it has shape {shape_of(law)}")
