"""Which cases a folder holds, and which of their files are a sampler's draws."""

import filecmp
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from checks import catalogue
from checks.catalogue import export
from checks.catalogue.entry import Entry
from checks.core.files import is_ours
from checks.readers.formats import is_store, may_hold_draws
from checks.runs import finished, output
from checks.runs.unsupported import all_ids

UNSUPPORTED_FILE = "unsupported.txt"
"""Marks a case as one that the sampler does not support. Its text is the reason."""
_SIDE_FILES = re.compile(r"profile\.csv|.*(stdout|stderr|log)\.txt|.*_(metric|config)\.json")
"""What logs, and the files that CmdStan leaves beside its draws, are usually called."""


def cases_in(folder: Path) -> tuple[str, dict[Entry, Path]]:
    """Return the pattern of case ids that a folder stands for, and each case's own folder.

    `folder` holds family/case folders. It may also be one family's folder, or one case's. Draws
    that lie in a family's folder and belong to no case are refused, since nothing would test them.
    """
    families, whole = {id.partition("/")[0] for id in all_ids()}, folder.resolve()
    if any((folder / family).is_dir() for family in families):
        pattern = "*"
        places = {"/".join(path.parts[-2:]): path for path in folder.glob("[!._]*/[!._]*")}
    elif whole.name in families:
        pattern = whole.name
        places = {f"{pattern}/{path.name}": path for path in folder.glob("[!._]*")}
    else:
        pattern = "/".join(whole.parts[-2:])
        places = {pattern: folder} if whole.parent.name in families else {}
    cases = {}
    for case_id, place in sorted(places.items()):
        if not place.is_dir():
            if case_id.partition("/")[0] in families and _is_named_like_draws(place):
                raise ValueError(f"{place} is in no case's folder: move it to FAMILY/CASE/")
            continue
        try:
            cases[catalogue.find(case_id)] = place
        except ValueError as error:
            if not any(map(_is_output_folder, (place, place.parent))) and draws_in(place):
                raise ValueError(f"{place} is not the folder of a case: {error}") from None
    if not cases:
        raise output.BrokenInput(
            f"{folder} holds no family/case folders, as `closed-form export` writes them. "
            "For the draws of one case, add --case ID"
        )
    return pattern, cases


def draws_in(folder: Path, holds_draws: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """Return the files of a sampler's draws under a case's folder, with chain 9 before chain 10.

    A file counts if its name says so, or else if `holds_draws` does. The exact draws that `export`
    wrote never count, nor does a copy of them.
    """
    exact = folder / export.DRAWS if export.holds_exact_draws(folder) else None
    return [
        path
        for path in _files_under(folder)
        if not export.is_exported(path)
        and not (exact and filecmp.cmp(path, exact, shallow=False))
        and (_is_named_like_draws(path) or (not _is_report(path) and holds_draws(path)))
    ]


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        if path.name.startswith(".") or path.name == UNSUPPORTED_FILE:
            continue
        if not path.is_dir() or is_store(path):
            yield path
        elif not _is_output_folder(path):
            yield from _files_under(path)


def _is_named_like_draws(path: Path) -> bool:
    return may_hold_draws(path) and not _SIDE_FILES.fullmatch(path.name) and not _is_report(path)


def _is_report(path: Path) -> bool:
    """Return whether a file is a record, a baseline or a report. An empty file is none."""
    return is_ours(path) and path.stat().st_size > 0


def _is_output_folder(folder: Path) -> bool:
    """Return whether a folder holds a run's reports, and the draws that it saved."""
    return _is_report(folder / finished.RECORD)
