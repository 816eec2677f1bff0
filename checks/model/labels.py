"""The names of a variable's elements, in the model's own coordinates."""

from collections.abc import Iterator
from itertools import product
from typing import Any


def element_labels(model: Any, name: str, shape: tuple[int, ...]) -> Iterator[str]:
    """Yield a name for each element, such as "theta[Choate]", or "theta[0]" without coordinates."""
    dims = dict(enumerate(model.named_vars_to_dims.get(name) or ()))
    axes = []
    for axis, length in enumerate(shape):
        labels = list(map(str, model.coords.get(dims.get(axis)) or ()))
        axes.append(labels if len(set(labels)) == length else map(str, range(length)))
    for index in product(*axes):
        yield f"{name}[{', '.join(index)}]" if index else name
