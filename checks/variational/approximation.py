"""A derived mean-field approximation: its updates, and how far their fixed point is from exact."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Expr

from checks.core.arrays import Array, Points, rows, take
from checks.core.progress import progress
from checks.expectations.vector import panels_of_draws
from checks.model.density import Density
from checks.model.space import Section
from checks.model.starts import start
from checks.model.threads import one_thread
from checks.model.variables import data_of
from checks.posterior.reference import OUT_OF_REACH, ReferencePosterior
from checks.symbolic.conditionals import Conditional
from checks.symbolic.joint import LogJoint
from checks.symbolic.letters import Letters
from checks.symbolic.marginals import Derivation
from checks.symbolic.page import LatexSource
from checks.variational.cubature import Table
from checks.variational.elbo import Elbo
from checks.variational.factors import Factor, read_factor
from checks.variational.integrator import Integrator
from checks.variational.moments import Moments
from checks.variational.optimality import judge_factor
from checks.variational.states import Key, State
from checks.variational.terms import Term, terms_of
from checks.variational.typesetting import latex_of
from checks.variational.updates import SymbolicUpdate, derive_update

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SWEEPS = 1000
_CONVERGED = 1e-8
"""The fit stops when a sweep changes no log density of a factor by more than this."""
_DRAWS, _JOINT_DRAWS, _EXACT_DRAWS, _PICTURED = 2**15, 4096, 400_000, 4


class DerivedFactor:
    """The optimal distribution of one variable, given the other factors."""

    def __init__(self, derivation: Derivation, letters: Letters) -> None:
        self._conditional = found = Conditional(derivation, letters)
        self.name, self.problem = found.name, found.problem
        self.family = found.family
        """The name of a `closed_form` distribution, or None if it is in no standard family."""

    @property
    def parameters(self) -> dict[str, Expr]:
        """The parameters in SymPy. E_x is the mean of x, V_x its variance, and r_z is Pr(z = k)."""
        return self._conditional.parameters

    @property
    def log_kernel(self) -> Expr | None:
        """The log density up to a constant, in SymPy."""
        return self._conditional.log_kernel

    def __repr__(self) -> str:
        if self.family is None:
            return self.problem or f"log q({self.name}) = {self.log_kernel} + constant"
        given = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"q({self.name}) = {self.family}({given})"


class MeanField(Mapping[str, DerivedFactor]):
    """The optimal mean-field update of each variable, by name, and the approximation they reach."""

    def __init__(self, density: Density, blocks: Sequence[Key], rng: np.random.Generator) -> None:
        self._density, self._rng, self._integrator = density, rng, Integrator(rng)
        self._joint, self._terms = LogJoint(density), terms_of(density)
        self._data, moments = data_of(density.model), Moments(self._joint)
        # Labels are updated first, so that the random start of the others tells components apart.
        self._order = sorted(blocks, key=lambda block: block[0] in density.space.discrete)[::-1]
        self._updates = {block: derive_update(moments, block, blocks) for block in blocks}
        self._confirm()
        letters = Letters(self._joint)
        derivations = (d for update in self._updates.values() for d in update.derivations[::-1])
        self._found = {d.variable.name: DerivedFactor(d, letters) for d in derivations}

    def __getitem__(self, name: str) -> DerivedFactor:
        if name not in self._found:
            raise KeyError(f"{name} is not a free variable; there are {', '.join(self)}")
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def latex(self) -> LatexSource:
        """Return an `align*` block of the updates. It needs the amsmath and amssymb packages."""
        return latex_of(self._joint, list(self._updates.values()))

    @property
    def updates(self) -> dict[str | Key, Callable[..., Any]]:
        """A function for each factor in a standard family, as `verify_variational` takes them."""
        usable = (update for update in self._updates.values() if not update.problem)
        return {_key(update.block): partial(self._apply, update) for update in usable}

    @property
    def q(self) -> dict[str | Key, Any]:
        """The factors at which the updates stop, from a random start. They are a local optimum."""
        return {_key(block): factor.given for block, factor in self._fitted.items()}

    @cached_property
    def elbo(self) -> float:
        """The ELBO of `q`."""
        state = State(self._fitted, self._data, "the fitted factors")
        with np.errstate(all="ignore"):
            return float(Elbo(self._integrator, self._terms, state).total().mean.item())

    @property
    def kl(self) -> float | None:
        """KL(q ‖ posterior), the log evidence less the ELBO. None if the posterior is not known."""
        if derived := self._reference.derived:
            return max(0.0, derived.log_evidence - self.elbo)
        return max(0.0, grid.log_total - self.elbo) if (grid := self._reference.grid) else None

    @cached_property
    def sd_ratios(self) -> dict[str, Array] | None:
        """Each variable's sd under `q` over its exact sd. None if the posterior is not known."""
        derived = self._reference.derived
        if not (derived or self._reference.grid):
            return None
        ratios = {}
        for name, shape in self._density.space.shapes.items():
            if derived:
                exact = derived[name].std()
            elif grid := self._reference.grid:
                values = grid.points[name]
                deviations = values - np.tensordot(grid.weights, values, 1)
                exact = np.sqrt(np.tensordot(grid.weights, deviations**2, 1))
            ratios[name] = (self._sd(name).reshape(shape) / exact)[()]
        return ratios

    def plot(self) -> Figure:
        """Draw the fitted factors under the exact marginal densities."""
        import matplotlib.pyplot as plt

        from checks.plots import plot_density

        if (exact := self._reference.draws(_EXACT_DRAWS)) is None:
            raise ValueError(f"there is no exact posterior to plot: {OUT_OF_REACH}")
        draws: Points = {}
        for factor in self._fitted.values():
            draws |= factor.draws(_DRAWS if len(factor.names) == 1 else _JOINT_DRAWS, self._rng)
        each = (panels_of_draws(name, draws[name], exact[name], self._rng) for name in self)
        panels = [panel for found in each for panel in found][:_PICTURED]
        inches = 4.2 * len(panels), 3.2
        figure, axes = plt.subplots(
            1, len(panels), figsize=inches, layout="constrained", squeeze=False
        )
        for panel, ax in zip(panels, axes[0], strict=True):
            plot_density(panel, ax, label="mean field")
        figure.suptitle(f"KL from the exact posterior: {self.kl:.3g} nats")
        return figure

    def _repr_latex_(self) -> str:
        return self.latex()

    def __repr__(self) -> str:
        lines = list(map(repr, self.values()))
        known = self._reference.derived or self._reference.grid
        if known and len(self.updates) == len(self._updates) and (ratios := self.sd_ratios):
            sds = ", ".join(f"{name} {np.nanmin(ratio):.3g}" for name, ratio in ratios.items())
            lines.append(
                f"The fit is {self.kl:.3g} nats from the exact posterior, in KL divergence."
            )
            lines.append(f"Its least sds, as shares of the exact ones: {sds}.")
        return "\n".join(lines)

    @cached_property
    def _reference(self) -> ReferencePosterior:
        return ReferencePosterior(self._density, self._rng)

    def _apply(self, update: SymbolicUpdate, arguments: Mapping[Any, Any]) -> Any:
        shapes = self._density.space.shapes
        factors = {
            block: read_factor(arguments[block[0]], {name: shapes[name] for name in block})
            for block in self._updates
            if block != update.block
        }
        data = {name: arguments.get(name, value) for name, value in self._data.items()}
        return update.factor(factors, data, self._integrator).given

    def _sd(self, name: str) -> Array:
        """Return the sd of each element of a variable under its fitted factor."""
        factors = list(self._fitted.values())

        def expected(title: str, function: Callable[[Array], Array]) -> Array:
            term = Term(f"{title} of {name}", (name,), lambda at: function(rows(at[name])))
            return np.asarray(self._integrator.expectation(term, factors).mean[0])

        mean = expected("mean", lambda x: x)
        return np.sqrt(expected("variance", lambda x: (x - mean) ** 2))

    def _start(self) -> dict[Key, Factor]:
        """Return a point mass for each factor, at a random point of the model."""
        space, point = self._density.space, start(self._density, self._rng)
        if continuous := [name for name in space.names if name not in space.discrete]:
            section = Section(space, continuous, point)
            row = section.unconstrain({name: point[name][None] for name in continuous})
            point = point | take(section.constrain(row + self._rng.normal(0, 0.5, row.shape)), 0)
        masses = {name: Table(x[None], np.ones(1), x.shape) for name, x in point.items()}
        return {
            block: Factor({n: point[n].shape for n in block}, {n: masses[n] for n in block})
            for block in self._updates
        }

    @np.errstate(all="ignore")
    @one_thread()
    def _confirm(self) -> None:
        """Withdraw any update that is not optimal by the numerical check, which uses no symbols."""
        factors = self._start()
        for sweep, block in ((sweep, block) for sweep in (0, 1) for block in self._order):
            if (update := self._updates[block]).problem:
                continue
            try:
                new = update.factor(factors, self._data, self._integrator)
                others = [new if key == block else factor for key, factor in factors.items()]
                wrong = (
                    sweep
                    and judge_factor(self._integrator, self._terms, others, new, new).gap.wrong
                )
            except ValueError, IndexError:  # A parameter, or an index, is outside its range.
                wrong = True
            if wrong:
                why = "its optimal factor is improper, or could not be confirmed numerically"
                withdrawn = [
                    Derivation(d.marginal, d.variable, problem=why) for d in update.derivations
                ]
                problem = f"the update of {', '.join(block)}: {why}"
                self._updates[block] = replace(update, derivations=withdrawn, problem=problem)
            else:
                factors[block] = new
        self._confirmed = factors

    @cached_property
    @np.errstate(all="ignore")
    @one_thread()
    def _fitted(self) -> dict[Key, Factor]:
        factors = dict(self._confirmed)
        with progress("Fitting the factors", _MOST_SWEEPS) as advance:
            for _ in range(_MOST_SWEEPS):
                change = 0.0
                for block in self._order:
                    new = self._updates[block].factor(factors, self._data, self._integrator)
                    points = new.probes(2, self._rng)
                    moved = new.logpdf(points) - factors[block].logpdf(points)
                    change = max(change, float(abs(moved).max()))
                    factors[block] = new
                advance()
                if change < _CONVERGED:
                    break
        return factors


def _key(block: Key) -> str | Key:
    return block if len(block) > 1 else block[0]
