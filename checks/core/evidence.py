"""The evidence behind a verdict, in the form in which a record keeps it."""

import math

from pydantic import Field

from checks.findings.finding import Schema as Schema

POWER = 0.9
"""How often an error of the stated resolution is caught."""
_CERTAINLY_EMPTY = 1e-8
"""The p-value below which one empty region is mentioned beside a wrong mean or sd."""


class Check(Schema):
    """One deterministic comparison, such as of a claimed density with the model's."""

    name: str
    passed: bool | None
    """None if the check could not be made, which rules out `agree`."""
    message: str
    error: float | None = None
    tolerance: float | None = None
    code: str = ""
    """The code of its finding, if it did not pass and has a more exact one than its caller's."""


class Typeset(Schema):
    """A wrong formula beside the right one, in symbols."""

    subject: str
    """What the formulas are for, such as "the rate of lam"."""
    claimed_latex: str
    right_latex: str
    claimed_mathml: str
    right_mathml: str


class FitTest(Schema):
    """One goodness-of-fit test, of one aspect (such as location or scale) of one quantity."""

    quantity: str
    aspect: str
    p_value: float
    finding: str
    """The estimate in words, such as "sd is 11% too high"."""
    elements: list[str] = []
    """The rows of the summary that it is about."""
    size: float | None = None
    """The estimated error, with its sign: in sds for a mean, and as a share for an sd or a mass."""
    error: float | None = None
    """The standard error of `size`."""
    region_start: float | None = None
    """For a test that found one empty region, the exact probability below that region."""


class Resolution(Schema):
    """The errors that the run would have caught nine times in ten."""

    mean: float
    """A shift, in sds."""
    sd: float
    """A relative error in the sd."""
    gap: float = 0.0
    """The mass of a region that is never drawn. 0 if that was not tested."""


def promised_gap(resolution: float) -> float:
    """Return the mass of a never-drawn region that a test at this resolution must detect."""
    return resolution * max(resolution, 0.1)


class GoodnessOfFitResult(Schema):
    """The result of all the goodness-of-fit tests on one set of draws."""

    chains: int
    draws: int
    """The number of draws in each chain."""
    level: float
    p_value: float
    """The p-value of all the tests together, which reject if it is below `level`."""
    tests_made: int
    tests: list[FitTest]
    """The tests nearest to rejecting, first the nearest."""
    resolution: Resolution
    ess: float
    """The least bulk or tail ESS of any element."""
    unmixed: str | None = None
    """Why these chains cannot be judged, if they cannot."""

    @property
    def rejects(self) -> bool:
        return self.p_value < self.level

    @property
    def reached(self) -> float:
        """The resolution as one number r, which stands for a gap of `promised_gap(r)`."""
        mean, sd, gap = self.resolution.mean, self.resolution.sd, self.resolution.gap
        return max(mean, sd, min(10 * gap, math.sqrt(gap)))

    @property
    def empty_region(self) -> FitTest | None:
        """A test, other than the first, that found one certain gap in the first one's quantity.

        Many small gaps are only the thinning that a wrong mean or sd brings.
        """
        worst, *others = self.tests
        for test in others if worst.aspect != "gaps" else ():
            certain = test.p_value < _CERTAINLY_EMPTY and test.region_start is not None
            if certain and test.quantity == worst.quantity:
                return test
        return None

    def growth_needed(self, goal: float) -> float:
        """Return how many times longer the run must be to reach the resolution `goal`."""
        # What shrinks as 1 / √n is the error of the mean of z², not the sd's resolution itself.
        spread, wanted = (1 - (1 + sd) ** -2 for sd in (self.resolution.sd, goal))
        growth = max(self.resolution.mean / goal, spread / wanted) ** 2
        return float(max(growth, self.resolution.gap / promised_gap(goal)))

    def draws_needed(self, goal: float) -> int:
        """Return about how many draws in all would reach the resolution `goal`."""
        needed = min(self.chains * self.draws * max(1.5, self.growth_needed(goal)), 1e15)
        return int(round(needed, 1 - int(math.log10(max(needed, 1)))))


class Moments(Schema):
    """The mean, sd and three quantiles of one element."""

    mean: float
    sd: float
    q05: float
    q50: float
    q95: float


class Row(Schema):
    """One element of a parameter: ArviZ's summary of the draws, beside the exact values."""

    name: str
    exact: Moments | None
    sampled: Moments
    mcse_mean: float
    ess_bulk: float
    ess_tail: float
    r_hat: float
    marked: bool = False
    """Whether a test that rejects is about this element."""
    note: str = ""
    """Why the sampled mean and sd are no guide to this element, if they are not."""
    variable: str = ""
    """The variable that this is an element of. `name` is the user's, and may not show it."""

    @property
    def errors(self) -> tuple[float, float]:
        """The error of the mean, in sds, and of the sd, as a share. NaN if they are no guide."""
        if self.note or self.exact is None or not 0 < self.exact.sd < math.inf:
            return math.nan, math.nan
        shift = (self.sampled.mean - self.exact.mean) / self.exact.sd
        return shift, self.sampled.sd / self.exact.sd - 1


class Panel(Schema):
    """What it takes to draw one quantity: draws under the exact distribution, and the ECDF
    difference."""

    name: str
    predictive: bool
    discrete: bool
    edges: list[float]
    heights: list[float]
    """A histogram of the draws, as a density."""
    grid: list[float]
    exact: list[float]
    """The exact density on `grid`; for a discrete distribution, its mean over each bin, at the
    centres."""
    probabilities: list[float]
    ecdf_difference: list[float]
    """The share of draws below each exact quantile, less its probability."""
    band: list[float]
    """Half-widths of a 95% band, simultaneous over `probabilities` and valid for chains."""
    outside: list[float] = []
    """Some of the draws that lie outside the support, which the rest of the panel leaves out."""


class Estimate(Schema):
    """An estimate with its standard error."""

    value: float
    error: float


class Excess(Schema):
    """The mean of z, and of z² − 1, over the normal scores of a run's continuous parameters."""

    location: Estimate
    scale: Estimate
    weight: float
    """About how many independent scores those are."""


class Pooled(Schema):
    """One sampler's bias, averaged over the cases of a run."""

    sampler: str
    cases: int
    mean: Estimate
    """The shift of the draws, in sds."""
    sd: Estimate
    """The relative error of their sds."""
    level: float
    p_value: float
    reason: str

    @property
    def rejects(self) -> bool:
        return self.p_value < self.level


class Sampling(Schema):
    """What the draws showed. All but `fits` and `first` describe the last run."""

    fits: list[GoodnessOfFitResult] = Field(min_length=1)
    """The test of each run, in order: the first, and any longer runs and retests."""
    summary: list[Row]
    panels: list[Panel] = []
    divergences: int | None = None
    gradients: int | None = None
    first: Excess | None = None
    """The bias of the first run. No stopping rule has selected it, so it can be pooled."""

    @property
    def ess_per_gradient(self) -> float | None:
        return self.fits[-1].ess / self.gradients if self.gradients else None
