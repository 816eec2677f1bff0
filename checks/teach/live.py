"""Parts of a live lesson that the exports replace with their own."""

from typing import Any

import marimo as mo

from checks.teach.course import find

type Experiment = tuple[str, str, dict[str, Any]]
"""What to do, what is then seen, and the values of the controls that show it."""


def experiments(*each: Experiment) -> mo.Html:
    """List things to try with the controls above. A handout draws the state of each."""
    return mo.md("**Try this**\n\n" + "\n".join(f"- {do} {seen}" for do, seen, _ in each))


def onward(lesson: str) -> mo.Html:
    """Return links from the end of a lesson to the next one and to the index."""
    links = ['<a href="../">All lessons</a>']
    if following := find(lesson).following:
        links.append(f'<a href="../{following.name}/">Next: {following.title} →</a>')
    return mo.md(f"---\n\n{' · '.join(links)}")
