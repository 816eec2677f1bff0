"""Check that a transform is one to one, reaches every draw, and has the Jacobian that it states."""

import numpy as np

from checks.core.arrays import Array, describe
from checks.core.evidence import Check
from checks.distributions.components import IndependentComponents, on_edge
from checks.distributions.functions import Transform
from checks.findings.distributions import JACOBIAN_OFF_BY_CONSTANT

NAME = "transform"
_POINTS = 6
_STEP = 1e-4
_TOLERANCE = 1e-5
_WIDEST = 400
_FURTHER = (3, 6)
"""The points are also tried this many times further out, where a transform may be cut short."""
_FAR_TOLERANCE = 1e-2
"""Out there rounding can spoil two finite differences alike, so only a gross error counts."""


@np.errstate(all="ignore")
def check_transform(
    components: IndependentComponents, transform: Transform, rng: np.random.Generator
) -> Check:
    """Return the first fault that the transform shows, or else a check that passes."""
    draws = components.whole(components.pilot)
    free = rng.uniform(-2, 2, (_POINTS, *transform.forward(draws[:1]).shape[1:]))
    error: float = abs(transform.forward(transform.backward(free)) - free).max()
    if not error < 1e-4:
        return _failed(f"forward does not undo backward: it misses by up to {error:.2g}")
    if not transform.orders and (missed := unreached(components, transform)).any():
        example = describe({components.functions.name: components.pilot[missed][0].squeeze()})
        return _failed(
            f"the transform cannot reach {missed.mean():.2%} of the draws, such as {example}, "
            "so a sampler sees another distribution"
        )
    claimed = transform.log_jacobian(free).reshape(_POINTS, -1)
    if claimed.shape[1] not in np.cumprod((1, *free.shape[1:])):
        return _failed(f"log_jac_det has {claimed.shape[1]} terms for a shape of {free.shape[1:]}")
    if free[0].size > _WIDEST * claimed.shape[1]:
        message = f"a Jacobian of more than {_WIDEST} coordinates is not differentiated"
        return Check(name=NAME, passed=None, message=message)
    gap, noise = _gaps(transform, free)
    error, tolerance = float(abs(gap).max()), _TOLERANCE + 10 * noise.max()
    # Far out, the Jacobian of a vector is too ill-conditioned for its determinant to be estimated.
    if error <= tolerance and free[0].size == claimed.shape[1]:
        gap, noise = _gaps(transform, np.concatenate([free, *(by * free for by in _FURTHER)]))
        if len(wrong := gap[(noise < _TOLERANCE) & (abs(gap) > _FAR_TOLERANCE)]):
            gap, error = np.append(0, wrong), float(abs(wrong).max())
    code = ""
    if error <= tolerance:
        message = f"log_jac_det matches the derivative of backward to {tolerance:.0e}"
    elif np.ptp(gap) <= tolerance:
        message = f"log_jac_det is off by a constant, {gap.mean():+.4g}, which moves no posterior"
        code = JACOBIAN_OFF_BY_CONSTANT.name
    else:
        message = f"log_jac_det differs from the derivative of backward by up to {error:.3g}"
    passed = bool(error <= tolerance)
    return Check(
        name=NAME, passed=passed, message=message, error=error, tolerance=tolerance, code=code
    )


def _gaps(transform: Transform, free: Array) -> tuple[Array, Array]:
    """Return log_jac_det less its finite-difference estimate, and the error of that estimate."""
    claimed = transform.log_jacobian(free).reshape(len(free), -1)
    fine, rough = (_log_volumes(transform, free, claimed.shape[1], h) for h in (_STEP, 2 * _STEP))
    convention = abs(claimed - fine)[:, :_POINTS].max(axis=(1, 2)).argmin()
    return claimed - fine[convention], abs(fine - rough)[convention]


def _failed(message: str) -> Check:
    return Check(name=NAME, passed=False, message=message)


def unreached(components: IndependentComponents, transform: Transform) -> Array:
    """Return which components of the pilot draws do not come back from the unconstrained space."""
    values = components.pilot
    free = transform.forward(components.whole(values))
    back = components.cut(transform.backward(free))
    scale = abs(values).max(axis=2, keepdims=True) + np.median(abs(values), axis=0)
    missed = ~(abs(back - values) <= 1e-6 * scale + 1e-12).all(axis=2)
    logp = components.logp(values)
    atom, coarse = components.singular(values, logp)
    return np.asarray(missed & np.isfinite(logp) & ~coarse & ~atom & ~on_edge(values))


def _log_volumes(transform: Transform, free: Array, count: int, step: float) -> Array:
    """Return log |det| of backward by central differences, as (convention, point, component).

    A density on a surface is written either for its area, as ZeroSumNormal's is, or for its
    first free coordinates, as the Dirichlet's is. The two are the same for a square Jacobian.
    """
    flat = free.reshape(len(free), count, -1)

    def moved(shift: Array) -> Array:
        values = transform.backward((flat + shift).reshape(free.shape))
        return values.reshape(len(free), count, -1)

    shifts = step * np.eye(flat.shape[2])
    slopes = np.stack([(moved(s) - moved(-s)) / (2 * step) for s in shifts], axis=-1)
    area = np.log(abs(np.linalg.qr(slopes, mode="r").diagonal(axis1=-2, axis2=-1))).sum(axis=-1)
    if slopes.shape[-2] == slopes.shape[-1]:
        return np.asarray(area[None])
    chosen = _first_independent(slopes[0, 0])
    if len(chosen) < slopes.shape[-1]:
        return np.asarray(area[None])
    return np.stack([area, np.linalg.slogdet(slopes[:, :, chosen])[1]])


def _first_independent(matrix: Array) -> list[int]:
    """Return the rows that are no linear combination of the rows before them."""
    chosen: list[int] = []
    basis = np.empty((0, matrix.shape[1]))
    for index, row in enumerate(matrix):
        rest = row - basis.T @ (basis @ row)
        if np.linalg.norm(rest) > 1e-6 * np.linalg.norm(row) and len(chosen) < matrix.shape[1]:
            chosen.append(index)
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return chosen
