"""The layout of a text table: its header, its separator, and the lines that are not rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

NUMBER = re.compile(r"[-−+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)
PADDING = ' \t\r\n,;|"'
_SEPARATORS = "\t;,| "
# A spreadsheet's #NUM!, #DIV/0!, #N/A or #####, in any of its languages.
_ERROR = r"#(?:[¡¿]?[^\W\d][\w/]*[!?]|(?i:n/?[avdb])|#+(?=\"?[,;\t]\"?[-\d#]))"
_ERROR_CELL = re.compile(_ERROR + r'"?\s*(?:[,;|\t]|$| [-\d#])')
_MISSING = re.compile(_ERROR + r"|NA|(?i:n/a|null)|None|missing")
_RULE = re.compile(r"[\s,;|\"+:]*[-=_—–][-=_—–\s,;|\"+:]*")

type _Line = tuple[int, str]


@dataclass(frozen=True)
class Dialect:
    """The separator and header of one text file."""

    separator: str
    header: list[str]
    """One name for each field of a row."""
    line: int
    """The number of lines before the first row."""


def is_comment(line: str) -> bool:
    """Return whether a line is a comment, and not a row that opens with a cell such as #NUM!."""
    text = line.lstrip(PADDING)
    return text[:1] in ("#", "`") and not _ERROR_CELL.match(text)


def is_empty(line: str) -> bool:
    """Return whether a line holds nothing but separators, quotes and spaces."""
    return not line.strip(PADDING)


def fields(line: str, separator: str) -> list[str]:
    """Split a line. A separator within quotes or brackets does not count.

    >>> fields('a, "b, c",x[1,2],', ",")
    ['a', 'b, c', 'x[1,2]', '']
    """
    if separator == " ":
        line = " ".join(line.split())
    # Many programs do not quote the comma in x[1,2].
    field = rf'((?:"[^"]*"|\[[^\[\]]*\]|[^{separator}])*+)[{separator}]'
    return [text.strip().strip('"').strip() for text in re.findall(field, line + separator)]


def find(opening: Sequence[str], names: Sequence[str] | None = None) -> Dialect | None:
    """Return a file's layout, going by its first lines. `names` are for a file with no header."""
    content = [
        (number, line)
        for number, line in enumerate(opening)
        if re.search(r"[^\W_]", line) and not is_comment(line)
    ]
    if names is not None:
        separator = _separator(content[0][1], len(names)) if content else None
        return Dialect(separator, list(names), 0) if separator else None
    for (number, upper), (below, lower) in pairwise(content):
        if found := _header(upper, lower):
            rules = [i for i in range(number, below) if _RULE.fullmatch(opening[i])]
            return Dialect(*found, max([number, *rules]) + 1)
    return _commented(opening, content)


def _is_value(field: str) -> bool:
    return bool(NUMBER.fullmatch(field) or _MISSING.fullmatch(field))


def _header(upper: str, lower: str) -> tuple[str, list[str]] | None:
    """Return the separator and the names, if `upper` is a line of names over a row of numbers."""
    for separator in _SEPARATORS:
        names, row = fields(upper, separator), fields(lower, separator)
        if len(row) == len(names) + 1 and not row[-1]:
            names = [*names, ""]
        elif len(row) == len(names) + 1 and (separator != "," or lower.startswith('"')):
            names = ["", *names]  # R's write.table has no name for its row names.
        alone = len(row) == 1 and separator == "\t" and not re.search("[,;| ]", names[0])
        fits = len(names) == len(row) and (len(row) > 1 or alone)
        named = not any(map(_is_value, names)) and (len(row) < 3 or sum(map(bool, names)) > 1)
        if fits and named and any(map(_is_value, row)):
            return separator, names
    return None


def _commented(opening: Sequence[str], content: Sequence[_Line]) -> Dialect | None:
    """Return the layout of a file whose header is a comment, as np.savetxt and Cobaya write it."""
    first = next((line for line in content if _separator(line[1])), None)
    if first is None:
        return None
    for number in reversed(range(first[0])):
        if is_comment(opening[number]):
            text = opening[number].lstrip(PADDING).lstrip("#")
            names = re.findall(r"(?:\[[^\[\]]*\]|[^\s,;|\"])+", text)
            separator = _separator(first[1], len(names))
            if separator and not any(map(_is_value, names)):
                return Dialect(separator, names, number + 1)
    return None


def _separator(line: str, count: int | None = None) -> str | None:
    """Return the separator that splits `line` into numbers: `count` of them, if that is given."""
    for separator in _SEPARATORS:
        row = fields(line, separator)
        if count in (None, len(row)) and all(_is_value(field) or not field for field in row):
            return separator
    return None
