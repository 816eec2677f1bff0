"""Drop the missing observations that PyMC imputes, which integrate to one if nothing uses them."""

from pytensor.graph import graph_replace

from checks.model.density import Density
from checks.model.variables import leaves, view
from checks.posterior.reference import ReferencePosterior


def without_missing(reference: ReferencePosterior, kept: str | None = None) -> ReferencePosterior:
    """Drop the imputed values but `kept`. That changes neither the evidence nor other marginals."""
    model = reference.density.model
    shared = {
        rv.owner for rv in model.observed_RVs
    }  # As a multivariate distribution's elements are.
    missing = [
        rv
        for rv in leaves(model)
        if rv.name.endswith("_unobserved") and rv.name != kept and rv.owner not in shared
    ]
    if not 0 < len(missing) < len(model.free_RVs):
        return reference
    full, density = reference.density, Density(view(model, missing))
    # The same terms, and not new ones: they may have been made to take data of other sizes.
    before = dict(zip(full.names, full.space.values, strict=True))
    values = {before[k]: v for k, v in zip(density.names, density.space.values, strict=True)}
    density.terms = {
        name: graph_replace(term, values, strict=False)
        for name, term in full.terms.items()
        if name in density.names or name not in full.names
    }
    return ReferencePosterior(density, reference.rng)
