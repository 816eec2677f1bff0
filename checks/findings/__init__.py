"""Every finding that a check can report, with its wording and advice. One file a kind of check."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from checks.findings.finding import Code


def codes_by_module() -> dict[ModuleType, list[Code]]:
    """Return the codes that each file of this folder defines."""
    names = (f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__))
    modules = map(importlib.import_module, names)
    found = {m: [value for value in vars(m).values() if isinstance(value, Code)] for m in modules}
    return {module: codes for module, codes in found.items() if codes}


@cache
def all_codes() -> dict[str, Code]:
    """Return every code, by name."""
    return {code.name: code for codes in codes_by_module().values() for code in codes}
