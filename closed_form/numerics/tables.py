"""Cumulative tables of beta-binomial distributions, for numbers of trials small enough to list."""

import numpy as np

from closed_form.arrays import Array
from closed_form.numerics.integrals import log_beta_binomial
from closed_form.numerics.stirling import log_tails_from

MAX_ENTRIES = 1 << 21
_RUN = 64


def distinct(*parameters: Array) -> tuple[list[Array], Array]:
    """Return the distinct combinations of broadcast parameters, and which one each element has."""
    codes = np.zeros((), dtype=np.intp)
    for parameter in parameters:
        values, places = np.unique(parameter, return_inverse=True)
        _, first, codes = np.unique(codes * len(values) + places, True, True)
    return [np.broadcast_to(value, codes.shape).flat[first] for value in parameters], codes


@np.errstate(all="ignore")
def beta_binomial_table(n: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return log P(Y <= k) and log P(Y > k) for k from 0 to the largest n, one row a distribution.

    Neighbouring masses have a simple ratio. Starting each short run of them from an exact mass
    keeps rounding from building up.
    """
    width = int(n.max(initial=0)) + 2
    run = min(_RUN, width)
    k = np.arange(-(-width // run) * run, dtype=float).reshape(-1, run)
    n, a, b = (value[:, None, None] for value in (n, a, b))
    mass = np.log((a + (k - 1)) / k * ((n - k + 1) / (b + (n - k))))
    mass[..., :1] = log_beta_binomial(a, b, k[:, :1], np.maximum(n - k[:, :1], 0))
    mass = np.where(k <= n, mass, -np.inf).cumsum(axis=-1).reshape(len(n), k.size)
    below = np.logaddexp.accumulate(mass[:, :-1], axis=-1)
    above = np.logaddexp.accumulate(mass[:, :0:-1], axis=-1)[:, ::-1]
    return log_tails_from(np.minimum(below, above), above < below)
