"""A case in the form that a program in another language takes: plain data and a model's text."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

_RESERVED = re.compile(
    r"""for|in|while|repeat|until|if|then|else|true|false|target|break|continue|return|switch
    |functions|data|transformed|parameters|model|generated|quantities|profile|jacobian
    |int|real|complex|vector|row_vector|matrix|array|tuple|void|simplex|ordered
    |lower|upper|offset|multiplier|print|reject|var|auto|export|extern|static|struct|typedef""",
    re.VERBOSE,
)
"""Stan's reserved words, but for the types with long names."""


@dataclass(frozen=True)
class PortableCase:
    """All that a sampler outside Python is told about a case."""

    id: str
    data: Mapping[str, Any]
    """Numbers and arrays by name."""
    programs: Mapping[str, Path] = field(default_factory=dict)
    """The file that states the model in each language: "stan" or "jags"."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """For a language that cannot state the model, the reason."""
    jags_start: Mapping[str, Any] = field(default_factory=dict)
    """Initial values for the nodes at which JAGS's own choice would fail."""

    def data_files(self) -> dict[str, str]:
        """Return the text of data.json and data.R, with each array's sizes under `NAME_dims`."""
        sizes = {f"{name}_dims": np.shape(v) for name, v in self.data.items() if np.ndim(v)}
        values = {portable_name(name): value for name, value in self.data.items()} | sizes
        return {"data.json": json_text(values), "data.R": r_dump(values)}


def portable_name(name: str) -> str:
    """Return a name that Stan accepts. The readers take `upper_` for `upper`."""
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def plain(value: Any) -> Any:
    """Convert to JSON's types. A number that is not finite becomes a string, as Stan reads it."""
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}[str(value)]
    # Stan takes 3 for a real, but not 3.0 for an int.
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**31
    return int(value) if whole else value


def json_text(values: Mapping[str, Any]) -> str:
    """Return a JSON object with one name a line."""
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in plain(values).items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def r_dump(values: Mapping[str, Any]) -> str:
    """Return the values as R's `dump` writes them, less any empty array, which JAGS refuses.

    >>> print(r_dump({"n": 2.0, "x": [[1, 2], [3, 4.5]]}), end="")
    "n" <- 2
    "x" <- structure(c(1, 3, 2, 4.5), .Dim = c(2, 2))
    """
    lines = []
    for name, value in plain(values).items():
        if flat := ", ".join(map(str, np.array(value, dtype=object).ravel(order="F"))):
            shape = np.shape(value)
            text = f"c({flat})" if shape else flat
            if len(shape) > 1:
                text = f"structure({text}, .Dim = c{shape})"
            lines.append(f"{json.dumps(name, ensure_ascii=False)} <- {text}\n")
    return "".join(lines)
