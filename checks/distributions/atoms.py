"""Test the point masses of a continuous distribution, such as a censored variable's bounds."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from checks.core.arrays import Array
from checks.core.evidence import FitTest
from checks.distributions.components import IndependentComponents
from checks.distributions.reversibility import SINGLY

_MOST = 4


class Atoms:
    """The counts of draws on each component's first few point masses."""

    def __init__(self, components: IndependentComponents) -> None:
        self.components = components
        pilot = components.pilot
        on_atom = components.singular(pilot, components.logp(pilot))[0] & (components.width == 1)
        left = np.where(on_atom, pilot[..., 0], np.inf)
        places: list[Array] = []
        while len(places) < _MOST and np.isfinite(left).any():
            places.append(left.min(axis=0))
            left = np.where(left == places[-1], np.inf, left)
        self._places = np.reshape(places, (len(places), components.count))
        """The points, by atom and component, with inf where a component has no more."""
        self.in_pilot = (pilot[:, None, :, 0] == self._places).any(axis=1)
        self._hits: Array = np.zeros(self._places.shape)
        self._draws = 0

    def add(self, values: Array) -> None:
        """Count a batch of draws."""
        self._hits += (values[:, None, :, 0] == self._places).sum(axis=0)
        self._draws += len(values)

    def tests(self) -> Iterator[FitTest]:
        """Yield a binomial test of each count against the mass that logp gives that point."""
        components = self.components
        for places, hits in zip(self._places, self._hits, strict=True):
            (there,) = np.nonzero(np.isfinite(places))
            values = np.where(np.isfinite(places), places, components.pilot[0, :, 0])
            mass = np.exp(components.logp(values[None, :, None])[0])
            for component in there if components.count <= SINGLY else ():
                at = f"{places[component]:.6g}"
                yield self._test(
                    components.labels[component], at, hits[[component]], mass[[component]]
                )
            if components.count > 1:
                yield self._test(
                    f"all of {components.functions.name}", "an atom", hits[there], mass[there]
                )

    def _test(self, quantity: str, at: str, hits: Array, mass: Array) -> FitTest:
        """Test a count. The binomial tail also bounds that of unequal trials (Hoeffding 1956)."""
        trials, count = self._draws * len(hits), hits.sum()
        law = stats.binom(trials, min(1.0, mass.mean()))
        return FitTest(
            quantity=quantity,
            aspect="atoms",
            p_value=min(1.0, 2 * min(law.cdf(count), law.sf(count - 1))),
            finding=f"{count / trials:.2%} of the draws are exactly {at}, to which logp gives "
            f"a probability of {mass.mean():.2%}",
        )
