"""The lessons. Each is a marimo notebook in lessons/, whose docstring is its title and a line."""

import ast
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).with_name("lessons")


@dataclass(frozen=True)
class Lesson:
    """One marimo notebook of the course."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        return self._docstring.partition("\n")[0]

    @property
    def summary(self) -> str:
        return " ".join(self._docstring.partition("\n")[2].split())

    @property
    def following(self) -> Lesson | None:
        return next(iter(LESSONS[LESSONS.index(self) + 1 :]), None) if self in LESSONS else None

    @property
    def _docstring(self) -> str:
        return ast.get_docstring(ast.parse(self.path.read_bytes())) or self.name


LESSONS = [Lesson(path) for path in sorted(FOLDER.glob("[0-9]*.py"))]
SOLUTIONS = Lesson(Path(__file__).with_name("solutions.py"))


def find(name: str) -> Lesson:
    """Return a lesson by its number, its name or both.

    >>> find("2") == find("Convergence") == find("2_convergence")
    True
    """
    for lesson in [*LESSONS, SOLUTIONS]:
        if name.lower() in (lesson.name, *lesson.name.split("_", 1)):
            return lesson
    known = ", ".join(lesson.name for lesson in [*LESSONS, SOLUTIONS])
    raise ValueError(f"there is no lesson {name!r}: give a number or a name from {known}")
