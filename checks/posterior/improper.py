"""Look for proof that a posterior has infinite mass. No finite search can show that it has not."""

from collections.abc import Iterator

import numpy as np

from checks.conjugacy.families import Variable
from checks.conjugacy.gaussian import Gaussian
from checks.core.arrays import Array, label, rows, take
from checks.model.density import ConditionalDensity, Density
from checks.model.starts import starts
from checks.numerics.line_scan import is_safe_magnitude
from checks.numerics.spacing import evenly_spaced

_NEAR = np.array([*range(12, 26, 2), 60.0, 100, 140, 180])
"""Steps for a transformed variable, which overflows or rounds onto its bound within these."""
_FAR = np.array([1e30, 1e50, 1e70])
_AXES = 24
"""Elements that are followed in any case, and again those whose mass seems to fall least."""
_WORK = 5_000_000
"""Elements that are screened, times data size."""
_FLAT_ELEMENTS = 200


@np.errstate(all="ignore")
def why_improper(density: Density, walker: Array, rng: np.random.Generator) -> str | None:
    """Say where the mass is infinite, if that is found. `walker` is a likely unconstrained row."""
    if density.space.whole.all():
        return None
    row = starts(density, rng)[0]
    where = next(_findings(density, row, walker, rng), None)
    return where and f"the posterior is improper: prior × likelihood has infinite mass {where}"


def _findings(
    density: Density, row: Array, walker: Array, rng: np.random.Generator
) -> Iterator[str]:
    """Yield each place found to have infinite mass, from the cheapest search to the dearest."""
    yield from _along_axes(density, row)
    model = density.model
    flat = [rv.name for rv in model.free_RVs if getattr(rv.owner.op, "name", "") == "flat"]
    if flat := [name for name in flat if name in density.names]:
        yield from _along_combinations(density, flat, row, walker, rng)
    if density.differentiable and (model.potentials or density.prior_sample is None):
        yield from _in_funnels(density, row)


def _along_axes(density: Density, row: Array) -> Iterator[str]:
    """Find elements over which the integral is infinite, with the rest at arbitrary values."""
    space = density.space
    places = np.flatnonzero(~space.whole & ~space.angles)
    names = {int(place): name for name, columns in space.columns.items() for place in columns}
    if len(places) > _AXES:
        places = np.union1d(evenly_spaced(places, _AXES), _slowest_to_fall(density, row, places))
    for place in places.tolist():
        axis, name = np.arange(len(row)) == place, names[place]
        for sign in (-1, 1):
            if (end := _end_of_level_ray(density, row * ~axis, sign * axis)) is not None:
                values = space.constrain(end[None])[name][0]
                if values.size != len(space.columns[name]):
                    yield f"at an edge of the range of {name}"
                    continue
                index = np.unravel_index(place - space.columns[name][0], values.shape)
                yield f"as {label(name, map(int, index))} goes to {_limit(values[index])}"


def _slowest_to_fall(density: Density, row: Array, places: Array) -> Array:
    """Screen many elements at two far steps each way, and return those whose mass falls least."""
    places = evenly_spaced(places, max(_AXES, _WORK // 8 // max(len(row), density.data_size)))
    steps = np.outer([-1, 1], [*_NEAR[3:5], *_FAR[:2]])
    rays = np.tile(row, (len(places), *steps.shape, 1))
    rays[np.arange(len(places)), ..., places] = steps
    flat = rays.reshape(-1, len(row))
    held = is_safe_magnitude(density, density.space.constrain(flat))
    heights = np.full(len(flat), np.nan)
    heights[held] = density.unconstrained(flat[held]) if held.any() else []
    near, far = np.moveaxis(np.diff(heights.reshape(len(places), 2, 2, 2))[..., 0], -1, 0)
    untransformed = held.reshape(len(places), 2, 4)[..., -1]
    rises = np.where(untransformed, far + np.log(_FAR[1] / _FAR[0]), near)
    return np.asarray(places[np.argsort(-np.fmax(*rises.T))[:_AXES]])


def _end_of_level_ray(density: Density, origin: Array, direction: Array) -> Array | None:
    """Follow a ray as far as floats allow. Return its end if the mass has stopped falling."""
    steps = np.concatenate([_NEAR, _FAR])
    ray = origin + steps[:, None] * direction
    points = density.space.constrain(ray)
    slip = abs(density.space.unconstrain(points) - ray).max(axis=1)
    held = np.flatnonzero(is_safe_magnitude(density, points) & (slip < 1e-6 + 1e-12 * steps))[-3:]
    if len(held) < 3:
        return None
    steps, heights = steps[held], density.unconstrained(ray[held])
    noise = 1e-10 + 1e-13 * abs(heights).max()
    if steps[0] == _FAR[0]:  # An untransformed variable: its mass in each factor of e.
        steps, heights = np.log(steps), heights + np.log(steps)
    else:
        noise += 10 * slip[held].max()
    slopes = np.diff(heights) / np.diff(steps)
    level = noise < 1e-4 and heights[2] > heights[1] - noise and abs(slopes[1] - slopes[0]) < 1e-4
    return ray[held[-1]] if level else None


def _along_combinations(
    density: Density, names: list[str], row: Array, walker: Array, rng: np.random.Generator
) -> Iterator[str]:
    """Find flat-prior coefficients that separate the data, or that the data cannot tell apart."""
    space = density.space
    places = np.concatenate([space.columns[name] for name in names])
    own, listed = np.isin(np.arange(len(row)), places), ", ".join(names)
    direction = own * walker / abs(walker[places]).max()
    if _end_of_level_ray(density, row, direction) is not None:
        yield f"as {listed} grow{'s' if len(names) == 1 else ''}, under a flat prior"
    if not (density.differentiable and 1 < len(places) <= _FLAT_ELEMENTS):
        return
    # Every gradient is at right angles to a direction in which the density is constant.
    near = row + own * rng.normal(size=(2 * len(places), len(row)))
    gradient = density.gradient(space.constrain(near))
    slopes = np.hstack([rows(gradient[name]) for name in names])
    scales = abs(slopes).max(axis=0)
    if np.isfinite(slopes).all() and scales.all():
        direction = np.zeros(len(row))
        direction[places] = np.linalg.svd(slopes / scales)[2][-1] / scales
        steps = np.array([0, 1e3, 1e6])[:, None] * direction / abs(direction).max()
        if np.ptp(density.unconstrained(row + steps)) < 1e-4:
            yield f"along a combination of {listed} that the data say nothing of"


def _in_funnels(density: Density, row: Array) -> Iterator[str]:
    """Find a scale whose mass stops falling once the normals under it are integrated out."""
    space = density.space
    state = take(space.constrain(row[None]), 0)
    continuous = [name for name in density.names if name not in space.discrete]
    real = [
        name for name in continuous if Variable(ConditionalDensity(density, [name], state)).is_real
    ]
    scales = [name for name in continuous if name not in real and not space.shapes[name]]

    def integrated(name: str, value: float) -> tuple[float, Array]:
        moved = row.copy()
        moved[space.columns[name]] = value
        point = take(space.constrain(moved[None]), 0)
        normal = Gaussian(ConditionalDensity(density, real, point))
        point |= normal.points(normal.mean)
        sds = normal.factor if normal.factor.ndim == 1 else np.diag(normal.factor)
        at = space.unconstrain({key: values[None] for key, values in point.items()})
        return density.unconstrained(at)[0] + np.log(sds).sum(), point[name]

    for name in scales if real else ():
        for sign in (-1, 1):
            try:
                (first, _), (second, _), (third, end) = (
                    integrated(name, sign * value) for value in (9, 10.5, 12)
                )
            except ValueError, np.linalg.LinAlgError:
                continue  # They are not normal.
            if abs(third - second) < min(1e-4, 1e-7 + abs(second - first) / 3):
                limit = "∞" if end > 1e4 else f"{round(float(end), 3):g}"
                yield f"as {name} goes to {limit}, with {', '.join(real)} integrated out"


def _limit(value: float) -> str:
    """Print the value that an element tends to."""
    if abs(value) > 1e25:
        return "∞" if value > 0 else "−∞"
    return f"{round(float(value), 4) + 0.0:g}"
