"""Finding the end of the warm-up in chains that were saved from their very start."""

import numpy as np

from checks.core.arrays import rows
from checks.core.sample import Sample

_REFERENCE_DRAWS = 1000
"""About how many late draws of each chain give the centre and the spread."""


def warmup_length(sample: Sample) -> int:
    """How many draws to drop from each chain's start: at most half. No claimed law has a say.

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
