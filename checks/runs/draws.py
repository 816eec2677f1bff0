"""The draws of failing cases, as NetCDF files beside the record."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from checks.api.result import Result
from checks.core.draws import Trace
from checks.core.files import write_atomically

_FOLDER = "draws"
_NAME = re.compile(r".*\.[0-9a-f]{8}\.nc")
_MARK = "saved_by_closed_form"
"""An attribute of each file that we save. Its name is in the first bytes."""
_FIRST_BYTES = 4096
_FORBIDDEN = re.compile(r"[/\x00-\x1f\ud800-\udfff]|^\.+$|^(chain|draw)$")
"""What NetCDF cannot have in a variable's name, and the names of the leading dimensions."""


def saved(result: Result, out: Path) -> Result:
    """Save the draws of a case that did not pass, and return a result that says where.

    The verdict matters more than the draws, so those that NetCDF cannot hold are left unsaved.
    """
    if not result.verdict.severity or (trace := result.trace()) is None:
        return result
    readable = re.sub(r"[^A-Za-z0-9_-]+", ".", result.key).strip(".")[:100]
    # Two keys can read alike once their punctuation is gone.
    digest = hashlib.sha256(result.key.encode(errors="backslashreplace")).hexdigest()[:8]
    name = f"{_FOLDER}/{readable}.{digest}.nc"
    if (out / name).exists() and not _is_ours(out / name):
        return result
    try:
        tree = _with_safe_names(trace).datatree()
        tree.attrs[_MARK] = 1
        write_atomically(out / name, bytes(tree.to_netcdf(engine="h5netcdf")))
    except Exception:
        return result
    return result.model_copy(update={"draws_file": name})


def delete_unnamed(results: Iterable[Result], out: Path) -> None:
    """Delete the draws that an earlier run saved here, and that these results do not name."""
    named = {out / result.draws_file for result in results}
    for path in (out / _FOLDER).glob("*.nc"):
        if path not in named and _is_ours(path):
            path.unlink()


def _is_ours(path: Path) -> bool:
    if not (path.is_file() and _NAME.fullmatch(path.name)):
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_FIRST_BYTES)


def _with_safe_names(trace: Trace) -> Trace:
    """Return the same draws, with what a name may not hold escaped as in a URL: km%2Fh."""

    def safe(name: str) -> str:
        return _FORBIDDEN.sub(lambda found: f"%{ord(found[0][0]):02X}{found[0][1:]}", name)

    return Trace(
        {group: {safe(n): v for n, v in values.items()} for group, values in trace.groups.items()},
        {safe(name): [dim and safe(dim) for dim in dims] for name, dims in trace.dims.items()},
        {safe(dim): labels for dim, labels in trace.coords.items()},
    )
