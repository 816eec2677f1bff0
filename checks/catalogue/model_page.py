"""An exported case's model.md: the model, its data, and how to check a sampler of it."""

import re
from collections.abc import Mapping

import numpy as np

from checks.catalogue.entry import Entry
from checks.catalogue.family import FamilyEntry, family_sections
from checks.catalogue.statements import statement
from checks.core.portable import PortableCase, portable_name
from closed_form.arrays import Shape

_LANGUAGES = {"stan": "model.stan is the model in Stan", "jags": "model.bug is the model in JAGS"}


def model_page(entry: Entry, case: PortableCase, shapes: Mapping[str, Shape]) -> str:
    """Return the page, in Markdown. `shapes` are those of the parameters."""
    given = {portable_name(name): np.shape(value) for name, value in case.data.items()}
    wanted = {portable_name(name): shape for name, shape in shapes.items()}
    parts = [
        f"# {entry.id}",
        *(_family_model(entry, shapes) if isinstance(entry, FamilyEntry) else _target_model(entry)),
        " ".join(f"{case.refusals.get(language, text)}." for language, text in _LANGUAGES.items()),
        "## Data",
        f"data.json (for Stan) and data.R (for JAGS and R) hold {_listed(given)}. The sizes of an "
        "array are under its name with `_dims` added. A name that the model does not use can be "
        "ignored.",
        "## Check your sampler",
        f"Sample {_listed(wanted)}. Then run",
        f"    closed-form compare FILE... --case {entry.id}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _family_model(entry: FamilyEntry, shapes: Mapping[str, Shape]) -> list[str]:
    prior, mixed = entry.prior(), entry.case.prior.get("family")
    model = statement(mixed or entry.family, entry.case.constructor, bool(mixed)) or entry.maths
    for name in shapes:
        model = re.sub(rf"\b{name}\b", portable_name(name), model)
    return [
        family_sections(entry.family)["Summary"],
        entry.source,
        "## Model",
        f"```text\n{model}\n```",
        "i runs over the N observations, and a single value holds for all of them.",
        f"Prior: `{prior!r}`" + ("" if prior.proper else ", which is improper"),
        f"Exact posterior: `{entry.posterior()!r}`",
    ]


def _target_model(entry: Entry) -> list[str]:
    return [
        entry.source,
        "## Model",
        f"```text\n{entry.maths}\n```",
        "A normal is written with its sd, or with its covariance matrix S, and a gamma with its "
        "rate. Categories count from 0. A packed factor is the lower triangle, row by row.",
    ]


def _listed(shapes: Mapping[str, Shape]) -> str:
    return ", ".join(
        f"`{name}` {list(shape)}" if shape else f"`{name}`" for name, shape in shapes.items()
    )
