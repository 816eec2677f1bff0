"""A case's reference model in PyMC, built once for all the cases that share its structure."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm

from checks.core.case import Case, TwinFunction
from checks.model.data import Data
from checks.model.density import Density


class Twin:
    """A reference model whose prior and data are `pm.Data`, so that it serves many cases."""

    def __init__(self, function: TwinFunction, case: Case) -> None:
        with pm.Model(model=None) as self.model:
            arguments = [
                SimpleNamespace(
                    **{
                        name: value if _is_structure(value) else _data(f"{group}.{name}", value)
                        for name, value in values.items()
                    }
                )
                for group, values in _groups(case).items()
            ]
            self.new = function(*arguments)
            """The `.dist()` of one new observation."""
        self.density = Density(self.model)
        self._data = Data(self.density)

    def load(self, case: Case) -> None:
        """Put a case's prior, data and design into the model."""
        self._data.load(
            {
                f"{group}.{name}": value
                for group, values in _groups(case).items()
                for name, value in values.items()
                if not _is_structure(value)
            }
        )


_built: dict[Any, Twin] = {}


def twin_of(function: TwinFunction, case: Case, shapes: Mapping[str, tuple[int, ...]]) -> Twin:
    """Return the reference model, holding this case's values. `shapes` are the parameters'."""
    layout = [
        (group, name, value if _is_structure(value) else np.ndim(value))
        for group, values in _groups(case).items()
        for name, value in sorted(values.items())
    ]
    key = (function, tuple(layout), tuple(shapes.items()))
    if key not in _built:
        _built[key] = Twin(function, case)
    _built[key].load(case)
    return _built[key]


def _groups(case: Case) -> dict[str, Mapping[str, Any]]:
    return {"prior": case.prior, "data": case.data, "new": case.new}


def _is_structure(value: Any) -> bool:
    return value is None or isinstance(value, str)


def _data(name: str, value: Any) -> Any:
    # Always floats: integer pm.Data would silently truncate a later 0.5.
    return pm.Data(name, np.array(value, dtype=float))
