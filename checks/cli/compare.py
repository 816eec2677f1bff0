"""`closed-form compare`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import DEFAULT_OUT, Seed, bad_input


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
        typer.Option(metavar="YOURS=OURS", help="Read one variable as another. Repeatable."),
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
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier record: fail only on what is new since."),
    ] = None,
) -> None:
    """Test draws from any sampler against the exact posterior of a case, or of many.

    Exits 0 if they agree, 1 if they disagree, 2 on bad input, 3 if they cannot settle it.
    """
    from checks import catalogue
    from checks.core.policy import ONE_LOOK, RUN_ALPHA
    from checks.core.record import CaseResult, Record
    from checks.readers.formats import is_store
    from checks.report import terminal, write_reports
    from checks.report.baseline import against_baseline
    from checks.report.provenance import empty_record
    from checks.runs import folder

    options = [
        ("--case", case),
        *(("--var", pair) for pair in var or ()),
        ("--weights", weights),
        ("--log-weights", log_weights),
        ("--warmup", warmup or None),
        ("--resolution", resolution),
        ("--seed", seed),
    ]
    again = ["closed-form", "compare", *map(str, files), *(["--no-weights"] if no_weights else [])]
    again += [str(part) for option in options if option[1] is not None for part in option]
    with bad_input():
        if (weights is not None) + (log_weights is not None) + no_weights > 1:
            raise ValueError("give only one of --weights, --log-weights and --no-weights")
        reading = folder.Reading(
            _renames(var or []), False if no_weights else weights, log_weights, warmup
        )
        policy = ONE_LOOK.but(seed=seed).at(resolution)
        earlier = Record.load(baseline) if baseline else None
        is_folder = len(files) == 1 and files[0].is_dir() and not is_store(files[0])
        results: list[CaseResult]
        if case is not None:
            pattern, entry = case, catalogue.find(case)
            chains = (folder.draws_in(files[0]) or files) if is_folder else files
            results = [folder.compare_case(entry, chains, reading, policy)]
        elif is_folder:
            pattern, cases = folder.cases_in(files[0])
            policy, out = policy.but(case_alpha=RUN_ALPHA / len(cases)), out or DEFAULT_OUT
            results = folder.compare_cases(cases, reading, policy, _announce)
        elif not files[0].exists():
            raise ValueError(f"{files[0]}: no such file or folder")
        else:
            raise ValueError("give --case ID with files of draws, or give one folder of cases")
        results = [result.model_copy(update={"command": shlex.join(again)}) for result in results]
        record = empty_record(policy).model_copy(update={"cases": results})
        difference = against_baseline(earlier, record, [pattern]) if earlier else None
        record = record.model_copy(update={"difference": difference})
        if case is None:
            terminal.show(record)
        else:
            typer.echo(str(results[0]))
        if difference is not None:
            typer.echo(f"\nAgainst {baseline}:\n{difference}\n")
        if out is not None:
            record.save(out / "record.json")
            typer.echo(f"Report: {write_reports(record, out)[0]}")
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
