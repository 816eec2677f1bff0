"""Put a claimed distribution beside the true one, showing the elements that differ."""

from math import prod
from typing import Any

import numpy as np

from checks.claims.laws import Repeated, element_law, shape_of
from checks.model.labels import element_name
from checks.posterior.common_errors import worst_entry, wrong_parameters
from checks.posterior.difference import comparable, is_same_family
from checks.posterior.formatting import format_law
from closed_form.distributions.law import Law

type Index = tuple[int, ...]

_SHOWN = 2
_DRAWS = 16
_ROUNDING = 1e-9
"""The relative error in the log density of a derived marginal."""


def contrast(model: Any, name: str, claimed: Law, true: Law, called: str) -> str:
    """Return a clause that gives the claim and the true distribution, which is `called` so.

    Of distributions too long to print, it gives the elements or the parameters that differ most.
    """
    if not any(format_law(law) != repr(law) or prod(shape_of(law)) > 3 for law in (claimed, true)):
        return f"you claimed {format_law(claimed)}; {called} is {format_law(true)}"
    given, right = comparable(claimed, true)
    if wrong := differing_elements(claimed, true):
        shown = [
            f"for {element_name(model, name, index)} you claimed {_element(claimed, index)}, "
            f"and {called} has {_element(true, index)}"
            for index in wrong[:_SHOWN]
        ]
        whose = f" of this {type(true).__name__}" if true.event_shape else ""
        verb = "differs" if len(wrong) == 1 else "differ"
        return (
            f"{len(wrong):,} of {prod(shape_of(true)):,} elements{whose} {verb}: {'; '.join(shown)}"
        )
    if is_same_family(given, right) and (names := [*wrong_parameters(given, right)]):
        entry, should, instead = worst_entry(names[0], given, right)
        return f"your {type(true).__name__} has {entry} = {instead}, and {called} has {should}"
    return f"{called} is a {type(true).__name__}"


@np.errstate(all="ignore")
def differing_elements(claimed: Law, true: Law) -> list[Index]:
    """Return the elements whose marginal distributions differ, the worst first."""
    given, right = element_law(claimed), element_law(true)
    if given is None or right is None or not shape_of(true):
        return []
    x = true.rvs(_DRAWS, rng=0)
    logp = right.logpdf(x)
    gaps = np.nan_to_num(abs(given.logpdf(x) - logp) / (1 + abs(logp)), posinf=1e100).mean(axis=0)
    order = np.argsort(-gaps.ravel(), kind="stable")[: np.sum(gaps > _ROUNDING)]
    return list(zip(*(axis.tolist() for axis in np.unravel_index(order, gaps.shape)), strict=True))


def element_of(law: Law, index: Index) -> Law | None:
    """Return one member of a batch of distributions, or None if another library's cannot be cut."""
    while isinstance(law, Repeated):
        law = law.law
    if not (batch := law.batch_shape):
        return law
    if not type(law).__module__.startswith("closed_form"):
        return None
    return law[
        tuple(min(at, size - 1) for at, size in zip(index[-len(batch) :], batch, strict=True))
    ]


def _element(law: Law, index: Index) -> str:
    """Describe the marginal distribution of one element."""
    elements: Any = element_law(law)
    if (own := element_of(elements, index)) is not None:
        return format_law(own)
    median = np.broadcast_to(elements.ppf(0.5), shape_of(law))[index]
    return f"a median of {median:.6g}"
