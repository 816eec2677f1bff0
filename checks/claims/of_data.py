"""Evaluate claims that are functions of the data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from checks.claims.arguments import Values, call_with, raised, required
from checks.claims.laws import is_function
from checks.core.problem import Claims

_RENAME = (
    ". It was given the data that it names: if it is a log density of a new value, "
    "give its argument another name"
)


def on_data(claims: Claims, data: Values, model: Any) -> Claims:
    """Call every claim that is a function of the data, and put its result in its place."""
    made = {kind: given_data(claim, data, model, kind) for kind, claim in claims.parts.items()}
    for kind, claim in made.items():
        if claim is None:
            raise ValueError(f"the function given as {kind} returned None")
    return replace(claims, **made)


def given_data(claim: Any, data: Values, model: Any, kind: str, name: str | None = None) -> Any:
    """Call any function of the data in one claim. `data.read` then tells if there was one.

    The signature decides. A function of the data takes observed variables and `pm.Data` by name,
    or all of them as `data`. One that takes other arguments too is given those that are data.
    `kind` is the argument of `verify` that holds the claim, and `name` its variable there.

    Only `predictive=lambda y: ...` is open to two readings, so there the result decides.
    """
    if isinstance(claim, Mapping) and not hasattr(claim, "joint"):
        return {key: given_data(part, data, model, kind, str(key)) for key, part in claim.items()}
    if not is_function(claim):
        return claim
    arguments, read, label = required(claim), set(data.read), name or kind
    others = [argument for argument in arguments if not data.has(argument)]
    takes_all = arguments == ["data"] and "data" not in model.named_vars
    if others and not takes_all:
        unknown = [argument for argument in others if argument not in model.named_vars]
        # One such argument may be the point at which a log density is taken.
        spare = unknown if kind == "log_evidence" else unknown[1:] if others != arguments else []
        if spare:
            raise ValueError(f"the claim for {label} takes {spare[0]}, which the model lacks")
        named = {argument: data[argument] for argument in arguments if argument not in others}
        return partial(claim, **named) if named else claim
    ambiguous = kind == "predictive" and len(arguments) == 1
    try:
        with np.errstate(all="ignore"):
            made = call_with(claim, data)
    except Exception as error:
        failure = raised(label, error, {key: data[key] for key in sorted(data.read)})
        raise ValueError(f"{failure}{_RENAME if ambiguous else ''}") from error
    if ambiguous and isinstance(made, Real | np.ndarray):
        data.read = read  # A log density, with the new value named after its variable.
        return claim
    return made
