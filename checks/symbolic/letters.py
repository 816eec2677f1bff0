"""The letters of a model's indices and sizes: i up to n for observations, k up to K for labels."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from sympy import Add, Expr

from checks.symbolic.joint import LogJoint
from checks.symbolic.nodes import At, Index, Size, walk

_OBSERVATIONS, _TIMES = ("in", "iN"), ("tT", "sS")
_CATEGORIES, _COLUMNS = ("kK", "vV", "cC"), ("jp", "jd")
_OTHERS = ("jJ", "kK", "lL", "mM", "rR", "sS")
"""Each is an index's letter and then its size's, in order of preference."""
_SPARE = "jklmrsuv"


class Letters:
    """Names for the sizes of a model's axes, and for the indices that run along them."""

    def __init__(self, joint: LogJoint) -> None:
        self._taken = set(joint.arrays.taken)
        self.sizes: dict[Size, str] = {}
        self.axes: dict[Size, tuple[str, int]] = {}
        """For each size, an array and an axis of it that has this size."""
        self._indices: dict[Size, str] = {}
        ranks = ("observed", "data", "free", "constant")
        arrays = [array for role in ranks for array in joint.arrays.values() if array.role == role]
        for array in arrays:
            for axis, size in enumerate(array.shape):
                if isinstance(size, Size):
                    self.axes.setdefault(size, (array.symbol.name, axis))
        for size, wishes in _wishes(joint):
            for one in sorted(size.atoms(Size) - self.sizes.keys(), key=str):
                self._name(one, wishes)

    def index(self, index: Index, used: Collection[str]) -> str:
        """Return a letter for an index, with primes if need be, that is not among those used."""
        sizes = sorted(index.size.atoms(Size), key=str)
        own = self._indices.get(sizes[0]) if sizes else None
        spare = [
            c for c in "k" + _SPARE if c not in self._taken and c not in self._indices.values()
        ]
        letter = own or next((c for c in spare if c not in used), "k")
        primed = (letter + "'" * n for n in count())
        return next(name for name in primed if name not in used and name not in self._taken)

    def size(self, size: Size) -> str:
        """Return the name of a size."""
        if size not in self.sizes:
            self._name(size, _OTHERS)
        return self.sizes[size]

    def _name(self, size: Size, wishes: Sequence[str]) -> None:
        letters = set(self._indices.values())
        for pair in (*wishes, *(() if wishes == _OBSERVATIONS else _OTHERS)):
            index, whole = pair[0], pair[1]
            if not {index, whole} & self._taken and index not in letters:
                break
        else:  # The axis shares a letter, and its size is named after an array.
            index = next((c for c in f"{wishes[0][0]}{_SPARE}" if c not in self._taken), "i")
            stem = f"n_{self.axes[size][0]}" if size in self.axes else "n"
            whole = next(x for n in count(1) if (x := stem + f"_{n}" * (n > 1)) not in self._taken)
        self._taken.add(whole)
        self.sizes[size], self._indices[size] = whole, index


def _wishes(joint: LogJoint) -> Iterator[tuple[Expr, tuple[str, ...]]]:
    """Yield each size with the letters that suit it, the most telling first."""
    for part in (part for term in joint.terms.values() for part in walk(term)):
        if isinstance(part, At):
            lagged = (i for i in part.indices if isinstance(i, Add) and i.args[0].is_Number)
            yield from (
                (i.size, _TIMES) for lag in lagged for i in lag.args if isinstance(i, Index)
            )
    arrays = joint.arrays.values()
    observed = [array for array in arrays if array.role == "observed" and array.shape]
    simplexes = [v.indices[-1].size for v in joint.variables.values() if v.support == "simplex"]
    rows = [
        max(array.shape, key=lambda size: (size not in simplexes, _longest(size)))
        for array in observed
    ]
    yield from ((size, _OBSERVATIONS) for size in rows if size not in simplexes)
    labels = sorted(arrays, key=lambda array: array.role != "free")
    yield from ((a.categories, _CATEGORIES) for a in labels if a.categories is not None)
    yield from ((size, _CATEGORIES) for size in simplexes)
    for array in arrays:
        if array.value is not None and len(array.shape) == 2:
            yield array.shape[1], _COLUMNS[array.role == "observed" :]
    yield from ((size, _OTHERS) for array in arrays for size in array.shape)


def _longest(size: Expr) -> int:
    return max((one.length for one in size.atoms(Size)), default=0)
