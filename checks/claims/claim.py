"""The form of a claim that draws are tested against."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from checks.claims.laws import independent
from checks.core.arrays import Array, Points
from closed_form.arrays import Shape
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law


@dataclass(frozen=True)
class Prediction:
    """The claimed distribution of a quantity that the model derives from its parameters."""

    name: str
    law: Law
    draw: Callable[[Points, np.random.Generator], Array]
    """A function that gives the model's own value of the quantity at each point."""
    independent: bool = True
    """Whether the elements are claimed to be independent, and not only their marginals."""
    replicates: str | None = None
    """The observed variable that this is a new value of, or None for a Deterministic."""


@dataclass(frozen=True)
class Claim:
    """A joint distribution, marginal distributions and predictions, any of which may be missing."""

    joint: Joint | None
    marginals: Mapping[str, Law] = field(default_factory=dict)
    predictions: Sequence[Prediction] = ()

    @property
    def drawable(self) -> Joint:
        """The joint distribution to draw from, or else the marginals taken as independent."""
        return self.joint or independent(self.marginals)

    @property
    def shapes(self) -> dict[str, Shape]:
        """The shape of each variable."""
        return {name: np.shape(value) for name, value in self.drawable.rvs(rng=0).items()}
