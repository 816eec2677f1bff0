"""Names for groups and for the elements of vectors, and the matching of two sets of them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array

type Labels = tuple[Hashable, ...]


def brief(labels: Sequence[Hashable]) -> str:
    """The first few labels, on one line."""
    shown = [repr(label) for label in labels[:16]] + ["..."] * (len(labels) > 16)
    return f"[{', '.join(shown)}]"


def is_text(labels: Labels) -> bool:
    """Whether any label is a string."""
    return any(isinstance(label, str) for label in labels)


def is_numbering(labels: Labels) -> bool:
    """Whether the labels are 0, 1, 2, ..., as those of a table that was given none."""
    return labels == tuple(range(len(labels)))


def reordering(given: Labels, wanted: Labels) -> Array | None:
    """The place in `given` of each of `wanted`; None unless both hold the same labels once each."""
    if given == wanted:
        return np.arange(len(given))
    places = {label: place for place, label in enumerate(given)}
    if not len(places) == len(given) == len(wanted) or places.keys() != set(wanted):
        return None
    return np.array([places[label] for label in wanted])


def mismatch(name: str, given: Labels, wanted: Labels, whose: str) -> ValueError:
    """The error for labels that cannot be matched."""
    have, want = set(given), set(wanted)
    faults = {
        "lacks": [label for label in wanted if label not in have],
        "also has": [label for label in given if label not in want],
    }
    found = " and ".join(f"{verb} {brief(labels)}" for verb, labels in faults.items() if labels)
    return ValueError(
        f"{name} must have {whose}, but it {found or 'repeats some in another order'}"
    )


def numbered(name: str, values: Any, labels: Labels | None) -> ArrayLike:
    """Values that are names, as their places in `labels`. Numbers are places already."""
    given = np.asarray(values)
    if labels is None or given.dtype.kind not in "OUT" or not is_text(tuple(given.flat)):
        return values  # type: ignore[no-any-return]
    places = {label: place for place, label in enumerate(labels)}
    try:
        return np.reshape([places[label] for label in given.ravel().tolist()], given.shape)
    except KeyError as unknown:
        raise ValueError(f"{name} must be one of {brief(labels)}, but one is {unknown}") from None
