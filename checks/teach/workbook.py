"""The boxes in which a student writes answers."""

import html
from itertools import takewhile
from pathlib import Path
from typing import Any

import marimo as mo

from checks.teach.attempt import Attempt, work_folder
from checks.teach.course import Lesson
from checks.teach.exercise import Exercise
from checks.teach.pages import answers_page


class Box(mo.ui.batch):
    """An editor with its buttons. Using any of them reruns the cell that shows `feedback`."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._checks: object = 0
        # Lambdas, since marimo would deep-copy a bound method together with its object.
        elements: dict[str, Any] = {
            "code": mo.ui.code_editor(attempt.code, on_change=lambda code: attempt.edit(code)),
            "check": mo.ui.button(lambda count: count + 1, value=0, label="Check", kind="success"),
            "hint": mo.ui.button(lambda _: attempt.ask_for_hint(), label="Hint"),
            "answer": mo.ui.button(lambda _: attempt.ask_for_answer(), label="Show the answer"),
        }
        layout = (
            f'<div data-exercise="{attempt.exercise.name}">{{code}}'
            '<div style="display: flex; gap: .5rem; margin-top: .5rem">{check}{hint}{answer}</div>'
            "</div>"
        )
        super().__init__(mo.Html(layout), elements)

    def feedback(self) -> mo.Html:
        if self["check"].value != self._checks:
            self._checks = self["check"].value
            mo.output.replace(mo.md("*Checking…*"))
            self._attempt.check()
        return mo.Html(f"<div data-mark>{mo.md(self._attempt.feedback()).text}</div>")


class Workbook:
    """A student's answers to the exercises of the lesson in this file."""

    def __init__(self, lesson: str | Path) -> None:
        self._lesson = Lesson(Path(lesson))
        self._folder = work_folder()
        self._attempts: dict[str, Attempt] = {}
        # marimo answers a button only while something holds it.
        self._download = mo.download(
            self._page,
            filename=f"{self._lesson.name}_answers.html",
            mimetype="application/octet-stream",  # marimo refuses to download text/html.
            label="Download this page with my answers",
        )

    def box(self, exercise: Exercise) -> Box:
        """Return the editor for an exercise, whose code may use that of the boxes before it."""
        earlier = takewhile(lambda one: one.exercise != exercise, self._attempts.values())
        self._attempts[exercise.name] = Attempt(exercise, self._folder, list(earlier))
        return Box(self._attempts[exercise.name])

    def instructions(self) -> mo.Html:
        words = mo.Html(
            '<span data-workbook class="markdown prose dark:prose-invert">Edit a box and press '
            f"<b>Check</b>. What you type is saved in <code>{html.escape(str(self._folder))}</code>"
            ". A box may call what you defined in an earlier one. To start an exercise again, "
            "empty its box and reload the page.</span>"
        )
        return mo.vstack([words, self._download])

    def _page(self) -> bytes:
        answers = {name: (one.code, one.status()) for name, one in self._attempts.items()}
        return answers_page(self._lesson, answers).encode()
