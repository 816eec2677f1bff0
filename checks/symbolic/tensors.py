"""Array operations in index notation: broadcasting, reduction, products and rearrangement."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from math import prod

from sympy import Add, Expr, Integer

from checks.symbolic.algebra import matrix, total
from checks.symbolic.arrays import Arrays, Tensor
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    Call,
    Cases,
    Equal,
    Index,
    Less,
    Matrix,
    length_of,
    names_in,
)


class Unsupported(Exception):
    """An operation that index notation cannot express."""


def broadcast(arrays: Arrays, shapes: Sequence[Sequence[Expr]]) -> tuple[Expr, ...]:
    """Return the shape that these broadcast to, and record which axes that makes equal."""
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        longest = max(sizes, key=lambda size: (length_of(size) != 1, not size.is_Integer))
        for size in sizes:
            arrays.match(longest, size)
        result.append(longest)
    return tuple(result)


def element(tensor: Tensor, indices: Sequence[Expr], shape: Sequence[Expr]) -> Expr:
    """Return the element at these indices, once the tensor is broadcast to a shape."""
    skipped = len(shape) - len(tensor.shape)
    axes = zip(indices[skipped:], tensor.shape, shape[skipped:], strict=True)
    return tensor.at(
        *(
            ZERO if own == 1 or length_of(own) == 1 != length_of(full) else i
            for i, own, full in axes
        )
    )


def elementwise(arrays: Arrays, function: Callable[..., Expr], *inputs: Tensor) -> Tensor:
    """Return a function of scalars applied to each element of the broadcast inputs."""
    shape = broadcast(arrays, [tensor.shape for tensor in inputs])
    return Tensor(shape, cache(lambda *at: function(*(element(x, at, shape) for x in inputs))))


def reduced(
    tensor: Tensor,
    axes: Collection[int] | None = None,
    over: Callable[[Expr, Sequence[Index]], Expr] = total,
) -> Tensor:
    """Return the sum, or another reduction, over some axes: by default over all of them."""
    rank = len(tensor.shape)
    gone = range(rank) if axes is None else {axis % rank for axis in axes if rank}

    def at(*kept: Expr) -> Expr:
        rest, bound = iter(kept), {axis: Index.new(tensor.shape[axis]) for axis in gone}
        place = [bound[axis] if axis in bound else next(rest) for axis in range(rank)]
        return over(tensor.at(*place), list(bound.values()))

    return Tensor(tuple(n for axis, n in enumerate(tensor.shape) if axis not in gone), cache(at))


def shuffled(tensor: Tensor, order: Sequence[int | str]) -> Tensor:
    """Return the axes in a new order, in which "x" adds an axis of length one."""
    places = [order.index(axis) if axis in order else None for axis in range(len(tensor.shape))]
    return Tensor(
        tuple(ONE if isinstance(axis, str) else tensor.shape[axis] for axis in order),
        lambda *at: tensor.at(*(ZERO if place is None else at[place] for place in places)),
    )


def padded(tensor: Tensor, place: int = -1) -> Tensor:
    """Return the tensor with an axis of length one at this place, counted from the end."""
    order: list[int | str] = list(range(len(tensor.shape)))
    order.insert(len(order) + 1 + place, "x")
    return shuffled(tensor, order)


def transposed(tensor: Tensor) -> Tensor:
    """Return the tensor with its last two axes swapped."""
    *batch, rows, columns = range(len(tensor.shape))
    return shuffled(tensor, [*batch, columns, rows])


def matrix_product(arrays: Arrays, left: Tensor, right: Tensor) -> Tensor:
    """Return the product of two matrices, or of two stacks of them."""
    products = elementwise(arrays, lambda a, b: a * b, padded(left), padded(right, -3))
    return reduced(products, [-2])


def of_matrix(arrays: Arrays, function: Callable[..., Expr], of: Tensor, rank: int) -> Tensor:
    """Return a function of each matrix of a stack. Its result has `rank` axes: 0 or 2."""
    *batch, size, other = of.shape
    arrays.match(size, other)

    def at(*indices: Expr) -> Expr:
        whole: Matrix = matrix(lambda a, b: of.at(*indices[: len(batch)], a, b), size)
        return function(whole, *indices[len(batch) :])

    return Tensor((*batch, *[size] * rank), cache(at))


def joined(arrays: Arrays, parts: Sequence[Tensor], axis: int) -> Tensor:
    """Return tensors joined end to end along an axis."""
    axis %= len(parts[0].shape)
    others = broadcast(arrays, [(*part.shape[:axis], *part.shape[axis + 1 :]) for part in parts])
    sizes = [ONE if length_of(part.shape[axis]) == 1 else part.shape[axis] for part in parts]

    def at(*indices: Expr) -> Expr:
        index, result = indices[axis], None
        for place in reversed(range(len(parts))):
            start, single = Add(*sizes[:place]), sizes[place] == 1
            own = (*indices[:axis], ZERO if single else index - start, *indices[axis + 1 :])
            listed = all(size == 1 for size in sizes)
            here = Equal(index, start) if listed else Less(index, start + sizes[place])
            value = parts[place].at(*own)
            result = value if result is None else Cases(here, value, result)
        return result

    return Tensor((*others[:axis], Add(*sizes), *others[axis:]), cache(at))


def listed(values: Sequence[Expr]) -> Tensor:
    """Return the vector that holds these scalars."""
    return joined(Arrays(()), [Tensor((ONE,), lambda _, v=value: v) for value in values], 0)


def reshaped(arrays: Arrays, tensor: Tensor, shape: Sequence[Expr]) -> Tensor:
    """Return the same elements, in row-major order, in another shape. One size may be -1."""
    shape = [prod(tensor.shape) / -prod(shape) if size == -1 else size for size in shape]
    old, new = (
        [n for n, size in enumerate(s) if length_of(size) > 1] for s in (tensor.shape, shape)
    )
    if [length_of(tensor.shape[n]) for n in old] == [length_of(shape[n]) for n in new]:
        for before, after in zip(old, new, strict=True):
            arrays.match(tensor.shape[before], shape[after])
        return shuffled(tensor, [old[new.index(n)] if n in new else "x" for n in range(len(shape))])

    def at(*indices: Expr) -> Expr:
        flat = Add(*(index * prod(shape[n + 1 :]) for n, index in enumerate(indices)))
        place = []
        for n, size in enumerate(tensor.shape):
            stride = prod(tensor.shape[n + 1 :], start=Integer(1))
            whole = flat if stride == 1 else Call.of("floor", flat / stride)
            place.append(Call.of("mod", whole, size) if n else whole)
        return tensor.at(*place)

    return Tensor(tuple(shape), at)


def indexed(arrays: Arrays, tensor: Tensor, index: Sequence[Tensor | slice]) -> Tensor:
    """Return a tensor indexed as NumPy would, by integers, arrays of them and slices of scalars."""
    index = [*index, *[slice(None)] * (len(tensor.shape) - len(index))]
    picks = {axis: pick for axis, pick in enumerate(index) if isinstance(pick, Tensor)}
    ranges = {
        axis: _range(part, tensor.shape[axis])
        for axis, part in enumerate(index)
        if isinstance(part, slice)
    }
    picked = broadcast(arrays, [pick.shape for pick in picks.values()])
    adjacent = picks and max(picks) - min(picks) < len(picks)
    before = min(picks) if adjacent else 0
    sizes = [size for _, _, size in ranges.values()]

    def at(*indices: Expr) -> Expr:
        own = indices[before : before + len(picked)]
        rest = (*indices[:before], *indices[before + len(picked) :])
        place = {axis: element(pick, own, picked) for axis, pick in picks.items()}
        place = {axis: _from_start(value, tensor.shape[axis]) for axis, value in place.items()}
        for (axis, (start, step, _)), i in zip(ranges.items(), rest, strict=True):
            place[axis] = start + step * i
        return tensor.at(*(place[axis] for axis in range(len(index))))

    return Tensor((*sizes[:before], *picked, *sizes[before:]), cache(at))


def _from_start(place: Expr, size: Expr) -> Expr:
    """Return a position as counted from the start, also if it is given from the end."""
    return place + size if place.is_negative else place


def _range(part: slice, size: Expr) -> tuple[Expr, Expr, Expr]:
    """Return the start, the step and the size of a slice of an axis."""
    start, stop, step = (None if x is None else x.at() for x in (part.start, part.stop, part.step))
    if any(end is not None and names_in(end) for end in (start, stop, step)):
        raise Unsupported
    if step == -1 and start is None and stop is None:
        return size - 1, step, size
    if step is not None and step < 0:
        raise Unsupported
    start = ZERO if start is None else _from_start(start, size)
    stop = size if stop is None or length_of(stop) >= length_of(size) else _from_start(stop, size)
    if step is None or step == 1:
        return start, ONE, stop - start
    return start, step, Integer(len(range(length_of(start), length_of(stop), int(step))))
