"""Put the fits of single variables together into a candidate for the joint posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from checks.claims.laws import Factors
from checks.conjugacy.families import Variable, fit
from checks.conjugacy.gaussian import Gaussian
from checks.conjugacy.kronecker import Kronecker
from checks.core.arrays import Array, Points
from checks.model.density import ConditionalDensity, Density
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.wishart import InverseWishart, Wishart


@dataclass(frozen=True)
class Candidate:
    """A fitted posterior: the joint distribution, and each variable's marginal."""

    joint: Joint
    marginals: dict[str, Law]


class _Normal(NamedTuple):
    """A real variable's distribution given its `parents`, and its marginal distribution."""

    factor: Law | Callable[..., Law]
    parents: list[str]
    marginal: Law


@np.errstate(all="ignore")
def assemble(density: Density, state: Points) -> Candidate | None:
    """Return a posterior fitted around `state`, or None if a variable is in no known family.

    The bounded variables are taken as independent, and the real ones as jointly normal with a
    spread that the bounded ones may scale.
    This raises `ValueError` or `LinAlgError` if the fitted parameters are out of range.
    """
    real = [
        name
        for name in density.names
        if Variable(ConditionalDensity(density, [name], state)).is_real
    ]
    if real:
        gaussian = Gaussian(ConditionalDensity(density, real, state))
        state = state | gaussian.points(gaussian.mean)
    laws: dict[str, Any] = {}
    for name in [name for name in density.names if name not in real]:
        laws[name] = fit(Variable(ConditionalDensity(density, [name], state)))
        if laws[name] is None:
            return None
    if not real:
        return Candidate(Factors(laws, {}), laws)
    normal: dict[str, _Normal] = {}
    for name in [name for name, law in laws.items() if isinstance(law, Wishart | InverseWishart)]:
        under = Kronecker(gaussian, name, laws[name], state)
        laws[name] = under.law
        normal |= {k: _Normal(*under.conditional(k), under.marginal(k)) for k in under.tables}
    scales = _Scales(gaussian, laws, state)
    laws |= scales.marginals()
    for name in [name for name in real if name not in normal]:
        normal[name] = scales.laws_of(name)
    return Candidate(
        Factors(
            laws | {name: normal[name].factor for name in real},
            {name: normal[name].parents for name in real},
        ),
        {name: laws[name] if name in laws else normal[name].marginal for name in density.names},
    )


class _Scales:
    """A record of which variance or precision, if any, scales each normal element."""

    def __init__(self, gaussian: Gaussian, laws: dict[str, Law], state: Points) -> None:
        self.gaussian, self.state = gaussian, state
        self.laws = {k: law for k, law in laws.items() if isinstance(law, Gamma | InverseGamma)}
        self.powers = {k: 1 if isinstance(law, Gamma) else -1 for k, law in self.laws.items()}
        self.numbers: dict[str, Array] = {}
        total = 0
        for name in self.laws:
            size = state[name].size
            self.numbers[name] = total + 1 + np.arange(size).reshape(state[name].shape)
            total += size
        # Number the scales from 1, and multiply the precision that scale k stands for by
        # exp(k / total). The change in an element's curvature then gives the k of its scale, or 0.
        moved = {
            name: state[name] * np.exp(self.powers[name] * numbers / total)
            for name, numbers in self.numbers.items()
        }
        changes = gaussian.log_curvature_ratio(moved) * total if total else np.zeros(gaussian.size)
        self.owners = np.clip(np.round(np.nan_to_num(changes)), 0, total).astype(int)
        self._counts = np.bincount(self.owners, minlength=total + 1)

    def marginals(self) -> dict[str, Law]:
        """Return the marginal distributions of the variances and precisions.

        Each was fitted at the normal mean, where every element under it adds a half to its shape.
        """
        return {
            name: type(law)(
                law.shape - self._counts[self.numbers[name]] / 2, [*law.params.values()][1]
            )
            for name, law in self.laws.items()
        }

    def laws_of(self, name: str) -> _Normal:
        """Return the conditional and the marginal distribution of one real variable."""
        owners = self.owners[self.gaussian.places[name]]
        used = [scale for scale, own in self.numbers.items() if np.isin(own, owners).any()]
        sds = partial(self._sds, owners)
        df, typical = np.full(len(self._counts), np.inf), {}
        for scale, law in self.marginals().items():
            shape, second = law.params.values()
            df[self.numbers[scale]] = 2 * shape
            typical[scale] = (shape / second) ** self.powers[scale]
        marginal = self.gaussian.marginal(name, sds(typical), df[owners], len(set(owners)) == 1)
        return _Normal(*self.gaussian.conditional(name, used, sds), marginal)

    def _sds(self, owners: Array, values: Points) -> Array:
        """Return how many times wider each element is at these values than where it was fitted."""
        sds = np.ones(len(owners))
        for name in self.numbers.keys() & values.keys():
            ratio = np.asarray((values[name] / self.state[name]) ** (-self.powers[name] / 2))
            flat = ratio.reshape((*ratio.shape[: ratio.ndim - self.state[name].ndim], -1))
            places = owners - self.numbers[name].flat[0]
            mine = (places >= 0) & (places < flat.shape[-1])
            sds = np.where(mine, flat[..., np.where(mine, places, 0)], sds)
        return sds
