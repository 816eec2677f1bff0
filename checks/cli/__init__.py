"""The `closed-form` command. Each subcommand imports its heavy parts only when it runs."""

import importlib
import io
import pkgutil
import sys

import typer

app = typer.Typer(
    help="Check exact Bayesian answers against samplers, and samplers against exact answers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _prepare() -> None:
    # A legacy encoding has no arrows or Greek letters, and must not turn a pass into a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


# A module of this folder that defines `command` is the subcommand of that name.
for _name in (module.name for module in pkgutil.iter_modules(__path__)):
    if _command := getattr(importlib.import_module(f"{__name__}.{_name}"), "command", None):
        app.command(_name)(_command)
