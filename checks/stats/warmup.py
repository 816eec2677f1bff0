"""The search for the end of the warm-up in chains that were saved from their very start."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from checks.core.arrays import rows, take
from checks.core.sample import Sample

_REFERENCE_DRAWS = 1000
"""About how many late draws of each chain give the centre and the spread."""
_MOST_STACKED = 16
"""The most chains that rows with no chain column are tried as."""
_FAR = 3.0
"""A far start is this many times further from the median than three quarters of the draws are."""


def warmup_length(sample: Sample) -> int:
    """Return how many draws to drop from each chain's start: at most half, whatever the claim.

    Half of an element's late draws lie within some distance of their median. A chain that starts
    outside that range has arrived once it enters, and one that starts inside, as emcee's small ball
    of walkers does, once it leaves. The warm-up is twice the longest such wait of any chain and
    element. For chains that were right from the start, that is a few autocorrelation times.
    """
    half, longest = min(sample.lengths) // 2, 0
    if not half:
        return 0
    for name in sample.points:
        chains = [rows(chain[name]) for _, chain in sample.each_chain()]
        late = np.concatenate([chain[half :: 1 + half // _REFERENCE_DRAWS] for chain in chains])
        centre = np.median(late, axis=0)
        radius = np.median(abs(late - centre), axis=0)
        for chain in chains:
            outside = abs(chain[:half] - centre) > radius
            longest = max(longest, int((outside != outside[0]).argmax(axis=0).max()))
    return min(2 * longest, half)


def far_starts(sample: Sample) -> int:
    """Return how many of the chains start far from the bulk of all the draws."""
    firsts = np.cumsum([0, *sample.lengths[:-1]])
    far = np.zeros(len(firsts), dtype=bool)
    for values in map(rows, sample.points.values()):
        some = values[:: 1 + len(values) // (4 * _REFERENCE_DRAWS)]
        centre = np.nanmedian(some, axis=0)
        radius = np.nanquantile(abs(some - centre), 0.75, axis=0)
        far |= ~(abs(values[firsts] - centre) <= _FAR * radius).all(axis=1)
    return int(far.sum())


def without_warmup(sample: Sample) -> Iterator[Sample]:
    """Yield the draws less a short warm-up and then a longer one, if they seem to begin with one.

    One stack of rows is first cut into the number of equal chains that shows the most far starts.
    """
    if sample.nested:
        return
    least = 0
    if len(sample.lengths) == 1 and sample.log_weights is None:
        # The stack is cut as it was saved, so copies of its first row stand for any dropped ones.
        saved = np.arange(-sample.dropped, sample.lengths[0]).clip(0)
        stack = replace(sample, points=take(sample.points, saved), lengths=[len(saved)], dropped=0)
        counts = [n for n in range(1, _MOST_STACKED + 1) if not len(saved) % n]
        cut = max((stack.cut(n) for n in counts), key=far_starts)
        if len(cut.lengths) > 1:
            sample, least = cut, sample.dropped
    length, half = warmup_length(sample), min(sample.lengths) // 2
    if length and (far_starts(sample) or length > half / 10):
        for n in dict.fromkeys(min(_rounded_up(max(n, least)), half) for n in (length, 3 * length)):
            yield sample.after(n)


def _rounded_up(number: int) -> int:
    """Return the next number with one significant digit, as a user would choose."""
    unit = 10 ** int(math.log10(number))
    return int(math.ceil(number / unit) * unit)
