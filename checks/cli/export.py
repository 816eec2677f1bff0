"""`closed-form export`."""

from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import Hard, Patterns, Seed, Suite, bad_input


def command(
    patterns: Patterns = None,
    out: Annotated[Path, typer.Option(help="Each case gets a folder in this one.")] = Path("cases"),
    draws: Annotated[int, typer.Option(min=1, help="Exact draws in each of 4 chains.")] = 1000,
    seed: Seed = 0,
    hard: Hard = False,
    suite: Suite = None,
) -> None:
    """Write each case's model, data, exact moments and exact draws, for a sampler of your own.

    The model comes in words, and as programs for Stan and JAGS. No file of yours is overwritten.
    """
    from checks import catalogue
    from checks.catalogue.export import DRAWS, export, holds_exact_draws

    with bad_input():
        for entry in catalogue.select(patterns or (), hard, suite):
            typer.echo(folder := export(entry, out, draws, seed))
            if not holds_exact_draws(folder):
                typer.echo(f"{folder / DRAWS} is not export's, so it was kept", err=True)
