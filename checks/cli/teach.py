"""`closed-form teach`."""

import os
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import bad_input
from checks.core.extras import require_extra


def command(
    lesson: Annotated[
        str | None,
        typer.Argument(
            help="1 priors, 2 convergence, 3 error, 4 diagnostics, 5 approximations, 6 samplers, "
            "7 hierarchical, or solutions. A number or a name.",
            show_default="the index",
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write Jupyter notebooks and static HTML, and stop."),
    ] = None,
    work: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Keep the student's answers here.",
            show_default="the user's data folder",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, show_default="27182, or else a free one", help="On 127.0.0.1."
        ),
    ] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Print the address, and open no browser.")
    ] = False,
) -> None:
    """Open live lessons on MCMC against exact answers, served to this computer only."""
    from checks.teach.course import LESSONS, SOLUTIONS, find

    def announce(address: str) -> None:
        typer.echo(f"The lessons are at {address}\nPress Ctrl+C to stop.")
        if not headless:  # In a thread, since a browser may not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with bad_input():
        chosen = find(lesson) if lesson else None
        require_extra("teach", "marimo", "nbformat")
        if export is not None:
            from checks.teach.export import export as write
            from checks.teach.export import export_index

            for each in [chosen] if chosen else [*LESSONS, SOLUTIONS]:
                typer.echo("\n".join(map(str, write(each, export, linked=chosen is None))))
            if chosen is None:
                typer.echo(export_index(export))
            return

        from checks.teach.attempt import WORK
        from checks.teach.server import serve

        if work is not None:
            os.environ[WORK] = str(work.absolute())
        served = [*LESSONS, SOLUTIONS] if chosen == SOLUTIONS else LESSONS
        serve(served, chosen, port, announce)
