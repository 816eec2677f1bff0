"""What can be known of a posterior without a claim and without a sampler."""

from functools import cached_property

import numpy as np

from checks.conjugacy.conjugate import Derived, exact_posterior
from checks.core.arrays import Array, Points
from checks.model.density import Density
from checks.model.starts import STEPS, metropolis_warmup
from checks.numerics.quadrature import MAX_CONTINUOUS, Grid, grid_of, within_reach
from checks.posterior.improper import why_improper

OUT_OF_REACH = (
    "the model is not conjugate, and is beyond enumeration and quadrature "
    f"(up to {MAX_CONTINUOUS} continuous dimensions, with a few modes)"
)


class ReferencePosterior:
    """The exact posterior, a grid or nearby points, each worked out when first asked for."""

    def __init__(self, density: Density, rng: np.random.Generator) -> None:
        self.density, self.rng = density, rng

    @cached_property
    def derived(self) -> Derived | None:
        """The exact posterior, if the model is conjugate."""
        return exact_posterior(self.density, self.rng)

    @cached_property
    def grid(self) -> Grid | None:
        """The posterior on a grid, if it has few dimensions."""
        return grid_of(self.density, self._walkers) if within_reach(self.density) else None

    @cached_property
    def rough_grid(self) -> Grid | None:
        """A grid that is quick to make, and good enough to quote a few digits from."""
        if "grid" in vars(self) or not within_reach(self.density):
            return self.grid
        return grid_of(self.density, self._walkers, rough=True)

    @cached_property
    def improper(self) -> str | None:
        """Why the posterior does not exist, if it is found not to."""
        return None if self.derived else why_improper(self.density, self._walkers[0], self.rng)

    def draws(self, size: int) -> Points | None:
        """Draw from the exact posterior or else the grid, or return None if there is neither."""
        if self.derived:
            return self.derived.joint.rvs(size, rng=self.rng)
        return self.grid.draws(size, self.rng) if self.grid else None

    def nearby(self, size: int) -> Points:
        """Return points in the posterior or near it, which can be had for any model."""
        if self.derived:
            return self.derived.joint.rvs(size, rng=self.rng)
        return self.density.space.constrain(self._walkers)

    @cached_property
    def _walkers(self) -> Array:
        # A full conditional starts from a state that is already near its mass.
        return metropolis_warmup(
            self.density, self.rng, STEPS // 3 if self.density.conditional else STEPS
        )
