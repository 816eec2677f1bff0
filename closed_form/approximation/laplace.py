"""The normal distribution that matches a posterior's mode and curvature, and how far off it is.

>>> from closed_form.families.beta_binomial import BetaBinomialModel
>>> prior = BetaBinomialModel(alpha=1, beta=1)
>>> fit = laplace(prior, space="natural", successes=3, trials=10)
>>> print(f"{fit.mode['p']:.4f} {fit.log_evidence:.4f} {fit.exact_log_evidence:.4f}")
0.3000 -2.3338 -2.3979
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import special

from closed_form.approximation.coordinates import coordinates
from closed_form.approximation.mode import NoModeError, find_mode
from closed_form.arrays import Array, Seed, Size, as_shape, show
from closed_form.base.model import ConjugateModel
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.families.mixture import MixtureModel

type Space = Literal["natural", "unconstrained"]

MAX_COORDINATES = 300
_DRAWS = 20_000


class _Chart:
    """A joint distribution, seen as a density over one vector of coordinates."""

    def __init__(self, joint: Joint, space: Space) -> None:
        self.joint, self.draws = joint, joint.rvs(1000, rng=0)
        self.laws = joint.conditionals({name: values[0] for name, values in self.draws.items()})
        for name, law in self.laws.items():
            if law.discrete:
                raise ValueError(f"{name} is discrete, so it has no Laplace approximation")
            if law.batch_shape:
                raise ValueError(f"the model must be one, not a batch of shape {law.batch_shape}")
        self.parts = {
            name: coordinates(name, law, self.draws[name], space == "unconstrained")
            for name, law in self.laws.items()
        }
        self.labels = tuple(label for part in self.parts.values() for label in part.labels)

    def free(self, values: Mapping[str, Array]) -> Array:
        return np.hstack([part.free(values[name]) for name, part in self.parts.items()])

    def natural(self, rows: Array) -> tuple[dict[str, Array], Array]:
        cuts = np.cumsum([len(part.labels) for part in self.parts.values()])[:-1]
        pieces = zip(self.parts.values(), np.split(rows, cuts, axis=1), strict=True)
        values, slopes = zip(*(part.natural(piece) for part, piece in pieces), strict=True)
        return dict(zip(self.parts, values, strict=True)), sum(slopes)

    def logpdf(self, rows: Array) -> Array:
        values, log_slope = self.natural(rows)
        return np.fmax(self.joint.logpdf(values) + log_slope, -np.inf)


@dataclass(frozen=True, repr=False, eq=False)
class Laplace:
    """A Laplace approximation. `normal` is its distribution over `coordinates`."""

    space: Space
    normal: MultivariateNormal
    log_evidence_error: float
    """The approximate log evidence minus the exact one. The posterior alone fixes it."""
    exact_log_evidence: float | None
    """Known when `laplace` was given a proper prior and data."""
    _chart: _Chart = field()

    @property
    def coordinates(self) -> tuple[str, ...]:
        """What each coordinate of `normal` is, such as "logit(p)"."""
        return self._chart.labels

    @property
    def mode(self) -> dict[str, Array]:
        """The centre of the approximation, as values of the parameters."""
        values, _ = self._chart.natural(self.normal.mean()[None])
        return {name: value[0] for name, value in values.items()}

    @property
    def sd(self) -> Array:
        """The standard deviation of each coordinate."""
        return self.normal.std()

    @property
    def log_evidence(self) -> float | None:
        """Laplace's estimate of `exact_log_evidence`."""
        exact = self.exact_log_evidence
        return None if exact is None else exact + self.log_evidence_error

    def rvs(self, size: Size = None, rng: Seed = None) -> dict[str, Array]:
        """Return draws of the parameters. In the natural space, some may be outside the support."""
        shape = as_shape(size)
        values, _ = self._chart.natural(self.normal.rvs(int(np.prod(shape)), rng))
        return {name: value.reshape(shape + value.shape[1:])[()] for name, value in values.items()}

    @property
    def total_variation(self) -> float:
        """The most by which the approximation misstates the probability of any event."""
        return self._distance[0]

    @property
    def total_variation_error(self) -> float:
        """Its numerical error: for several coordinates, a Monte Carlo standard error."""
        return self._distance[1]

    @cached_property
    @np.errstate(all="ignore")
    def _distance(self) -> tuple[float, float]:
        chart = self._chart
        (law, *others) = chart.laws.values()
        if others or law.event_shape:
            # The mean of a bounded quantity, under the law that is cheap to draw from.
            rows = self.normal.rvs(_DRAWS, rng=0)
            missing = -np.expm1(np.minimum(chart.logpdf(rows) - self.normal.logpdf(rows), 0))
            return float(missing.mean()), float(missing.std() / np.sqrt(_DRAWS))
        z = np.linspace(-8, 8, 3201)
        (x,) = chart.natural((self.normal.mean() + self.sd * z)[:, None])[0].values()
        excess = np.diff(law.marginals().cdf(x) - special.ndtr(z), prepend=0, append=0)
        # Summing by cells is exact but for those in which the two densities cross.
        crossing = excess[:-1] * excess[1:] < 0
        return float(abs(excess).sum() / 2), min(float(abs(np.diff(excess))[crossing].sum()), 1.0)

    def __repr__(self) -> str:
        evidence = f"off by {self.log_evidence_error:+.4g}"
        if self.exact_log_evidence is not None:
            evidence = f"{self.log_evidence:.6g}, exact {self.exact_log_evidence:.6g}: {evidence}"
        return (
            f"Laplace approximation over {', '.join(self.coordinates)}\n"
            f"  mean             {show(self.normal.mean().round(8))}\n"
            f"  sd               {show(self.sd.round(8))}\n"
            f"  total variation  {self.total_variation:.4f} ± {self.total_variation_error:.1g}\n"
            f"  log evidence     {evidence}"
        )


def _require_interior(chart: _Chart, mode: Array, height: float) -> None:
    """Raise if the density is higher at an end of some parameter's range than at the mode."""
    values, _ = chart.natural(mode[None])
    for name, law in chart.laws.items():
        for end in () if law.event_shape else law.support():
            moved = chart.free({**values, name: np.array([end])})
            if np.isfinite(moved).all() and chart.logpdf(moved)[0] > height + 1e-9:
                raise NoModeError("the density is highest on the boundary", moved[0])


def _in_components(posterior: object) -> list[Mapping[str, Array]]:
    """Return points in each component of a mixture,
    since its own draws can miss a light, narrow one.
    """
    if isinstance(posterior, MixtureModel):
        return [part.joint.rvs(50, rng=0) for part in posterior.components]
    return [{"x": posterior._peaks(50)[1]}] if isinstance(posterior, Mixture) else []


def laplace(
    model: ConjugateModel | Joint | Law, /, *, space: Space = "unconstrained", **data: Any
) -> Laplace:
    """Return the Laplace approximation of a posterior, or of a prior updated with `data`.

    In the unconstrained space, as samplers use it, bounded numbers become logs or logits,
    proportions log ratios, and covariances log-Cholesky factors. The Jacobian is included.
    """
    if space not in ("natural", "unconstrained"):
        raise ValueError(f"space must be 'natural' or 'unconstrained', but it is {space!r}")
    exact, posterior = None, model
    if isinstance(model, ConjugateModel):
        posterior = model.update(**data) if data else model
        joint = posterior.joint
    elif data:
        raise ValueError(f"data ({', '.join(data)}) need a model to update, but it is {model!r}")
    else:
        joint = model if isinstance(model, Joint) else Joint(x=model)
    with np.errstate(all="ignore"):
        chart = _Chart(joint, space)
        if (size := len(chart.labels)) > MAX_COORDINATES:
            raise ValueError(f"there must be at most {MAX_COORDINATES} coordinates, not {size}")
        rows = chart.free(chart.draws)
        # Draws that have underflowed, or nearly, have lost the digits that a density needs.
        tiny = [(abs(v) < 1e-300).reshape(len(v), -1) for v in chart.draws.values()]
        rows = rows[np.isfinite(rows).all(axis=1) & ~np.hstack(tiny).any(axis=1)]
        try:
            if not len(rows):
                raise NoModeError("every draw rounds onto the boundary")
            spread = np.subtract(*np.quantile(rows, [0.75, 0.25], axis=0))
            rows = np.concatenate([rows, *map(chart.free, _in_components(posterior))])
            start = rows[chart.logpdf(rows).argmax()]
            mode, cov = find_mode(chart.logpdf, start, scale=spread)
            height = chart.logpdf(mode[None])[0]
            _require_interior(chart, mode, height)
        except NoModeError as problem:
            where = f" (near {', '.join(chart.labels)} = {show(problem.point)})"
            advice = "; try space='unconstrained'" * (space == "natural")
            raise ValueError(
                f"the Laplace approximation needs a mode inside the support, but {problem}"
                f"{where * (problem.point is not None)}{advice}"
            ) from None
    if data and isinstance(model, ConjugateModel) and model.proper:
        exact = float(model.log_evidence(**data))
    normal = MultivariateNormal(mode, (cov + cov.T) / 2)
    return Laplace(space, normal, float(height - normal.logpdf(mode)), exact, chart)
