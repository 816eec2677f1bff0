"""A case as plain files, for a sampler written in another language."""

import hashlib
import io
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv

from checks.catalogue.cases import seed_for
from checks.catalogue.entry import Entry
from checks.catalogue.family import FamilyEntry, family_sections
from checks.catalogue.statements import statement
from checks.claims.reader import own_shapes, read_claim
from checks.core.arrays import Points, count, rows
from checks.core.evidence import Moments
from checks.core.files import write_atomically
from checks.core.policy import ONE_LOOK
from checks.core.problem import Claims, Problem
from checks.core.record import Verdict
from checks.core.sample import Sample, require_size
from checks.core.signatures import signature_of
from checks.sampling.pipeline import judge
from checks.stats.summary import exact_moments
from closed_form.arrays import Shape
from closed_form.base.model import ConjugateModel
from closed_form.distributions.law import Law

CHAINS = 4
DRAWS = "draws.csv"
DESCRIPTIONS = ("model.md", "data.json", "data.R", "exact.json")
_TRIES = 3
_RESERVED = re.compile(
    r"""for|in|while|repeat|until|if|then|else|true|false|target|break|continue|return|switch
    |functions|data|transformed|parameters|model|generated|quantities|profile|jacobian
    |int|real|complex|vector|row_vector|matrix|array|tuple|void|simplex|ordered
    |lower|upper|offset|multiplier|print|reject|var|auto|export|extern|static|struct|typedef""",
    re.VERBOSE,
)
"""Stan's reserved words, but for the types with long names."""


def export(entry: Entry, out: Path, draws: int = 1000, seed: int = 0) -> Path:
    """Write the case's files to `out/family/name`, and return that folder."""
    if not isinstance(entry, FamilyEntry):
        raise ValueError(
            f"{entry.id} has no prior or data to export: `closed-form compare --case {entry.id}` "
            "takes draws of it all the same"
        )
    prior, posterior = entry.prior(), entry.posterior()
    shapes = own_shapes(posterior)
    claim = read_claim(Claims(posterior), shapes)
    require_size(CHAINS * draws * sum(math.prod(shape) for shape in shapes.values()))
    table = _csv(_exact_draws(posterior, draws, np.random.default_rng(seed_for(entry.id, seed))))
    exact = {
        "case": entry.id,
        "prior": prior,
        "data": entry.case.data,
        "posterior": posterior,
        "log_evidence": prior.log_evidence(**entry.case.data) if prior.proper else None,
        "parameters": {
            _name(name): {"shape": shape, **_moments(claim.marginals.get(name), shape)}
            for name, shape in shapes.items()
        },
        "draws_sha256": hashlib.sha256(table).hexdigest(),
    }
    # Such as an exposure of 1, which the model's statement names.
    arguments = signature_of(prior.update).parameters.values()
    defaults = {one.name: one.default for one in arguments if one.default is not one.empty}
    data = _flat({"prior": _plain(prior)}) | _flat(_plain(defaults | dict(entry.case.data)))
    files: dict[str, str | bytes] = {
        "model.md": _description(entry, data, shapes),
        "data.json": _json(data),
        "data.R": _r_dump(data),
        "exact.json": _json(_plain(exact)),
        DRAWS: table,
    }
    for name, content in files.items():
        write_atomically(out / entry.id / name, content)
    return out / entry.id


def holds_exact_draws(folder: Path) -> bool:
    """Whether the folder's draws.csv is still the one that `export` wrote."""
    if not ((folder / DRAWS).is_file() and (folder / "exact.json").is_file()):
        return False
    with (folder / DRAWS).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return digest.encode() in (folder / "exact.json").read_bytes()


def _name(name: str) -> str:
    """A name that Stan accepts. The readers take `upper_` for `upper`."""
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def _exact_draws(posterior: ConjugateModel, draws: int, rng: np.random.Generator) -> Points:
    """Exact draws that `compare` accepts. It rejects up to one set in a thousand by chance."""
    for _ in range(_TRIES):
        points = posterior.joint.rvs(CHAINS * draws, rng=rng)
        problem = Problem("exact draws", Claims(posterior), draws=Sample(points, [draws] * CHAINS))
        outcome = judge(problem, ONE_LOOK)
        if outcome.verdict != Verdict.DISAGREE:
            return points
    raise RuntimeError(f"the law's own draws do not follow it: {outcome.reason}")


def _moments(law: Law | None, shape: tuple[int, ...]) -> dict[str, Any]:
    if law is None:
        return {}
    return dict(zip(Moments.model_fields, exact_moments(law, shape), strict=True))


def _description(entry: FamilyEntry, data: Mapping[str, Any], shapes: Mapping[str, Shape]) -> str:
    """The text of model.md: the model, its data, and how to check a sampler of it."""
    prior, posterior = entry.prior(), entry.posterior()
    family, components = entry.family, 0
    if family == "mixture":
        family, components = entry.case.prior["family"], len(data["prior_log_weights"])
    model = statement(family, entry.case.constructor, components) or entry.maths
    for name in shapes:
        model = re.sub(rf"\b{name}\b", _name(name), model)
    given = {name: np.shape(value) for name, value in data.items() if not name.endswith("_dims")}
    parts = [
        f"# {entry.id}",
        family_sections(entry.family)["Summary"],
        entry.source,
        "## Model",
        f"```text\n{model}\n```",
        "i runs over the observations, and a single value holds for all of them.",
    ]
    if posterior.batch_shape:
        parts.append("Each row of the data has parameters of its own, under the same prior.")
    parts += [
        f"Prior: `{prior!r}`" + ("" if prior.proper else ", which is improper"),
        f"Exact posterior: `{posterior!r}`",
        "## Data",
        f"data.json (for Stan) and data.R (for JAGS and R) hold {_listed(given)}. The sizes of an "
        "array are under its name with `_dims` added. A name that the model does not use can be "
        "ignored.",
        "## Check your sampler",
        f"Sample {_listed({_name(name): shape for name, shape in shapes.items()})}. Then run",
        f"    closed-form compare FILE... --case {entry.id}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _listed(shapes: Mapping[str, Shape]) -> str:
    return ", ".join(
        f"`{name}` {list(shape)}" if shape else f"`{name}`" for name, shape in shapes.items()
    )


def _plain(value: Any) -> Any:
    """Convert to JSON's types. A number that is not finite becomes a string, as Stan reads it."""
    if isinstance(value, ConjugateModel):
        return _plain(value.hyperparameters)
    if isinstance(value, Law):
        return {"law": type(value).__name__, **_plain(value.params)}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}[str(value)]
    # Stan takes 3 for a real, but not 3.0 for an int.
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**31
    return int(value) if whole else value


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten to Stan's data format: numbers and arrays only, each array with its sizes."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {str(place): item for place, item in enumerate(value, start=1)}
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}_")
        elif isinstance(value, list):
            flat |= {f"{prefix}{name}_dims": list(np.shape(value)), _name(prefix + name): value}
        elif isinstance(value, int | float) or value in ("Inf", "-Inf"):
            flat[_name(prefix + name)] = value
    return flat


def _json(values: Mapping[str, Any]) -> str:
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _r_dump(values: Mapping[str, Any]) -> str:
    """The data as R's `dump` writes it, by column. JAGS takes no empty array."""
    lines = []
    for name, value in values.items():
        if flat := ", ".join(map(str, np.array(value, dtype=object).ravel(order="F"))):
            shape = np.shape(value)
            text = f"c({flat})" if shape else flat
            if len(shape) > 1:
                text = f"structure({text}, .Dim = c{shape})"
            lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def _csv(points: Points) -> bytes:
    """The draws as a CSV file with every digit. The columns have Stan's names, such as `x.1`."""
    chain, draw = np.divmod(np.arange(count(points)), count(points) // CHAINS)
    columns = {"chain": chain + 1, "draw": draw + 1}
    for name, values in points.items():
        for index, column in zip(np.ndindex(values.shape[1:]), rows(values).T, strict=True):
            columns[".".join([_name(name), *(str(i + 1) for i in index)])] = column
    content = io.BytesIO()
    content.write(",".join(columns).encode() + b"\n")
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pyarrow.table(columns), content, options)
    return content.getvalue()
