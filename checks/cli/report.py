"""`closed-form report`, which renders a record again or makes a baseline of it."""

from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import bad_input


def command(
    record: Annotated[Path, typer.Argument(help="A record.json.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the reports.", show_default="the record's")
    ] = None,
    baseline_out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a small baseline to commit, in place of reports."),
    ] = None,
) -> None:
    """Render report.html, junit.xml and summary.md from a record."""
    from checks.core.record import Record
    from checks.report import write_reports
    from checks.report.baseline import write_baseline

    with bad_input():
        loaded = Record.load(record)
        if baseline_out is not None:
            if baseline_out.resolve() == record.resolve():
                raise ValueError(f"--baseline-out would overwrite the record {record}")
            if loaded.unfinished:
                raise ValueError(
                    f"the run of {record} has not finished, so it cannot be a baseline"
                )
            write_baseline(loaded, baseline_out)
            typer.echo(baseline_out)
        if baseline_out is None or out is not None:
            typer.echo("\n".join(map(str, write_reports(loaded, out or record.parent))))
