"""A claim in the one form that draws are held to."""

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
    """A claimed law of something that follows from the parameters, and the model's own values."""

    name: str
    law: Law
    draw: Callable[[Points, np.random.Generator], Array]
    """One value for each point."""
    independent: bool = True
    """False if a batch of laws claims only the marginal of each element."""
    replicates: str | None = None
    """The variable that it is a new value of. None for a Deterministic."""


@dataclass(frozen=True)
class Claim:
    """A joint law, marginal laws and predictions. Any of them may be missing."""

    joint: Joint | None
    marginals: Mapping[str, Law] = field(default_factory=dict)
    predictions: Sequence[Prediction] = ()

    @property
    def drawable(self) -> Joint:
        """A law to draw from. Where only marginals are claimed, independent ones will do."""
        return self.joint or independent(self.marginals)

    @property
    def shapes(self) -> dict[str, Shape]:
        """The shape of each variable."""
        return {name: np.shape(value) for name, value in self.drawable.rvs(rng=0).items()}
