"""A density of one or two parameters, known up to a constant,
and the distributions that follow from it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial

import numpy as np

from closed_form.arrays import BLOCK, Array, blockwise
from closed_form.distributions.axis import LINE, Axis
from closed_form.distributions.joint import Joint
from closed_form.distributions.joint_mixture import depending_on
from closed_form.distributions.numerical import NumericalLaw
from closed_form.numerics.quadrature import TOLERANCE, Integrals, Kernel

type Step = Callable[[Array], tuple[Array, Sequence[Array]]]
"""From one observation to the log of its base measure and what it adds to each of `args`."""


class _Conditional(NumericalLaw):
    """A sampler's stray draw of the first parameter must not stop the scoring of the others."""

    _lenient = True


class Normalised:
    """Density ∝ exp(log_density(*parameters, *args)) on a box; array `args` make a batch.

    It must be smooth, with one peak along every line, as a log-concave density has. For
    `predictive` of two parameters, `log_density` must also be linear in `args`.
    """

    def __init__(
        self, log_density: Kernel, axes: Mapping[str, Axis], args: Sequence[Array]
    ) -> None:
        self._log_density, self._axes, self.args = log_density, dict(axes), tuple(args)
        if [axis == LINE for axis in axes.values()] == [True, False]:
            # A bounded parameter is mostly a scale, given which the other is simple.
            self._log_density = lambda second, first, *rest: log_density(first, second, *rest)
            self._axes = dict(reversed(self._axes.items()))
        self.names = tuple(self._axes)
        self._latest: tuple[object, Integrals] | None = None
        self._marginals: dict[str, NumericalLaw] = {}

    def _kernel(self, *values: Array) -> Array:
        """Return the log density of the parameters on the real line."""
        free = list(zip(self._axes.values(), values, strict=False))
        natural = (axis.natural(u) for axis, u in free)
        slopes = sum(axis.log_slope(u) for axis, u in free)
        return self._log_density(*natural, *values[len(free) :]) + slopes

    def _swapped(self, second: Array, first: Array, *args: Array) -> Array:
        return self._kernel(first, second, *args)

    def _across(self, *values: Array) -> Integrals:
        """Return integrals over the second parameter.

        A joint density asks for the same ones twice.
        """
        key = b"".join(np.ravel(value).tobytes() for value in np.broadcast_arrays(*values))
        fresh = Integrals(self._swapped, values)
        latest = self._latest
        if latest is None or latest[0] != key:
            latest = self._latest = key, fresh
        return latest[1].reshaped(fresh.shape)

    def _first(self, *values: Array) -> Array:
        return self._kernel(*values) if len(self.names) == 1 else self._across(*values).log_total

    def _second(self, *values: Array) -> Array:
        return Integrals(self._kernel, values).log_total

    @cached_property
    def _integrals(self) -> Integrals:
        return Integrals(self._first, self.args)

    @property
    def log_total(self) -> Array:
        """The log of the normalising constant."""
        return self._integrals.log_total

    @property
    def _inner_error(self) -> float:
        return TOLERANCE * (len(self.names) - 1)

    @property
    def error(self) -> Array:
        """A bound on the absolute error of `log_total`; inf or NaN if the integral diverges."""
        return self._integrals.error + self._inner_error

    def marginal(self, name: str) -> NumericalLaw:
        """Return the distribution of one parameter."""
        if name not in self._marginals:
            table = self._integrals if name == self.names[0] else Integrals(self._second, self.args)
            law = NumericalLaw(name, table, self._axes[name], error=self._inner_error)
            self._marginals[name] = law
        return self._marginals[name]

    def joint(self) -> Joint:
        """Return the joint distribution: the first parameter,
        and then the second given the first.
        """
        first, *others = self.names

        def conditional(**given: Array) -> NumericalLaw:
            table = self._across(self.marginal(first)._free(given[first]), *self.args)
            return _Conditional(f"{others[0]} | {first}", table, self._axes[others[0]])

        later = dict.fromkeys(others, depending_on([first], conditional))
        return Joint(**{first: self.marginal(first)}, **later)

    def predictive(self, step: Step) -> tuple[Kernel, Kernel, Array, float]:
        """Return the log density of one new observation,
        as `kernel(value, row)` for a row of the batch.

        Returns a kernel that is right in absolute terms (enough for a distribution function), a
        slower one that is right in relative terms, the rows, and the error of the second.
        """
        table = self._integrals
        totals = np.ravel(table.log_total)

        def ratio(value: Array, row: Array) -> Array:
            base, added = step(value)
            args = [arg[row] + more for arg, more in zip(table.args, added, strict=True)]
            return base + Integrals(self._first, args).log_total - totals[row]

        rows = np.arange(totals.size).reshape(table.shape)
        error = float(2 * np.max(self.error, initial=0.0) + TOLERANCE)
        if len(self.names) == 1:
            return ratio, ratio, rows, error
        # A double integral for each value is slow. The density's own nodes serve all that they can.
        nodes = cache(self._nodes)

        def average(value: Array, row: Array, careful: bool) -> Array:
            base, parts = step(value)
            added = np.stack(np.broadcast_arrays(*parts, np.ones(len(value))), axis=1)
            logs, sure = np.empty(len(value)), np.empty(len(value), bool)
            for place in np.unique(row):
                logs[row == place], sure[row == place] = _mean(added[row == place], *nodes(place))
            logs = logs + base
            if careful and not sure.all():
                logs[~sure] = ratio(value[~sure], row[~sure])
            return logs

        quick, exact = (partial(blockwise, partial(average, careful=c)) for c in (False, True))
        return quick, exact, rows, error

    def _nodes(self, row: int) -> tuple[Array, Array]:
        """Return a quadrature rule: each argument's factor at each node, the log weights, and the
        values with which to test the rule.
        """
        outer = self._integrals.take(np.array([row]))
        ((_, (first,), (log_outer,)),) = outer.rules()
        inner = Integrals(self._swapped, [first, *outer.args])
        columns, tests = [], []
        for rows, second, log_inner in inner.rules():
            i, j = np.broadcast_arrays(rows[:, None], np.arange(second.shape[1]))
            log_weights = log_outer[i] + log_inner
            points = zip(self._axes.values(), (first[i], second), strict=True)
            natural = [axis.natural(u) for axis, u in points]
            slopes = [self._log_density(*natural, *unit) for unit in np.eye(len(self.args))]
            column = np.stack([*slopes, log_weights])
            keep = (log_weights > -55) & np.isfinite(column).all(axis=0)
            edge = (
                (i == 0) | (i == len(first) - 1) | (j == 0) | (j == j.max()) | (log_weights < -45)
            )
            columns.append(column[:, keep])
            tests.append(np.stack([i * 0 + 1.0, (-1.0) ** i, (-1.0) ** j, edge], axis=-1)[keep])
        return np.concatenate(columns, axis=1), np.concatenate(tests)


def _mean(added: Array, columns: Array, tests: Array) -> tuple[Array, Array]:
    """Return the log mean likelihood over the nodes, and whether they resolve and enclose it.

    An alternating sum is the error of the rule with half the nodes. Doubling them squares it.
    """
    logs, sure = np.empty(len(added)), np.empty(len(added), bool)
    step = max(1, 4 * BLOCK // columns.shape[1])
    for part in (slice(first, first + step) for first in range(0, len(added), step)):
        terms = added[part] @ columns
        top = terms.max(axis=1)
        total, *coarse, edge = (np.exp(np.maximum(terms - top[:, None], -100)) @ tests).T
        logs[part] = top + np.log(total)
        sure[part] = (np.abs(coarse).max(axis=0) < 1e-7 * total) & (edge < 1e-11 * total)
    return logs, sure
