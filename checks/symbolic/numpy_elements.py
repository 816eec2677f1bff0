"""Write all but the sums of an expression as NumPy code, with an axis for each free index."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sympy import Abs, Add, Expr, Mul, Pow, S, Symbol, exp, pi

from checks.symbolic.algebra import MINUS_INFINITY, log, separated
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
from checks.symbolic.order import fraction, terms_of

_COMPARISON, _SUM, PRODUCT, POWER, _ATOM = range(5)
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


class ElementWriter(ABC):
    """Writes expressions as code that reads each array and size from a Python variable."""

    def __init__(
        self,
        identifier: Callable[[Symbol], str],
        arrays: Arrays,
        fixed: Mapping[Expr, Code] | None = None,
    ) -> None:
        """`fixed` gives the code for some parts, such as an index that a loop runs over."""
        self._identifier, self._arrays = identifier, arrays
        self._fixed: dict[Any, Code] = dict(fixed or {})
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
            return Code(f"1 * ({code.text})", code.axes, PRODUCT)
        return code

    def _code(self, expr: Expr) -> Code:
        if expr in self._fixed:
            return self._fixed[expr]
        if expr in _CONSTANTS:
            return Code(_CONSTANTS[expr], (), _SUM if expr == MINUS_INFINITY else _ATOM)
        if expr.is_Rational and 10**20 % expr.q and max(abs(expr.p), expr.q) < 2**31:
            return Code(f"{expr.p} / {expr.q}", (), _SUM if expr < 0 else PRODUCT)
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
            case Abs():
                return self._call("np.abs", *expr.args)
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
        *texts, axes = self._aligned(map(self._number, terms), PRODUCT)
        text = "".join(f" {sign} {term}" for sign, term in zip(signs, texts, strict=True))
        return Code(text[3:] if signs[0] == "+" else f"-{text[3:]}", axes, _SUM)

    def _product(self, expr: Expr) -> Code:
        if expr.could_extract_minus_sign():
            code = self._number(-expr)
            return Code(f"-{code.within(PRODUCT)}", code.axes, _SUM)
        guards, rest = separated(expr, lambda factor: not isinstance(factor, Indicator))
        if guards != 1 and may_be_infinite(rest):
            return self._where(guards, rest, ZERO)
        weight, logs = separated(expr, lambda f: isinstance(f, Log) and _may_be_zero(f.args[0]))
        if isinstance(logs, Log) and not weight.is_Number:
            return self._call("special.xlogy", weight, logs.args[0])
        above, below = fraction(expr)
        if len(above) == 1 and not below:
            return self._power(*above[0].as_base_exp())
        codes = [self._code(factor) for factor in (*(above or [ONE]), *below)]
        *texts, axes = self._aligned(codes, POWER)
        top, bottom = (" * ".join(x) for x in (texts[: len(above) or 1], texts[len(above) or 1 :]))
        if not below:
            only_tests = all(code.binding == _COMPARISON for code in codes)
            return Code(top, axes, _COMPARISON if only_tests else PRODUCT)
        return Code(f"{top} / " + (f"({bottom})" if len(below) > 1 else bottom), axes, PRODUCT)

    def _power(self, base: Expr, exponent: Expr) -> Code:
        if exponent == S.Half:
            return self._call("np.sqrt", base)
        if not exponent.is_Number:
            return self._call("np.float_power", base, exponent)
        left, right, axes = self._aligned(map(self._number, (base, exponent)), _ATOM)
        return Code(f"{left} ** {right}", axes, POWER)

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

    @abstractmethod
    def _total(self, body: Expr, indices: Sequence[Index]) -> Code:
        """Return code for the sum of a body over some indices."""

    def _reduced(self, function: str, code: Code, indices: Sequence[Index]) -> Code:
        kept = tuple(axis for axis in code.axes if axis not in indices)
        places = tuple(n for n, axis in enumerate(code.axes) if axis in indices)
        axis = f", axis={places[0] if len(places) == 1 else places}" if kept else ""
        return Code(f"{function}({code.text}{axis})", kept)


def may_be_infinite(expr: Expr) -> bool:
    """Return whether an expression may be infinite or NaN where a condition would rule it out."""
    risky = [part.args[0] for part in expr.atoms(Log)]
    risky += [part.base for part in expr.atoms(Pow) if not part.exp.is_positive]
    return any(map(_may_be_zero, risky))


def _may_be_zero(expr: Expr) -> bool:
    return not (expr.is_positive or expr.has(exp))
