"""Check formulas against PyMC models, and samplers against exact answers.

The public names are listed in `__init__.pyi`. Each loads on first use, so that importing this
package does not import PyMC.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Load a public name. A check is wrapped, so that a run can account for every call of it."""
    value = _load(name)
    if name.startswith("verify") or name in ("compare", "calibrate", "run"):
        from checks.core.running import accounted

        value = globals()[name] = accounted(value)
        value.__module__ = __name__  # Where pickle looks for it.
    return value
