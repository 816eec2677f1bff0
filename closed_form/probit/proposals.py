"""Proposals for x ~ Normal(0, I) given unit x > lower, where `unit` is unit lower triangular.

Each element is drawn in turn from a normal distribution, truncated so that its own constraint
holds. Minimax tilting (Botev 2017, "The normal distribution under linear restrictions") has bounded
weights, so it gives exact draws by rejection. A proposal guided by expectation propagation has no
such bound, but far steadier weights in many dimensions. Approximations here cost efficiency, never
correctness.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.numerics.matrices import squared_norm, triangle

_TEMPER = 0.8
"""The power of each site in the guide: a proposal should be a little wider than its target."""


@dataclass(frozen=True)
class Proposal:
    """xₖ ~ Normal(shiftₖ + gainₖ · x, sdₖ²), truncated."""

    unit: Array
    lower: Array
    shift: Array
    sd: Array
    gain: Array = None

    def __call__(self, log_u: Array) -> tuple[Array, Array]:
        """Return proposals, one a column, from logs of uniform numbers; and their log weights."""
        x, log_weights = np.empty(log_u.shape), np.full(log_u.shape[1], np.log(self.sd).sum())
        for k, (shift, sd) in enumerate(zip(self.shift, self.sd, strict=True)):
            mean = shift if self.gain is None else shift + self.gain[k, :k] @ x[:k]
            log_mass = special.log_ndtr((self.unit[k, :k] @ x[:k] + (mean - self.lower[k])) / sd)
            z = -special.ndtri_exp(log_mass + log_u[k])
            x[k] = mean + sd * z
            log_weights += log_mass + (z - x[k]) * (z + x[k]) / 2
        return x, log_weights


def _truncated(u: Array) -> tuple[Array, Array, Array]:
    """Return the mean of a standard normal above u, that mean less u, and its variance."""
    mean, far = np.sqrt(2 / np.pi) / special.erfcx(u / np.sqrt(2)), 1 / np.maximum(u, 1) ** 2
    slack = np.where(u > 100, np.sqrt(far) * (1 - far * (2 - far * (10 - 74 * far))), mean - u)
    return mean, slack, np.where(u > 100, far * (1 - far * (6 - 50 * far)), 1 - mean * slack)


def sites(factor: Array, lower: Array) -> tuple[Array, Array, Array]:
    """Fit Gaussian sites to the constraints Z = factor x > lower, by expectation propagation.

    It gives the precision τ and shift ν of the factor exp(νZ − τZ² / 2) that stands for each
    constraint, and the mean of Z − lower.
    """
    tau, nu = np.zeros((2, len(lower)))
    for _ in range(100):
        spread = factor @ np.linalg.inv(triangle(np.eye(len(tau)), np.sqrt(tau)[:, None] * factor))
        variance, mean = squared_norm(spread), spread @ (nu @ spread)
        precision, shift = np.maximum(1 / variance - tau, 1e-9 / variance), mean / variance - nu
        _, slack, shrink = _truncated((lower * precision - shift) / np.sqrt(precision))
        slack = slack / np.sqrt(precision)
        if (abs(lower + slack - mean) < 0.01 * np.sqrt(variance)).all():
            break
        tau = (tau + precision * (1 / shrink - 1)) / 2
        nu = (nu + (lower + slack) * precision / shrink - shift) / 2
    return tau, nu, slack


def tightest_first(root: Array, slack: Array) -> Array:
    """Return an order in which the next element has the least slack for its sd
    given the earlier ones.
    """
    left, order = root / slack, np.zeros(len(slack), int)
    for k in range(len(slack)):
        variances = squared_norm(left.T)
        variances[order[:k]] = -1
        order[k] = variances.argmax()
        direction = left[:, order[k]] / np.sqrt(variances[order[k]])
        left -= np.outer(direction, direction @ left)
    return order


def guided(unit: Array, lower: Array, tau: Array, nu: Array, slack: Array) -> Proposal:
    """Return each element's distribution when the sites stand for the later constraints."""
    size = len(lower)
    tau, nu = _TEMPER * tau, nu - (1 - _TEMPER) * tau * (lower + slack)
    gain, shift, sd = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    curvature, slope = np.zeros((size, size)), np.zeros(size)
    for k in reversed(range(size)):
        precision, row = 1 + max(curvature[k, k], 0), unit[k, :k]
        gain[k, :k], shift[k] = -curvature[k, :k] / precision, slope[k] / precision
        sd[k] = precision**-0.5
        # Multiply in this element's own site, and integrate the element out.
        tied, share = row + gain[k, :k], precision / (precision + tau[k])
        slope = slope[:k] + slope[k] * gain[k, :k] + share * (nu[k] - tau[k] * shift[k]) * tied
        curvature = curvature[:k, :k] - np.outer(precision * gain[k, :k], gain[k, :k])
        curvature += np.outer(share * tau[k] * tied, tied)
    return Proposal(unit, lower, shift, sd, gain)


def tilted(unit: Array, lower: Array, slack: Array) -> tuple[Proposal, float]:
    """Return the shifts that make the largest weight least, and the log of that weight.

    They are a saddle point, found by Newton's method in the standardised bounds u. The weight is
    reported as inf if that fails.
    """
    inverse, coupling = np.linalg.inv(unit.T).T, unit @ unit.T - np.eye(len(lower))

    def at(u: Array) -> tuple[float, Array, Array, Array]:
        mean, slack, variance = _truncated(u)
        x = inverse @ (slack + lower)
        far = np.log(special.erfcx(abs(u) / np.sqrt(2)) / 2) + slack * (mean + u) / 2
        logs = np.where(u > 0, far, special.log_ndtr(-u) + mean**2 / 2)
        return logs.sum() - x @ x / 2, x, mean, variance

    u = 1 / slack - slack
    for _ in range(200):
        value, x, mean, variance = at(u)
        residual = unit @ (mean @ unit - x)
        step = np.linalg.solve(coupling * (1 - variance) + np.eye(len(u)), -residual)
        if abs((mean - x @ inverse) @ (variance * step)) < 1e-11:
            value, x, mean, _ = at(u + step)
            return Proposal(unit, lower, x - mean, np.ones(len(u))), value
        u = u + step * next((s for s in 0.5 ** np.arange(30) if at(u + s * step)[0] > value), 1.0)
    return Proposal(unit, lower, 0 * u, np.ones(len(u))), np.inf
