"""A lesson as plain cells that run top to bottom, with variables in place of its controls.

A cell of controls holds only `name = mo.ui.<kind>(...)` lines and their layout. An editor is named
after the function that its text defines, and so can be replaced by that definition.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from checks.teach import Lesson


@dataclass(frozen=True)
class Cell:
    kind: Literal["prose", "settings", "exercise", "code"]
    source: str
    output: Any = None
    """The value of a last expression, once the cell has run."""


def run(lesson: Lesson) -> list[Cell]:
    """The cells, with their outputs."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    done = []
    for cell in cells(lesson):
        output = None
        if cell.kind != "prose":
            module = ast.parse(cell.source)
            last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
            exec(compile(module, lesson.name, "exec"), namespace)
            if isinstance(last, ast.Expr):
                output = eval(compile(ast.Expression(last.value), lesson.name, "eval"), namespace)
        done.append(Cell(cell.kind, cell.source, output))
    return done


def cells(lesson: Lesson) -> Iterator[Cell]:
    text = lesson.path.read_text(encoding="utf-8")
    for function in ast.parse(text).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        body = [line for line in function.body if not isinstance(line, ast.Return)]
        match body[0]:
            case ast.Expr(ast.Call(ast.Attribute(attr="md"), [ast.Constant(str(prose))])):
                yield Cell("prose", textwrap.dedent(prose).strip())
            case ast.Assign(
                value=ast.Call(ast.Attribute(attr="code_editor"), [ast.Constant(code)])
            ):
                yield Cell("exercise", textwrap.dedent(str(code)).strip())
            case ast.Assign(value=ast.Call(ast.Attribute(ast.Attribute(attr="ui")))):
                yield Cell("settings", "\n".join(map(_setting, body[:-1])))
            case _:
                lines = text.splitlines()[body[0].lineno - 1 : body[-1].end_lineno]
                source = textwrap.dedent("\n".join(lines))
                yield Cell("code", re.sub(r"\.value\b", "", source))


def _setting(line: ast.stmt) -> str:
    """`draws = mo.ui.slider(10, 200, value=40, label="draws")` as an assignment and a comment."""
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
    return f"{ast.unparse(line.targets[0])} = {named['value']!r}  # {named['label']}: {choices}"
