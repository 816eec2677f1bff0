"""What a grader returns."""

import textwrap
from dataclasses import dataclass


@dataclass(frozen=True)
class Grade:
    """Whether an answer passed, with what the grader saw and a hint."""

    passed: bool
    message: str
    """What was seen. It never holds the solution."""
    hint: str = ""
    printed: str = ""
    """The start of what the code printed."""
    answer: str = ""
    """The check's full diagnosis, which may state the solution. No display shows it."""

    def __str__(self) -> str:
        text = f"{'Correct' if self.passed else 'Not yet'}: {self.message}. {self.hint}".strip()
        return f"{text}\nYour code printed:\n{self.printed}" if self.printed else text

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        outcome = "✓ Correct" if self.passed else "✕ Not yet"
        parts = [f"**{outcome}.** {self.hint}", fenced(textwrap.fill(self.message, 72))]
        if self.printed:
            parts += ["Your code printed:", fenced(self.printed)]
        return "\n\n".join(parts)


def fenced(text: str, language: str = "text") -> str:
    """Return a Markdown code block that no text can close."""
    return f"```{language}\n{text.strip('\n').replace('`', "'")}\n```"
