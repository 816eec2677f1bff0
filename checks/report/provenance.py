"""What a record says about where it came from."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from checks.core.policy import Policy
from checks.core.record import Record

LIBRARIES = (
    *("closed-form", "pymc", "pytensor", "nutpie", "numba", "arviz-stats", "numpy", "scipy"),
    *("jax", "numpyro", "blackjax"),
)


def empty_record(settings: Policy, sources: Iterable[bytes] = ()) -> Record:
    """Return a record of this moment and installation. `sources` are the user's own code."""
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    # A clone's version number does not change when a formula or a model is edited.
    root = Path(__file__).parents[2]
    files = (path for name in ("closed_form", "checks") for path in (root / name).rglob("*.*"))
    ours = sorted(path for path in files if path.suffix in (".py", ".stan", ".bug"))
    digest = hashlib.sha256(b"".join([*(path.read_bytes() for path in ours), *sources]))
    versions["source"] = digest.hexdigest()[:12]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return Record(created=created, versions=versions, settings=settings, cases=[])
