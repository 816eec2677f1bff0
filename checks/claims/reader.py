"""Read what a user wrote as a claim into distributions, or say what is wrong with it."""

import difflib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from checks.claims.arguments import Values, raised, required
from checks.claims.claim import Claim
from checks.claims.factors import Conditional
from checks.claims.kernel import Kernel
from checks.claims.laws import Factors, as_law, is_function, is_law
from checks.core.arrays import Points
from checks.core.problem import Claims
from closed_form.arrays import Shape
from closed_form.base.model import ConjugateModel
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

if TYPE_CHECKING:
    from checks.model.space import Space


@dataclass(frozen=True)
class Variables:
    """The variables that a claim may name: the free ones of a model, or those of some draws."""

    shapes: Mapping[str, Shape]
    others: Mapping[str, str] = field(default_factory=dict)
    """What each other name is, such as "is observed"."""
    discrete: Collection[str] = ()

    @classmethod
    def of(cls, space: Space) -> Self:
        """Return the variables of a model's space."""
        kinds = {
            "is data": space.model.data_vars,
            "is a Deterministic": space.model.deterministics,
            "is observed": space.model.observed_RVs,
        }
        others = {v.name: kind for kind, group in kinds.items() for v in group}
        return cls(space.shapes, others, space.discrete)

    def require(self, name: str, role: str) -> None:
        """Raise unless the name is a free variable. `role` opens the message: "the claim names"."""
        if name in self.shapes:
            return
        near = difflib.get_close_matches(str(name), self.shapes, n=1)
        advice = f" Did you mean {near[0]}?" if near else ""
        raise ValueError(
            f"{role} {name}, which {self.others.get(name, 'is not a free variable')}; "
            f"the free variables are {', '.join(self.shapes)}.{advice}"
        )


def read_posterior(claim: Any, variables: Variables) -> Joint | Kernel:
    """Read a claim about all the variables, as a joint distribution or as a log density."""
    names, built_in = list(variables.shapes), isinstance(claim, ConjugateModel)
    claim = _unwrapped(claim)
    if is_function(claim):
        if len(arguments := required(claim)) > 1:
            for argument in arguments:
                variables.require(argument, "the log density takes")
        return Kernel(claim, names, variables.discrete)
    # A conjugate model's factors take many points at once, as do derive's. A user's need not.
    if (built_in or isinstance(claim, Factors)) and Claim(claim).shapes == variables.shapes:
        return claim  # type: ignore[no-any-return]
    factors = by_name(claim, names, "posterior")
    for name in factors:
        variables.require(name, "the claim names")
    if missing := [name for name in names if name not in factors]:
        raise ValueError(
            f"the claim has no distribution for {', '.join(missing)}: it must cover every free "
            f"variable ({', '.join(names)}). To claim only some of them, use marginals="
        )
    if len(factors) == 1 and is_function(function := factors[names[0]]):
        return Kernel(function, names, variables.discrete)
    parents = _parents(factors, variables)
    return Factors(
        {
            name: Conditional(name, factors[name], variables.shapes, variables.discrete)
            if parents[name]
            else as_law(factors[name], name, variables.shapes[name])
            for name in parents
        },
        parents,
    )


def stated_marginals(claim: Any, joint: Joint) -> dict[str, Law]:
    """Return the marginals that a claim states: a conjugate model's, or a joint's roots."""
    laws = {name: joint.marginal(name) for name in joint.names if not joint.parents[name]}
    if isinstance(claim, ConjugateModel):
        for name in joint.names:
            with suppress(NotImplementedError):
                laws[name] = claim[name]
    return laws


def read_claim(claims: Claims, shapes: Mapping[str, Shape], points: Points | None = None) -> Claim:
    """Read claims about variables of these shapes, where there is no model to check them on.

    `points` are draws of them, which a log density needs.
    """
    laws: dict[str, Law] = {}
    if claims.marginals is not None:
        named = by_name(claims.marginals, shapes, "marginals")
        laws = {name: as_law(law, name, shapes[name]) for name, law in named.items()}
    if claims.posterior is None:
        return Claim(None, laws)
    joint = read_posterior(claims.posterior, Variables(shapes))
    if isinstance(joint, Kernel):
        if points is None:
            raise ValueError("a log density needs draws or a model to go with it")
        from checks.claims.normalised import normalised

        joint = Factors(dict.fromkeys(shapes, normalised(joint, points)), {})
    return Claim(joint, stated_marginals(claims.posterior, joint) | laws)


def own_shapes(claim: Any, sole: Collection[str] = ()) -> dict[str, Shape]:
    """Return the variables that a claim names, with the shapes that its distributions have.

    `sole` is the one variable that a lone distribution can mean, if there is only one.
    """
    claim = _unwrapped(claim)
    if isinstance(claim, Joint):
        return Claim(claim).shapes
    if is_function(claim):
        return dict.fromkeys(sole or required(claim), ())
    if not isinstance(claim, Mapping) and not (is_law(claim) and sole):
        raise ValueError(
            "laws must be a dict from each variable's name to its distribution, a Joint or a "
            f"posterior, and marginals such a dict, not {claim!r:.80}"
        )
    factors = by_name(claim, sole, "the dict of distributions")
    if len(factors) == 1 and is_function(*factors.values()):
        return dict.fromkeys(factors, ())
    point: Points = {}
    for name, parents in _parents(factors, Variables(dict.fromkeys(factors, ()))).items():
        given = {parent: point[parent] for parent in parents}
        try:
            law = factors[name](**Values(given)) if parents else factors[name]
        except Exception as error:
            raise raised(name, error, given) from error
        point[name] = as_law(law, name).rvs(rng=0)
    return {name: np.shape(value) for name, value in point.items()}


def by_name(claim: Any, candidates: Collection[str], argument: str) -> dict[str, Any]:
    """Return claims as a dict by variable. A lone claim will do if it could mean only one."""
    if isinstance(claim, Joint):
        return dict(claim.factors)
    if isinstance(claim, Mapping):
        if not claim:
            raise ValueError(f"{argument} is empty")
        return {str(getattr(key, "name", key)): value for key, value in claim.items()}
    if len(candidates) != 1:
        raise ValueError(
            f"{argument} must be a dict that names its variables; "
            f"this model has {', '.join(candidates) or 'none that it could mean'}"
        )
    return dict.fromkeys(candidates, claim)


def _unwrapped(claim: Any) -> Any:
    """Return the joint of a conjugate model or a derivation, and any other claim as it is."""
    return claim if isinstance(claim, dict) else getattr(claim, "joint", claim)


def _parents(factors: Mapping[str, Any], variables: Variables) -> dict[str, list[str]]:
    """Return the variables that each factor is a function of, with parents before children."""
    parents = {name: required(f) if is_function(f) else [] for name, f in factors.items()}
    for name, names in parents.items():
        if name in names:
            raise ValueError(
                f"the claim for {name} takes {name} itself: give a distribution, or give the "
                "posterior as one log density of all the variables"
            )
        for parent in names:
            variables.require(parent, f"the claim for {name} takes")
    try:
        return {name: parents[name] for name in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        raise ValueError(
            f"the claims for {' and '.join(error.args[1][1:])} depend on each other, so they are "
            "no joint distribution. Check full conditionals with verify_conditional"
        ) from None
