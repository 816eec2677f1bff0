"""Let an answer use what the student defined in the answers to earlier exercises."""

import symtable
import textwrap
from collections.abc import Mapping


def names_used_from(code: str, earlier: Mapping[str, str]) -> dict[str, set[str]]:
    """Return, by exercise, the names that the code uses and that only an earlier answer defines.

    Of two answers that define one name, the later one counts, as in a notebook.

    >>> names_used_from("def f(x): return g(x)", {"one": "def g(x): ...", "two": "h = 1"})
    {'one': {'g'}}
    """
    wanted, found = _used(code) - _defined(code), {}
    for exercise, answer in reversed(list(earlier.items())):
        if names := wanted & _defined(answer):
            found[exercise] = names
            wanted -= names
    return found


def _used(code: str) -> set[str]:
    """Return the global names that the code reads. Code that does not parse reads none."""
    try:
        tables = [symtable.symtable(textwrap.dedent(code), "", "exec")]
    except SyntaxError:
        return set()
    for table in tables:
        tables += table.get_children()
    symbols = (symbol for table in tables for symbol in table.get_symbols())
    return {
        symbol.get_name() for symbol in symbols if symbol.is_global() and symbol.is_referenced()
    }


def _defined(code: str) -> set[str]:
    """Return the names that the code binds at its top level."""
    try:
        symbols = symtable.symtable(textwrap.dedent(code), "", "exec").get_symbols()
    except SyntaxError:
        return set()
    return {one.get_name() for one in symbols if one.is_assigned() or one.is_imported()}
