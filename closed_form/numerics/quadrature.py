"""The integral, tails and quantiles of exp(kernel) over the real line, for a batch of kernels.

With u = centre + scale × sinh(t), a smooth one-peaked integrand dies away so fast in t that it is
periodic to working precision. The trapezoid rule then converges geometrically (Trefethen and
Weideman 2014, "The exponentially convergent trapezoidal rule"), the last Fourier coefficients
measure its error, and integrating the series term by term gives the distribution function.
Each row is refined on its own, so a batch gives what a loop would.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from closed_form.arrays import BLOCK, Array, Shape
from closed_form.numerics import peaks
from closed_form.numerics.incomplete import _NODES, _WEIGHTS
from closed_form.numerics.stirling import log_tails_from, probit
from closed_form.numerics.weights import log_sum

type Kernel = Callable[..., Array]
"""`kernel(u, *args)`, elementwise: a log integrand. NaN counts as −inf."""

TOLERANCE = 1e-9
"""Nodes are doubled until the relative error is below this, or below that of rounding."""
_FEWEST, _MOST = 64, 8192
_ROUGH = 1e-6
"""The error that the most nodes leave at a corner. A jump, as at an overflow, leaves more."""
_FAR = 1e-4
"""A smaller tail is integrated afresh, since the series is right only in absolute terms."""


@dataclass
class _Fit:
    centre: Array
    scale: Array
    low: Array
    high: Array
    nodes: Array
    log_total: Array
    error: Array
    series: dict[int, Array]
    """By number of nodes, the Fourier coefficients of the distribution function."""
    place: Array
    """Each row's place in its array of `series`."""


class Integrals:
    """One integral for each element of the broadcast `args`, computed when first needed.

    Methods take flat `rows`. Where there is no finite integral, `error` is inf or NaN.

    >>> gamma = Integrals(lambda u, a: a * u - np.exp(u), [np.array([0.5, 5])])
    >>> np.exp(gamma.log_total).round(10)
    array([ 1.77245385, 24.        ])
    """

    def __init__(
        self, kernel: Kernel, args: Sequence[Array], start: Array = 0.0, step: Array = 0.3
    ) -> None:
        full = np.broadcast_arrays(start, step, *args)
        self.shape: Shape = full[0].shape
        self.start, self.step, *self.args = (np.ravel(value) for value in full)
        self.kernel = kernel

    @property
    def log_total(self) -> Array:
        """The log of each integral."""
        return self._fit.log_total.reshape(self.shape)[()]

    @property
    def error(self) -> Array:
        """A bound on the absolute error of `log_total`, rounding included."""
        return self._fit.error.reshape(self.shape)[()]

    def take(self, rows: Array) -> Integrals:
        """Return the integrals of the chosen rows, in the shape of the index."""
        args = [arg[rows] for arg in self.args]
        return Integrals(self.kernel, args, self.start[rows], self.step[rows])

    def reshaped(self, shape: Shape) -> Integrals:
        """Return the same integrals in another shape, computed only once."""
        _ = self._fit
        other = copy.copy(self)
        other.shape = shape
        return other

    def at(self, rows: Array, u: Array, kernel: Kernel | None = None) -> Array:
        """Return the kernel at a matrix of points, one row of them for each of `rows`."""
        values = np.empty(u.shape)
        # A column of draws stays whole: a kernel that is itself an integral keeps its last result.
        step = max(1, BLOCK // u.shape[1]) if u.shape[1] > 1 else 4 * BLOCK
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            args = (arg[rows[part], None] for arg in self.args)
            values[part] = (kernel or self.kernel)(u[part], *args)
        return np.fmax(values, -np.inf, out=values)

    def _in_t(self, centre: Array, scale: Array) -> peaks.Rows:
        def log_integrand(rows: Array, t: Array) -> Array:
            c, s = centre[rows, None], scale[rows, None]
            return self.at(rows, c + s * np.sinh(t)) + np.log(s * np.cosh(t))

        return log_integrand

    @cached_property
    @np.errstate(all="ignore")
    def _fit(self) -> _Fit:
        centre, width, height = peaks.locate(self.at, self.start, self.step)
        low, high, total, error, noise = np.full((5, len(centre)), np.nan)
        nodes, place = np.full(len(centre), _FEWEST), np.full(len(centre), -1)
        fit = _Fit(centre, 2.5 * width, low, high, nodes, total, error, {}, place)
        f, rows = self._in_t(centre, fit.scale), np.flatnonzero(width > 0)
        height = height + np.log(fit.scale)
        noise[rows] = peaks.rounding(self.at, rows, centre[rows], width[rows])
        for ends, sign in ((low, -1.0), (high, 1.0)):
            ends[rows] = peaks.reach(f, rows, height[rows] - peaks.DROP, sign)
        rows, count = np.flatnonzero(high > low), _FEWEST
        logs = f(rows, self._grid(fit, rows, np.arange(count) / count))
        while rows.size:
            top = logs.max(axis=1)
            terms = np.fft.rfft(np.exp(logs - top[:, None]))
            last = abs(terms[:, -count // 16 :]).max(axis=1) / terms[:, 0].real
            total[rows] = top + np.log(terms[:, 0].real * (high - low)[rows] / count)
            error[rows] = last + noise[rows]
            done = ~(last > np.maximum(TOLERANCE, noise[rows]))
            if count == _MOST:
                error[rows[~done & (last > _ROUGH)]], done[:] = np.inf, True
            nodes[rows[done]], place[rows[done]] = count, np.arange(done.sum())
            waves = np.pi * 1j * np.arange(1, count // 2)
            fit.series[count] = terms[done, 1:-1] / terms[done, :1] / waves
            rows, count = rows[~done], 2 * count
            between = f(rows, self._grid(fit, rows, np.arange(1, count, 2) / count))
            logs = np.stack([logs[~done], between], axis=-1).reshape(len(rows), count)
        return fit

    @staticmethod
    def _grid(fit: _Fit, rows: Array, shares: Array) -> Array:
        return fit.low[rows, None] + (fit.high[rows] - fit.low[rows])[:, None] * shares

    def _by_nodes(self, rows: Array) -> Iterator[tuple[int, Array]]:
        """Yield blocks of positions in `rows` that have the same number of nodes."""
        nodes = np.where(self._fit.place[rows] < 0, 0, self._fit.nodes[rows])
        for count in self._fit.series:
            chosen, step = np.flatnonzero(nodes == count), 4 * BLOCK // count
            for first in range(0, len(chosen), step):
                yield count, chosen[first : first + step]

    def rules(self, margin: int = 0) -> Iterator[tuple[Array, Array, Array]]:
        """Yield blocks of rows, their nodes u, and the log of each node's share of the integral.

        `margin` continues the nodes beyond each end by that many times their range.
        """
        fit = self._fit
        for count, rows in self._by_nodes(np.arange(len(self.start))):
            t = self._grid(fit, rows, np.arange(-margin * count, (1 + margin) * count + 1) / count)
            u, spacing = (
                self._to_u(rows[:, None], t),
                (fit.scale * (fit.high - fit.low))[rows] / count,
            )
            logs = self.at(rows, u) + np.log(spacing[:, None] * np.cosh(t))
            yield rows, u, logs - fit.log_total[rows, None]

    def _to_u(self, rows: Array, t: Array) -> Array:
        return self._fit.centre[rows] + self._fit.scale[rows] * np.sinh(t)

    def _log_at(self, rows: Array, t: Array) -> Array:
        return self._in_t(self._fit.centre, self._fit.scale)(rows, t)

    def _tails_in_t(self, rows: Array, t: Array) -> tuple[Array, Array, Array]:
        """Return both log tails and the log density of t."""
        fit = self._fit
        span = fit.high[rows] - fit.low[rows]
        share = np.clip((t - fit.low[rows]) / span, 0, 1)
        below, density = np.full((2, len(t)), np.nan)
        for count, part in self._by_nodes(rows):
            series = fit.series[count][fit.place[rows[part]]]
            turn = np.exp(2j * np.pi * share[part, None])
            terms = series * np.cumprod(np.broadcast_to(turn, series.shape), axis=1)
            below[part] = share[part] + (terms.real - series.real).sum(axis=1)
            density[part] = 1 - 2 * np.pi * terms.imag @ np.arange(1.0, count // 2)
        upper, tail = below > 0.5, np.minimum(below, 1 - below)
        log_tail, log_density = np.log(tail), np.log(density / span)
        if (far := tail < _FAR).any():
            found = self._far_tail(rows[far], t[far], np.where(upper[far], 1.0, -1.0))
            log_tail[far], log_density[far] = found - fit.log_total[rows[far]]
        return *log_tails_from(log_tail, upper), log_density

    def _far_tail(self, rows: Array, t: Array, sign: Array) -> Array:
        """Return the log integral beyond t, by a double-exponential rule,
        and the log integrand at t.
        """
        inner, here = self._log_at(rows, t[:, None] - sign[:, None] * [1e-3, 0]).T
        length = 1 / np.maximum((inner - here) / 1e-3, 0.1)
        logs = self._log_at(rows, t[:, None] + (sign * length)[:, None] * _NODES)
        tail = log_sum(np.fmax(logs, -np.inf) + np.log(_WEIGHTS)) + np.log(length)
        return np.fmax(np.stack([np.minimum(tail, here + 10), here]), -np.inf)

    def log_tails(self, rows: Array, u: Array) -> tuple[Array, Array]:
        """Return the log of the shares of the integral below and above u."""
        t = np.arcsinh((u - self._fit.centre[rows]) / self._fit.scale[rows])
        return self._tails_in_t(rows, t)[:2]

    def quantile(self, rows: Array, z: Array) -> Array:
        """Return the u whose normal score is z, by Newton's method on that
        score within a bracket.
        """
        t, open_ = np.arcsinh(np.clip(z, -4, 4) / 2.5), np.arange(len(z))
        low, high, last = np.full((3, len(z)), np.inf) * [[-1], [1], [1]]
        for _ in range(100):
            now = t[open_]
            below, above, density = self._tails_in_t(rows[open_], now)
            score = probit(below, above)
            miss = np.arcsinh(score) - np.arcsinh(z[open_])
            low[open_] = a = np.where(miss < 0, now, low[open_])
            high[open_] = b = np.where(miss > 0, now, high[open_])
            tail = np.minimum(below, above)
            mills = np.sqrt(np.pi / 2) * special.erfcx(abs(score) / np.sqrt(2))
            step = -miss * np.hypot(1, score) * np.exp(tail - density) / mills
            limit = 0.5 + abs(now) / 2
            new = now + np.where(np.isnan(step), -np.sign(miss) * limit, step.clip(-limit, limit))
            gaining = (new >= a) & (new <= b) & (abs(miss) < last[open_] / 2)
            # From within 1e-7 the step just taken lands within the square of that.
            close = abs(miss) < 1e-7
            t[open_] = np.where(gaining | close | np.isinf(b - a), new, (a + b) / 2)
            last[open_] = abs(miss)
            open_ = open_[~(close | (b - a < 1e-13) | np.isnan(miss))]
            if not open_.size:
                break
        return self._to_u(rows, t)
