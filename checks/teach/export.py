"""Write lessons as Jupyter notebooks, and as static pages that need no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat

from checks.core.files import write_atomically
from checks.teach.cells import Cell, run
from checks.teach.course import LESSONS, SOLUTIONS, Lesson
from checks.teach.pages import display, handout, index_page

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_INSTRUCTIONS = (
    "Edit a function, run its cell, and run the cell below to check it. For help, raise `hints` "
    "one at a time. After the last hint, add `answer=True`."
)


def export(lesson: Lesson, folder: Path, *, linked: bool) -> list[Path]:
    """Run a lesson, and write it as .ipynb and .html. The solutions get a folder of their own.

    With `linked`, the index and the next lesson will be beside it, and it ends with links to them.
    """
    folder = folder / "solutions" if lesson == SOLUTIONS else folder
    folder.mkdir(parents=True, exist_ok=True)
    cells = run(lesson)
    notebook_links, page_links = {}, {}
    if linked and lesson in LESSONS:
        notebook_links = _next(lesson, ".ipynb")
        page_links = {"All lessons": "index.html"} | _next(lesson, ".html")
    contents = {
        folder / f"{lesson.name}.ipynb": _notebook(cells, notebook_links),
        folder / f"{lesson.name}.html": handout(lesson, cells, page_links),
    }
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)


def export_index(folder: Path) -> Path:
    """Write the page that links to every handout."""
    write_atomically(folder / "index.html", index_page(LESSONS, ".html"))
    return folder / "index.html"


def _next(lesson: Lesson, suffix: str) -> dict[str, str]:
    following = lesson.following
    return {f"Next: {following.title} →": following.name + suffix} if following else {}


def _notebook(cells: Sequence[Cell], links: Mapping[str, str]) -> str:
    v4: Any = nbformat.v4
    made: list[Any] = []
    for cell in [*cells, *(Cell("prose", f"[{text}]({to})") for text, to in links.items())]:
        if prose := _prose(cell):
            made.append(v4.new_markdown_cell(prose, id=f"cell-{len(made)}"))
        else:
            shown = display(cell.output)
            outputs = [v4.new_output("display_data", shown)] if shown else []
            made.append(v4.new_code_cell(cell.source, id=f"cell-{len(made)}", outputs=outputs))
    return f"{v4.writes(v4.new_notebook(cells=made, metadata={'kernelspec': _KERNEL}))}\n"


def _prose(cell: Cell) -> str | None:
    if cell.kind == "experiments":
        lines = ["**Try this**, by changing the variables above and running the cells again:\n"]
        for state in cell.states:
            values = ", ".join(f"`{name} = {value!r}`" for name, value in state.values.items())
            lines.append(f"- {values}: {state.seen}")
        return "\n".join(lines)
    return {"prose": cell.source, "instructions": _INSTRUCTIONS}.get(cell.kind)
