"""A joint distribution, declared as an ordered list of conditionals."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Seed, Size, as_shape, every, floats
from closed_form.distributions.law import Law


class Joint:
    """Each keyword is a distribution, or a function from earlier variables
    (by name) to a distribution.

    The functions are called with arrays that have leading axes of draws.

    >>> from closed_form.distributions.gamma import InverseGamma
    >>> from closed_form.distributions.normal import Normal
    >>> joint = Joint(sigma2=InverseGamma(3, 2), mu=lambda sigma2: Normal(0, sigma2**0.5))
    >>> joint
    Joint(sigma2 ~ InverseGamma(shape=3, scale=2), mu | sigma2)
    >>> joint.logpdf(joint.rvs(5, rng=0)).shape
    (5,)
    """

    def __init__(self, **factors: Law | Callable[..., Law]) -> None:
        self.names: tuple[str, ...] = tuple(factors)
        self.factors = factors
        """Each variable's distribution, or the function that gives it, as declared."""
        self.parents: dict[str, tuple[str, ...]] = {}
        """The earlier variables that each variable's distribution depends on."""
        for name, factor in factors.items():
            if not (isinstance(factor, Law) or callable(factor)):
                raise ValueError(
                    f"{name} must be a closed_form law or a function that gives one, not "
                    f"{type(factor).__name__}: for checks, put SciPy's or PyMC's laws in a dict"
                )
            parents = (
                ()
                if isinstance(factor, Law)
                else tuple(
                    inspect.signature(factor, annotation_format=Format.FORWARDREF).parameters
                )
            )
            if unknown := [parent for parent in parents if parent not in self.parents]:
                raise ValueError(f"{name} must depend only on earlier variables, not {unknown[0]}")
            self.parents[name] = parents

    def given(self, name: str, values: Mapping[str, Array]) -> Law:
        """Return the distribution of one variable, at these values of its parents."""
        factor = self.factors[name]
        if isinstance(factor, Law):
            return factor
        with np.errstate(all="ignore"):
            return factor(**{parent: values[parent] for parent in self.parents[name]})

    def marginal(self, name: str) -> Law:
        """Return the distribution of a variable that depends on no other."""
        if self.parents[name]:
            raise NotImplementedError(f"{name} is declared only given {self.parents[name]}")
        return self.given(name, {})

    def conditionals(self, values: Mapping[str, ArrayLike]) -> dict[str, Law]:
        """Return each variable's distribution given the earlier `values`.

        Nothing can be conditioned on an impossible value, so a possible one stands in for it.
        The joint density there is zero whatever follows.
        """
        laws: dict[str, Law] = {}
        usable: dict[str, Array] = {}
        for name in self.names:
            law = laws[name] = self.given(name, usable)
            if any(name in parents for parents in self.parents.values()):
                value = self._value(values, name)
                possible = np.isfinite(law.logpdf(value))
                if not every(possible):
                    mask = np.reshape(possible, possible.shape + (1,) * len(law.event_shape))
                    value = np.where(mask, value, law.rvs(rng=0))
                usable[name] = value
        return laws

    def _value(self, values: Mapping[str, ArrayLike], name: str) -> Array:
        if name not in values:
            raise ValueError(f"values must hold all of {self.names}, but {name} is missing")
        return floats(values[name])

    def logpdf(self, values: Mapping[str, ArrayLike]) -> Array:
        """Return the joint log density."""
        laws = self.conditionals(values)
        with np.errstate(invalid="ignore"):
            return sum(law.logpdf(self._value(values, name)) for name, law in laws.items())

    def pdf(self, values: Mapping[str, ArrayLike]) -> Array:
        """Return the joint density."""
        return np.exp(self.logpdf(values))

    def rvs(self, size: Size = None, rng: Seed = None) -> dict[str, Array]:
        """Return draws of each variable, of shape `size + batch_shape + event_shape`."""
        generator = np.random.default_rng(rng)
        batch = np.broadcast_shapes(*(law.batch_shape for law in self._example.values()))
        shape = as_shape(size) + batch
        draws: dict[str, Array] = {}
        for name in self.names:
            law = self.given(name, draws)
            lead = shape[: len(shape) - len(law.batch_shape)]
            if lead + law.batch_shape != shape:  # each member of the batch needs its own draw
                places = (np.broadcast_to(i, shape) for i in np.indices(law.batch_shape))
                law, lead = law[tuple(places)], ()
            draws[name] = law.rvs(lead, rng=generator)
        return draws

    @cached_property
    def _example(self) -> dict[str, Law]:
        """The conditionals at one fixed draw, from which to read shapes and errors."""
        laws: dict[str, Law] = {}
        values: dict[str, Array] = {}
        for name in self.names:
            laws[name] = self.given(name, values)
            values[name] = laws[name].rvs(rng=0)
        return laws

    def normal_scores(self, values: Mapping[str, ArrayLike], rng: Seed = None) -> dict[str, Array]:
        """Return each variable's `normal_scores` under its conditional: all independent N(0, 1)."""
        generator = np.random.default_rng(rng)
        return {
            name: law.normal_scores(self._value(values, name), generator)
            for name, law in self.conditionals(values).items()
        }

    @property
    def error(self) -> float:
        """A bound on the absolute error of `logpdf` that comes from quadrature."""
        return float(sum(law.error for law in self._example.values()))

    def __repr__(self) -> str:
        parts = (
            f"{name} | {', '.join(parents)}" if parents else f"{name} ~ {self.marginal(name)!r}"
            for name, parents in self.parents.items()
        )
        return f"Joint({', '.join(parts)})"
