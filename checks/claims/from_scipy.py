"""Read SciPy's distributions as claims, using our own more precise ones where we can."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from checks.claims.from_scipy_vectors import vector_law
from checks.claims.grid import Grid
from closed_form.arrays import Array, Shape, floats, show
from closed_form.constraints import NotFinite
from closed_form.distributions.beta import Beta
from closed_form.distributions.circular import VonMises
from closed_form.distributions.counts import BetaBinomial, BetaNegativeBinomial, NegativeBinomial
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.positive import BetaPrime, Lomax, Pareto
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.tabulated import MAX_VALUES

_UNLISTED = 1e-15
"""The mass in each tail that the table of a shifted count leaves out."""

# By SciPy's name, from its shapes, loc and scale. None where ours has no such shift or scale.
_SCALAR: dict[str, Callable[..., Law | None]] = {
    "norm": Normal,
    "t": lambda df, *rest: Normal(*rest) if np.all(df == np.inf) else StudentT(df, *rest),
    "beta": lambda a, b, loc, scale: None if np.any(loc) or np.any(scale != 1) else Beta(a, b),
    "gamma": lambda a, loc, scale: None if np.any(loc) else Gamma(a, 1 / scale),
    "expon": lambda loc, scale: None if np.any(loc) else Gamma(1, 1 / scale),
    "chi2": lambda df, loc, scale: None if np.any(loc) else Gamma(df / 2, 0.5 / scale),
    "invgamma": lambda a, loc, scale: None if np.any(loc) else InverseGamma(a, scale),
    "pareto": lambda b, loc, scale: None if np.any(loc) else Pareto(b, scale),
    "lomax": lambda c, loc, scale: None if np.any(loc) else Lomax(c, scale),
    "betaprime": lambda a, b, loc, scale: None if np.any(loc) else BetaPrime(a, b, scale),
    "vonmises": lambda kappa, loc, scale: None if np.any(scale != 1) else VonMises(loc, kappa),
    "betabinom": lambda n, a, b, loc, _: None if np.any(loc) else BetaBinomial(n, a, b),
    "betanbinom": lambda n, a, b, loc, _: None if np.any(loc) else BetaNegativeBinomial(n, a, b),
    "nbinom": lambda n, p, loc, _: None if np.any(loc) else NegativeBinomial(n, p, 1 - p),
}


def scipy_law(claim: Any) -> Law:
    """Return a SciPy distribution as our own of that family, or else wrap it."""
    if isinstance(claim, stats.rv_continuous | stats.rv_discrete):
        if claim.numargs or claim.name in vars(stats):
            raise ValueError(f"call scipy.stats.{claim.name} with its parameters")
        claim = claim()
    if hasattr(claim, "dist") and hasattr(claim, "kwds"):
        return _frozen(claim)
    if hasattr(claim, "icdf"):
        if not all(
            np.isfinite(value).all()
            for value in getattr(claim, "_original_parameters", {}).values()
        ):
            _require_finite_median(claim)
        return (
            Normal(claim.mu, claim.sigma) if isinstance(claim, stats.Normal) else _NewStyle(claim)
        )
    return vector_law(claim)


def _frozen(claim: Any) -> Law:
    shapes, loc, scale = claim.dist._parse_args(*claim.args, **claim.kwds)
    # A user's subclass may carry a built-in name.
    built_in = type(claim.dist) is type(getattr(stats, str(claim.dist.name), None))
    make = _SCALAR.get(claim.dist.name) if built_in else None
    if isinstance(claim.dist, stats.rv_discrete) and (grid := _grid(claim, loc)):
        return grid
    try:
        with np.errstate(divide="ignore"):
            law = make(*map(floats, (*shapes, loc, scale))) if make else None
    except ValueError:
        # SciPy also takes some limits that our families refuse, such as nbinom with p = 1.
        if not _has_finite_median(claim):
            raise
        law = None
    if not all(np.isfinite(value).all() for value in (*shapes, loc, scale)):
        _require_finite_median(claim)
    if law is not None:
        return law
    return _Zipf(claim) if built_in and claim.dist.name == "zipf" else _Frozen(claim)


@np.errstate(all="ignore")
def _has_finite_median(claim: Any) -> bool:
    return bool(np.isfinite(claim.median()).all())


def _require_finite_median(claim: Any) -> None:
    """Raise `NotFinite` unless the infinite parameters are a limit, as an open bound is."""
    if not _has_finite_median(claim):
        raise NotFinite("its parameters are outside their range: one is NaN or infinite")


def _grid(claim: Any, loc: Any) -> Grid | None:
    """Return a discrete distribution as a `Grid`, or None if its values are whole numbers."""
    listed = hasattr(claim.dist, "xk")
    if (
        np.ndim(loc)
        or not np.isfinite(loc)
        or not np.any(np.append(claim.dist.xk if listed else [], loc) % 1)
    ):
        return None
    if listed:
        values, masses = claim.dist.xk, claim.dist.pk
    else:
        unshifted = claim.dist(*claim.dist._parse_args(*claim.args, **claim.kwds)[0])
        low, high = unshifted.ppf([_UNLISTED, 1 - _UNLISTED])
        if not high - low < MAX_VALUES:
            raise ValueError(f"a count shifted by a fraction is limited to {MAX_VALUES:,} values")
        values = np.arange(low, high + 1)
        masses = unshifted.pmf(values)
    return Grid(values + loc, masses, f"a grid of {len(values):,} values")


def with_loc_for_scale(law: Law) -> list[Law]:
    """Return what the user meant, if a positional `loc` was meant as a scale or a rate."""
    if not isinstance(law, _Frozen) or law.discrete or "loc" in law.claim.kwds:
        return []
    shapes, loc, scale = law.claim.dist._parse_args(*law.claim.args, **law.claim.kwds)
    if np.any(np.asarray(scale) != 1) or not np.all(np.asarray(loc) > 0):
        return []
    return [_frozen(law.claim.dist(*shapes, scale=s)) for s in (floats(loc), 1 / floats(loc))]


def _is_scipys(kind: type) -> bool:
    return kind.__module__.startswith("scipy.")


class _Scalar(ScalarLaw):
    """The base of the wrappers for SciPy's two styles of univariate distribution."""

    def __init__(self, claim: Any, discrete: bool) -> None:
        self.claim, self.discrete = claim, discrete
        self._bounds = tuple(map(floats, claim.support()))
        if np.isnan(self._bounds[0]).any():
            raise ValueError(f"the parameters of {self!r} are outside their range")
        super().__init__(np.broadcast_shapes(*map(np.shape, self._bounds)))

    def _support(self) -> tuple[Array, Array]:
        return self._bounds[0], self._bounds[1]

    def _logpdf(self, x: Array) -> Array:
        return self.claim.logpmf(x) if self.discrete else self.claim.logpdf(x)

    def _mean(self) -> Array:
        return self.claim.mean()


class _Frozen(_Scalar):
    """A classic frozen distribution, such as `stats.truncnorm(0, 1)`."""

    def __init__(self, claim: Any) -> None:
        own = [kind for kind in type(claim.dist).__mro__[:-1] if not _is_scipys(kind)]
        self.user_written = bool(own)
        self.has_sampler = any({"_rvs", "_ppf"} & vars(kind).keys() for kind in own)
        super().__init__(claim, isinstance(claim.dist, stats.rv_discrete))
        _, loc, scale = claim.dist._parse_args(*claim.args, **claim.kwds)
        low, high = self._bounds
        # SciPy's bound is loc + scale × a, rounded: a truncnorm cut at 0 starts at about ±1e-16.
        moved = ((np.asarray(loc) != 0) | (np.asarray(scale) != 1)) & (not self.discrete)
        low_error, high_error = (
            np.where(moved & np.isfinite(b) & (b != loc), 2.0**-50 * (abs(b) + np.abs(loc)), 0)
            for b in (low, high)
        )
        self._inside = low + low_error, high - high_error
        self._bounds = (
            np.where(abs(low) <= low_error, 0, low - low_error),
            np.where(abs(high) <= high_error, 0, high + high_error),
        )

    def _logpdf(self, x: Array) -> Array:
        return super()._logpdf(np.clip(x, *self._inside))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return self.claim.logcdf(x), self.claim.logsf(x)

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self.claim.isf(q) if upper else self.claim.ppf(q)

    def _var(self) -> Array:
        return self.claim.var()

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        draws = self.claim.rvs(size=shape, random_state=rng)
        return draws if self.discrete else np.clip(draws, *self._inside)

    def __repr__(self) -> str:
        parts = [show(np.asarray(value)) for value in self.claim.args]
        parts += [f"{key}={show(np.asarray(value))}" for key, value in self.claim.kwds.items()]
        name = type(self.claim.dist).__name__ if self.user_written else self.claim.dist.name
        return f"{name.removesuffix('_gen')}({', '.join(parts)})"


class _Zipf(_Frozen):
    """The Zipf distribution, whose CDF SciPy sums term by term even at a draw of 1e12."""

    _quantile = ScalarLaw._quantile

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        (a,), loc, _ = self.claim.dist._parse_args(*self.claim.args, **self.claim.kwds)
        above = special.zeta(a, x - loc + 1) / special.zeta(a)
        return np.log1p(-above), np.log(above)


class _NewStyle(_Scalar):
    """A new-style random variable, such as `stats.Uniform(a=0, b=1)`."""

    def __init__(self, claim: Any) -> None:
        kinds = [kind.__name__ for kind in type(claim).__mro__]
        super().__init__(claim, "DiscreteDistribution" in kinds)
        self.user_written, self.has_sampler = "CustomDistribution" in kinds, False
        self.mixed = isinstance(claim, stats.Mixture)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        # Not logcdf, which SciPy integrates numerically where it has only a plain CDF.
        return np.log(self.claim.cdf(x)), np.log(self.claim.ccdf(x))

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self.claim.iccdf(q) if upper else self.claim.icdf(q)

    def _var(self) -> Array:
        return self.claim.variance()

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.claim.sample(shape[: len(shape) - len(self.batch_shape)], rng=rng)

    def __repr__(self) -> str:
        return " ".join(str(self.claim).split())
