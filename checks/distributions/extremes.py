"""A test for rare draws that lie far beyond the tails of the density.

Scores are bounded, so the other tests forgive one draw in 2,000 that lands a million sds out. Pull
a draw x towards a fixed centre c, to y = c + λ(x − c). By a change of variables, λᵈ p(y) / p(x)
has a mean of at most 1 if x follows p, whatever the constant of p. By Markov's inequality it then
exceeds t with a chance of at most 1 / t.
"""

import numpy as np

from checks.core.arrays import Array, describe
from checks.core.evidence import FitTest
from checks.distributions.components import IndependentComponents

_FACTORS = np.array([0.3, 1e-2, 1e-4, 1e-8, 1e-12])
"""The values of λ. A light tail gives the most evidence at the first, a power law at the last."""


class Extremes:
    """The strongest evidence so far that some draw is too far out."""

    def __init__(self, components: IndependentComponents, pilot_logp: Array) -> None:
        self._components = components
        # A pilot draw of middling density is typical, and lies on any surface that holds the draws.
        middle = pilot_logp.argsort(axis=0)[len(pilot_logp) // 2]
        self._centre = components.pilot[middle, np.arange(components.count)]
        self._tried, self._log_ratio, self._example = 0, -np.inf, ""

    @np.errstate(all="ignore")
    def add(self, values: Array, logp: Array) -> None:
        """Try each component's least likely draw. A draw with a `logp` of inf is passed over."""
        components, factors = self._components, _FACTORS[:, None]
        worst = logp.argmin(axis=0), np.arange(components.count)
        pulled = self._centre + factors[..., None] * (values[worst] - self._centre)
        if components.discrete:  # Up to 1 + 1 / λ whole numbers are rounded onto each.
            pulled, factors = pulled.round(), factors / (1 + factors)
        there = components.logp(pulled)
        ratios = there - logp[worst] + components.width * np.log(factors)
        usable = np.isfinite(ratios) & ~np.logical_or(*components.singular(pulled, there))
        best = np.where(usable, ratios, -np.inf).max(axis=0)
        self._tried += logp.size * len(_FACTORS)
        if best.max() > self._log_ratio:
            place = int(best.argmax())
            draw = describe({components.name_of(place): values[worst][place].squeeze()})
            self._log_ratio, self._example = (
                best.max(),
                f"{draw}, where logp is {logp[worst][place]:.3g}",
            )

    def test(self) -> FitTest:
        """Return the test of the most extreme draw, allowing for all that were made."""
        return FitTest(
            quantity=self._components.functions.name,
            aspect="extremes",
            p_value=np.exp(min(0.0, np.log(self._tried) - self._log_ratio)),
            finding=f"a draw lies far beyond the tails of logp: {self._example}",
        )
