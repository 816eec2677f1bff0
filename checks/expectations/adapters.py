"""A distribution of any library, as its density, its draws and the summaries that it states.

Unlike `checks.claims`, this never swaps a library's code for ours: that code is what is tested.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from checks.claims.laws import as_law, shape_of
from checks.core.arrays import Array
from checks.core.signatures import signature_of
from closed_form.arrays import Shape
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_LOG_DENSITIES = ("logpmf", "logpdf", "log_prob", "logp", "log_density", "log_pdf")
_DENSITIES = ("pmf", "pdf", "density", "prob")
_SAMPLERS = ("rvs", "sample", "random", "draw")
_GENERATORS = ("random_state", "rng", "generator", "seed")
_SIZES = ("size", "shape", "sample_shape")
_SUMMARIES = {
    "mean": ("mean",),
    "variance": ("var", "variance"),
    "sd": ("std", "standard_deviation", "stddev"),
    "entropy": ("entropy",),
    "skewness": ("skewness",),
    "mode": ("mode",),
    "median": ("median",),
}
_FUNCTIONS = {
    "cdf": ("cdf",),
    "survival function": ("sf", "ccdf"),
    "quantile function": ("ppf", "icdf", "quantile"),
    "upper quantile function": ("isf", "iccdf"),
}
_PILOT = 7
"""A number of draws that is unlikely to equal the length of one, so that the axes can be told."""


@dataclass(frozen=True)
class Distribution:
    """One distribution, or a batch of independent ones, behind NumPy functions."""

    name: str
    logpdf: Callable[[Array], Array]
    """From values with one leading axis to the log density of each member of the batch."""
    draw: Callable[[int, np.random.Generator], Array] | None
    """None if it has no draws, or has them only by a slow numerical inversion of its density."""
    batch_shape: Shape = ()
    event_shape: Shape = ()
    discrete: bool = False
    support: tuple[Any, Any] = (-np.inf, np.inf)
    summaries: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    functions: Mapping[str, Callable[[Array], Any]] = field(default_factory=dict)
    """Those of the CDF, the quantile function and their complements that it has."""
    values: Array | None = None
    """All the possible values, if it is given as a table."""
    built_in: bool = False
    """Whether it is one of SciPy's or NumPyro's own, which give NaN for a moment that they lack."""
    unconstrained: Callable[[], Distribution] | None = None
    """Gives its image in all the reals, if its values satisfy a constraint that is not linear."""

    def member(self, index: tuple[int, ...]) -> Distribution:
        """Return one member of a batch."""
        if not self.batch_shape:
            return self
        shape, sampler = self.batch_shape + self.event_shape, self.draw
        own: Any = (slice(None), *index)

        def at_member(function: Callable[[Array], Any], x: Array) -> Array:
            spread = np.expand_dims(x, tuple(range(1, 1 + len(index))))
            return np.asarray(function(np.broadcast_to(spread, (len(x), *shape)))[own])

        def summary(name: str) -> Array:
            whole = self.batch_shape if name == "entropy" else shape
            return np.asarray(np.broadcast_to(self.summaries[name](), whole)[index])

        low, high = (np.broadcast_to(bound, shape)[index] for bound in self.support)
        return replace(
            self,
            name=f"element {list(index)} of {self.name}",
            logpdf=partial(at_member, self.logpdf),
            draw=sampler and (lambda size, rng: sampler(size, rng)[own]),
            batch_shape=(),
            support=(low, high),
            summaries={name: partial(summary, name) for name in self.summaries},
            functions={name: partial(at_member, f) for name, f in self.functions.items()},
            unconstrained=None,
        )


def is_library_distribution(given: Any) -> bool:
    """Return whether an object has a density, and is neither a class nor one of PyMC's."""
    if isinstance(given, type) or _is_from(given, "pymc") or _is_from(given, "pytensor"):
        return False
    return any(callable(getattr(given, name, None)) for name in _LOG_DENSITIES + _DENSITIES)


def read_distribution(given: Any) -> Distribution:
    """Read a distribution of SciPy, NumPyro, PyMC or ours, or any object with a density."""
    if _is_from(given, "pytensor"):
        given = as_law(given, "the distribution")
    if isinstance(getattr(given, "joint", given), Joint):
        raise ValueError("give the distribution of one variable, and not a joint of several")
    if isinstance(given, Law):
        return _from_ours(given)
    if _is_from(given, "numpyro"):
        from checks.expectations.from_numpyro import from_numpyro

        return from_numpyro(given)
    if isinstance(given, stats.rv_continuous | stats.rv_discrete):
        if given.numargs:
            raise ValueError(f"call {given.name} with its parameters ({given.shapes})")
        given = given()
    if isinstance(getattr(given, "dist", None), stats.rv_continuous | stats.rv_discrete):
        return _from_frozen(given)
    if not is_library_distribution(given):
        raise ValueError(
            "the distribution must be one of SciPy, NumPyro, PyMC or closed_form with its "
            f"parameters set, or an object with a density and draws, not {given!r:.60}"
        )
    if type(given).__name__.endswith("_gen"):
        raise ValueError(f"call {type(given).__name__.removesuffix('_gen')} with its parameters")
    return _from_methods(given)


def _is_from(given: Any, library: str) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(given).__mro__)


def _first_of(given: Any, names: tuple[str, ...]) -> str | None:
    """Return the first of these attributes that an object has, without evaluating a property."""
    return next((name for name in names if name in dir(given)), None)


def stated_parts(given: Any) -> dict[str, Any]:
    """Return an object's summaries and functions as fields of `Distribution`."""

    def value_of(attribute: str) -> Any:
        value = getattr(given, attribute)
        return value() if callable(value) else value

    summaries = {name: _first_of(given, known) for name, known in _SUMMARIES.items()}
    if not callable(getattr(given, "skewness", None)):  # Some families have such a parameter.
        del summaries["skewness"]
    functions = {name: _first_of(given, known) for name, known in _FUNCTIONS.items()}
    return {
        "summaries": {name: partial(value_of, own) for name, own in summaries.items() if own},
        "functions": {name: getattr(given, own) for name, own in functions.items() if own},
    }


def _from_ours(law: Law) -> Distribution:
    return Distribution(
        repr(law),
        law.logpdf,
        lambda size, rng: law.rvs(size, rng=rng),
        law.batch_shape,
        shape_of(law)[len(law.batch_shape) :],
        law.discrete,
        law.support(),
        **stated_parts(law),
    )


def _from_frozen(frozen: Any) -> Distribution:
    """Read one of SciPy's classic distributions, or a user's subclass of one."""
    family, parts = frozen.dist, stated_parts(frozen)
    discrete, (low, high) = isinstance(family, stats.rv_discrete), frozen.support()
    words = [*map(str, frozen.args), *(f"{key}={value}" for key, value in frozen.kwds.items())]
    name = f"{family.name}({', '.join(words)})"
    if np.isnan(low).any():
        raise ValueError(f"the parameters of {name} are outside their range")
    base = stats.rv_discrete if discrete else stats.rv_continuous
    own = {m for m in ("_rvs", "_ppf") if getattr(type(family), m) is not getattr(base, m)}
    if type(family)._stats is not base._stats:
        parts["summaries"] |= {
            "skewness": partial(frozen.stats, "s"),
            "excess kurtosis": partial(frozen.stats, "k"),
        }

    def draw(size: int, rng: np.random.Generator) -> Array:
        return np.asarray(frozen.rvs(size=(size, *np.shape(low)), random_state=rng))

    return Distribution(
        name,
        frozen.logpmf if discrete else frozen.logpdf,
        draw if own else None,
        np.shape(low),
        discrete=discrete,
        support=(low, high),
        built_in=type(family).__module__.startswith("scipy."),
        values=family.xk + (low - family.xk[0]) if hasattr(family, "xk") else None,
        **parts,
    )


def _from_methods(given: Any) -> Distribution:
    """Read any other object by the usual names of its methods."""
    scipys, kinds = _is_from(given, "scipy"), [kind.__name__ for kind in type(given).__mro__]
    name = type(given).__name__.removesuffix("_frozen")
    new_style = scipys and hasattr(given, "iccdf")
    draw = _sampler_of(given)
    pilot = draw(_PILOT, np.random.default_rng(0)) if draw else np.full(_PILOT, 0.5)
    discrete = "DiscreteDistribution" in kinds if new_style else bool(np.all(pilot % 1 == 0))
    skipped = () if discrete else ("logpmf", "pmf")
    names = tuple(n for n in _LOG_DENSITIES + _DENSITIES if n not in skipped)
    method = _first_of(given, names) or _first_of(given, skipped) or ""
    batch = pilot.shape[1:] if new_style else ()
    density = getattr(given, method)
    if not new_style:
        density = _over_points(density, pilot, outside=0.0 if method in _DENSITIES else -np.inf)
    parts, support = stated_parts(given), getattr(given, "support", None)
    if not new_style and pilot.ndim == 1:
        parts["functions"] = {k: np.vectorize(f, [float]) for k, f in parts["functions"].items()}
    support = support() if callable(support) else support
    return Distribution(
        " ".join(str(given).split()) if new_style else name,
        (lambda x: np.log(density(x))) if method in _DENSITIES else density,
        draw,
        batch,
        pilot.shape[1 + len(batch) :],
        discrete,
        tuple(support) if isinstance(support, tuple | list) else (-np.inf, np.inf),
        **parts,
    )


def _sampler_of(given: Any) -> Callable[[int, np.random.Generator], Array] | None:
    """Return a function that calls an object's sampler with the arguments that it names."""
    if not (attribute := _first_of(given, _SAMPLERS)):
        return None
    sampler = getattr(given, attribute)
    names = list(signature_of(sampler).parameters)
    generator = next((name for name in names if name in _GENERATORS), None)
    others = [name for name in names if name != generator]
    count = next((name for name in others if name in _SIZES), others[0] if others else None)

    def draw(size: int, rng: np.random.Generator) -> Array:
        def seeded() -> dict[str, Any]:
            source = int(rng.integers(2**32)) if generator == "seed" else rng
            return {generator: source} if generator else {}

        if count is None:
            return np.array([sampler(**seeded()) for _ in range(size)])
        draws = sampler(**{count: (size,) if "shape" in count else size}, **seeded())
        if isinstance(draws, tuple):
            raise ValueError(f"a draw of {type(given).__name__} is several arrays, and not one")
        return np.asarray(draws)

    return draw


def _over_points(density: Callable[..., Any], pilot: Array, outside: float) -> Callable[..., Array]:
    """Return a density of many points, which calls this one as often as it must.

    SciPy's vector distributions put the points along the first axis or the last, and raise
    `ValueError` at a point outside the support, as `math.log` does.
    """
    expected = np.reshape([density(point) for point in pilot], -1)

    def singly(point: Array) -> float:
        try:
            return float(np.squeeze(density(point)))
        except ValueError, ArithmeticError:
            return outside

    def together(x: Array, axis: int) -> Array | None:
        try:
            values = np.asarray(density(np.moveaxis(x, 0, axis)), dtype=float)
        except ValueError, TypeError, IndexError, ArithmeticError:
            return None
        return values if values.shape == (len(x),) else None

    tried = {axis: together(pilot, axis) for axis in (0, -1)}
    axes = [a for a, got in tried.items() if got is not None and np.allclose(got, expected)]

    def at(x: Array) -> Array:
        values = together(x, axes[0]) if axes else None
        return np.array([singly(point) for point in x]) if values is None else values

    return at
