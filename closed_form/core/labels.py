"""Names for groups and for the elements of vectors, and the matching of two sets of them."""

import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array

type Labels = tuple[Hashable, ...]


def brief(labels: Sequence[Hashable]) -> str:
    """Return the first few labels, on one line."""
    shown = [repr(label) for label in labels[:16]] + ["..."] * (len(labels) > 16)
    return f"[{', '.join(shown)}]"


def is_text(labels: Labels) -> bool:
    """Return whether any label is a string."""
    return any(isinstance(label, str) for label in labels)


def look_alikes(labels: Sequence[Hashable]) -> str | None:
    """Return two labels that differ only in letter case, spaces or Unicode form, as a phrase.

    >>> look_alikes(["Oslo", "Bergen", "oslo "])
    "'Oslo' and 'oslo '"
    """
    seen: dict[str, str] = {}
    for label in (label for label in labels if isinstance(label, str)):
        letters = label.casefold()
        if not letters.isascii():
            plain = unicodedata.normalize("NFKD", label).casefold()
            letters = "".join(c for c in plain if unicodedata.category(c) != "Cf")  # Zero width.
        if (first := seen.setdefault("".join(letters.split()), label)) != label:
            # Composed and decomposed accents print alike unless they are escaped.
            same = unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", label)
            return f"{first!a} and {label!a}" if same else f"{first!r} and {label!r}"
    return None


def is_numbering(labels: Labels) -> bool:
    """Return whether the labels are 0, 1, 2, ..., as those of a table that was given none."""
    return labels == tuple(range(len(labels)))


def reordering(given: Labels, wanted: Labels) -> Array | None:
    """Return the place in `given` of each of `wanted`, or None unless each has the other's once."""
    if given == wanted:
        return np.arange(len(given))
    places = {label: place for place, label in enumerate(given)}
    if not len(places) == len(given) == len(wanted) or places.keys() != set(wanted):
        return None
    return np.array([places[label] for label in wanted])


def mismatch(name: str, given: Labels, wanted: Labels, whose: str) -> ValueError:
    """Return the error for labels that cannot be matched."""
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
    """Return values that are names as their places in `labels`. Numbers are places already."""
    given = np.asarray(values)
    if labels is None or given.dtype.kind not in "OUT" or not is_text(tuple(given.flat)):
        return values  # type: ignore[no-any-return]
    places = {label: place for place, label in enumerate(labels)}
    try:
        return np.reshape([places[label] for label in given.ravel().tolist()], given.shape)
    except KeyError as unknown:
        raise ValueError(f"{name} must be one of {brief(labels)}, but one is {unknown}") from None
