"""Means of Markov chains, with standard errors that allow for autocorrelation.

The long-run variance is the mean square of a series' slowest cosine components (Lazarus, Lewis,
Stock and Watson 2018, "HAR inference: recommendations for practice"). As with batch means, the
studentised mean follows a t distribution, but the bias is of second order in the autocorrelation
time. The differences between chains are components too, so chains that disagree widen the error.

The walkers of an ensemble move together, and may swap labels at every step. Their sum is still one
stationary series, so its components give the error where the chains are not independent.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, special

from checks.core.arrays import Array

_BLOCKS, _FEWEST_BLOCKS, _ALL_BLOCKS, _SUMS = 256, 32, 1024, 10_000_000
"""Blocks in a chain, the fewest, those in all chains together, and a bound on the sums held."""
_COUPLED_LEVEL = 0.005
_ENSEMBLE = 6
"""With this many chains and components, the sum's variance counts even if no coupling shows."""


@dataclass(frozen=True)
class Spectrum:
    """The number of cosine components behind standard errors. With none, chains are replicates."""

    components: int
    """Of each chain."""
    together: int = 0
    """Of the sum of all the chains."""
    coupled: bool = False
    """Whether the chains move together."""


@dataclass(frozen=True)
class Means:
    """The mean over all chains of each of many series, with its sampling variance."""

    mean: Array
    variance: Array
    df: int
    across: Array
    """The variation between chains, and that within them, as sums of squares."""
    within: Array
    across_df: int
    within_df: int

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def chains_agree(self) -> Array:
        """The p-value of the chains' having one mean."""
        ratio = (self.across / np.float64(self.across_df)) / (
            self.within / np.float64(self.within_df)
        )
        p_values: Array = special.fdtrc(self.across_df, self.within_df, ratio)
        return np.nan_to_num(p_values, nan=1.0)

    def joined(self, other: Self, share: float) -> Self:
        """Combine with the means of independent chains, which are `share` of all the draws."""
        return type(self)(
            (1 - share) * self.mean + share * other.mean,
            (1 - share) ** 2 * self.variance + share**2 * other.variance,
            self.df + other.df,
            self.across + other.across,
            self.within + other.within,
            self.across_df + other.across_df,
            self.within_df + other.within_df,
        )


def block_edges(chains: int, draws: int, series: int = 1) -> Array:
    """Return where to cut the chains into blocks, whose sums keep the slow components."""
    affordable = max(_FEWEST_BLOCKS, _SUMS // (series * chains))
    blocks = min(max(_BLOCKS, _ALL_BLOCKS // chains), affordable, draws)
    return np.linspace(0, draws, blocks + 1).astype(int)


def spectrum_of(sums: Array, edges: Array) -> Spectrum:
    """Take components only as far as every one of these series has a flat spectrum.

    `sums` is (series, chain, block). Blocks are long, so they also show a dependence that skips
    many draws, as between interleaved walkers.
    """
    centred, chains = _centred(sums, edges), sums.shape[1]
    components = max(_flat_components(centred), -(-4 // chains))
    if chains == 1:
        return Spectrum(components)
    together = max(_flat_components(centred.sum(axis=1, keepdims=True)), 4)
    slow = _cosines(centred, together)
    common = (slow.sum(axis=1) ** 2).sum(axis=-1) / chains
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = common / np.maximum((slow**2).sum(axis=(1, 2)) - common, 0) * (chains - 1)
    p_values = special.fdtrc(together, together * (chains - 1), np.nan_to_num(ratio))
    return Spectrum(components, together, bool(p_values.min() * len(sums) < _COUPLED_LEVEL))


def means_of(sums: Array, edges: Array, spectrum: Spectrum) -> Means:
    """Return the means of series and their errors, from (..., chain, block) sums."""
    chains, draws, blocks = sums.shape[-2], int(edges[-1]), len(edges) - 1
    each = sums.sum(axis=-1) / draws
    mean = each.mean(axis=-1)
    cosines = _cosines(_centred(sums, edges), max(spectrum.components, spectrum.together))
    slow = cosines[..., : spectrum.components]
    within = (slow**2).sum(axis=(-2, -1)) * blocks / draws
    across = draws * ((each - mean[..., None]) ** 2).sum(axis=-1)
    across_df, within_df = chains - 1, chains * slow.shape[-1]
    df = across_df + within_df
    variance = (within + across) / df / (chains * draws)
    if spectrum.coupled or min(chains, spectrum.together) >= _ENSEMBLE:
        common = cosines[..., : spectrum.together].mean(axis=-2)
        variance = np.maximum(variance, (common**2).mean(axis=-1) * blocks / draws**2)
        df = common.shape[-1] if spectrum.coupled else df
    return Means(mean, variance, df, across, within, across_df, within_df)


def chain_means(series: Array, spectrum: Spectrum) -> Means:
    """Return the means of series and their errors, from (..., chain, draw) values."""
    edges = block_edges(*series.shape[-2:])
    return means_of(np.add.reduceat(series, edges[:-1], axis=-1, dtype=float), edges, spectrum)


def _centred(sums: Array, edges: Array) -> Array:
    return np.asarray(sums - sums.sum(axis=-1, keepdims=True) * (np.diff(edges) / edges[-1]))


def _cosines(centred: Array, number: int) -> Array:
    return np.asarray(fft.dct(centred, norm="ortho", axis=-1)[..., 1 : number + 1])


@np.errstate(divide="ignore", invalid="ignore")
def _flat_components(centred: Array) -> int:
    """Return the number of cosine components over which every series has a flat spectrum.

    It is a quarter of the blocks if they are independent, and a sixth of their ESS if far from it.
    For an AR(1) chain the variance then comes out at most 3% low.
    """
    blocks = centred.shape[-1]
    power = (abs(fft.rfft(centred, 2 * blocks, axis=-1)) ** 2).mean(axis=1)
    covariance = fft.irfft(power, axis=-1)[:, : blocks // 2 * 2]
    # Geyer's initial monotone sequence.
    pairs = (covariance[:, ::2] + covariance[:, 1::2]) / covariance[:, :1]
    times = 2 * np.minimum.accumulate(np.nan_to_num(pairs), axis=1).clip(0).sum(axis=1) - 1
    return int(blocks / (6 * max(1.0, times.max()) - 2))
