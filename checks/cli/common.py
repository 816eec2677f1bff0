"""The options and the handling of bad input that the subcommands share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUT = Path("reports/latest")
INTERRUPTED = 130

Patterns = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATTERN]...",
        help="Case ids, family names or globs such as 'normal/*'. The default is every case.",
        show_default=False,
    ),
]
Hard = Annotated[bool, typer.Option("--hard", help="Include the cases built to defeat samplers.")]
Suite = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="'samplers': targets made to test samplers, in place of the families."
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
Baseline = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="An earlier record: fail only on what is new since."),
]
FailOnSlower = Annotated[
    bool,
    typer.Option("--fail-on-slower", help="Count a slower sampler, beyond noise, as a regression."),
]
Unsupported = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN[=REASON]",
        help="Cases that the sampler does not support. The reports list them. Repeatable.",
    ),
]
Label = Annotated[
    str | None,
    typer.Option(help="The run's name in a history.", show_default="this folder's git commit"),
]


@contextmanager
def stoppable(message: str) -> Iterator[None]:
    """Turn Ctrl-C into a message and exit code 130. Cancelling a job in CI then does the same."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(message, err=True)
        raise typer.Exit(INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def bad_input() -> Iterator[None]:
    """Turn a refusal into one line on standard error and exit code 2."""
    from checks.core.record import USAGE
    from checks.core.text import printable

    try:
        yield
    except (ValueError, OSError) as error:
        typer.echo(printable(f"closed-form: {error}"), err=True)
        raise typer.Exit(USAGE) from None
