"""Check a claimed log evidence, and name any constant that it leaves out."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import gammaln

from checks.conjugacy.conjugate import exact_posterior
from checks.core.evidence import Check
from checks.interpreter.graph import evaluate, is_random
from checks.model.variables import data_of
from checks.numerics.identity import BLIND, IdentityCheck, evidence_check
from checks.posterior.collapsed_evidence import SAFETY, Integral, collapsed_evidence
from checks.posterior.missing import without_missing
from checks.posterior.precision import EXACT, SINGLE
from checks.posterior.reference import OUT_OF_REACH, ReferencePosterior
from closed_form.distributions.beta import Beta
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma, InverseGamma

_NORMAL = ("normal", "multivariate_normal", "lognormal", "halfnormal", "truncated_normal")
"""PyTensor's names for the distributions that have a factor of (2π)^(−1/2) for each value."""
_TYPED_DIGITS = 11


def read_evidence(claim: Any) -> float:
    """Read a claimed log evidence as one float."""
    try:
        (value,) = np.ravel(np.asarray(claim, dtype=float))
    except TypeError, ValueError:
        raise ValueError(f"log_evidence must be one number, not {claim!r}") from None
    if np.isnan(value):
        raise ValueError("log_evidence must be a number, not NaN")
    return float(value)


def check_evidence(
    claimed: float,
    proven: IdentityCheck | None,
    reference: ReferencePosterior,
    precision: float,
    reported: float = 0.0,
) -> Check:
    """Compare a claimed log evidence with the true one, and explain any gap.

    `proven` is the identity of a normalised posterior claim that has passed, if there is one.
    `reported` is the error that the formula itself admits to.
    """
    size = abs(claimed) if np.isfinite(claimed) else 0.0
    slack = (
        precision / 10 * (1 + size + reference.density.data_size) if precision == SINGLE else 0.0
    )
    if precision != EXACT:
        slack += 1e-11 * (1 + size) + _last_digit(claimed) / 2
    slack += reported
    if not (proven or reference.density.conditional):
        reference = without_missing(reference)
    if identity := proven or (reference.derived and reference.derived.identity):
        true, check = identity.constant, identity.evidence(claimed, slack)
    elif integral := _integral(reference):
        true = integral.value
        check = evidence_check(claimed, true, slack + 1e-9 + integral.tolerance)
        message = _by_integral(claimed, integral, check.passed)
        check = check.model_copy(update={"message": message})
    else:
        message = (
            f"the log evidence cannot be checked: {OUT_OF_REACH}, even with its conjugate "
            "variables or its labels integrated out. Claim a posterior with it"
        )
        return Check(name="evidence", passed=None, message=message)
    if check.passed is False:
        tolerance = max(check.tolerance or 0, 1e-6)
        why = next(_explanations(claimed, true, tolerance, reference), None)
        message = check.message + (f"; {why}" if why else "")
        return check.model_copy(update={"message": message})
    return check


def _integral(reference: ReferencePosterior) -> Integral | None:
    """Integrate over all the variables, or else with some integrated out, whichever is sharp."""
    grid = reference.grid
    plain = Integral(grid.log_total, SAFETY * grid.error, grid.method) if grid else None
    return plain if plain and plain.tolerance < BLIND else collapsed_evidence(reference) or plain


def _by_integral(claimed: float, integral: Integral, passed: bool | None) -> str:
    """Word a numerical result, with only the decimals that its error leaves."""
    value, tolerance, method = integral
    if passed is None:
        return (
            f"the log evidence cannot be had closely enough by {method}. Claim a posterior with it"
        )
    decimals = int(np.clip(np.floor(-np.log10(tolerance / SAFETY + 1e-10)), 0, 9))
    message = f"by {method}, the log evidence is {value:.{decimals}f}"
    gap = round(claimed - value, decimals)
    return message if passed else f"{message}, not {claimed:.12g}: the claim is off by {gap:+.6g}"


def _last_digit(value: float) -> float:
    """Return the unit of a typed figure, such as -2.3979, and 0 for a computed one.

    A float forgets the zero of -2.40, so a shorter figure is held to two decimals.
    """
    _, digits, exponent = Decimal(repr(value)).as_tuple()
    typed = isinstance(exponent, int) and len(digits) <= _TYPED_DIGITS
    return 10.0 ** min(int(exponent), -2) if typed else 0.0


def _explanations(
    claimed: float, true: float, tolerance: float, reference: ReferencePosterior
) -> Iterator[str]:
    """Yield the common slips that would give exactly the claimed value."""
    if claimed == round(true, 1):
        yield "it is right to one decimal only, and a typed figure is held to two"
    if abs(claimed + true) <= tolerance:
        yield "its sign is wrong"
    if claimed > 0 and abs(np.log(claimed) - true) <= max(tolerance, 1e-3):
        yield "that is the evidence itself, not its log"
    for base in (2, 10):
        if abs(claimed * np.log(base) - true) <= 3 * tolerance:
            yield f"that is its log to base {base}"
    constants = [(words, value) for words, value in _constants(reference) if abs(value) > tolerance]
    for number in (1, 2):
        for chosen in combinations(constants[:12], number):
            names, total = " and ".join(w for w, _ in chosen), sum(value for _, value in chosen)
            if abs(claimed + total - true) <= tolerance:
                yield f"it leaves out {names}"
            if abs(claimed - total - true) <= tolerance:
                yield f"it has {names} once too often"


def _constants(reference: ReferencePosterior) -> Iterator[tuple[str, float]]:
    """Yield the terms of the log evidence that hold no parameter, each with its name."""
    density = reference.density
    data = data_of(density.model)
    for rv in density.model.observed_RVs:
        y, op = data[rv.name], rv.owner.op
        kind, factorials = getattr(op, "name", ""), gammaln(y + 1.0).sum()
        if kind == "poisson":
            yield f"the factorials 1 / {rv.name}!", -factorials
        elif kind == "multinomial":
            coefficient = gammaln(y.sum(axis=-1) + 1.0).sum() - factorials
            yield f"the multinomial coefficient of {rv.name}", coefficient
        elif kind in _NORMAL:
            yield f"the factor (2π)^(−n/2) of {rv.name}", -y.size / 2 * np.log(2 * np.pi)
        elif kind in ("binomial", "beta_binomial", "negative_binomial") and not is_random(
            first := op.dist_params(rv.owner)[:1]
        ):
            n = evaluate(first)[0] + (y - 1.0 if kind == "negative_binomial" else 0.0)
            coefficient = (gammaln(n + 1) - gammaln(n - y + 1) - gammaln(y + 1.0)).sum()
            yield f"the binomial coefficient of {rv.name}", coefficient
    with suppress(ValueError):
        for name, law in (exact_posterior(density.prior, reference.rng) or {}).items():
            if isinstance(law, Gamma | InverseGamma):
                constant = law.shape * np.log([*law.params.values()][1]) - gammaln(law.shape)
            elif isinstance(law, Beta | Dirichlet):
                alpha = np.stack([law.alpha, law.beta], -1) if isinstance(law, Beta) else law.alpha
                constant = gammaln(alpha.sum(axis=-1)) - gammaln(alpha).sum(axis=-1)
            else:
                continue
            yield f"the normalising constant of the prior of {name}", float(np.sum(constant))
