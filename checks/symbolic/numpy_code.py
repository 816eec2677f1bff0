"""Write an expression as vectorised NumPy code, whose sums form no large arrays."""

from collections.abc import Sequence
from string import ascii_lowercase

from sympy import Expr, Mul

from checks.symbolic.algebra import separated, substituted, total
from checks.symbolic.nodes import (
    ONE,
    At,
    AtMost,
    Equal,
    Index,
    Indicator,
    Less,
    Log,
    Unequal,
)
from checks.symbolic.numpy_elements import POWER, PRODUCT, Code, ElementWriter, may_be_infinite
from checks.symbolic.order import factors_of


class NumPyWriter(ElementWriter):
    """Writes each sum in the cheapest way that fits it: by label, cumulatively or as a product."""

    def _total(self, body: Expr, indices: Sequence[Index]) -> Code:
        for way in (self._all_but_one, self._by_label, self._below_limit):
            if code := way(body, indices):
                return code
        if may_be_infinite(body) and body.has(Indicator, Log):
            return self._reduced("np.sum", self._number(body), indices)
        return self._contracted(body, indices)

    def _sides(self, test: Expr, indices: Sequence[Index]) -> tuple[Expr, Expr] | None:
        """Return the side of a comparison that reads only summed indices, and then the other."""
        for summed, other in (test.args, test.args[::-1]):
            own = self._free(summed)
            if own and own <= set(indices) and not self._free(other).intersection(indices):
                return summed, other
        return None

    def _all_but_one(self, body: Expr, indices: Sequence[Index]) -> Code | None:
        """Write a sum over i ≠ j as the whole sum less its j-th term."""
        for test in Mul.make_args(body):
            sides = isinstance(test, Unequal) and self._sides(test, indices)
            if sides and sides[0] in indices and not may_be_infinite(body):
                rest = separated(body, test.__eq__)[0]
                return self._number(total(rest, indices) - total(Equal(*sides) * rest, indices))
        return None

    def _by_label(self, body: Expr, indices: Sequence[Index]) -> Code | None:
        """Write a sum over the i with g[i] = j in one pass, whatever the number of groups."""
        pairs = {
            test: sides
            for test in Mul.make_args(body)
            if isinstance(test, Equal)
            and (sides := self._sides(test, indices))
            and all(isinstance(side, At | Index) and side.is_integer for side in sides)
        }
        wanted_axes = set().union(*(self._free(other) for _, other in pairs.values()))
        if not wanted_axes:
            return None
        rest = separated(body, pairs.__contains__)[0]
        rest = substituted(rest, {j: g for g, j in pairs.values() if isinstance(j, Index)})
        if self._free(rest) & wanted_axes:
            return None
        *labels, rows = self._aligned(self._code(label) for label, _ in pairs.values())
        *wanted, axes = self._aligned(self._code(other) for _, other in pairs.values())
        values = self._number(total(rest, [index for index in indices if index not in rows]))
        more = tuple(axis for axis in values.axes if axis not in rows)
        spans = set(values.axes) >= set(rows)
        label, group = next(iter(pairs.values()))
        simple = len(pairs) == len(rows) == 1 and not more and (spans or rest == 1)
        if simple and group in axes and self._arrays.points_into(label, group.size):
            weights = "" if rest == 1 else f", {values.text}"
            return Code(f"np.bincount({labels[0]}{weights}, minlength={self.shape([group])})", axes)
        text = values.along((*rows, *more)).text
        if more and not spans:
            text = f"np.full({self.shape((*rows, *more))}, {text})"
        elif values.axes and not spans:
            text = f"np.full({self.shape(rows)}, {text})"
        return Code(f"sum_by({text}, [{', '.join(labels)}], [{', '.join(wanted)}])", (*axes, *more))

    def _below_limit(self, body: Expr, indices: Sequence[Index]) -> Code | None:
        """Write a sum over i < j for every j as one cumulative sum."""
        for test in Mul.make_args(body):
            sides = isinstance(test, Less | AtMost) and self._sides(test, indices)
            rest = separated(body, test.__eq__)[0]
            if (
                sides
                and len(indices) == 1
                and self._free(sides[1])
                and self._free(rest) <= {*indices}
            ):
                sign = 1 if sides[0] == test.args[0] else -1
                keys, limits = (self._number(sign * side) for side in sides)
                arguments = f"{self._number(rest).text}, {keys.text}, {limits.text}"
                return Code(f"sum_below({arguments}, {isinstance(test, Less)})", limits.axes)
        return None

    def _contracted(self, body: Expr, indices: Sequence[Index]) -> Code:
        """Write a sum of products as a matrix product or an einsum, which form no large array."""
        groups: dict[frozenset[Index], Expr] = {}
        for factor in factors_of(body):
            axes = frozenset(self._free(factor))
            groups[axes] = groups.get(axes, ONE) * factor
        for narrow in sorted(groups, key=len):
            wide = next((axes for axes in groups if narrow < axes), None)
            if wide and len(groups) > 2:
                groups[wide] *= groups.pop(narrow)
        codes = [self._number(group) for group in groups.values()]
        if len(codes) == 1:
            return self._reduced("np.sum", codes[0], indices)
        kept = tuple(dict.fromkeys(i for code in codes for i in code.axes if i not in indices))
        shared = set.intersection(*({*code.axes} for code in codes))
        flat = all(len(code.axes) <= 2 for code in codes)
        if flat and len(codes) == 2 and shared == {*indices} and len(indices) == 1:
            first = self._in_order(kept)[:1]
            left, right = sorted(codes, key=lambda code: not set(first) <= set(code.axes))
            rows, columns = ([i for i in x.axes if i not in shared] for x in (left, right))
            left, right = left.along([*rows, *indices]), right.along([*indices, *columns])
            text = f"{left.within(POWER)} @ {right.within(POWER)}"
            return Code(text, (*rows, *columns), PRODUCT)
        letters = dict(zip((*indices, *kept), ascii_lowercase[8:], strict=False))
        inputs = ",".join("".join(letters[axis] for axis in code.axes) for code in codes)
        subscripts = f"{inputs}->{''.join(letters[axis] for axis in kept)}"
        return Code(f'np.einsum("{subscripts}", {", ".join(code.text for code in codes)})', kept)
