"""One student's progress on one exercise, kept on the student's disk."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from checks.core.files import write_atomically
from checks.teach.exercise import Exercise, mark
from checks.teach.grading import Grade
from checks.teach.grading.earlier import names_used_from
from checks.teach.grading.grade import fenced

WORK = "CLOSED_FORM_WORK"
"""The environment variable that names the folder of answers."""


def work_folder() -> Path:
    """Return the folder in which the student's answers are kept."""
    default = platformdirs.user_data_path("closed-form", appauthor=False) / "work"
    return Path(os.environ.get(WORK) or default).absolute()


def answer_path(exercise: str, folder: Path | None = None) -> Path:
    """Return the file that holds the answer to the exercise of this name."""
    if not exercise.isidentifier():
        raise ValueError(f"{exercise!r} is not the name of an exercise")
    return (folder or work_folder()) / f"{exercise}.py"


class _Progress(BaseModel):
    checked: tuple[str, Grade] | None = None
    """The code that was last checked, and its grade."""
    hints: int = 0
    answer: bool = False


class Attempt:
    """An answer in NAME.py, with its mark and hints in NAME.json. Emptied code starts afresh.

    The answer may use what the `earlier` attempts define.
    """

    def __init__(self, exercise: Exercise, folder: Path, earlier: Sequence[Attempt] = ()) -> None:
        self.exercise, self._path = exercise, answer_path(exercise.name, folder)
        self._earlier = earlier
        self.code, self._progress = exercise.starter, _Progress()
        self._asked_early, self._unsaved = False, ""
        if self._path.is_file():
            self.code = self._path.read_text("utf-8-sig", "replace")
        if not self.code.strip():
            self.edit(exercise.starter)
            self._save_progress()
        with suppress(OSError, ValidationError):
            saved = self._path.with_suffix(".json").read_bytes()
            self._progress = _Progress.model_validate_json(saved)

    def edit(self, code: str) -> None:
        self.code = code
        self._save(self._path, code)

    def check(self) -> None:
        # The full diagnosis may state the solution, so it is not saved.
        grade = self.exercise.grade(
            self.code, {one.exercise.name: one.code for one in self._earlier}
        )
        self._progress.checked = self._all_code(), replace(grade, answer="")
        self._save_progress()

    def ask_for_hint(self) -> None:
        self._progress.hints += 1
        self._asked_early = False
        self._save_progress()

    def ask_for_answer(self) -> None:
        self._progress.answer = self._progress.hints >= len(self.exercise.hints)
        self._asked_early = not self._progress.answer
        self._save_progress()

    def status(self) -> str:
        """Return the mark as Markdown. An edit withdraws a pass, and leaves a failure in view."""
        if self._progress.checked:
            code, grade = self._progress.checked
            shown = mark(grade, hint=self._progress.hints > 0)
            if code == self._all_code():
                return shown
            if not grade.passed:
                return f"*Changed since this check:*\n\n{shown}"
        return "*Not checked yet.*"

    def feedback(self) -> str:
        """Return the mark, and the help that was asked for."""
        hints = self.exercise.help(self._progress.hints, self._progress.answer)
        parts = [self._unsaved, self.status(), hints]
        if self._asked_early:
            parts.append("*The answer comes after the last hint.*")
        return "\n\n".join(parts)

    def _all_code(self) -> str:
        """Return the code that a mark depends on: this answer, and any earlier ones it uses."""
        earlier = {one.exercise.name: one for one in self._earlier}
        used = names_used_from(self.code, {name: one.code for name, one in earlier.items()})
        return "".join(earlier[name]._all_code() for name in used) + self.code

    def _save_progress(self) -> None:
        self._save(self._path.with_suffix(".json"), self._progress.model_dump_json())

    def _save(self, path: Path, text: str) -> None:
        try:
            write_atomically(path, text)
            self._unsaved = ""
        except OSError as error:
            self._unsaved = f"**Your work is not being saved.**\n\n{fenced(str(error))}"
