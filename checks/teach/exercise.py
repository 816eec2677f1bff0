"""A function for a student to write or to mend, with its hints and its answer."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from checks.teach.grading import Answer, Grade, Source
from checks.teach.grading.grade import fenced


@dataclass(frozen=True)
class Text:
    """Markdown that both Jupyter and marimo show."""

    markdown: str
    seen: str = ""
    """What the grader saw, without a mark, for a handout."""

    def _repr_markdown_(self) -> str:
        return self.markdown

    __repr__ = _repr_markdown_


@dataclass(frozen=True)
class Exercise:
    """A function for a student to write or to mend, with its grader, hints and solution."""

    name: str
    """The name of the function."""
    grader: Callable[[Answer], Grade]
    starter: str
    hints: tuple[str, ...]
    """The hints, from the gentlest on. None of them is the answer."""
    solution: str
    explanation: str

    def __post_init__(self) -> None:
        for field in ("starter", "solution", "explanation"):
            object.__setattr__(self, field, textwrap.dedent(getattr(self, field)).strip() + "\n")

    def grade(self, code: Answer, earlier: Mapping[str, str] | None = None) -> Grade:
        """Grade the code, which may use what the `earlier` answers, by exercise, define."""
        return self.grader(
            Source(code, self.name, earlier or {}) if isinstance(code, str) else code
        )

    def check(self, code: Answer, *, hints: int = 0, answer: bool = False) -> Text:
        """Grade the code, and show that many hints, and the answer if it is asked for."""
        grade = self.grade(code)
        return Text(f"{mark(grade, hint=hints > 0)}\n\n{self.help(hints, answer)}", grade.message)

    def solved(self) -> str:
        """Return the answer and its grade, as Markdown under a heading."""
        return f"## `{self.name}`\n\n{self.help(0, True)}\n\n{mark(self.grade(self.solution))}"

    def help(self, hints: int, answer: bool) -> str:
        """Return this many hints, and the answer if it is asked for, as Markdown."""
        parts = [
            f"**Hint {number} of {len(self.hints)}.** {hint}"
            for number, hint in enumerate(self.hints[: max(0, hints)], 1)
        ]
        if answer:
            parts += [f"**Answer.** {self.explanation}", fenced(self.solution, "python")]
        return "\n\n".join(parts)


def mark(grade: Grade, *, hint: bool = False) -> str:
    """Return a grade as Markdown, leaving out its own hint unless that is asked for."""
    return (grade if grade.passed or hint else replace(grade, hint=""))._repr_markdown_()
