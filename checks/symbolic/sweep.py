"""Write a Gibbs sweep as the text of a NumPy module."""

import inspect
import json
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, count, pairwise

import numpy as np
from sympy import Expr, S, Symbol

from checks.symbolic import families, runtime
from checks.symbolic.algebra import substituted
from checks.symbolic.bands import bands_of
from checks.symbolic.fits import Fit
from checks.symbolic.joint import LogJoint
from checks.symbolic.kernels import Kernel
from checks.symbolic.letters import Letters
from checks.symbolic.marginals import Derivation
from checks.symbolic.nodes import Index, Size
from checks.symbolic.numpy_code import NumPyWriter
from checks.symbolic.numpy_elements import Code

_HELPERS = dict(inspect.getmembers(runtime, inspect.isfunction))
_RESERVED = {"state", "data", "rng", "np", "scipy", "special", "linalg", "step", "range", *_HELPERS}
_IMPORTS = {
    "scipy": "import scipy",
    "linalg": "from scipy import linalg",
    "special": "from scipy import special",
}
_WIDTH = 100
_HEADER = '''"""A Gibbs sweep, derived from the model's log density.

`step(state, data, rng)` returns the next state. `state` holds each free variable, `data` each
observed variable and `pm.Data`, by name, and `rng` is a NumPy Generator.
"""
'''


def source_of(joint: LogJoint, found: Sequence[Derivation]) -> str:
    """Return a module whose `step` updates each of these variables in turn."""
    for one in found:
        if one.kernel is None or one.variable.support == "other":
            reason = one.problem or "no general step keeps its elements within their constraints"
            raise ValueError(
                f"no step can be written for {one.variable.name}: {reason}. "
                "Pass the names of the other variables, as in source(['mu', 'tau'])"
            )
    return _Sweep(joint).module(found)


class _Sweep:
    """The lines of one `step` function, and the Python names that they use."""

    def __init__(self, joint: LogJoint) -> None:
        self._joint, self._letters = joint, Letters(joint)
        self._names: dict[Symbol, str] = {}
        self._taken = _RESERVED | set(joint.arrays.taken) | set(self._letters.sizes.values())
        self._code = self._writer()

    def module(self, found: Sequence[Derivation]) -> str:
        """Return the whole module."""
        body = [line for one in found for line in ("", *self._update(one))]
        updated = [one.variable for one in found]
        for hidden in reversed(found[0].marginal.hidden):
            body += ["", *self._update(hidden, "after it was integrated out above")]
            updated.append(hidden.variable)
        result = ", ".join(f"{_quoted(v.name)}: {self._name(v.symbol)}" for v in updated)
        lines = [*self._inputs(), *body, "", f"return {{{result}}}"]
        step = "def step(state, data, rng):\n" + textwrap.indent("\n".join(lines), "    ")
        helpers = _helpers_for(step)
        constants = [self._constant(symbol) for symbol in self._read("constant")]
        parts = ["\n".join(constants)] * bool(constants) + [step, *helpers]
        imports = [
            line
            for name, line in _IMPORTS.items()
            if re.search(rf"(?<![.\w]){name}\.", " ".join(parts))
        ]
        return "\n\n\n".join(["\n".join([_HEADER, "import numpy as np", *imports]), *parts]) + "\n"

    def _writer(self, fixed: dict[Expr, Code] | None = None) -> NumPyWriter:
        return NumPyWriter(self._name, self._joint.arrays, fixed)

    def _name(self, symbol: Symbol) -> str:
        """Return the Python name of an array or a size: its own, unless Python cannot take that."""
        if symbol not in self._names:
            name = self._letters.size(symbol) if isinstance(symbol, Size) else symbol.name
            usable = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
            self._names[symbol] = name if usable and name not in _RESERVED else self._new(name)
        return self._names[symbol]

    def _new(self, wish: str) -> str:
        """Return a Python name that nothing else has, from now on."""
        self._taken.add(name := self._local(wish))
        return name

    def _local(self, wish: str) -> str:
        """Return a Python name that no array has."""
        stem = re.sub(r"^(?=\d)|\W", "_", unicodedata.normalize("NFKC", wish))
        names = (stem + "_" * n for n in count())
        return next(n for n in names if n not in self._taken and not keyword.iskeyword(n))

    def _read(self, role: str) -> list[Symbol]:
        return [
            a.symbol
            for a in self._joint.arrays.values()
            if a.role == role and a.symbol in self._names
        ]

    def _inputs(self) -> list[str]:
        """Return the lines that read the state, the data and the sizes."""
        sizes = []
        for size in [symbol for symbol in self._names if isinstance(symbol, Size)]:
            name, axis = self._letters.axes.get(size, (None, 0))
            array = name and self._name(self._joint.arrays[name].symbol)
            sizes.append(
                f"{self._names[size]} = "
                + (f"{array}.shape[{axis}]" if array else str(size.length))
            )
        if opaque := self._read("computed"):
            raise ValueError(
                f"the sweep needs the op {self._joint.arrays[opaque[0].name].origin}, which cannot "
                "be written in NumPy. Pass the names of the variables that do not depend on it"
            )
        lines = [
            f"{self._names[symbol]} = np.asarray({source}[{_quoted(symbol.name)}], "
            f"{'int' if symbol.is_integer and self._is_whole(symbol) else 'float'})"
            for role, source in (("observed", "data"), ("data", "data"), ("free", "state"))
            for symbol in self._read(role)
        ]
        return lines + sizes

    def _is_whole(self, symbol: Symbol) -> bool:
        """Return whether an array is of integers by its nature, and not only in the data given."""
        return self._joint.arrays[symbol.name].role != "data" or symbol.name in self._joint.labels

    def _constant(self, symbol: Symbol) -> str:
        array = self._joint.arrays[symbol.name]
        start = f"{self._names[symbol]} = np.array("
        with np.printoptions(
            threshold=2**62, floatmode="unique", linewidth=_WIDTH, infstr="np.inf", nanstr="np.nan"
        ):
            numbers = np.array2string(np.asarray(array.value), separator=", ", prefix=start)
        return f"# The unnamed array in {_comment(array.origin)}.\n{start}{numbers})"

    def _update(self, found: Derivation, remark: str = "given the rest") -> list[str]:
        assert found.kernel is not None
        if found.fit is None:
            way = "a Metropolis step" if found.variable.discrete else "slice sampling"
            return [
                f"# {_comment(found.variable.name)} is in no standard family: {way}.",
                *self._generic(found.kernel),
            ]
        heading = f"# {_comment(found.variable.name)}, {remark}: {found.fit.family.name}."
        if found.variable.discrete and found.kernel.coupled and found.variable.indices:
            return [heading, *self._one_at_a_time(found.fit)]
        return [heading, *self._draw(found.fit)]

    def _draw(self, fit: Fit) -> list[str]:
        variable, family, code = fit.variable, fit.family, self._code
        if variable.discrete:
            return [
                *self._log_weights(fit, code),
                f"{self._name(variable.symbol)} = {self._category(fit, code)}",
            ]
        given = {
            k: code.write(f.expr, f.axes, bool(fit.event) and k != "df")
            for k, f in fit.parameters.items()
        }
        draw = family.draw
        if "shift" in given and not fit.event and not fit.parameters["precision"].expr.is_Add:
            sd = fit.parameters["precision"].expr ** -S.Half
            given |= {k: code.write(x, fit.batch) for k, x in (("mean", fit.mean()), ("sd", sd))}
            del given["shift"], given["precision"]
        if family is families.MULTIVARIATE_NORMAL and (bands := bands_of(fit)):
            rows = [
                f"np.append(np.zeros({lag}), {code.write(entry, [t], True)})"
                if lag
                else code.write(entry, [t], True)
                for lag, (t, entry) in enumerate(bands)
            ]
            given = {"bands": f"np.stack([{', '.join(reversed(rows))}])", "shift": given["shift"]}
            draw = "draw_banded_normal(rng, {bands}, {shift})"
        elif len(fit.event) > 1 and family is families.MULTIVARIATE_NORMAL:
            lead = "".join(f"{code.shape([axis])}, " for axis in fit.batch)
            size = " * ".join(code.shape([axis]) for axis in fit.event)
            flat = f"{{precision}}.reshape({lead}{size}, -1), {{shift}}.reshape({lead}-1)"
            draw = f"draw_normal(rng, {flat}).reshape({{shift}}.shape)"
        lines, names = [], {}
        for name, text in given.items():
            if re.fullmatch(r"[\w.]+", text) and "{" + name + "}." not in draw:
                names[name] = text
            else:
                names[name] = self._local(name)
                lines += _wrapped(f"{names[name]} =", text)
        if "precision" in names:
            names |= {
                "mean": "{shift} / {precision}".format(**names),
                "sd": f"{names['precision']} ** -0.5",
            }
        size = f", {code.shape(variable.indices)}" if variable.indices else ""
        drawn = Code(draw.format(**names, size=size), (*fit.batch, *fit.event))
        return [*lines, f"{self._name(variable.symbol)} = {drawn.along(variable.indices).text}"]

    def _one_at_a_time(self, fit: Fit) -> list[str]:
        """Return a loop over the elements of a discrete variable, each drawn given the others."""
        variable = fit.variable
        letters: dict[Index, str] = {}
        for index in variable.indices:
            letter = self._letters.index(index, letters.values())
            letters[index] = self._local(letter.replace("'", "2"))
        code = self._writer({index: Code(letter) for index, letter in letters.items()})
        loop = "range" if len(letters) == 1 else "np.ndindex"
        name, place = self._name(variable.symbol), ", ".join(letters.values())
        return [
            f"{name} = {name}.copy()",
            f"for {place} in {loop}({code.shape(variable.indices)}):",
            *(f"    {line}" for line in self._log_weights(fit, code, ())),
            f"    {name}[{place}] = {self._category(fit, code)}",
        ]

    def _log_weights(
        self, fit: Fit, code: NumPyWriter, axes: Sequence[Index] | None = None
    ) -> list[str]:
        """Return lines that compute the log weight of each value of a discrete variable."""
        weights, name = fit.parameters["log_weights"], self._local("log_weights")
        k, axes = weights.axes[-1], fit.variable.indices if axes is None else axes
        if fit.variable.support != "binary":
            return _wrapped(f"{name} =", code.write(weights.expr, [*axes, k], True))
        lines, names = [], [self._local("if_0"), self._local("if_1")]
        for value, own in enumerate(names):
            weight = substituted(weights.expr, {k: S(value)})
            lines += _wrapped(f"{own} =", code.write(weight, axes, True))
        return [*lines, f"{name} = np.stack([{', '.join(names)}], axis=-1)"]

    def _category(self, fit: Fit, code: NumPyWriter) -> str:
        given = {"low": code.write(fit.variable.lowest), "log_weights": self._local("log_weights")}
        return fit.family.draw.format(**given).removeprefix("0 + ")

    def _generic(self, kernel: Kernel) -> list[str]:
        """Return a step that needs only the log kernel."""
        variable, function = kernel.variable, self._local("log_kernel")
        name = self._name(variable.symbol)
        if kernel.coupled:
            body = self._code.write(kernel.whole)
        else:
            body = self._code.write(kernel.shown, variable.indices, True)
        if test := {
            "unit": f"(0 < {name}) & ({name} < 1)",
            "circle": f"np.abs({name}) <= np.pi",
        }.get(variable.support):
            body = f"np.where({f'np.all({test})' if kernel.coupled else test}, {body}, -np.inf)"
        step, options = "slice_step", ", True" * (variable.support == "positive")
        if variable.discrete:
            step, options = "integer_step", f", {self._code.write(variable.lowest)}"
        call = f"{step}(rng, {function}, {name}{options})"
        if variable.support in ("simplex", "matrix"):
            call = f"{variable.support}_step(rng, {function}, {name})"
        elif kernel.coupled:
            call = f"each_element({step}, rng, {function}, {name}{options})"
        return [
            '@np.errstate(all="ignore")',
            f"def {function}({name}):",
            *(f"    {line}" for line in _wrapped("return", body)),
            "",
            f"{name} = {call}",
        ]


def _helpers_for(code: str) -> list[str]:
    """Return the source of each helper that some code needs, without its annotations."""
    found: dict[str, str] = {}
    while new := [
        n
        for n in _HELPERS
        if n not in found and re.search(rf"\b{n}\b", code + "".join(found.values()))
    ]:
        for name in new:
            text = inspect.getsource(_HELPERS[name]).rstrip()
            found[name] = re.sub(r"(: | -> )(Any|bool|Kernel|Step|Arrays)\b( (=) )?", r"\4", text)
    return list(found.values())


def _wrapped(start: str, expression: str) -> list[str]:
    """Return a statement as one line or, if it is a long sum, as a line for each term."""
    depths = list(accumulate((c in "([") - (c in ")]") for c in expression))
    breaks = [m.start() for m in re.finditer(" [-+] ", expression) if not depths[m.start()]]
    if len(start + expression) < _WIDTH - 8 or not breaks:
        return [f"{start} {expression}"]
    terms = (expression[a:b].strip() for a, b in pairwise([0, *breaks, None]))
    return [f"{start} (", *(f"    {term}" for term in terms), ")"]


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _comment(text: str) -> str:
    """Return a user's words in a form that cannot end a comment."""
    return _quoted(text)[1:-1]
