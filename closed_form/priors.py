"""What families with the same kind of prior have in common."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import CONCENTRATIONS, COUNT, POSITIVE, Constraint, require
from closed_form.distributions.beta import Beta
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma
from closed_form.distributions.joint import Joint

_SHARE = Constraint("strictly between 0 and 1", lambda x: (x > 0) & (x < 1))


def require_within(y: Array, n: Array, trials: str = "trials") -> None:
    """Raise if the successes outnumber the trials, which the caller may call by another name."""
    require(y <= n, "successes", y, f"at most {trials}", **{trials: n})


def require_exposure(y: Array, t: Array) -> None:
    """Raise if there are events where there is no exposure."""
    require((t > 0) | (y == 0), "exposure", t, "positive where there are events", counts=y)


class BetaPrior(ConjugateModel):
    """p ~ Beta(alpha, beta)."""

    alpha: Array = hyperparameter(POSITIVE)
    beta: Array = hyperparameter(POSITIVE)
    parameters = ("p",)
    _jeffreys_alpha: ClassVar[float] = 0.5
    """0 where the trials go on until a set number of successes."""

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior: Beta(½, ½), or the improper Beta(0, ½) if
        failures are counted.
        """
        return cls._unchecked(alpha=cls._jeffreys_alpha, beta=0.5)

    @classmethod
    def reference(cls) -> Self:
        """Return the reference prior, which with one parameter is Jeffreys'."""
        return cls.jeffreys()

    @classmethod
    def haldane(cls) -> Self:
        """Return the improper Beta(0, 0), flat in logit p.

        A success and a failure make it proper.
        """
        return cls._unchecked(alpha=0, beta=0)

    @classmethod
    def flat(cls) -> Self:
        """Return the uniform prior."""
        return cls(alpha=1, beta=1)

    @classmethod
    def from_mean(cls, *, mean: ArrayLike, size: ArrayLike) -> Self:
        """Return the prior with this mean that is worth `size` trials."""
        p, n = _SHARE.check("mean", mean), POSITIVE.check("size", size)
        return cls(alpha=p * n, beta=(1 - p) * n)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The successes and failures that this model is worth."""
        return {"successes": self.alpha, "failures": self.beta}

    def _marginal(self, name: str) -> Beta:
        return Beta(self.alpha, self.beta)

    def _joint(self) -> Joint:
        return Joint(p=self._marginal("p"))


class GammaPrior(ConjugateModel):
    """The one parameter is Gamma(shape, rate)."""

    shape: Array = hyperparameter(POSITIVE)
    rate: Array = hyperparameter(POSITIVE)
    _jeffreys_shape: ClassVar[float] = 0.0
    """0 for a parameter that only rescales the data."""

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' improper prior: ∝ 1 / √λ for Poisson counts, and otherwise ∝ 1 / λ."""
        return cls._unchecked(shape=cls._jeffreys_shape, rate=0)

    @classmethod
    def reference(cls) -> Self:
        """Return the reference prior, which with one parameter is Jeffreys'."""
        return cls.jeffreys()

    @classmethod
    def flat(cls) -> Self:
        """Return the improper prior that is flat in the parameter."""
        return cls._unchecked(shape=1, rate=0)

    @classmethod
    def from_mean(cls, *, mean: ArrayLike, sd: ArrayLike) -> Self:
        """Return the prior with this mean and standard deviation."""
        centre, spread = POSITIVE.check("mean", mean), POSITIVE.check("sd", sd)
        return cls(shape=(centre / spread) ** 2, rate=centre / spread**2)

    def _marginal(self, name: str) -> Gamma:
        return Gamma(self.shape, self.rate)

    def _joint(self) -> Joint:
        return Joint(**{name: self._marginal(name) for name in self.parameters})


class ScalePrior(ConjugateModel):
    """The one parameter θ scales the data, and its density falls as θ^(−shape − 1)."""

    shape: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)

    @classmethod
    def reference(cls) -> Self:
        """Return the improper prior ∝ 1 / θ."""
        return cls._unchecked(shape=0, scale=0)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior, which for a scale is the reference prior."""
        return cls.reference()

    @classmethod
    def flat(cls) -> Self:
        """Return the improper prior that is flat in θ."""
        return cls._unchecked(shape=-1, scale=0)


class DirichletPrior(ConjugateModel):
    """p ~ Dirichlet(alpha)."""

    alpha: Array = hyperparameter(CONCENTRATIONS)
    parameters = ("p",)
    column_axes = dict.fromkeys(["alpha", "counts", "value"], 1)

    @classmethod
    def flat(cls, size: int) -> Self:
        """Return the uniform prior on the probabilities of `size` categories."""
        return cls(alpha=np.ones(int(COUNT.check("size", size))))

    @classmethod
    def jeffreys(cls, size: int) -> Self:
        """Return Jeffreys' prior, Dirichlet(½, ..., ½)."""
        return cls(alpha=cls.flat(size).alpha / 2)

    @classmethod
    def haldane(cls, size: int) -> Self:
        """Return the improper Dirichlet(0, ..., 0). A count in every category makes it proper."""
        return cls._unchecked(alpha=0 * cls.flat(size).alpha)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The counts by category that this model is worth."""
        return {"counts": self.alpha}

    def _joint(self) -> Joint:
        return Joint(p=Dirichlet(self.alpha))

    @property
    def _width(self) -> int:
        return int(self.alpha.shape[-1])

    def _counts(self, counts: ArrayLike) -> Array:
        y, categories = COUNT.vector.check("counts", counts), self.alpha.shape[-1]
        if y.shape == (0,):
            return y.reshape(0, categories)
        if y.shape[-1] != categories:
            raise ValueError(
                f"counts must have one entry for each of the {categories} categories, "
                f"but its shape is {y.shape}"
            )
        return y


class VarianceViews(ConjugateModel):
    """Other priors and other readings for σ² ~ InverseGamma(shape, scale)."""

    @classmethod
    @abstractmethod
    def reference(cls) -> Self:
        """Return the improper prior ∝ 1 / σ², flat in log σ and in any mean or coefficients."""

    @classmethod
    def flat_sigma(cls) -> Self:
        """Return the improper prior that is flat in σ, and otherwise as `reference`."""
        prior = cls.reference()
        return prior._with(shape=prior.df / 2 - 0.5)

    @classmethod
    def flat_variance(cls) -> Self:
        """Return the improper prior that is flat in σ², and otherwise as `reference`."""
        prior = cls.reference()
        return prior._with(shape=prior.df / 2 - 1)

    @property
    def precision(self) -> Gamma:
        """The distribution of 1 / σ²."""
        return self._own("precision", Gamma(*self["sigma2"].params.values()))

    @property
    def df(self) -> Array:
        """The degrees of freedom of the scaled inverse chi-squared form."""
        return 2 * self.hyperparameters["shape"]

    @property
    def s2(self) -> Array:
        """The variance estimate of the scaled inverse chi-squared form."""
        return 2 * self.hyperparameters["scale"] / self.df
