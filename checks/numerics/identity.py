"""The identity check: log p(θ, y) − log q(θ) is constant in θ, and the constant is log p(y)."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from checks.core.arrays import Array, Points, describe, label, rows, take
from checks.core.evidence import Check
from checks.findings.formulas import WRONG_SUPPORT
from checks.numerics.probes import Probes

type LogDensity = Callable[[Points, np.random.Generator | None], Array]
"""The model's side. The generator, if given, jitters its rounding: see `GraphInterpreter`."""

_FLOOR = 1e-10
_RELATIVE = 1e-12
_JITTER_PASSES = 4
_JITTER_MARGIN = 16
_SUSPECTS = 8
NEGLIGIBLE = 300.0
"""This far below the peak, in log density, a library may underflow to -inf inside the support."""
_FEWEST_PROBES = 8
_SLIVER, _SLIVER_MASS = np.log(1e-13), np.log(1e-11)
"""A gap beside 0 is only rounding if it is this narrow, in typical values, and this light."""
BLIND = 0.02
"""With a tolerance above this, an error of a hundredth of an sd could pass."""
_DROPPED = "the claim has the wrong support: it gives no probability to {}, which the model allows"
_ADDED = "the claim has the wrong support: it allows {}, which the model rules out"
_INFINITE = "the claimed log density is +inf at {}, where the model's is finite"
_UNDERFLOW = "PyMC's own log density underflows at {}, where the claim has its mass"


class IdentityCheck:
    """A claimed log density against the model's, at the probes.

    `slack` is the numerical error that the claim itself reports.
    """

    def __init__(
        self,
        model: LogDensity,
        claimed: Array,
        probes: Probes,
        rng: np.random.Generator,
        slack: float | Array = 0.0,
    ) -> None:
        self._model, self._rng = model, rng
        self.points, self.typical = probes.points, probes.typical
        self.probes = probes
        self.logp, self.logq = model(probes.points, None), claimed
        self.usable = np.isfinite(self.logp) & np.isfinite(claimed)
        central = self.usable & probes.typical
        self.central = central if central.any() else self.usable
        with np.errstate(all="ignore"):
            self.residual = self.logp - claimed
            self._tight = _FLOOR + slack + _RELATIVE * np.abs(self.logp) + _RELATIVE * abs(claimed)
        self.constant = self._at_centre(self.residual)
        """The log evidence, if the claim is right and normalised."""
        self.worst: int | None = None
        """A probe at which the claim has failed: on its support, or else on its shape."""

    @property
    def peak(self) -> float:
        """The claimed log density at a typical point."""
        peak = self._at_centre(self.logq) if self.usable.any() else -np.inf
        # The probes at the bounds differ from the first in a single element.
        return max(peak, float(self.logq[0])) if self.central[0] else peak

    @property
    def floor(self) -> float:
        """The tolerance at a typical point, before any rounding is measured."""
        return self._at_centre(self._tight)

    def support(self, negligible: float = NEGLIGIBLE, rounded: bool = False) -> Check:
        """Check that the claim and the model are zero at the same probes.

        The claim may be zero where the model is more than `negligible` below the peak. With
        `rounded`, a bound that should be 0 may be off by the rounding of a typical value.
        """
        model, peak = self.logp - (self.constant if self.usable.any() else 0), self.peak
        allowed = np.isfinite(model) & (model > peak - negligible)
        added = np.isfinite(self.logq) & (self.logq > peak - NEGLIGIBLE) & ~np.isfinite(model)
        if rounded:
            allowed &= ~(self._in_sliver(model) & np.isneginf(self.logq))
            added &= ~self._in_sliver(self.logq)
        lost = self._underflown(added)
        for wrong, height, words in (
            (allowed & np.isneginf(self.logq), model, _DROPPED),
            (allowed & np.isposinf(self.logq), model, _INFINITE),
            (added & ~lost, self.logq, _ADDED),
        ):
            if wrong.any():
                # A likely point, but not the likeliest, which may print as the bound itself.
                likely = wrong & (height > height[wrong].max() - 3)
                self.worst = int(np.where(likely, height, np.inf).argmin())
                message = words.format(self._where(self.worst))
                return Check(name="support", passed=False, message=message, code=WRONG_SUPPORT.name)
        if (lost & self.typical).any():
            message = _UNDERFLOW.format(self._where((lost & self.typical).argmax()))
            return Check(name="support", passed=None, message=message)
        message = f"the supports agree at {len(self.logp)} points"
        return Check(name="support", passed=True, message=message)

    @np.errstate(all="ignore")
    def _in_sliver(self, height: Array) -> Array:
        """Return True at probes so near 0 that the gap holds no mass, at this log density."""
        if not self.central.any():
            return np.zeros(len(height), dtype=bool)
        x = abs(np.hstack([rows(values) for values in self.points.values()]))
        nearness = np.log(np.where(x > 0, x / np.median(x[self.central], axis=0), 1)).min(axis=1)
        return np.asarray((nearness < _SLIVER) & (height - self.peak + nearness < _SLIVER_MASS))

    def shape(self, name: str = "posterior", called: str = "") -> Check:
        """Check that the model's log density less the claim's is the same at every probe.

        A failure refers to the claim as `called`, or else as "the claimed" `name`.
        """
        used = int(self.usable.sum())
        if used < _FEWEST_PROBES:
            message = f"only {used} probes have a finite density under both the claim and the model"
            return Check(name=name, passed=None, message=message)
        error = np.abs(self.residual - self.constant)[self.usable]
        tolerance = self._allowed(self._tight)
        if (error > tolerance).any():
            # A few points convict most wrong claims, at a fraction of the cost.
            tolerance = self._allowed(self._measured(self._suspects(error / tolerance)))
            if not (error > tolerance).any():
                tolerance = self._allowed(self._loose)
        typical = float(np.median(tolerance[self.central[self.usable]]))
        if (error > tolerance).any():
            # Of the points that fail, the likeliest says most about the size of the mistake.
            failing = np.flatnonzero(error > tolerance)
            central = failing[self.central[self.usable][failing]]
            worst = (
                central[error[central].argmax()]
                if central.size
                else failing[error[failing].argmin()]
            )
            place = int(np.flatnonzero(self.usable)[worst])
            self.worst, where = place if self.worst is None else self.worst, self._where(place)
            message = (
                f"{called or f'the claimed {name}'} is not proportional to prior × likelihood: "
                f"its log density is off by {error[worst]:.2g} at {where}, "
                f"where rounding explains {tolerance[worst]:.1g}"
            )
            return Check(
                name=name,
                passed=False,
                message=message,
                error=error[worst],
                tolerance=tolerance[worst],
            )
        largest = float(error[self.central[self.usable]].max())
        if typical > BLIND:
            message = f"rounding of {typical:.1g} in the log density would hide a wrong {name}"
            return Check(name=name, passed=None, message=message, error=largest, tolerance=typical)
        message = f"proportional to prior × likelihood at {used} points"
        return Check(name=name, passed=True, message=message, error=largest, tolerance=typical)

    def evidence(self, claimed: float, slack: float = 0.0) -> Check:
        """Check a claimed log evidence against the constant."""
        tolerance = self.constant_tolerance(abs(claimed - self.constant) - slack) + slack
        return evidence_check(claimed, self.constant, tolerance)

    def constant_tolerance(self, error: float) -> float:
        """Return the rounding error of `constant`, measured only if `error` exceeds the floor."""
        tight = 2 * self._at_centre(self._tight)
        return tight if error <= tight else 2 * self._at_centre(self._loose)

    def _underflown(self, chosen: Array) -> Array:
        """Return the chosen points at which only rounding leaves the model without a density."""
        lost = np.zeros(len(chosen), dtype=bool)
        if chosen.any():
            jittered = self._model(take(self.points, chosen), self._rng)
            lost[chosen] = (jittered > -np.inf) | np.isposinf(self.logp[chosen])
        return lost

    def _where(self, place: int | np.integer) -> str:
        """Describe a probe. If only one element sets it apart from the first, name only that."""
        point = take(self.points, place)
        moved = [
            (name, index)
            for name, values in self.points.items()
            for index in np.argwhere(values[place] != values[0])[:2]
        ]
        if len(moved) == 1:
            name, index = moved[0]
            return describe({label(name, index): point[name][tuple(index)]})
        return describe(point)

    def _allowed(self, tolerance: Array) -> Array:
        """Return each usable probe's tolerance: its own rounding error plus the constant's."""
        return np.asarray(tolerance[self.usable] + self._at_centre(tolerance))

    def _suspects(self, excess: Array) -> Array:
        """Return True at the points, central or not, that are furthest beyond their tolerance."""
        order = np.flatnonzero(self.usable)[np.argsort(-excess)]
        chosen = np.zeros(len(self.usable), dtype=bool)
        chosen[order[:_SUSPECTS]] = chosen[order[self.central[order]][:_SUSPECTS]] = True
        return chosen

    @cached_property
    def _loose(self) -> Array:
        """The measured tolerance at every probe."""
        return self._measured(np.ones(len(self.usable), dtype=bool))

    def _measured(self, chosen: Array) -> Array:
        """Measure the model's rounding at the chosen probes, and add it to their tolerance.

        The other probes get NaN.
        """
        points, noise = take(self.points, chosen), np.full(len(chosen), np.nan)
        with np.errstate(invalid="ignore"):
            moved = [
                self._model(points, self._rng) - self.logp[chosen] for _ in range(_JITTER_PASSES)
            ]
        noise[chosen] = np.nan_to_num(np.abs(moved), nan=np.inf, posinf=np.inf).max(axis=0)
        # A point's few passes can all come out small by chance; its neighbours' cannot.
        return np.asarray(self._tight + _JITTER_MARGIN * np.maximum(noise, self._at_centre(noise)))

    def _at_centre(self, values: Array) -> float:
        """Return the median of the values at the typical probes."""
        central = values[self.central & ~np.isnan(values)]
        return float(np.median(central)) if central.size else np.nan


def evidence_check(claimed: float, true: float, tolerance: float) -> Check:
    """Compare two log evidences. The check is undecided if the tolerance could hide an error."""
    error = abs(claimed - true)
    passed: bool | None = bool(error <= tolerance)
    message = f"the log evidence is {true:.12g}"
    if not passed:
        message += f", not {claimed:.12g}: the claim is off by {claimed - true:+.6g}"
    elif tolerance > BLIND:
        passed, message = None, f"rounding of {tolerance:.1g} would hide a wrong log evidence"
    return Check(name="evidence", passed=passed, message=message, error=error, tolerance=tolerance)
