"""Write an expression as vectorised NumPy code, with one array axis for each free index."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from sympy import Add, Expr, Mul, Pow, S, Symbol, exp, pi

from checks.symbolic.algebra import MINUS_INFINITY, log, separated, substituted, total
from checks.symbolic.arrays import Arrays
from checks.symbolic.functions import FUNCTIONS
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    At,
    AtMost,
    Call,
    Cases,
    Cholesky,
    Equal,
    Greatest,
    Index,
    Indicator,
    Inverse,
    Less,
    Log,
    LogDet,
    Matrix,
    Total,
    Unequal,
    indices_in,
    names_in,
)
from checks.symbolic.order import factors_of, fraction, terms_of

_COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
"""How tightly Python binds each kind of expression."""
_CONSTANTS = {pi: "np.pi", S.Exp1: "np.e", MINUS_INFINITY: "-np.inf", -MINUS_INFINITY: "np.inf"}
_OPERATORS = {Equal: "==", Unequal: "!=", Less: "<", AtMost: "<="}


class Code(NamedTuple):
    """A Python expression, and the index along each axis of its value."""

    text: str
    axes: tuple[Index, ...] = ()
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        """Return the text, in brackets if it binds less tightly than this."""
        return self.text if self.binding >= binding else f"({self.text})"

    def along(self, axes: Sequence[Index]) -> Code:
        """Return the code with its axes arranged to broadcast against these."""
        code, order = self, [self.axes.index(axis) for axis in axes if axis in self.axes]
        if order != sorted(order):
            turn = "T" if len(order) == 2 else f"transpose{tuple(order)}"
            code = Code(f"{code.within(_ATOM)}.{turn}".removesuffix(".T.T"))
        slots = ", ".join(":" if axis in self.axes else "None" for axis in axes)
        slots = re.sub(r"(, :)+$", "", re.sub(r"^(None(, |$))+", "", slots))
        if "None" in slots:
            code = Code(f"{code.within(_ATOM)}[{slots}]")
        return code._replace(axes=tuple(axes))


class NumPyWriter:
    """Writes expressions as code that reads each array and size from a Python variable."""

    def __init__(
        self,
        identifier: Callable[[Symbol], str],
        arrays: Arrays,
        fixed: Mapping[Expr, Code] | None = None,
    ) -> None:
        """`fixed` gives the code for some parts, such as an index that a loop runs over."""
        self._identifier, self._arrays, self._fixed = identifier, arrays, dict(fixed or {})
        self._order: list[Index] = []

    def write(self, expr: Expr, axes: Sequence[Index] = (), full: bool = False) -> str:
        """Return code whose value broadcasts against these axes or, if `full`, has them all."""
        self._order = list(axes)
        code = self._number(expr)
        text = code.along(axes).text
        if full and set(code.axes) != set(axes):
            return f"np.full({self.shape(axes)}, {text})"
        return text

    def shape(self, axes: Sequence[Index]) -> str:
        """Return code for the shape of an array with these axes."""
        sizes = [self._code(axis.size).text for axis in axes]
        return sizes[0] if len(sizes) == 1 else f"({', '.join(sizes)})"

    def _free(self, expr: Expr) -> set[Index]:
        fixed = (code.axes for part, code in self._fixed.items() if code.axes and expr.has(part))
        return set(indices_in(expr)).difference(self._fixed).union(*fixed)

    def _number(self, expr: Expr) -> Code:
        """Return code that gives numbers, where a comparison alone would give Booleans."""
        code = self._code(expr)
        if code.binding == _COMPARISON:
            return Code(f"1 * ({code.text})", code.axes, _PRODUCT)
        return code

    def _code(self, expr: Expr) -> Code:
        if expr in self._fixed:
            return self._fixed[expr]
        if expr in _CONSTANTS:
            return Code(_CONSTANTS[expr], (), _SUM if expr == MINUS_INFINITY else _ATOM)
        if expr.is_Rational and 10**20 % expr.q and max(abs(expr.p), expr.q) < 2**31:
            return Code(f"{expr.p} / {expr.q}", (), _SUM if expr < 0 else _PRODUCT)
        if expr.is_Number:
            text = str(expr) if expr.is_Integer and abs(expr) < 2**31 else repr(float(expr))
            return Code(text.replace("nan", "np.nan"), (), _SUM if expr < 0 else _ATOM)
        match expr:
            case Symbol():
                return Code(self._identifier(expr))
            case Index():
                return Code(f"np.arange({self._code(expr.size).text})", (expr,))
            case At():
                return self._element(expr)
            case Add():
                return self._sum(expr)
            case Mul() | Pow():
                return self._product(expr)
            case Equal() if self._is_identity(expr):
                return Code(f"np.eye({self.shape(expr.args[:1])})", self._in_order(expr.args))
            case Log():
                return self._logarithm(expr.args[0])
            case Indicator():
                left, right, axes = self._aligned(map(self._number, expr.args), _SUM)
                return Code(f"{left} {_OPERATORS[type(expr)]} {right}", axes, _COMPARISON)
            case Cases():
                return self._where(*expr.args)
            case Total():
                return self._total(*expr.opened())
            case Greatest():
                body, indices = expr.opened()
                return self._reduced("np.max", self._number(body), indices)
            case Inverse() | Cholesky() | LogDet():
                return self._of_matrix(expr)
            case Call():
                return self._call(FUNCTIONS[expr.function].numpy, *expr.args[1:])
        return self._call({exp: "np.exp"}[type(expr)], *expr.args)

    def _is_identity(self, test: Equal) -> bool:
        running = all(isinstance(side, Index) and side not in self._fixed for side in test.args)
        return running and test.args[0].size == test.args[1].size

    def _logarithm(self, value: Expr) -> Code:
        """Write a logarithm so that it does not underflow where its argument would."""
        if isinstance(value, Call) and value.function in ("ndtr", "expit"):
            return self._call(f"special.log_{value.function}", value.args[1])
        if isinstance(value, Call) and value.function == "i0":
            return self._call("log_i0", value.args[1])
        body, indices = value.opened() if isinstance(value, Total) else (value, ())
        terms = [separated(t, lambda factor: isinstance(factor, exp)) for t in Add.make_args(body)]
        if all(power == 1 for _, power in terms):
            return self._call("np.log", value)
        *texts, axes = self._aligned(self._number(x) for w, power in terms for x in (w, log(power)))
        places = tuple(n for n, axis in enumerate(axes) if axis in indices)
        lists = f"[{', '.join(texts[::2])}], [{', '.join(texts[1::2])}]"
        text = f"log_sum({lists}{f', {places}' if places else ''})"
        return Code(text, tuple(axis for axis in axes if axis not in indices))

    def _aligned(self, codes: Iterable[Code], binding: int = _COMPARISON) -> tuple[Any, ...]:
        """Return the texts of codes, arranged to broadcast together, and then their axes."""
        each = list(codes)
        widest = sorted(each, key=lambda code: -len(code.axes))
        axes = tuple(dict.fromkeys(axis for code in widest for axis in code.axes))
        axes = self._in_order(axes)
        return *(code.along(axes).within(binding) for code in each), axes

    def _in_order(self, axes: Sequence[Index]) -> tuple[Index, ...]:
        """Return axes in the result's order if they are all its own, which saves transposes."""
        wanted = tuple(axis for axis in self._order if axis in axes)
        return wanted if len(wanted) == len(axes) else tuple(axes)

    def _call(self, function: str, *arguments: Expr) -> Code:
        *texts, axes = self._aligned(map(self._number, arguments))
        return Code(f"{function}({', '.join(texts)})", axes)

    def _where(self, condition: Expr, then: Expr, otherwise: Expr) -> Code:
        test = self._code(condition)
        *texts, axes = self._aligned([test, self._number(then), self._number(otherwise)])
        return Code(f"np.where({', '.join(texts)})", axes)

    def _sum(self, expr: Add) -> Code:
        signs, terms = zip(*terms_of(expr), strict=True)
        *texts, axes = self._aligned(map(self._number, terms), _PRODUCT)
        text = "".join(f" {sign} {term}" for sign, term in zip(signs, texts, strict=True))
        return Code(text[3:] if signs[0] == "+" else f"-{text[3:]}", axes, _SUM)

    def _product(self, expr: Expr) -> Code:
        if expr.could_extract_minus_sign():
            code = self._number(-expr)
            return Code(f"-{code.within(_PRODUCT)}", code.axes, _SUM)
        guards, rest = separated(expr, lambda factor: not isinstance(factor, Indicator))
        if guards != 1 and _may_be_infinite(rest):
            return self._where(guards, rest, ZERO)
        weight, logs = separated(expr, lambda f: isinstance(f, Log) and _may_be_zero(f.args[0]))
        if isinstance(logs, Log) and not weight.is_Number:
            return self._call("special.xlogy", weight, logs.args[0])
        above, below = fraction(expr)
        if len(above) == 1 and not below:
            return self._power(*above[0].as_base_exp())
        codes = [self._code(factor) for factor in (*(above or [ONE]), *below)]
        *texts, axes = self._aligned(codes, _POWER)
        top, bottom = (" * ".join(x) for x in (texts[: len(above) or 1], texts[len(above) or 1 :]))
        if not below:
            only_tests = all(code.binding == _COMPARISON for code in codes)
            return Code(top, axes, _COMPARISON if only_tests else _PRODUCT)
        return Code(f"{top} / " + (f"({bottom})" if len(below) > 1 else bottom), axes, _PRODUCT)

    def _power(self, base: Expr, exponent: Expr) -> Code:
        if exponent == S.Half:
            return self._call("np.sqrt", base)
        if not exponent.is_Number:
            return self._call("np.float_power", base, exponent)
        left, right, axes = self._aligned(map(self._number, (base, exponent)), _ATOM)
        return Code(f"{left} ** {right}", axes, _POWER)

    def _element(self, expr: At) -> Code:
        return self._indexed(
            self._identifier(expr.base), expr.indices, self._arrays[expr.base.name].shape
        )

    def _indexed(self, array: str, indices: Sequence[Expr], shape: Sequence[Expr]) -> Code:
        """Return code for an array at these indices, with slices wherever they will do."""
        free = [self._free(index) for index in indices]
        slices = {
            n: text
            for n, index in enumerate(indices)
            if sum(bool(free[n] & other) for other in free) == 1
            and (text := self._slice(index, shape[n]))
        }
        picked = [n for n in range(len(indices)) if n not in slices]
        if picked and picked[-1] - picked[0] >= len(picked):
            slices, picked = {}, list(range(len(indices)))
        *texts, axes = self._aligned(self._position(indices[n], shape[n]) for n in picked)
        parts = slices | dict(zip(picked, texts, strict=True))
        own = [axes if picked[:1] == [n] else free[n] if n in slices else () for n in sorted(parts)]
        inside = re.sub(r"(^|, ):(, :)*$", "", ", ".join(parts[n] for n in sorted(parts)))
        return Code(f"{array}[{inside}]" if inside else array, tuple(i for x in own for i in x))

    def _slice(self, index: Expr, size: Expr) -> str | None:
        start, running = index.as_independent(Index, as_Add=True)
        if not isinstance(running, Index) or running in self._fixed or names_in(start):
            return None
        if start == 0 and running.size == size:
            return ":"
        if AtMost(ZERO, index) * Less(index, size) != 1:
            return None
        stop = start + running.size
        stop = stop - size if (stop - size).is_Number else stop
        return ":".join("" if end == 0 else self._code(end).text for end in (start, stop))

    def _position(self, index: Expr, size: Expr) -> Code:
        """Return code for an index, held in range where a condition rules the other values out."""
        code = self._number(index)
        if not index.is_integer or index.has(Call, Total):
            code = Code(f"np.int64({code.text})", code.axes)
        if self._arrays.points_into(index, size) or AtMost(ZERO, index) * Less(index, size) == 1:
            return code
        return Code(f"np.clip({code.text}, 0, {self._code(size - 1).text})", code.axes)

    def _of_matrix(self, expr: Expr) -> Code:
        whole: Matrix = expr.args[0]
        body, square = whole.opened()
        batch = [axis for axis in self._number(body).axes if axis not in square]
        text = self.write(body, [*batch, *square], full=True)
        if isinstance(expr, LogDet):
            return Code(f"np.linalg.slogdet({text})[1]", tuple(batch))
        text = f"np.linalg.{'inv' if isinstance(expr, Inverse) else 'cholesky'}({text})"
        sizes = [axis.size for axis in (*batch, *square)]
        return self._indexed(text, [*batch, *expr.args[1:]], sizes)

    def _total(self, body: Expr, indices: Sequence[Index]) -> Code:
        for way in (self._all_but_one, self._by_label, self._below_limit):
            if code := way(body, indices):
                return code
        if _may_be_infinite(body) and body.has(Indicator, Log):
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
            if sides and sides[0] in indices and not _may_be_infinite(body):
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
            text = f"{left.within(_POWER)} @ {right.within(_POWER)}"
            return Code(text, (*rows, *columns), _PRODUCT)
        letters = dict(zip((*indices, *kept), ascii_lowercase[8:], strict=False))
        inputs = ",".join("".join(letters[axis] for axis in code.axes) for code in codes)
        subscripts = f"{inputs}->{''.join(letters[axis] for axis in kept)}"
        return Code(f'np.einsum("{subscripts}", {", ".join(code.text for code in codes)})', kept)

    def _reduced(self, function: str, code: Code, indices: Sequence[Index]) -> Code:
        kept = tuple(axis for axis in code.axes if axis not in indices)
        places = tuple(n for n, axis in enumerate(code.axes) if axis in indices)
        axis = f", axis={places[0] if len(places) == 1 else places}" if kept else ""
        return Code(f"{function}({code.text}{axis})", kept)


def _may_be_infinite(expr: Expr) -> bool:
    """Return whether an expression may be infinite or NaN where a condition would rule it out."""
    risky = [part.args[0] for part in expr.atoms(Log)]
    risky += [part.base for part in expr.atoms(Pow) if not part.exp.is_positive]
    return any(map(_may_be_zero, risky))


def _may_be_zero(expr: Expr) -> bool:
    return not (expr.is_positive or expr.has(exp))
