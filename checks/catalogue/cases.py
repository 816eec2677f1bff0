"""The cases. A family and its reference model are paired by file name, without importing PyMC."""

import difflib
import hashlib
import importlib
import pkgutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import groupby

from checks import twins
from checks.catalogue.entry import Entry
from checks.catalogue.family import FamilyEntry

SUITES = ("samplers",)


def families() -> list[str]:
    """Return the names of the families that have a reference model."""
    return [module.name for module in pkgutil.iter_modules(twins.__path__) if module.name[0] != "_"]


@cache
def entries_of(family: str) -> list[FamilyEntry]:
    """Return every case of one family."""
    module = importlib.import_module(f"{twins.__name__}.{family}")
    return [
        FamilyEntry(
            family=family,
            name=case.name,
            source=case.source,
            sampler=case.sampler,
            hard=case.hard,
            case=case,
            twin=case.twin or module.twin,
        )
        for case in module.CASES
    ]


def entries() -> list[Entry]:
    """Return every case of every family, the hard ones included."""
    return [entry for family in families() for entry in entries_of(family)]


@cache
def suite_entries(suite: str) -> list[Entry]:
    """Return every target of a suite, or raise `ValueError` if there is no such suite."""
    if suite.lower() not in SUITES:
        raise ValueError(f"unknown suite {suite!r}: choose from {', '.join(SUITES)}")
    from checks.catalogue.suite import targets

    return targets()


def select(
    patterns: str | Sequence[str] = (), hard: bool = False, suite: str | None = None
) -> list[Entry]:
    """Return the cases that match any pattern: an id, a family, or a glob. No pattern means all.

    A hard case is included only with `hard`, or when it is named in full. With `suite`, its
    targets take the place of the families' cases. Without, a target needs its family named.
    """
    patterns = [patterns] if isinstance(patterns, str) else list(patterns) or ["*"]
    chosen: dict[str, Entry] = {}
    order: dict[str, int] = {}
    for pattern in patterns:
        pool = suite_entries(suite) if suite else _pool(pattern.partition("/")[0])
        matches = [e for e in pool if fnmatchcase(e.id, pattern) or fnmatchcase(e.family, pattern)]
        wanted = [entry for entry in matches if hard or not entry.hard or entry.id == pattern]
        if matches and not wanted:
            raise ValueError(f"only hard cases match {pattern!r}: add --hard")
        if not wanted:
            raise ValueError(f"no case matches {pattern!r}. {_suggestion(pattern, suite)}")
        chosen |= {entry.id: entry for entry in wanted}
        for _, members in groupby(pool, key=lambda entry: entry.family):
            order |= {entry.id: n for n, entry in enumerate(members)}
    return sorted(chosen.values(), key=lambda e: (e.family, order[e.id]))


def find(case_id: str) -> Entry:
    """Return the case with exactly this id, or raise `ValueError`."""
    matches = select(case_id, hard=True)
    if [entry.id for entry in matches] != [case_id]:
        raise ValueError(f"{case_id!r} is not one case's id: try {matches[0].id}")
    return matches[0]


def seed_for(name: str, seed: int) -> int:
    """Return a case's own seed, so that its result does not depend on the run's other cases."""
    return int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:4])


def _pool(family: str) -> Sequence[Entry]:
    """Return the cases that a pattern which starts with this name can mean."""
    if family in families():
        return entries_of(family)
    if family.isidentifier() and (own := [e for e in _all_targets() if e.family == family]):
        return own
    return entries()


def _all_targets() -> list[Entry]:
    return [entry for suite in SUITES for entry in suite_entries(suite)]


def _suggestion(pattern: str, suite: str | None) -> str:
    pool = suite_entries(suite) if suite else [*_all_targets(), *entries()]
    names = {entry.id: entry.id for entry in pool}
    names |= {entry.name: entry.id for entry in pool}
    names |= {entry.family: entry.family for entry in pool}
    near = difflib.get_close_matches(pattern.lower().strip("*/"), names, n=4, cutoff=0.5)
    listing = f"`closed-form list{f' --suite {suite}' if suite else ''}` shows them all."
    suggested = ", ".join(dict.fromkeys(names[name] for name in near))
    return f"Did you mean {suggested}? {listing}" if near else listing
