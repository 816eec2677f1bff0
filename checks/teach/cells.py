"""A lesson as plain cells that run top to bottom, with variables in place of its controls.

A cell of controls holds only `name = mo.ui.<kind>(...)` lines and their layout. An exercise's box
is named after its function, and so can be replaced by that function's definition.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from checks.teach.course import Lesson

type Kind = Literal[
    "prose", "settings", "code", "shown code", "experiments", "instructions", "exercise", "grade"
]


@dataclass(frozen=True)
class State:
    """One experiment, and the outputs of the cells that it changes."""

    do: str
    seen: str
    values: dict[str, Any]
    caption: str = ""
    outputs: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    """One cell of a lesson: prose, code, controls, an exercise or its grade."""

    kind: Kind
    source: str = ""
    name: str = ""
    """The name of an exercise's function."""
    labels: dict[str, str] = field(default_factory=dict)
    """The label of each control, by variable."""
    caption: str = ""
    """The values of the controls, in words."""
    states: list[State] = field(default_factory=list)
    output: Any = None
    """The value of a last expression, once the cell has run."""

    @property
    def unfinished(self) -> bool:
        """Whether the code has three dots for the student to fill in, and so cannot run yet."""
        nodes = ast.walk(ast.parse(self.source))
        return any(isinstance(node, ast.Constant) and node.value is ... for node in nodes)


def run(lesson: Lesson) -> list[Cell]:
    """Run the cells and keep their outputs. An experiment reruns the code since its controls."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    done: list[Cell] = []
    for cell in cells(lesson):
        if cell.kind == "exercise":
            cell = replace(cell, source=eval(cell.source, namespace).starter.strip())
        if cell.kind == "experiments":
            cell = replace(cell, states=[_tried(state, done, namespace) for state in cell.states])
        elif cell.kind not in ("prose", "instructions"):
            cell = replace(cell, output=_execute(cell.source, namespace))
        if cell.kind == "settings":
            cell = replace(cell, caption=_caption(cell.labels, namespace))
        done.append(cell)
    return done


def cells(lesson: Lesson) -> Iterator[Cell]:
    """Yield a lesson's cells, not yet run. An exercise's source is the code for its `Exercise`."""
    text = lesson.path.read_text(encoding="utf-8")
    exercises = {}
    for function in ast.parse(text).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        body = [line for line in function.body if not isinstance(line, ast.Return)]
        match body[0]:
            case ast.Expr(ast.Call(ast.Attribute(attr="md"), [ast.Constant(str(prose))])):
                yield Cell("prose", textwrap.dedent(prose).strip())
            case ast.Expr(ast.Call(ast.Attribute(attr="experiments"), each)):
                yield Cell("experiments", states=[State(*ast.literal_eval(one)) for one in each])
            case ast.Expr(ast.Call(ast.Attribute(attr="onward"))):
                pass
            case ast.Assign(value=ast.Call(ast.Attribute(attr="Workbook"))):
                yield Cell("instructions")
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(attr="box"), [exercise])):
                exercises[name] = ast.unparse(exercise)
                yield Cell("exercise", exercises[name], name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "feedback"))):
                yield Cell("grade", f"{exercises[name]}.check({name}, hints=0)", name)
            case ast.Assign(value=ast.Call(ast.Attribute(ast.Attribute(attr="ui")))):
                names, labels, lines = zip(*map(_setting, body[:-1]), strict=True)
                yield Cell(
                    "settings", "\n".join(lines), labels=dict(zip(names, labels, strict=True))
                )
            case _:
                yield _code(text.splitlines()[function.lineno : body[-1].end_lineno])


def _code(lines: list[str]) -> Cell:
    source = re.sub(r"\.value\b", "", textwrap.dedent("\n".join(lines)))
    source = re.sub(r"^mo\.plain\((.*)\)$", r"\1", source)
    source, shown = re.subn(r"\s*mo\.show_code\(\)", "", source)
    return Cell("shown code" if shown else "code", source)


def _execute(source: str, namespace: dict[str, Any]) -> Any:
    """Run the source, and return the value of its last line if that is an expression."""
    module = ast.parse(source)
    last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<lesson>", "exec"), namespace)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), "<lesson>", "eval"), namespace)
    return None


def _tried(state: State, before: list[Cell], namespace: dict[str, Any]) -> State:
    """Return an experiment with its outputs, by running the cells since the controls again."""
    start = max(index for index, cell in enumerate(before) if cell.kind == "settings")
    changed = namespace | state.values
    outputs = [_execute(cell.source, changed) for cell in before[start:] if cell.kind == "code"]
    return replace(state, caption=_caption(before[start].labels, changed), outputs=outputs)


def _caption(labels: dict[str, str], values: dict[str, Any]) -> str:
    def words(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return str(value)

    return " · ".join(f"{label}: {words(values[name])}" for name, label in labels.items())


def _setting(line: ast.stmt) -> tuple[str, str, str]:
    """Return a control's variable and label, and the control as a commented assignment."""
    assert isinstance(line, ast.Assign) and isinstance(line.value, ast.Call)
    positional = [ast.literal_eval(argument) for argument in line.value.args]
    named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in line.value.keywords}
    match named.get("steps", positional):
        case [list(options)]:
            choices = ", ".join(map(repr, options))
        case options if "steps" in named:
            choices = ", ".join(map(repr, options))
        case [low, high, *_]:
            choices = f"{low} to {high}"
        case _:
            choices = "True or False"
    name, label = ast.unparse(line.targets[0]), named["label"]
    return name, label, f"{name} = {named['value']!r}  # {label}: {choices}"
