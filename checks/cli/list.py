"""`closed-form list`, which shows the built-in cases."""

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from checks import catalogue
from checks.cli.common import Hard, Patterns, Suite, bad_input


def command(patterns: Patterns = None, hard: Hard = False, suite: Suite = None) -> None:
    """List the case ids: with their sources in a terminal, one a line when piped."""
    with bad_input():
        entries = catalogue.select(patterns or (), hard, suite)
    if not sys.stdout.isatty():
        print("\n".join(entry.id for entry in entries))
        return
    table = Table(box=None)
    table.add_column("case", no_wrap=True)
    table.add_column("source", style="dim")
    for entry in entries:
        table.add_row(Text(entry.id), Text(entry.source))
    Console().print(table)
