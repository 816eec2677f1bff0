"""Integrate a density of a few dimensions that is costly to evaluate, at few points.

The rule is that of `quadrature`: trapezoids on whitened axes that sinh has stretched. Here the
nodes spread out from the mode and some other seeds, and stop where the mass does.
"""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
from scipy import optimize, special

from checks.core.arrays import Array
from checks.core.progress import progress

type Node = tuple[int, ...]

_FIRST_STEP = 0.4
_BUDGET = 4000
"""The most evaluations of the density."""
_GOAL = {1: 1e-6, 2: 1e-3, 3: 1e-2}
"""By dimension, the gap to the rule of twice the step at which the step is no longer halved."""
_NEGLIGIBLE = 22.0
"""A node whose log mass is this far below the greatest has no neighbour worth a visit."""
_SCAN = np.arange(-7.0, 7.5)
"""Where each axis is seeded, in sinh⁻¹ of sds, in case another mode lies along it."""
_UNKNOWN = 100
"""A node at which the density cannot be had is put at this many times its neighbour's mass."""


@np.errstate(all="ignore")
def log_integral(logp: Callable[[Array], float], seeds: Array) -> tuple[float, float] | None:
    """Return the log of the integral of exp(logp), with a generous bound on its error.

    `seeds` are rows in or near the mass. `logp` may be NaN where it is unknown. The result is
    None if the density has no clear mode, or needs too many nodes.
    """
    dim = seeds.shape[1]

    def depth(x: Array) -> float:
        return float(np.nan_to_num(-logp(x), nan=np.inf, posinf=np.inf))

    start = min(seeds, key=depth)
    simplex = start + np.vstack([np.zeros(dim), np.eye(dim)])
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": 1e-3, "maxfev": 60 * dim}
    mode = optimize.minimize(depth, start, method="Nelder-Mead", options=options).x
    if (frame := _frame(depth, mode)) is None:
        return None
    places = np.arcsinh(np.linalg.solve(frame, (seeds - mode).T).T)
    places = np.vstack([np.zeros(dim), places, *(np.outer(_SCAN, axis) for axis in np.eye(dim))])

    step, best, masses = _FIRST_STEP, None, dict[Node, float]()
    nodes = [tuple(node) for node in np.round(places / step).astype(int).tolist()]
    with progress("Integrating the posterior", _BUDGET) as advance:

        def log_mass(t: Array) -> float:
            advance()
            return float(logp(mode + frame @ np.sinh(t)) + np.log(np.cosh(t)).sum())

        while _fill(masses, nodes, log_mass, step):
            total, gap, lost = _sum(masses)
            best = total + dim * np.log(step) + np.linalg.slogdet(frame)[1], gap + lost + 1e-8
            # A finer step does not recover the mass of a region where the density is unknown.
            if gap < max(_GOAL[dim], lost) or len(masses) * 2**dim > 1.5 * _BUDGET:
                break
            step, masses = step / 2, {tuple(2 * i for i in at): v for at, v in masses.items()}
            nodes = list(masses)
    return best


def _frame(depth: Callable[[Array], float], mode: Array) -> Array | None:
    """Return axes of about one sd each, from second differences at the mode."""
    least, widths = depth(mode), np.ones(len(mode))
    for place, axis in enumerate(np.eye(len(mode))):
        for _ in range(6):
            step = widths[place] * axis
            rise = depth(mode + step) + depth(mode - step) - 2 * least
            if 0.5 < rise < 2:
                break
            widths[place] *= np.clip(np.nan_to_num(rise**-0.5, nan=4), 0.03, 4)
    axes = np.diag(widths) / 2

    def bend(a: Array, b: Array) -> float:
        return sum(s * r * depth(mode + s * a + r * b) for s, r in product((1, -1), repeat=2))

    curvature = np.array([[bend(a, b) for b in axes] for a in axes])
    if not (np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0):
        return None
    return np.asarray(widths[:, None] * np.linalg.cholesky(np.linalg.inv(curvature)))


def _fill(
    masses: dict[Node, float], nodes: list[Node], log_mass: Callable[[Array], float], step: float
) -> bool:
    """Visit the nodes, and the neighbours of each that has mass. Return False if over budget."""
    top, queue, seen = -np.inf, list(dict.fromkeys(nodes)), set(nodes)
    for node in queue:
        if node not in masses:
            if len(masses) >= _BUDGET:
                return False
            masses[node] = log_mass(step * np.array(node))
        top = np.fmax(top, masses[node])
        if masses[node] > top - _NEGLIGIBLE:
            new = [other for other in _neighbours(node) if other not in seen]
            seen.update(new)
            queue += new
    return True


def _sum(masses: dict[Node, float]) -> tuple[float, float, float]:
    """Return the log of the nodes' total mass, and two relative errors of it.

    They are how far the coarser rules are from it, and the most that unknown nodes may hold.
    """
    known = {node: mass for node, mass in masses.items() if mass < np.inf}
    nodes, logs = np.array(list(known)), np.array(list(known.values()))
    weights, dim = special.softmax(logs), nodes.shape[1]
    coarse = np.bincount((nodes % 2) @ 2 ** np.arange(dim), weights, minlength=2**dim) * 2**dim
    beside = {other for node in masses.keys() - known.keys() for other in _neighbours(node)}
    lost = _UNKNOWN * weights @ [node in beside for node in known]
    return float(special.logsumexp(logs)), float(abs(coarse - 1).max()), float(lost)


def _neighbours(node: Node) -> Iterable[Node]:
    for axis, step in product(range(len(node)), (-1, 1)):
        yield (*node[:axis], node[axis] + step, *node[axis + 1 :])
