"""Optional dependencies."""

from importlib.util import find_spec


def require_extra(extra: str, *modules: str) -> None:
    """Raise `ValueError`, with the command that installs `extra`, if a module of it is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise ValueError(
                f"{module} is not installed: run pip install 'closed-form[{extra}]', "
                f"or in a clone, pip install '.[{extra}]'"
            )
