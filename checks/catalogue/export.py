"""A case as plain files, for a sampler written in another language."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from checks.catalogue.cases import seed_for
from checks.catalogue.entry import Entry, Standalone
from checks.catalogue.exact_draws import exact_draws, exact_summaries
from checks.catalogue.family import FamilyEntry
from checks.catalogue.model_page import model_page
from checks.catalogue.programs import SUFFIXES
from checks.claims.reader import own_shapes, read_claim
from checks.core.files import write_atomically
from checks.core.portable import json_text, r_dump
from checks.core.problem import Claims
from closed_form.base.model import ConjugateModel
from closed_form.distributions.law import Law

DRAWS = "draws.csv"
DESCRIPTIONS = (
    *("model.md", "model.stan", "model.bug", "inits.R"),
    *("data.json", "data.R", "exact.json"),
)
_DIGESTS = ".export.sha256"
"""The digest of every file that `export` has written in a folder, one a line."""


def export(entry: Entry, out: Path, draws: int = 1000, seed: int = 0) -> Path:
    """Write the case's files to `out/family/name`, and return that folder.

    A file that `export` did not write, or that was edited since, is never replaced. If it is
    draws.csv, it is a sampler's, and the exact draws are left out. Any other raises
    `FileExistsError` before anything in the folder is changed.
    """
    folder, files = out / entry.id, _contents(entry, draws, seed)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    ours = {*_digests_in(folder), *digests.values()}
    foreign = [n for n in files if (folder / n).exists() and _digest(folder / n) not in ours]
    if in_the_way := [name for name in foreign if name != DRAWS]:
        raise FileExistsError(
            f"{folder} holds {', '.join(in_the_way)}, which this export did not write or which "
            "changed since: move that away, or choose another --out"
        )
    # The digests go first, so that an export that is cut short still knows its own files.
    write_atomically(folder / _DIGESTS, "".join(f"{digest}\n" for digest in sorted(ours)))
    for name, content in files.items():
        if name not in foreign:
            write_atomically(folder / name, content)
    return folder


def is_exported(path: Path) -> bool:
    """Return whether a file in a case's folder is `export`'s, and so holds no sampler's draws."""
    return path.name in DESCRIPTIONS or (path.name == DRAWS and holds_exact_draws(path.parent))


def holds_exact_draws(folder: Path) -> bool:
    """Return whether the folder's draws.csv is one that `export` wrote."""
    return (folder / DRAWS).is_file() and _digest(folder / DRAWS) in _digests_in(folder)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digests_in(folder: Path) -> set[str]:
    """Return the digests that `export` left. That of the draws outlives a loss of hidden files."""
    texts = [
        path.read_bytes() for path in (folder / _DIGESTS, folder / "exact.json") if path.is_file()
    ]
    return {digest.decode() for digest in re.findall(rb"\b[0-9a-f]{64}\b", b"\n".join(texts))}


def _contents(entry: Entry, draws: int, seed: int) -> dict[str, bytes]:
    """Return the content of each of the case's files, by name."""
    case, claims = entry.portable(), Claims(entry.posterior())
    claim = read_claim(claims, own_shapes(claims.posterior))
    table = exact_draws(claims, claim, draws, np.random.default_rng(seed_for(entry.id, seed)))
    exact = {
        "case": entry.id,
        **_exact_values(entry),
        "parameters": exact_summaries(claim),
        "draws_sha256": hashlib.sha256(table).hexdigest(),
    }
    texts = {"model.md": model_page(entry, case, claim.shapes), **case.data_files()}
    for language, program in case.programs.items():
        texts[f"model{SUFFIXES[language]}"] = program.read_text("utf-8")
    if case.jags_start:
        texts["inits.R"] = r_dump(case.jags_start)
    texts["exact.json"] = json_text(_as_parameters(exact))
    return {DRAWS: table} | {name: text.encode() for name, text in texts.items()}


def _exact_values(entry: Entry) -> dict[str, Any]:
    """Return the data and the log evidence, and for a family, the prior and the posterior."""
    if isinstance(entry, Standalone):
        return {"data": entry.data, "log_evidence": entry.log_evidence}
    assert isinstance(entry, FamilyEntry)
    prior, data = entry.prior(), entry.case.data
    evidence = prior.log_evidence(**data) if prior.proper else None
    return {"prior": prior, "data": data, "posterior": entry.posterior(), "log_evidence": evidence}


def _as_parameters(value: Any) -> Any:
    """Replace each model and distribution within a value by its parameters."""
    if isinstance(value, ConjugateModel):
        return _as_parameters(value.hyperparameters)
    if isinstance(value, Law):
        return {"law": type(value).__name__, **_as_parameters(value.params)}
    if isinstance(value, Mapping):
        return {name: _as_parameters(item) for name, item in value.items()}
    return list(map(_as_parameters, value)) if isinstance(value, list | tuple) else value
