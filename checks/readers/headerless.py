"""Text files whose columns are named elsewhere or nowhere: GetDist's and MultiNest's."""

import io
import json
import re
from dataclasses import replace

from checks.core.sample import require_size
from checks.readers import paths
from checks.readers.draws import Draws
from checks.readers.names import Wanted
from checks.readers.paths import File, opened_text
from checks.readers.text import Text, read_text
from checks.readers.weights import Weighting

_WIDTH = 28
_MULTINEST_ROW = re.compile(r"(?: +-?\d\.\d{18}E?[-+]\d{2,3}){3,}\s*")
"""MultiNest writes each number in Fortran's format E28.18."""
_BARE_EXPONENT = re.compile(r"(?<=\d)(?=[-+]\d{3}\b)")
"""Fortran leaves out the E before an exponent of three digits."""


def read_chain(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a text file, with the names of its columns from any file beside it."""
    with opened_text(file) as stream:
        first = stream.readline()
    if _is_multinest(file, first):
        return _multinest(file, len(first.split()), wanted, weighting)
    names = None
    if listing := paths.under_root(file, ".paramnames"):
        names = ["weight", "minuslogpost", *_listed_names(listing)]
    with opened_text(file) as stream:
        text = Text(stream, paths.size_of(file), names)
        if listing:
            text.table = replace(text.table, temperature=_temperature(file))
        return read_text(text, wanted, weighting)


def _is_multinest(file: File, first_line: str) -> bool:
    if not re.fullmatch(r"[\s\d.E+-]+", first_line, re.I):
        return False
    return bool(
        paths.name_of(file).endswith(paths.EQUAL_WEIGHTS)
        or paths.multinest_file(file, "stats.dat")
        or paths.multinest_file(file, paths.EQUAL_WEIGHTS)
        or (paths.name_of(file).endswith(".txt") and _MULTINEST_ROW.fullmatch(first_line))
    )


def _multinest(file: File, columns: int, wanted: Wanted, weighting: Weighting) -> Draws:
    """Read ROOT.txt (weight, −2 log L, parameters) or the equal weights (parameters, log L)."""
    require_size(paths.size_of(file) / _WIDTH)
    weighted = not paths.name_of(file).endswith(paths.EQUAL_WEIGHTS)
    if listing := paths.multinest_file(file, ".paramnames"):
        own = _listed_names(listing)
    elif listing := paths.multinest_file(file, "params.json"):  # As PyMultiNest's users write it.
        own = [str(name) for name in json.loads(listing.read_bytes())]
    else:
        own = wanted.unnamed(columns - (2 if weighted else 1), "MultiNest")
    names = ["posterior_weight", "chi2", *own] if weighted else [*own, "log_likelihood"]
    with opened_text(file) as stream:
        content = _BARE_EXPONENT.sub("E", stream.read())
    draws = read_text(Text(io.StringIO(content), len(content), names), wanted, weighting)
    draws.nested = True
    return draws


def _listed_names(listing: File) -> list[str]:
    """Return the names in a .paramnames file, without their labels or a derived one's star."""
    with opened_text(listing) as stream:
        return [line.split()[0].rstrip("*") for line in stream if line.strip()]


def _temperature(chain: File) -> float:
    """Return the temperature that GetDist recorded in ROOT.properties.ini, which is 1 if none."""
    if properties := paths.under_root(chain, ".properties.ini"):
        with opened_text(properties) as stream:
            if match := re.search(r"^temperature\s*=\s*([\d.e+-]+)", stream.read(), re.M):
                return float(match[1])
    return 1.0
