"""Comparing two priors on the same data, and two posteriors with each other."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, common_shape, every
from closed_form.base.model import ConjugateModel
from closed_form.comparisons.races import independently, jointly
from closed_form.constraints import REAL
from closed_form.core.labels import mismatch, reordering
from closed_form.core.tables import is_labelled
from closed_form.distributions.origin import Origin
from closed_form.distributions.scalar import ScalarLaw

type Hypothesis = ConjugateModel | Mapping[str, ArrayLike]


def log_bayes_factor(first: ConjugateModel, second: Hypothesis, /, **data: Any) -> Array:
    """Return log p(data | first) − log p(data | second).

    `second` is another prior, or a point null such as `{"p": 0.5}`. Under a point null any other
    parameter keeps the prior that `first` gives it conditionally (the Savage-Dickey ratio).
    """
    if not isinstance(second, Mapping):
        return first.log_evidence(**data) - _evidence_like(second, first, data)
    if len(second) != 1 or not second.keys() <= set(first.parameters):
        raise ValueError(f"a point null must fix one of {first.parameters}, but it is {second}")
    ((name, value),) = second.items()
    before = first[name].logpdf(value)
    if not every(np.isfinite(before)):
        raise ValueError(f"{name} must have a positive, finite prior density, but it is {value!r}")
    return before - first.update(**data)[name].logpdf(value)


def _evidence_like(second: ConjugateModel, first: ConjugateModel, data: dict[str, Any]) -> Array:
    """Return the log evidence of `second`, with its groups in the order of those of `first`."""
    evidence = second.log_evidence(**data)
    if first.labels == second.labels:
        return evidence
    wanted, given = (model.labels or model.update(**data).labels for model in (first, second))
    if wanted is None or given is None:
        return evidence
    if (order := reordering(given, wanted)) is None:
        raise mismatch("second", given, wanted, "the groups of first")
    return evidence[..., order]


def bayes_factor(first: ConjugateModel, second: Hypothesis, /, **data: Any) -> Array:
    """Return how many times likelier the data are under `first`. See `log_bayes_factor`.

    >>> from closed_form.families.beta_binomial import BetaBinomialModel
    >>> uniform = BetaBinomialModel(alpha=1, beta=1)
    >>> print(f"{bayes_factor(uniform, {'p': 0.5}, successes=9, trials=10):.3f}")
    9.309
    """
    with np.errstate(over="ignore"):
        return np.exp(log_bayes_factor(first, second, **data))


def probability_greater(
    a: ScalarLaw | ConjugateModel,
    b: ScalarLaw | ConjugateModel,
    margin: ArrayLike = 0.0,
    *,
    independent: bool = False,
) -> Array:
    """Return P(A > B + margin), for distributions or for models with one parameter.

    Groups are matched by label.

    A and B are independent unless they are different quantities of one model, or elements of one
    vector. Then the answer allows for their dependence, or is refused.
    `independent=True` says that they stand for separate experiments after all.

    Two normals and, with no margin, two betas, gammas or inverse gammas keep their relative
    accuracy however small the answer. Other pairs are within 1e-9, or an error is raised.

    >>> from closed_form import Beta, Dirichlet
    >>> print(f"{probability_greater(Beta(2, 1), Beta(1, 1)):.6f}")
    0.666667
    >>> shares = Dirichlet([728, 691, 138]).marginals()
    >>> print(f"{probability_greater(shares[0], shares[1]):.4f}")
    0.8371
    """
    first = _scalar_law("a", a)
    second = _matched(_scalar_law("b", b), first)
    labelled = first if first.batch_shape else second
    shift = REAL.check(
        "margin", labelled._ordered(margin, "margin") if is_labelled(margin) else margin
    )
    shape = common_shape({"a": first.batch_shape, "b": second.batch_shape, "margin": shift.shape})
    tied = np.broadcast_to(not independent and _dependent(first.origin, second.origin), shape)
    answer = np.zeros(shape)
    if not tied.all():
        answer += independently(first, second, shift)
    for place in map(tuple, np.argwhere(tied)):
        one, other = (law.origin.part(shape, place) for law in (first, second) if law.origin)
        answer[place] = _of_one_source(one, other, np.broadcast_to(shift, shape)[place])
    return np.clip(answer, 0, 1)


def _matched(b: ScalarLaw, a: ScalarLaw) -> ScalarLaw:
    """Return `b` with its groups and elements in the order of those of `a`."""
    if a.origin is None or b.origin is None:
        return b
    axes, sliced = a._labelled_axes(), a.origin.source is b.origin.source
    for axis, labels in b._labelled_axes().items():
        wanted = axes.get(axis, labels)
        if labels == wanted:
            continue
        if (order := reordering(labels, wanted)) is not None:
            b = b[(..., order, *[slice(None)] * (-1 - axis))]
        elif not sliced:  # two slices of one batch are paired by position, as they were cut
            raise mismatch("b", labels, wanted, "the labels of a")
    return b


def _dependent(a: Origin | None, b: Origin | None) -> Array:
    """Return True where the two are different quantities of one posterior, and so dependent."""
    if a is None or b is None or a.source is not b.source:
        return False
    same = (a.quantity == b.quantity) & (a.design == b.design) & (a.element == b.element)
    return ((a.row == b.row) | (a.row < 0) | (b.row < 0)) & np.logical_not(same)


def _of_one_source(a: Origin, b: Origin, margin: float) -> float:
    parameters = a.element < 0 and b.element < 0
    one_vector = a.quantity == b.quantity and a.design == b.design
    with suppress(NotImplementedError):
        if one_vector or (parameters and isinstance(a.quantity, str)):
            whole, shape = a.whole, a.whole.batch_shape
            whole = whole[np.unravel_index(a.member, shape)] if shape else whole
            pair = (a.quantity, b.quantity) if parameters else (int(a.element), int(b.element))
            return jointly(whole, *pair, margin)
    raise ValueError(
        "a and b come from one model, so they are dependent, and P(A > B) has no exact form here: "
        "compare joint draws, such as those of model.joint.rvs(100_000). For two responses of a "
        "regression, use predictive(both_rows).marginals(). If a and b stand for separate "
        "experiments, pass independent=True"
    )


def _scalar_law(name: str, given: ScalarLaw | ConjugateModel) -> ScalarLaw:
    single = isinstance(given, ConjugateModel) and len(given.parameters) == 1
    law = given[given.parameters[0]] if single else given  # type: ignore[union-attr]
    if not isinstance(law, ScalarLaw) or law.circular:
        raise ValueError(
            f"{name} must be the law of one number on a line, such as model['mu'], "
            f"but it is {given!r}"
        )
    return law
