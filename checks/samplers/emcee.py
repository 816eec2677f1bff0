"""emcee's `EnsembleSampler`, with any of its moves. Each walker is returned as a chain."""

from collections.abc import Mapping
from typing import Any

import emcee
import numpy as np

from checks.core.draws import Draws
from checks.samplers.base import require_continuous
from checks.samplers.ensembles import ensemble_for
from checks.samplers.options import choice, keywords, require_known, split_options
from checks.samplers.target import Target

MOVES = ("StretchMove", "WalkMove", "KDEMove", "DEMove", "DESnookerMove", "GaussianMove")


class Emcee:
    """emcee's ensemble sampler.

    `move` is a name, or a dict of names and shares. An option goes to each move that has it.
    """

    def __init__(self, move: str | Mapping[str, float] = "StretchMove", **options: Any) -> None:
        shares = move if isinstance(move, Mapping) else {str(move): 1.0}
        names = [choice("emcee", "move", name, MOVES) for name in shares]
        self._shares = {
            getattr(emcee.moves, n): s for n, s in zip(names, shares.values(), strict=True)
        }
        known = {"move", "walkers", *keywords(*self._shares)}
        require_known(f"emcee's {' with '.join(names)}", options, known)
        self._walkers, self._options = options.pop("walkers", None), options

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_continuous(target, "its moves are continuous")
        walkers, warm_up, thin = ensemble_for(target, draws, tune, chains, self._walkers)

        def logp(rows: Any) -> Any:
            return np.fmax([target.logp(x) for x in rows], -np.inf)  # emcee raises at a NaN.

        moves = self.moves(target.dim)
        sampler = emcee.EnsembleSampler(walkers, target.dim, logp, moves=moves, vectorize=True)
        random = np.random.RandomState(seed).get_state()
        state = emcee.State(target.starts(walkers, seed), random_state=random)
        state = sampler.run_mcmc(state, warm_up, store=False)
        sampler.run_mcmc(state, max(draws // thin, 1), thin_by=thin, skip_initial_state_check=True)
        x = sampler.get_chain().swapaxes(0, 1)
        return Draws(target.constrain(x), route="emcee.EnsembleSampler")

    def moves(self, dim: int) -> list[tuple[Any, float]]:
        """Return new moves with their shares. `GaussianMove` is given a default `cov`."""
        options = {"cov": 2.38**2 / dim} | self._options
        return [(kind(**split_options(options, kind)[0]), s) for kind, s in self._shares.items()]
