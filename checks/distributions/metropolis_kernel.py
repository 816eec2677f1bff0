"""A Metropolis kernel made from a density, which leaves that density's draws invariant."""

import numpy as np

from checks.core.arrays import Array
from checks.distributions.components import IndependentComponents
from checks.distributions.functions import Transform

_ALONG_AN_AXIS = 0.25
_LONG = 8
"""A longer vector also moves along its main directions, where all its elements move together."""
_DIRECTIONS = 4


class MetropolisKernel:
    """A kernel that moves each component alone, in the unconstrained space if there is one.

    Most proposals add the difference of two pilot draws (ter Braak 2006). That is symmetric, has
    the distribution's own scale and correlations, jumps between modes, and keeps integers whole and
    sums fixed. The rest move along one axis, and so reach places that the draws miss.
    """

    def __init__(self, components: IndependentComponents, transform: Transform | None) -> None:
        self.components = components
        if transform is not None:
            with np.errstate(all="ignore"):
                free = transform.forward(components.whole(components.pilot[:1]))
                self._free_shape, terms = free.shape[1:], transform.log_jacobian(free)
            transform = transform if terms.size == components.count else None
        self.transform = transform
        self._pilot = pilot = self.unconstrain(components.pilot)
        self.width: int = pilot.shape[2]
        self.steps = 4 if self.width == 1 else 12
        with np.errstate(all="ignore"):
            spread = np.nan_to_num(abs(np.diff(pilot, axis=0)), posinf=0)
            typical = np.median(spread, axis=0)
            self._scale = np.where(typical > 0, typical, spread.mean(axis=0))
            self._scale[self._scale == 0] = 1
            sums = pilot.sum(axis=2)
        long = self.width > _LONG and not components.discrete
        self._directions = _main_directions(pilot, self._scale) if long else None
        self._fixed_sum = self.width > 1 and np.allclose(sums, sums[0], atol=1e-9, rtol=1e-9)
        matrices = components.whole(components.pilot)
        square = matrices.ndim > 2 and matrices.shape[-1] == matrices.shape[-2] > 1
        self._symmetric = transform is None and square and np.allclose(matrices, matrices.mT)

    @property
    def on_a_surface(self) -> bool:
        """Whether the draws fill fewer dimensions than the kernel moves in."""
        return self._fixed_sum or self._symmetric

    @np.errstate(all="ignore")
    def unconstrain(self, values: Array) -> Array:
        """Return the values in the space in which the kernel moves."""
        if self.transform is None:
            return values
        return self.components.cut(self.transform.forward(self.components.whole(values)))

    @np.errstate(all="ignore")
    def density(self, free: Array) -> tuple[Array, Array, Array]:
        """Return the natural values, their logp, and that plus the log Jacobian."""
        if self.transform is None:
            logp = self.components.logp(free)
            return free, logp, logp
        shaped = free.reshape(len(free), *self._free_shape)
        values = self.components.cut(self.transform.backward(shaped))
        logp = self.components.logp(values)
        return values, logp, logp + self.transform.log_jacobian(shaped).reshape(logp.shape)

    @np.errstate(all="ignore")
    def __call__(self, values: Array, logp: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the end and its logp. Start and end are exchangeable if logp is right."""
        free = self.unconstrain(values)
        height = self.density(free)[2] if self.transform else logp
        for _ in range(self.steps):
            proposal = free + self._increments(len(free), rng)
            there, its_logp, its_height = self.density(proposal)
            taken = (-rng.standard_exponential(logp.shape) < its_height - height) & np.isfinite(
                its_height + height
            )
            taken &= (proposal != free).any(axis=2)
            free = np.where(taken[..., None], proposal, free)
            values = np.where(taken[..., None], there, values)
            logp, height = np.where(taken, its_logp, logp), np.where(taken, its_height, height)
        return values, logp

    def _increments(self, count: int, rng: np.random.Generator) -> Array:
        """Draw a symmetric proposal step for each component of each point."""
        components, width = np.arange(self.components.count), self.width
        shape = (count, len(components))
        one, other = rng.integers(len(self._pilot), size=(2, *shape))
        steps = np.nan_to_num(
            self._pilot[one, components] - self._pilot[other, components], posinf=0, neginf=0
        )
        if not self.components.discrete:
            best = 2.38 / np.sqrt(2 * width)
            steps *= rng.choice([1, best, best, best, best / 2, best / 5], (*shape, 1))
        if self._directions is not None:
            row, component = np.nonzero(rng.random(shape) < 0.4)
            which = rng.integers(self._directions.shape[1], size=len(row))
            steps[row, component] = self._directions[component, which] * rng.normal(
                0, 1.7, (len(row), 1)
            )
        if self._symmetric:
            return np.asarray(steps)
        share = 0.6 if self.components.discrete and width > 1 else _ALONG_AN_AXIS
        row, component = np.nonzero(rng.random(shape) < share)
        axis = rng.integers(width, size=len(row))
        size = self._scale[component, axis] * rng.standard_normal(len(row))
        if self.components.discrete:
            size = np.sign(size) * np.ceil(abs(size))
        steps[row, component] = 0
        steps[row, component, axis] = size
        if self._fixed_sum:
            steps[row, component, (axis + rng.integers(1, width, size=len(row))) % width] = -size
        return np.asarray(steps)


def _main_directions(pilot: Array, scale: Array) -> Array:
    """Return steps of one sd along the first principal axes, and along the sum.

    The result has the shape (component, direction, coordinate).
    """
    centred = np.nan_to_num(pilot - np.median(pilot, axis=0), posinf=0, neginf=0)
    z = (centred / scale).clip(-5, 5).swapaxes(0, 1)
    z = z - z.mean(axis=1, keepdims=True)
    principal = np.linalg.svd(z, full_matrices=False)[0][..., :_DIRECTIONS]
    total = z.sum(axis=2, keepdims=True)
    total /= np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-300)
    weights = np.concatenate([principal, total], axis=2) / np.sqrt(len(pilot))
    # Outliers are left out. Weights that sum to zero keep a direction on the draws' surface.
    inside = (abs(centred / scale) < 20).all(axis=2).T[..., None]
    weights = (
        weights - (weights * inside).sum(1, keepdims=True) / inside.sum(1, keepdims=True).clip(1)
    ) * inside
    return np.asarray(weights.mT @ centred.swapaxes(0, 1))
