"""`closed-form compare`, which tests draws that are in files."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import (
    DEFAULT_OUT,
    Baseline,
    FailOnSlower,
    Label,
    Seed,
    Unsupported,
    bad_input,
    stoppable,
)


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="One run's chains, or a folder of cases laid out as export writes it.",
        ),
    ],
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="The case that the files are draws of.")
    ] = None,
    var: Annotated[
        list[str] | None,
        typer.Option(
            metavar="YOURS=OURS",
            help="Read one variable as another: theta=p, tau=1/sigma2, z=z+1 or b[j,i]=b. "
            "Repeatable.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The draws' weights, if not under a usual name."),
    ] = None,
    log_weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The logarithms of the draws' weights.")
    ] = None,
    no_weights: Annotated[
        bool, typer.Option("--no-weights", help="A column named like weights is a parameter.")
    ] = False,
    warmup: Annotated[
        int,
        typer.Option(
            min=0,
            help="Draws to drop from each chain's start.",
            show_default="found for emcee, Cobaya and GetDist",
        ),
    ] = 0,
    chains: Annotated[
        int | None,
        typer.Option(min=1, help="Split a table with no chain column into this many equal chains."),
    ] = None,
    resolution: Annotated[
        float | None,
        typer.Option(help="The error, in sds, that must be visible.", show_default="0.25"),
    ] = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for a record and reports.",
            show_default=f"{DEFAULT_OUT} for a folder of cases",
        ),
    ] = None,
    baseline: Baseline = None,
    fail_on_slower: FailOnSlower = False,
    unsupported: Unsupported = None,
    label: Label = None,
) -> None:
    """Test draws from any sampler against the exact posterior of a case, or of many.

    Exits 0 if they agree, 1 if they disagree, 2 on bad input, 3 if they cannot settle it.
    """
    from checks.core.record import Request
    from checks.report import terminal
    from checks.report.commands import report_options
    from checks.runs.comparison import Comparison, is_folder
    from checks.runs.folder import Reading
    from checks.runs.output import BrokenInput, outdating

    out = out or (DEFAULT_OUT if case is None else None)
    request = Request(
        resolution=resolution,
        baseline=str(baseline or ""),
        out=str(out or ""),
        unsupported=unsupported or [],
        fail_on_slower=fail_on_slower,
    )
    options = [
        ("--case", case),
        *(("--var", pair) for pair in var or ()),
        ("--weights", weights),
        ("--log-weights", log_weights),
        ("--warmup", warmup or None),
        ("--chains", chains),
        *(("--unsupported", mark) for mark in request.unsupported),
        ("--resolution", resolution),
        ("--seed", seed),
    ]
    again = ["closed-form", "compare", *map(str, files), *(["--no-weights"] if no_weights else [])]
    again += [str(part) for option in options if option[1] is not None for part in option]
    again += report_options(request)
    with stoppable("Stopped."), bad_input():
        if (weights is not None) + (log_weights is not None) + no_weights > 1:
            raise ValueError("give only one of --weights, --log-weights and --no-weights")
        column = False if no_weights else weights
        reading = Reading(_renames(var or []), column, log_weights, warmup, chains)
        comparison = Comparison(request, reading, seed, label, shlex.join(again))
        if case is not None:
            record = comparison.of_case(case, files)
            typer.echo(str(record.cases[0]))
        elif is_folder(files):
            terminal.show(record := comparison.of_folder(files[0], _announce))
        elif not files[0].exists():
            with outdating(out):
                raise BrokenInput(f"{files[0]}: no such file or folder")
        else:
            raise ValueError("give --case ID with files of draws, or give one folder of cases")
    if record.difference is not None:
        typer.echo(f"\nAgainst {baseline}:\n{record.difference}\n")
    if out is not None:
        typer.echo(f"Report: {out / 'report.html'}")
    raise typer.Exit(record.exit_code)


def _announce(line: str) -> None:
    typer.echo(line, err=True)


def _renames(pairs: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not old or not new or old in renames:
            raise ValueError(f"--var takes YOURS=OURS, as in theta=p, once a name; not {pair!r}")
        renames[old] = new
    return renames
