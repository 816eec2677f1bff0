"""The cases that a user has marked as ones that the sampler does not support."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from checks import catalogue
from checks.findings.finding import Finding
from checks.findings.runs import UNSUPPORTED


def marked(marks: Iterable[str], ids: Collection[str]) -> dict[str, Finding]:
    """Return a finding for each of `ids` that a mark, PATTERN or PATTERN=REASON, applies to.

    A pattern that matches no built-in case is refused, since it is probably misspelt.
    """
    found: dict[str, Finding] = {}
    for mark in marks:
        pattern, _, reason = (part.strip() for part in mark.partition("="))
        matches = {
            id
            for id in all_ids()
            if any(fnmatchcase(n, pattern) for n in (id, id.partition("/")[0]))
        }
        if not matches:
            raise ValueError(
                f"--unsupported {pattern} matches no built-in case: `closed-form list` shows their "
                "ids. In a file of checks, mark a test with pytest.mark.skip"
            )
        found |= {id: unsupported(id, reason) for id in ids if id in matches}
    return found


def all_ids() -> set[str]:
    """Return the id of every built-in case, in every suite."""
    suites = (catalogue.select(hard=True, suite=suite) for suite in (None, *catalogue.SUITES))
    return {entry.id for entries in suites for entry in entries}


def unsupported(id: str, reason: str) -> Finding:
    """Return the finding of a case that is marked as unsupported."""
    return UNSUPPORTED(id, why=f": {reason}" if reason else "")
