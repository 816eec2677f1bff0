"""`checks.derive` and `checks.derive_conditionals`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from checks.api.arguments import require_whole
from checks.conjugacy.candidate import Candidate
from checks.conjugacy.conjugate import ExactPosterior, exact_posterior, why_not_conjugate
from checks.model.density import Density
from checks.model.variables import density_of

if TYPE_CHECKING:
    from checks.symbolic.conditionals import Conditionals
    from checks.symbolic.page import LatexSource

_MANY = 8
"""From this many variables on, loading SymPy takes less time than the numerical search."""


class Derived(ExactPosterior):
    """An exact posterior. `derived["p"]` is the marginal distribution of p."""

    def __init__(self, candidate: Candidate, log_evidence: float, density: Density) -> None:
        super().__init__(candidate, log_evidence)
        self._density = density

    def latex(self) -> LatexSource:
        """Return the derivation in symbols, as an `align*` block that a notebook also shows.

        It has prior × likelihood, the collected terms, the posterior, the predictive of a new
        observation and the evidence. Each formula is first confirmed in numbers.
        """
        from checks.symbolic.posterior_steps import steps_of  # SymPy is slow to import.

        return steps_of(self._density)

    def markdown(self) -> str:
        """Return the same block as displayed mathematics in Markdown."""
        return self.latex().markdown()


def derive(model: Any = None, *, seed: int | None = None) -> Derived:
    """Return the exact posterior of a PyMC model, or raise `NotConjugate`. It never approximates.

    The families are beta, gamma, inverse gamma, Pareto, Dirichlet, Wishart, normal and multivariate
    normal; normal-inverse-gamma, normal-gamma and normal-Wishart; and independent products of them.

    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     lam = pm.Gamma("lam", 1, 1)
    ...     times = pm.Exponential("times", lam, observed=[10, 15, 20, 25, 30])
    >>> derive(model)["lam"]
    Gamma(shape=6, rate=101)
    """
    require_whole("seed", seed := 0 if seed is None else seed, 0)
    density, rng = density_of(model), np.random.default_rng(seed)
    if len(density.names) >= _MANY:
        from checks.symbolic.independent import independent_posterior
        from checks.symbolic.joint import LogJoint

        if separate := independent_posterior(LogJoint(density)):
            return Derived(*separate, density)
    if found := exact_posterior(density, rng):
        return Derived(Candidate(found.joint, dict(found)), found.log_evidence, density)
    raise why_not_conjugate(density, rng)


def derive_conditionals(
    model: Any = None, *, integrate_out: str | Sequence[str] = ()
) -> Conditionals:
    """Derive each free variable's full conditional in symbols, in the model's own names.

    Each result has passed the numerical identity check. A variable in no standard family gets its
    log kernel. The time does not depend on the size of the data.

    Parameters
    ----------
    integrate_out
        Free variables to integrate out first, as a collapsed sampler does.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     rate = pm.Gamma("rate", 1, 1)
    ...     lam = pm.Gamma("lam", 2, rate, shape=3)
    ...     y = pm.Poisson("y", lam, observed=[5, 1, 14])
    >>> found = derive_conditionals(model)
    >>> found["lam"].family, found["lam"].parameters
    ('Gamma', {'shape': y[i] + 2, 'rate': rate + 1})
    >>> found["lam"].law({"rate": 0.5})
    Gamma(shape=[7, 3, 16], rate=[1.5, 1.5, 1.5])
    """
    from checks.symbolic.conditionals import Conditionals  # SymPy is slow to import.

    given = integrate_out if isinstance(integrate_out, list | tuple) else [integrate_out]
    return Conditionals(density_of(model), [str(getattr(one, "name", one)) for one in given])
