"""Split a log density by the elements of one variable, so that one pass can try all of them."""

import numpy as np
import pytensor.tensor as pt

from checks.core.arrays import Array, Points
from checks.interpreter.errors import DomainError, GraphError
from checks.interpreter.graph import vectorised
from checks.model.density import Density


@np.errstate(all="ignore")
def element_terms(density: Density, name: str, points: Points, allowed: Array) -> Array | None:
    """Return each element's share of the log density, in the shape of `points[name]`.

    The share is the sum of the entries at that element's place in each term that holds the
    variable. Whether it depends on that element alone is for the caller to confirm. `allowed` is
    a value that the prior permits. The result is None if some term has no entry for each element.
    """
    blanket, values = density.involving([name]), points[name]
    if (key := ("elements", name)) not in blanket.compiled:
        others = [_summand(term) for other, term in blanket.terms.items() if other != name]
        blanket.compiled[key] = [
            vectorised(density.space.values, terms) if terms else None
            for terms in ([blanket.terms[name]], others)
        ]
    prior, rest = blanket.compiled[key]
    try:
        (logp,) = prior(*(points[each] for each in density.names))
        if logp.shape != values.shape:
            return None
        # A label that the prior rules out may index past the end of an array.
        safe = points | {name: np.where(logp > -np.inf, values, allowed)}
        terms = rest(*(safe[each] for each in density.names)) if rest else []
    except DomainError, GraphError:
        return None  # The density as a whole knows what such a failure means.
    for term in terms:
        if term.shape[: values.ndim] == values.shape:
            logp = logp + term.reshape(*values.shape, -1).sum(axis=-1)
        elif term.ndim > values.ndim and term.shape[1 - values.ndim :] == values.shape[1:]:
            logp = logp + term.reshape(len(values), -1, *values.shape[1:]).sum(axis=1)
        else:
            return None
    return np.where(np.isnan(logp), -np.inf, logp)


def _summand(term: pt.TensorVariable) -> pt.TensorVariable:
    """Return the array that a potential is the sum of, or the term itself if it is no sum."""
    while term.owner and isinstance(term.owner.op, pt.math.Sum):
        term = term.owner.inputs[0]
    return term
