"""Find the element and the value of a discrete variable whose claimed probability is most wrong."""

import numpy as np

from checks.conditionals.change_of_variables import Element, TransformedDensity
from checks.conjugacy.labels import LabelConditionals
from checks.core.arrays import Array
from checks.model.density import Density
from checks.model.labels import element_name
from checks.posterior.formatting import format_distinct
from checks.posterior.reading import ReadClaims
from closed_form.distributions.joint import Joint


@np.errstate(all="ignore")
def wrong_label(claims: ReadClaims, prior: Density, errors: Array | None) -> str | None:
    """Return a sentence with that value's true probability, or None for any other kind of claim.

    Given the `errors` of a long vector's elements, only the worst element is looked at.
    """
    claim, density = claims.posterior, claims.density
    name, *others = density.names
    if others or not density.space.discrete or not isinstance(claim, Joint):
        return None
    law, worst = claim.marginal(name), []
    if not law.discrete or law.event_shape:
        return None
    if errors is not None:
        worst = [int(at) for at in np.unravel_index(errors.argmax(), errors.shape)]
        density, prior = (
            TransformedDensity(whole, Element(whole.space, tuple(worst)))
            for whole in (density, prior)
        )
    labels = LabelConditionals.of(density, prior)
    if labels is None or np.isnan(labels.logs).any():
        return None
    values = labels.values.reshape(-1, *[1] * len(law.batch_shape))
    logq = np.moveaxis(law.logpdf(values), 0, -1)[*worst]
    gaps = abs(np.exp(logq) - np.exp(labels.logs))
    if not gaps.max() > 1e-6:  # The fault lies far out in a tail.
        gaps = np.nan_to_num(abs(logq - labels.logs), posinf=np.finfo(float).max)
    *index, place = at = np.unravel_index(gaps.argmax(), gaps.shape)
    true, claimed = format_distinct(*np.exp([labels.logs[at], logq[at]]))
    if true == claimed:
        return None
    element = element_name(density.model, name, map(int, worst or index))
    return (
        f"Given all the rest, {element} = {labels.values[place]} has "
        f"probability {true}, where the claim has {claimed}."
    )
