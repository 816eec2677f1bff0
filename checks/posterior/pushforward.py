"""Work out the distribution of a Deterministic from the derived posterior of the free variables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from checks.claims.laws import element_law
from checks.conjugacy.conjugate import Derived
from checks.conjugacy.gaussian import MAX_CORRELATED, Gaussian, triangular
from checks.core.arrays import Array, Points, rows
from checks.interpreter.rewrites import simplified
from checks.model.density import ConditionalDensity, Density
from checks.model.elementwise import elementwise_source
from checks.model.variables import given_parameters, reads
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.spread import Spread

_STEP = 2.0**20
"""In sds. So long a step loses none of a slope's digits to the mean."""
_REACH = 6.5
_NODES, _NODES_FOR_STEPS = 801, 16_001
_VALUES = 2_000_000
_DRAWS = (2000, 100_000)


@dataclass(frozen=True)
class Nodes:
    """Weighted points, at which each element has its own marginal distribution."""

    points: Points
    weights: Array
    method: str = "quadrature"

    def mean(self, values: Array) -> tuple[float, float]:
        """Return the mean, and its error: the gap to a rule with every other node."""
        mean = float(self.weights @ values)
        return mean, abs(mean - np.average(values[::2], weights=self.weights[::2])) + 1e-9


class Sampled:
    """Independent exact draws, used like a grid."""

    def __init__(self, derived: Derived, dim: int, rng: np.random.Generator) -> None:
        size = int(np.clip(_VALUES // dim, *_DRAWS))
        self.points = derived.joint.rvs(size, rng=rng)
        self.weights, self.method = np.full(size, 1 / size), f"{size:,} exact draws"

    def mean(self, values: Array) -> tuple[float, float]:
        """Return the mean and its error, scaled to give a tolerance of seven standard errors."""
        size = len(values)
        return float(values.mean()), 1.75 * (values.std() / np.sqrt(size) + 4 / size)


def quantile_nodes(name: str, density: Density, derived: Derived, steps: bool) -> Nodes | None:
    """Place nodes for a Deterministic whose elements each follow one element of a variable.

    Any other gets None. `steps` is true if it is discrete, which takes more nodes.
    """
    variable = density.model[name]
    read = reads(variable, density.model)
    if len(read) != 1 or (elements := element_law(derived[parent := read.pop()])) is None:
        return None
    (output,) = simplified([given_parameters(density, variable)])
    value = density.space.values[density.names.index(parent)]
    if value.ndim and elementwise_source(output, value) is None:
        return None
    size = _NODES_FOR_STEPS if steps and density.space.dim * _NODES_FOR_STEPS < _VALUES else _NODES
    z = np.linspace(-_REACH, _REACH, size)
    levels = special.ndtr(z).reshape(-1, *[1] * value.ndim)
    points = _repeated(derived.joint.rvs(rng=0), size) | {parent: elements.ppf(levels)}
    return Nodes(points, special.softmax(-(z**2) / 2))


@np.errstate(all="ignore")
def affine_law(
    name: str, values: Callable[[Points], Array], density: Density, derived: Derived, whole: bool
) -> Law | None:
    """Return the distribution of a Deterministic that is affine in normal or Student variables.

    It is the distribution of the whole vector if `whole`, and else of each element.
    """
    laws = {key: element_law(derived[key]) for key in density.names}
    real = {key: law for key, law in laws.items() if isinstance(law, Normal | StudentT)}
    if not reads(density.model[name], density.model) <= set(real) or not real:
        return None
    shapes = density.space.shapes
    df, loc, scale = np.concatenate([_student(law, shapes[key]) for key, law in real.items()], 1)
    scales = sum(np.prod(shapes[key]) for key in density.names if key not in real)
    if np.ptp(1 / df) or (np.isfinite(df[0]) and scales != 1) or len(loc) > MAX_CORRELATED:
        return None
    state = derived.joint.rvs(rng=0)
    gaussian = Gaussian(ConditionalDensity(density, list(real), state))
    factor = gaussian.matrix * (scale / gaussian.sds)[:, None]
    # A step along each axis gives the slopes, and random trials test that they are all there is.
    trials = (
        np.random.default_rng(0).normal(size=(32, len(loc))) * np.geomspace(0.1, 100, 32)[:, None]
    )
    z = np.vstack([np.zeros(len(loc)), _STEP * np.eye(len(loc)), trials])
    found = values(_repeated(state, len(z)) | gaussian.points(loc + z @ factor.T))
    moves = rows(found - found[0])
    slopes, seen = moves[1 : -len(trials)] / _STEP, moves[-len(trials) :]
    sds = np.linalg.norm(slopes, axis=0)
    room = 1e-8 * sds + 1e-13 * abs(found[0].ravel())
    if not (sds.all() and np.isfinite(room).all() and (abs(trials @ slopes - seen) <= room).all()):
        return None
    if not whole:
        spread = sds.reshape(found.shape[1:])
        return Normal(found[0], spread) if np.isinf(df[0]) else StudentT(df[0], found[0], spread)
    if found.ndim != 2 or np.linalg.matrix_rank(slopes / sds) < len(sds):
        return None
    cov = Spread(triangular(slopes.T))
    return (
        MultivariateNormal(found[0], cov)
        if np.isinf(df[0])
        else MultivariateT(df[0], found[0], cov)
    )


def _student(law: Normal | StudentT, shape: tuple[int, ...]) -> Array:
    """Return the degrees of freedom, centre and scale of each element, as three rows."""
    parts = (np.inf, law.mean(), law.std()) if isinstance(law, Normal) else law.params.values()
    return np.stack([np.broadcast_to(part, shape).ravel() for part in parts])


def _repeated(point: Points, size: int) -> Points:
    return {name: np.broadcast_to(value, (size, *np.shape(value))) for name, value in point.items()}
