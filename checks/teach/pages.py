"""Static pages, each one file with no scripts: the index, a handout, and a student's answers."""

import base64
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote
from weakref import WeakKeyDictionary

from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt

from checks.teach.cells import Cell, cells
from checks.teach.course import Lesson

ICON = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path d="M0 15C5 15 5 1 8 1S11 15 16 15Z" fill="#0072B2"/></svg>'
)
_drawn: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


def index_page(lessons: Sequence[Lesson], suffix: str) -> str:
    """Return the index, which links to each lesson by its name and `suffix`."""
    return _render("index.html", title="closed-form lessons", lessons=lessons, suffix=suffix)


def live_head(run: str) -> str:
    """Return the style and script that every live lesson gets. `run` identifies this server."""
    return _render("live_head.html", run=run)


def handout(lesson: Lesson, done: Sequence[Cell], links: Mapping[str, str]) -> str:
    """Return a page of cells that have been run, to read offline or to print."""
    return _render("handout.html", title=lesson.title, cells=done, links=links)


def answers_page(lesson: Lesson, answers: Mapping[str, tuple[str, str]]) -> str:
    """Return the lesson's text with the student's code and marks, without running anything."""
    kept = []
    for cell in cells(lesson):
        if cell.kind in ("prose", "shown code"):
            kept.append(cell)
        elif cell.kind == "exercise" and cell.name in answers:
            code, mark = answers[cell.name]
            kept += [replace(cell, source=code), Cell("prose", mark)]
    return handout(lesson, kept, {})


def display(output: Any) -> dict[str, str]:
    """Return a figure, a table or Markdown in the form in which Jupyter stores it."""
    if output is None:
        return {}
    if hasattr(output, "_repr_png_"):
        if output not in _drawn:
            labels = (f"{ax.get_ylabel()} against {ax.get_xlabel()}" for ax in output.axes)
            image = base64.b64encode(output._repr_png_()).decode()
            _drawn[output] = {"image/png": image, "text/plain": "; ".join(dict.fromkeys(labels))}
        return _drawn[output]
    if hasattr(output, "_repr_markdown_"):
        return {"text/markdown": textwrap.dedent(output._repr_markdown_())}
    return {"text/html": output._repr_html_()}


def _html_of(markdown: str) -> str:
    """Render Markdown, with its displayed mathematics as MathML, which needs no script."""
    parts = re.split(r"^\$\$\n(.*?)\n\$\$$", markdown, flags=re.MULTILINE | re.DOTALL)
    parts[::2] = map(MarkdownIt().enable("table").render, parts[::2])
    parts[1::2] = map(_mathml_of, parts[1::2])
    return "".join(parts)


def _mathml_of(latex: str) -> str:
    # The converter knows neither the aligned environment nor the spacing after a line break.
    plain = re.sub(r"\\\\\[.*?\]", r"\\\\", latex.replace("{aligned}", "{align*}"))
    return str(convert(plain, display="block"))


def _render(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True)
    environment.globals.update(icon=ICON, display=display, markdown=_html_of)
    return environment.get_template(template).render(values)
