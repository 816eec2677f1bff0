"""`closed-form history`."""

import gc
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import bad_input


def command(
    records: Annotated[
        list[Path],
        typer.Argument(
            help="Each run's record.json or its folder, in any order.", show_default=False
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for history.html.")] = Path("history"),
) -> None:
    """Put records in order of time, name each case's first bad run, and write one page of them.

    A run is bad for a case if its verdict is a mismatch, inconclusive or an error.
    """
    from checks.core.files import require_replaceable, write_atomically
    from checks.core.text import one_line
    from checks.history import html
    from checks.history.loading import load_in_order
    from checks.history.timeline import History

    with bad_input(), ExitStack() as stack:
        # The records are a million lasting objects, and to search them for garbage is slow.
        gc.disable()
        stack.callback(gc.enable)
        require_replaceable(out / "history.html")
        history = History(load_in_order(records))
        slowdowns = list(history.slowdowns())
        write_atomically(out / "history.html", html.render(history, slowdowns))
    stories = [f"{series.name}: {history.story(series)}" for series in history.bad]
    for line in (*stories, *slowdowns, f"{html.headline(history)}."):
        typer.echo(one_line(line))
    typer.echo(f"History: {out / 'history.html'}")
