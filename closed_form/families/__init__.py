"""Conjugate families, one a module."""

import importlib
import pkgutil

from closed_form.base.model import ConjugateModel


def family_class(family: str) -> type[ConjugateModel]:
    """Return the class of the family with this id."""
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if family not in known:
        raise ValueError(f"family must be one of {', '.join(known)}, but it is {family!r}")
    module = importlib.import_module(f"{__name__}.{family}")
    classes = (member for member in vars(module).values() if isinstance(member, type))
    own = (member for member in classes if member.__module__ == module.__name__)
    return next(member for member in own if issubclass(member, ConjugateModel))
