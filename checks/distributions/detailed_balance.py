"""Test draws against a density: a Metropolis kernel made from it must leave them invariant."""

import numpy as np

from checks.core.arrays import Array, describe, rows
from checks.core.evidence import GoodnessOfFitResult
from checks.core.sequential import Experiment
from checks.distributions.atoms import Atoms
from checks.distributions.components import IndependentComponents
from checks.distributions.extremes import Extremes
from checks.distributions.metropolis_kernel import MetropolisKernel
from checks.distributions.reversibility import ReversibilityTest

_BATCH = 200_000
"""The array elements that are handled at a time, which bounds memory."""


class ImpossibleDraws(Exception):
    """Some draws lie where logp is not finite."""


class DetailedBalanceTest(Experiment):
    """An experiment that moves each draw by the kernel, and compares start and end."""

    def __init__(self, kernel: MetropolisKernel, rng: np.random.Generator) -> None:
        self._rng = rng
        self.kernel, self.components = kernel, kernel.components
        pilot = self.components.pilot
        logp = self.components.logp(pilot)
        self._still(pilot, logp)
        name, labels = self.components.functions.name, self.components.labels
        self._atoms, self._extremes = Atoms(self.components), Extremes(self.components, logp)
        on_atom = np.repeat(self._atoms.in_pilot, self.components.width, axis=1)
        self._reversal = ReversibilityTest(name, labels, _with_logp(pilot, logp), on_atom)

    @property
    def size(self) -> int:
        return self._reversal.pairs

    def extend(self, total: int) -> None:
        """Go on to `total` draws. Raises `ImpossibleDraws` if logp rules one out."""
        components, rng, count = self.components, self._rng, total - self.size
        batch = max(1, _BATCH // components.functions.size)
        for done in range(0, count, batch):
            start = components.draw(min(batch, count - done), rng)
            logp = components.logp(start)
            still = self._still(start, logp)
            self._extremes.add(start, np.where(still, np.inf, logp))
            end, last = self.kernel(start, logp, rng)
            # A pair is undone if either end is singular, which keeps the two ends exchangeable.
            still |= np.logical_or(*components.singular(end, last))
            end, last = np.where(still[..., None], start, end), np.where(still, logp, last)
            self._reversal.add(_with_logp(start, logp), _with_logp(end, last))
            self._atoms.add(start)

    def test(self, level: float) -> GoodnessOfFitResult:
        return self._reversal.fit(level, [*self._atoms.tests(), self._extremes.test()])

    def _still(self, values: Array, logp: Array) -> Array:
        """Return which values the kernel cannot move, or raise if logp rules one out."""
        atom, coarse = self.components.singular(values, logp)
        if (impossible := ~np.isfinite(logp) & ~coarse).any():
            raise ImpossibleDraws(_impossible(self.components, values, impossible))
        return np.asarray(atom | coarse)


def _impossible(components: IndependentComponents, values: Array, where: Array) -> str:
    point, component = np.argwhere(where)[0]
    name = components.name_of(component)
    return f"logp is not finite at {where.sum():,} of {where.size:,} draws, such as " + describe(
        {name: values[point, component].squeeze()}
    )


def _with_logp(values: Array, logp: Array) -> Array:
    """Return the values as rows, with their total log density as a last column."""
    return np.column_stack([rows(values), np.where(np.isfinite(logp), logp, 0).sum(axis=1)])
