"""A case's prior and data as flat numbers and arrays, named alike throughout its family."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from checks.core.signatures import signature_of
from closed_form.base.model import ConjugateModel

type Data = dict[str, Any]

_MIXTURE_ARRAYS = (
    *(f"prior_{name}" for name in ("alpha", "beta", "mean", "sd", "kappa", "shape", "scale")),
    *("successes", "trials", "y", "sigma"),
)
"""What the mixtures of the catalogue use between them. Each case leaves the others empty."""


def family_data(family: str, prior: ConjugateModel, observed: Mapping[str, Any]) -> Data:
    """Return the hyperparameters as `prior_NAME`, the data, and the sizes `N` and `K`.

    `N` counts the observations. `K` is the length of the vector parameter, where there is one.
    """
    # The defaults count too, such as an exposure of 1, since the model's statement names them.
    arguments = signature_of(prior.update).parameters.values()
    defaults = {one.name: one.default for one in arguments if one.default is not one.empty}
    given = {name: v for name, v in (defaults | dict(observed)).items() if v is not None}
    data = {f"prior_{name}": v for name, v in prior.hyperparameters.items()} | given
    data["N"] = len(np.atleast_1d(next(iter(observed.values()))))
    if hasattr(prior, "reference"):
        data["prior_proper"] = prior.proper
    draw = prior.update(**observed).joint.rvs(rng=0)
    if sizes := [len(value) for value in draw.values() if np.ndim(value)]:
        data["K"] = sizes[0]
    return _IRREGULAR[family](data) if family in _IRREGULAR else data


def _gamma_poisson(data: Data) -> Data:
    """Write a case with a rate for each row as one list of counts, each with its rate's number."""
    counts = np.atleast_2d(data["counts"])
    return data | {
        "counts": counts.ravel(),
        "exposure": np.broadcast_to(data["exposure"], counts.shape).ravel(),
        "unit": np.indices(counts.shape)[0].ravel(),
        "N": counts.size,
        "K": len(counts),
    }


def _linear_regression(data: Data) -> Data:
    """Write the flat prior as the limit of normal ones, so that it too has a mean and a matrix."""
    if data["prior_proper"]:
        return data
    return data | {"prior_mean": np.zeros(data["K"]), "prior_cov": np.diag([np.inf] * data["K"])}


def _mixture(data: Data) -> Data:
    """Write each hyperparameter as a vector over the `K` components."""
    parts = [component.hyperparameters for component in data["prior_components"]]
    arrays = data | {f"prior_{name}": [part[name] for part in parts] for name in parts[0]}
    return {name: np.atleast_1d(arrays.get(name, [])) for name in _MIXTURE_ARRAYS} | {
        "prior_log_weights": data["prior_log_weights"],
        "N": data["N"],
        "K": len(parts),
    }


_IRREGULAR: dict[str, Callable[[Data], Data]] = {
    "gamma_poisson": _gamma_poisson,
    "linear_regression": _linear_regression,
    "mixture": _mixture,
}
"""The families whose cases differ in form, each with the function that makes them alike."""
