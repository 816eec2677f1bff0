"""`closed-form diff`, which compares two records."""

from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import FailOnSlower, bad_input


def command(
    old: Annotated[Path, typer.Argument(help="A record or a baseline.", show_default=False)],
    new: Annotated[Path, typer.Argument(help="A later record.", show_default=False)],
    fail_on_slower: FailOnSlower = False,
) -> None:
    """Show what changed between two records.

    Exits 1 on a new or larger failure, a changed exact value or a case that vanished.
    """
    from checks.core.record import Record
    from checks.report.baseline import no_match
    from checks.report.diff import diff
    from checks.report.efficiency import failing_on_slower
    from checks.runs.finished import load_baseline

    with bad_input():
        earlier = load_baseline(old)
        difference = diff(earlier, Record.load(new))
        if not difference.compared:
            raise ValueError(no_match(old, earlier))
    difference = failing_on_slower(difference) if fail_on_slower else difference
    typer.echo(str(difference))
    raise typer.Exit(difference.exit_code)
