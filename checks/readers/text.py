"""The reader of text tables: CSV as programs and spreadsheets save it, and Stan's CSV."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import IO, NoReturn

import numpy as np
import pyarrow
import pyarrow.csv

from checks.readers import dialect, stan
from checks.readers.dialect import NUMBER, fields, is_comment, is_empty
from checks.readers.draws import Draws, Labels
from checks.readers.names import Wanted, listed
from checks.readers.rows import read_table
from checks.readers.table import CHAIN, DRAW, Block, Table, column_called
from checks.readers.tidy import VARIABLE
from checks.readers.weights import Weighting

_BLOCK = 1 << 22
"""Characters parsed at a time."""
_OPENING = 200
"""Lines, other than comments, that are searched for the header."""
_COMPLEX = re.compile(r"\(?[-+\d.e ]*\d(?:i|j|im)\)?")
_UNUSUAL_LINE = re.compile(r"\n[^-\d]")


class Text:
    """The table in an open file of `size` bytes. `names` are for a file that has no header."""

    def __init__(self, file: IO[str], size: int, names: Sequence[str] | None = None) -> None:
        self._file, self._opening, filled = file, list[str](), list[int]()
        while len(filled) < _OPENING and (line := file.readline()):
            if not is_empty(line) and not is_comment(line):
                filled.append(len(self._opening))
            self._opening.append(line)
        if any("\0" in self._opening[number] for number in filled[:2]):
            raise ValueError("this is neither UTF-8 text nor a format of draws that can be read")
        found = dialect.find(self._opening, names)
        if found is None:
            raise ValueError(_no_table(len(filled), names))
        self.run = stan.Run.of(self._opening[: found.line])
        self._dialect, header = found, found.header
        stan.refuse_diagnostics(header)
        self._chain = column_called(CHAIN, header)
        # A draw that is all NaN is saved as an empty row, unless a column says which draw it is.
        self._numbered = bool(
            self.run or not header[0] or column_called(CHAIN + DRAW + VARIABLE, header)
        )
        # A file may also have the same empty lines between every two rows.
        pairs = pairwise(number for number in filled if number >= found.line)
        gaps = {tuple(self._opening[a + 1 : b]) for a, b in pairs}
        self._spacing = gaps.pop() if len(gaps) == 1 else ()
        self.ended = True
        """Whether the last row has its line end."""
        rows = 0.0
        if len(filled) == _OPENING:
            rows = size / max(len(self._opening[number]) for number in filled[_OPENING // 2 :])
        self._first_rows = [self._opening[number] for number in filled if number >= found.line]
        self.table = Table(header, self._blocks, rows, self.run is not None, self._head)

    @cached_property
    def _first_cells(self) -> list[list[str]]:
        return [
            fields(line.replace("−", "-"), self._dialect.separator) for line in self._first_rows
        ]

    def _head(self, column: int) -> list[str]:
        return [row[column] for row in self._first_cells if column < len(row)]

    def _blocks(self, numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        first, total, closed = self._dialect.line + 1, 0, False
        for text in self._chunks():
            if rows := self._rows(text):
                self.ended = rows.endswith("\n")
                try:
                    numbers, labels = self._parse(rows, numeric, labelled)
                except pyarrow.ArrowInvalid:
                    self._explain(first, text, numeric)
                for i, column in zip(labelled, labels, strict=True):
                    if i in self._chain and not all(map(str.strip, column.names)):
                        self._explain(first, text, numeric)
                skip = max(0, self.run.skipped - total) if self.run else 0
                total += len(numbers[0])
                yield [column[skip:] for column in numbers], labels
            closed = "Elapsed Time" in text[-2000:] or (closed and not rows)
            first += text.count("\n")
        if self.run:
            self.run.require_whole(total, self.ended, closed)

    def _chunks(self) -> Iterator[str]:
        """Yield the text below the header in blocks of whole lines, less blank lines at its end."""
        size = max(_BLOCK, 2000 * len(self._dialect.header))
        text = "".join(self._opening[self._dialect.line :])
        while more := self._file.read(size) + self._file.readline():
            if not more.isspace():
                yield text
                text = ""
            text += more
        end = len(text.rstrip("\n" if self._dialect.separator == " " else " \n"))
        yield text[: text.find("\n", end) + 1 or None]

    def _is_row(self, line: str) -> bool:
        """Return whether a line is a draw. An empty one is, if it may be a draw of NaN."""
        if not is_empty(line):
            return not is_comment(line)
        cells = line.count(self._dialect.separator) + 1
        whole = cells == len(self._dialect.header) and (cells > 1 or line[0] != " ")
        return whole and not self._numbered and line not in self._spacing

    def _rows(self, text: str) -> str:
        """Return the text as Arrow needs it: rows only, with plain minus signs and points."""
        separator = self._dialect.separator
        plain = not (_UNUSUAL_LINE.search("\n" + text[:1]) or _UNUSUAL_LINE.search(text))
        if plain and separator == " " and not ("\t" in text or " \n" in text or text[-1:] == " "):
            while "  " in text:  # Plain rows, as CODA has, need only single spaces.
                text = text.replace("  ", " ")
        elif separator == " " or not plain:
            rows = [line for line in _lines(text) if self._is_row(line)]
            if separator == " ":
                rows = [" ".join(row.split()) + row[len(row.rstrip("\n")) :] for row in rows]
            text = "".join(rows)
        text = text.replace("−", "-")
        # Beside decimal points a comma would mark thousands, and is left to be refused.
        if separator != "," and "," in text and not re.search(r"\d\.\d", text):
            text = (
                re.sub(r"\[[^\[\]]*\]|,", _point, text) if "[" in text else text.replace(",", ".")
            )
        return text

    def _parse(self, rows: str, numeric: Sequence[int], labelled: Sequence[int]) -> Block:
        types = {str(i): pyarrow.float64() for i in numeric}
        types |= {str(i): pyarrow.dictionary(pyarrow.int32(), pyarrow.string()) for i in labelled}
        content = rows.encode()
        parsed = pyarrow.csv.read_csv(
            pyarrow.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=[str(i) for i in range(len(self._dialect.header))],
                block_size=len(content) + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=self._dialect.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[]
            ),
        )
        # Through DLPack, since Arrow's to_numpy imports pandas.
        numbers = [np.from_dlpack(parsed[str(i)].combine_chunks()) for i in numeric]
        labels = []
        for i in labelled:
            column = parsed[str(i)].combine_chunks()
            labels.append(Labels(column.dictionary.to_pylist(), np.from_dlpack(column.indices)))
        return numbers, labels

    def _explain(self, first: int, text: str, numeric: Sequence[int]) -> NoReturn:
        """Find the line that Arrow refused, and say what is wrong with it."""
        header, lines = self._dialect.header, _lines(text)
        for number, line in enumerate(lines, first):
            if not self._is_row(line):
                continue
            row, problem = fields(line, self._dialect.separator), None
            if is_empty(line):
                raise ValueError(
                    f"line {number} is empty, which is how a draw of NaN is saved: write NaN "
                    "there, or delete the empty rows if they are not draws"
                )
            if len(row) != len(header):
                problem = f"line {number} has {len(row)} fields where the header has {len(header)}"
            elif [field for field in row if field] == [name for name in header if name]:
                problem = f"line {number} repeats the header: give each chain as its own file"
            elif not all(row[i] for i in self._chain):
                problem = f"line {number} has no chain"
            elif bad := [i for i in numeric if not NUMBER.fullmatch(row[i])]:
                cell = row[bad[0]][:40]
                value = f"{cell!r}, which is not a number," if cell else "no value"
                if _COMPLEX.fullmatch(row[bad[0]]):
                    value = f"the complex number {cell}, where a draw must be real,"
                problem = f"line {number} has {value} for {header[bad[0]]}"
            if problem:
                cut = not line.endswith("\n") or (len(row) < len(header) and line is lines[-1])
                raise ValueError(f"the file is truncated: {problem}" if cut else problem)
        marks = [re.search(rf"\b\d++[{mark}]\d[\d.,]*", text) for mark in ",."]
        if self._dialect.separator != "," and all(marks):
            found = " and ".join(
                f"{mark[0]} on line {first + text.count('\n', 0, mark.start())}"
                for mark in filter(None, marks)
            )
            raise ValueError(
                f"it has {found}: save it with one decimal mark, and none for thousands"
            )
        raise ValueError(
            f"lines {first} to {first + len(lines) - 1} cannot be read as rows of numbers: look "
            "for an unclosed quote, or a separator within a field that is not quoted"
        )


def read_text(text: Text, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a text table, or refuse one that stops in the middle of a chain."""
    draws = read_table(text.table, wanted, weighting)
    if text.run:
        draws.chain_names = text.run.chain_names
    *others, last = draws.lengths
    if not text.ended and len(set(others)) == 1 and last < others[0]:
        raise ValueError(
            f"the file is truncated: it stops in mid-line after {last:,} draws of a chain, "
            f"and the other chains have {others[0]:,}"
        )
    return draws


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _point(match: re.Match[str]) -> str:
    """Return a point for a decimal comma, and leave the comma in x[1,2] as it is."""
    return "." if match[0] == "," else match[0]


def _no_table(lines: int, names: Sequence[str] | None) -> str:
    """Return why a file with this many lines of content could not be read as a table."""
    if lines < 3:
        return "the file holds no draws: it is empty or truncated"
    if names is not None:
        return f"its first row is not {len(names)} numbers, one for each of {listed(names)}"
    return (
        "found no header: a line must name the columns, and be followed by a row of as many "
        "fields. A CODA chain needs its index file beside it, and a GetDist chain its .paramnames"
    )
