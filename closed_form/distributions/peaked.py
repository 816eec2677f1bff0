"""A density with several peaks, as a mixture of one-peaked pieces that quadrature can handle."""

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.axis import Axis
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.numerical import NumericalLaw
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.quadrature import Integrals, Kernel
from closed_form.numerics.weights import log_sum

_DEPTH = 0.5
"""A dip of the log density that is shallower than this does not separate two peaks."""


def _valleys(logs: Array) -> list[Array]:
    """Return, for each row, the places of the minima between its peaks."""
    rims = np.maximum.accumulate(logs, axis=1), np.maximum.accumulate(logs[:, ::-1], axis=1)
    with np.errstate(invalid="ignore"):
        dented = (np.minimum(rims[0], rims[1][:, ::-1]) - logs > _DEPTH).any(axis=1)
    found = [np.empty(0, int)] * len(logs)
    for row in np.flatnonzero(dented):
        from scipy.signal import find_peaks  # slow to import, and seldom needed

        found[row] = find_peaks(-logs[row], prominence=_DEPTH)[0]
    return found


class Pieces:
    """The integral of exp(kernel(u, row)) over u, for each row of a batch.

    `logs` holds roughly the kernel at the points `u`, along a last axis, finely enough to show
    every peak. Steep logistic steps at the valleys share the integrand out among the peaks.
    """

    def __init__(self, kernel: Kernel, u: Array, logs: Array) -> None:
        shape, self._whole = u.shape[:-1], kernel
        u, logs = u.reshape(-1, u.shape[-1]), logs.reshape(-1, u.shape[-1])
        valleys = _valleys(logs)
        count = 1 + max(map(len, valleys), default=0)
        self._cuts, self._slopes = np.full((len(u), count), np.inf), np.ones((len(u), count))
        tops = np.repeat(logs.argmax(axis=1)[:, None], count, axis=1)
        pieces = np.zeros((len(u), count), int)
        for row, places in enumerate(valleys):
            for piece, place in enumerate(places):
                # Steeper than any climb out of the valley, so that a piece only falls beyond it.
                climbs = np.delete(logs[row] - logs[row, place], place)
                runs = abs(np.delete(u[row] - u[row, place], place))
                self._cuts[row, piece] = u[row, place]
                self._slopes[row, piece] = 1 + 2 * (climbs / runs).max()
            for piece, part in enumerate(np.split(np.arange(u.shape[1]), places)):
                pieces[row, piece], tops[row, piece] = piece, part[logs[row, part].argmax()]
            tops[row, 1 + len(places) :] = tops[row, 0]
        shape += (count,) * (count > 1)
        rows = np.repeat(np.arange(len(u)), count).reshape(shape)
        starts = np.take_along_axis(u, tops, axis=1).reshape(shape)
        self._integrals = Integrals(self._piece, [rows, pieces.reshape(shape)], starts)
        # A row with fewer peaks than others repeats its first piece, with no weight.
        self._used = (pieces == np.arange(count)).reshape(shape)
        self._several = count > 1

    def _piece(self, u: Array, row: Array, piece: Array) -> Array:
        logs = self._whole(u, row)
        for cut in range(self._cuts.shape[1] - 1):
            beyond = self._slopes[row, cut] * (u - self._cuts[row, cut])
            share = special.log_expit(np.where(cut < piece, beyond, -beyond))
            logs = logs + np.where(cut <= piece, share, 0.0)
        return logs

    @property
    def _log_masses(self) -> Array:
        return np.where(self._used, self._integrals.log_total, -np.inf)

    @property
    def log_total(self) -> Array:
        """The log of each integral."""
        return log_sum(self._log_masses) if self._several else self._integrals.log_total

    @property
    def error(self) -> Array:
        """A bound on the absolute error of `log_total`."""
        return self._integrals.error.max(axis=-1) if self._several else self._integrals.error

    def law(self, name: str, axis: Axis) -> ScalarLaw:
        """Return the distribution of `axis.natural(u)`."""
        pieces = NumericalLaw(name, self._integrals, axis)
        if not self._several:
            return pieces
        return Mixture(pieces, log_weights=self._log_masses, error=pieces.error)
