"""`closed-form teach`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import bad_input


def command(
    lesson: Annotated[
        str | None,
        typer.Argument(
            help="1 priors, 2 convergence, 3 error, 4 diagnostics, 5 approximations, 6 samplers, "
            "or solutions. A number or a name.",
            show_default="all six",
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write Jupyter notebooks and static HTML, and stop."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, show_default="a free one", help="On 127.0.0.1.")
    ] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Print the address, and open no browser.")
    ] = False,
) -> None:
    """Open live lessons on MCMC against exact answers, served to this computer only."""
    from checks import teach

    with bad_input():
        chosen = [teach.find(lesson)] if lesson else [*teach.LESSONS, teach.SOLUTIONS]
        if not (find_spec("marimo") and find_spec("nbformat")):
            raise ValueError("the lessons need an extra. In the clone, run: pip install '.[teach]'")
        if export is not None:
            from checks.teach.export import export as write

            for each in chosen:
                typer.echo("\n".join(map(str, write(each, export))))
            return
    # The token keeps other users and other sites out: lesson 6 runs the code that it is sent.
    arguments = ["--host", "127.0.0.1", "--token", "--no-sandbox", "--no-check", "--include-code"]
    arguments += ["--port", str(port)] * (port is not None) + ["--headless"] * headless
    served = chosen[0].path if lesson else teach.FOLDER
    os.execve(
        sys.executable,
        [sys.executable, "-m", "marimo", "run", str(served), *arguments],
        os.environ | {"MARIMO_SERVER_SKIP_UPDATE_CHECK": "1", "PYTHONUNBUFFERED": "1"},
    )
