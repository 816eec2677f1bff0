"""The posterior that a sampler is given."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from checks.core.arrays import Array, Points
from checks.core.crashes import explain
from checks.core.portable import PortableCase
from checks.model.density import Density
from checks.model.flat import LogpAndGrad, compiled_by_pymc
from checks.model.starts import chain_starts
from checks.model.variables import data_of
from checks.samplers import parts
from checks.samplers.base import NotApplicable
from checks.samplers.timing import timed


class Target:
    """A posterior to sample: as a function of one unconstrained vector, and as a PyMC model.

    It stands for the data that the model holds now. Compiled code is kept with the density.
    """

    def __init__(
        self, density: Density, portable: Callable[[], PortableCase] | None = None
    ) -> None:
        self.density = density
        self._portable = portable
        self.model: Any = density.model
        """The PyMC model."""
        self.discrete = bool(density.space.discrete)
        """Whether any parameter is discrete. Its coordinates of `x` are whole numbers."""
        self.compile_seconds = 0.0
        """Time spent inside `once`, which does not count against the sampler."""
        self.compile_cpu_seconds = 0.0
        """The processor time spent inside `once`."""
        self.bound: dict[Hashable, Any] = {}
        """What a sampler has made from this target's data, for its later runs."""
        self.fallback = ""
        """Why the quick path gave way to the public API, if it did."""

    @property
    def dim(self) -> int:
        """The length of `x`."""
        return self.density.space.dim

    @cached_property
    def data(self) -> Points:
        """The values of each observed variable and each `pm.Data`, by name."""
        return data_of(self.model)

    @cached_property
    def portable(self) -> PortableCase:
        """The case as a program in another language takes it. A user's model gives its `data`."""
        if self._portable is None:
            return PortableCase(self.model.name or "model", self.data)
        return self._portable()

    def logp_and_grad(self, x: Array) -> tuple[float, Array]:
        """Return the log density at `x`, Jacobians included, and its gradient."""
        return self._with_gradient(x)

    def logp(self, x: Array) -> float:
        """Return the log density at `x`, Jacobians included."""
        return self._for_value(x)[0]

    def grad(self, x: Array) -> Array:
        """Return the gradient of `logp`. It is zero for a discrete coordinate."""
        return self._with_gradient(x)[1]

    def logp_batch(self, rows: Array) -> Array:
        """Return the log density of each row. It works on whole arrays, and compiles nothing."""
        return self._term("logp", self.model.logp)(rows)

    def log_prior(self, x: Array) -> Array:
        """Return the log prior of a vector or of rows, Jacobians included."""
        return self._term("log_prior", lambda: self.model.varlogp)(x)

    def log_likelihood(self, x: Array) -> Array:
        """Return the log likelihood of a vector or of rows. As in PyMC, it includes potentials."""
        return self._term("log_likelihood", lambda: self.model.datalogp)(x)

    def prior_transform(self, u: Array) -> Array:
        """Map a point of the unit cube, or rows, to `x`, so that uniform points give prior draws.

        Raises `NotApplicable` if some variable's prior has no inverse CDF.
        """
        return self.once("prior_transform", lambda: parts.prior_transform(self.density.space))(u)

    @cached_property
    def jax_logp(self) -> Callable[[Any], Any]:
        """`logp` as a function that JAX can trace, with the data built in."""
        return self._in_jax(self.model.logp())

    @cached_property
    def jax_log_prior(self) -> Callable[[Any], Any]:
        """`log_prior` as a function that JAX can trace."""
        return self._in_jax(self.model.varlogp)

    @cached_property
    def jax_log_likelihood(self) -> Callable[[Any], Any]:
        """`log_likelihood` as a function that JAX can trace."""
        return self._in_jax(self.model.datalogp)

    def start(self, rng: np.random.Generator | int | None = None) -> Array:
        """Return a start of finite density: PyMC's jittered initial point, or a prior draw."""
        for x in chain_starts(self.density, np.random.default_rng(rng)):
            if np.isfinite(x).all() and np.isfinite(self.logp(x)):
                return x
        raise ValueError(
            "the log density is not finite near the model's initial point or at its prior draws; "
            "give the variables an initval inside the support"
        )

    def starts(self, size: int, rng: np.random.Generator | int | None = None) -> Array:
        """Return `size` independent starts, one a row."""
        return np.stack([self.start(own) for own in np.random.default_rng(rng).spawn(size)])

    def prior_starts(self, size: int, rng: np.random.Generator | int | None = None) -> Array:
        """Return `size` prior draws as rows, or raise `NotApplicable` if PyMC cannot make them."""
        points = self.density.prior_draws(size, np.random.default_rng(rng))
        if points is None:
            raise NotApplicable("it starts from prior draws, and PyMC cannot draw from this prior")
        rows = self.unconstrain(points)
        if not np.isfinite(rows).all():
            raise NotApplicable("it starts from prior draws, and some lie outside the transforms")
        return rows

    def constrain(self, x: Array) -> Points:
        """Convert vectors, under any leading axes, to named values in the natural space."""
        return self.density.space.constrain(np.asarray(x, dtype=float))

    def unconstrain(self, points: Points) -> Array:
        """Convert named values, with one leading axis, to vectors."""
        return self.density.space.unconstrain(points)

    def as_point(self, x: Array) -> Points:
        """Convert a vector, or rows, to the dict of value variables that PyMC's steps take."""
        pairs = zip(self.model.value_vars, self.density.space.unpack(x), strict=True)
        return {value.name: np.array(part, dtype=value.dtype) for value, part in pairs}

    def once[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep what `build` compiles for as long as the model lives. Its time is not sampling."""
        return self._kept(self.density.compiled, key, build)

    def once_for_data[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep what `build` compiles for this target's data alone, as code on `jax_logp` needs."""
        return self._kept(self.bound, key, build)

    def give_way(self, error: Exception) -> None:
        """Note that the quick path failed, so that it is not tried again on this target."""
        self.fallback = self.fallback or f"the quick path failed with {explain(error)}"

    def _kept[T](self, store: dict[Hashable, Any], key: Hashable, build: Callable[[], T]) -> T:
        if key not in store:
            before, cpu_before = self.compile_seconds, self.compile_cpu_seconds
            with timed() as spent:
                store[key] = build()
            self.compile_seconds = before + spent.seconds
            self.compile_cpu_seconds = cpu_before + spent.cpu_seconds
        kept: T = store[key]
        return kept

    def _term(self, name: str, graph: Callable[[], Any]) -> parts.OfVector:
        return self.once(name, lambda: parts.log_density(self.density.space, graph()))

    def _in_jax(self, graph: Any) -> Callable[[Any], Any]:
        from checks.samplers.jax import translated

        return translated(self, graph)

    @cached_property
    def _with_gradient(self) -> LogpAndGrad:
        return self._compiled(with_gradient=True)

    @cached_property
    def _for_value(self) -> LogpAndGrad:
        """The compiled log density. For a continuous target, the code with the gradient serves."""
        return self._compiled(with_gradient=False) if self.discrete else self._with_gradient

    def _compiled(self, with_gradient: bool) -> LogpAndGrad:
        if not self.fallback:
            try:
                from checks.samplers.fast.native import callback_of

                return callback_of(self, with_gradient).function(self.dim)
            except Exception as error:
                self.give_way(error)
        return self.once(compiled_by_pymc, lambda: compiled_by_pymc(self.density.space))
