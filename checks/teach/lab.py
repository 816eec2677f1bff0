"""A PyMC model that is compiled once, and then sampled again and again."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from checks.core.arrays import Array, Points
from checks.core.draws import Trace
from checks.core.signatures import signature_of
from checks.model.data import Data
from checks.model.density import Density
from checks.model.trace import tracer
from checks.samplers import Sampler, name_of, resolve
from checks.samplers.fast import steps
from checks.samplers.output import run_sampler
from checks.samplers.target import Target

type Start = Mapping[str, ArrayLike]


class _Placed(Target):
    """A target whose chains can be told where to start."""

    places: Iterator[Array] | None = None

    def start(self, rng: np.random.Generator | int | None = None) -> Array:
        return super().start(rng) if self.places is None else next(self.places).copy()


class Lab:
    """Runs real samplers on one model again and again, quickly enough for a live control.

    `pm.sample` compiles on every call. Here only a sampler's first run does, and whatever the
    model holds as `pm.Data` may change from one run to the next.
    """

    def __init__(self, model: Any) -> None:
        self._density = Density(model)
        self._data = Data(self._density)
        # PyMC's proposal keeps this array, so writing into it changes the step size.
        self._step_sizes = np.ones(self._density.space.dim)
        self._untuned = steps.step_sampler(
            lambda _, point: pm.Metropolis(model=model, S=self._step_sizes, initial_point=point)
        )

    def sample(
        self,
        sampler: str | Sampler = "nutpie",
        draws: int = 1000,
        *,
        chains: int = 1,
        tune: int = 200,
        step_size: float | None = None,
        start: Start | Sequence[Start] | None = None,
        data: Mapping[str, ArrayLike] | None = None,
        seed: int = 0,
    ) -> Points:
        """Run a sampler, and return each variable's draws as a (chain, draw, ...) array.

        Parameters
        ----------
        sampler
            A name that `--sampler` takes, or your own function.
        step_size
            For "metropolis": the sd of a proposal, in the unconstrained space. The chain is then
            not tuned and has no warm-up.
        start
            A value for every variable, or a list of such points that the chains take in turn.
        data
            Values for the model's `pm.Data`, for this run only.
        """
        trace = self._trace(sampler, draws, chains, tune, step_size, start, data, seed)
        return {name: trace.groups["posterior"][name] for name in self._density.names}

    def idata(self, sampler: str | Sampler = "nutpie", draws: int = 1000, **options: Any) -> Any:
        """Return what `sample` does, as a DataTree with coords and the sampler's statistics."""
        arguments = signature_of(self.sample).bind(sampler, draws, **options)
        arguments.apply_defaults()
        return self._trace(**arguments.arguments).datatree()

    def _trace(
        self,
        sampler: str | Sampler,
        draws: int,
        chains: int,
        tune: int,
        step_size: float | None,
        start: Start | Sequence[Start] | None,
        data: Mapping[str, ArrayLike] | None,
        seed: int,
    ) -> Trace:
        for name, count in {"draws": draws, "chains": chains}.items():
            if count < 1 or count != int(count):
                raise ValueError(f"{name} must be a positive whole number, not {count}")
        run = resolve(sampler)
        if step_size is not None:
            if name_of(sampler) != "metropolis":
                raise ValueError(f"step_size is for metropolis; {name_of(sampler)} tunes its own")
            if not 0 < step_size < np.inf:
                raise ValueError(f"step_size must be positive and finite, not {step_size}")
            self._step_sizes[:], run, tune = step_size, self._untuned, 0
        with self._data.holding(data or {}):
            target = _Placed(self._density)
            starts = [start] if isinstance(start, Mapping) else start
            target.places = cycle([self._vector(s) for s in starts]) if starts else None
            sizes = {"draws": int(draws), "tune": tune, "chains": int(chains)}
            return tracer(self._density, run_sampler(run, target, seed=seed, **sizes), {})()

    def _vector(self, start: Start) -> Array:
        shapes = self._density.space.shapes
        if set(start) != set(shapes):
            raise ValueError(f"start must name exactly {[*shapes]}, not {[*start]}")
        point = {name: np.broadcast_to(start[name], (1, *shapes[name])) for name in shapes}
        x: Array = self._density.space.unconstrain(point)[0]
        if not (np.isfinite(x).all() and np.isfinite(self._density(point)).all()):
            raise ValueError(f"start must be inside the support, and {dict(start)} is not")
        return x
