"""A conditional density with some variables integrated out.

If p(w | z, y) is known, then log p(z, y) = log p(z, w, y) − log p(w | z, y) at any w.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from checks.claims.laws import log_density
from checks.conjugacy.candidate import assemble
from checks.conjugacy.conjugate import exact_posterior
from checks.conjugacy.labels import LabelConditionals
from checks.core.arrays import Array, Points, stack
from checks.model.density import ConditionalDensity, Density
from checks.model.starts import NoFeasiblePoint, start

_DRAWS = 8
"""Values of w for each z. They must all give the same answer, and their spread is its error."""
_PROBES = 16
_AGREE = 1e-6


class CollapsedDensity(Density):
    """The density of `names`, without `hidden`, and with the rest at `state`.

    It is NaN where the integral cannot be had. `priors` are the own terms of `names` and `hidden`.
    """

    def __init__(
        self,
        full: Density,
        priors: tuple[Density, Density],
        names: Sequence[str],
        hidden: Sequence[str],
        state: Points,
        rng: np.random.Generator,
    ) -> None:
        self._full, self._hidden, self._state, self._rng = full, hidden, state, rng
        self._own, self._hidden_prior = ConditionalDensity(priors[0], names, state), priors[1]
        super().__init__(full.model, self._own.space)
        self.prior_sample = self._own.prior_sample
        self._found: dict[bytes, Array] = {}

    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        logp = self._own(points)
        for place in np.flatnonzero(logp > -np.inf):
            point = {name: self._as_held(name, points[name][place]) for name in self.names}
            key = b"".join(value.tobytes() for value in point.values())
            if key not in self._found:
                self._found[key] = self._at(self._state | point)
            logp[place] = self._found[key][0 if jitter is None else jitter.integers(1, _DRAWS)]
        return logp

    @property
    def solvable(self) -> bool:
        """Whether the distribution of the hidden variables is confirmed at the state itself."""
        if self._full.space.discrete.intersection(self._hidden):
            return bool(np.isfinite(self(stack([self.space.support_point()]))[0]))
        given = ConditionalDensity(self._full, self._hidden, self._state)
        return exact_posterior(given, self._rng, _PROBES) is not None

    @property
    def prior(self) -> Density:
        return self._own

    @property
    def differentiable(self) -> bool:
        return False

    @cached_property
    def terms(self) -> dict[str, Any]:
        return self._full.terms

    @property
    def data_size(self) -> int:
        return self._full.data_size

    def _as_held(self, name: str, value: Array) -> Array:
        return np.asarray(value, dtype=self._state[name].dtype)

    @np.errstate(all="ignore")
    def _at(self, state: Points) -> Array:
        """Return the collapsed log density at one state, as computed from several values of w."""
        given, unknown = (
            ConditionalDensity(self._full, self._hidden, state),
            np.full(_DRAWS, np.nan),
        )
        try:
            given = ConditionalDensity(self._full, self._hidden, state | start(given, self._rng))
            drawn = self._labels(given) if given.space.discrete else self._conjugate(given)
        except NoFeasiblePoint:
            return np.full(_DRAWS, -np.inf)
        except ValueError, np.linalg.LinAlgError:  # No distribution has the fitted numbers.
            return unknown
        if drawn is None:
            return unknown
        joint = given(drawn[0], self._rng)
        found = joint - drawn[1]
        # A draw can round onto a bound, as a sparse Dirichlet's do.
        found = found[np.isfinite(found)]
        size = 1 + 1e-6 * abs(joint[np.isfinite(joint)]).max(initial=0)
        agree = len(found) > 2 and np.ptp(found) < _AGREE * size
        return np.resize(found, _DRAWS) if agree else unknown

    def _conjugate(self, given: ConditionalDensity) -> tuple[Points, Array] | None:
        """Return draws of conjugate hidden variables, and log p(w | z, y) at each."""
        candidate = assemble(given, given.space.support_point())
        if candidate is None:
            return None
        draws = candidate.joint.rvs(_DRAWS, rng=self._rng)
        return draws, log_density(candidate.joint, draws)

    def _labels(self, given: ConditionalDensity) -> tuple[Points, Array] | None:
        """Return values of one discrete variable of independent elements, and log p(w | z, y)."""
        if len(given.names) > 1:
            return None
        labels = LabelConditionals.of(
            given, ConditionalDensity(self._hidden_prior, given.names, given.space.state)
        )
        if labels is None:
            return None
        # Not draws of their own distribution, which may all be alike and so confirm nothing.
        draws, logs = labels.spread(_DRAWS, self._rng)
        return {given.names[0]: draws}, logs
