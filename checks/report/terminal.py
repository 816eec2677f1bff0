"""Show a run in the terminal: its progress while it goes, and a table when it is done."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from checks.core.record import NO_SAMPLER, CaseResult, Record, Verdict
from checks.core.text import counted, one_line
from checks.findings.samplers import POOLED_BIAS
from checks.report import words

_STYLES = {0: "green", 1: "yellow", 2: "bold red"}
_PIPED_WIDTH = 160
_LOG_SECONDS = 10.0
_FIRST_RUN = " A model is compiled the first time that it is run, and kept for later runs."

type Update = Callable[[CaseResult | None, int, int], None]


@contextmanager
def progress(noun: str = "case") -> Iterator[tuple[Update, Callable[[str], None]]]:
    """Show progress on standard error: a bar in a terminal, or a line for each case in a log.

    It gives two functions: one to call as each case finishes, and one with a long case's progress.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(
        *columns, TextColumn("{task.description}", markup=False), console=console, transient=True
    )
    task = bar.add_task("starting")
    due = 0.0

    def update(case: CaseResult | None, done: int, total: int) -> None:
        if case is None:
            note = _FIRST_RUN if noun == "case" and total > done else ""
            console.print(f"Checking {counted(total - done, noun)}.{note}")
            if console.is_terminal:
                bar.start()
        elif not console.is_terminal:
            name = case.id if case.sampler == NO_SAMPLER else case.key
            console.print(f"[{done}/{total}] {one_line(name)}: {case.verdict}")
        description = "starting" if case is None else one_line(case.id)
        bar.update(task, completed=done, total=total, description=description)

    def activity(text: str) -> None:
        nonlocal due
        bar.update(task, description=one_line(text))
        if not console.is_terminal and time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            console.print(one_line(text))

    try:
        yield update, activity
    finally:
        if console.is_terminal:
            bar.stop()


def show(record: Record) -> None:
    """Print the table of cases, and the reason and advice for each that did not agree."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)

    def say(text: str, style: str = "") -> None:
        console.print(Text(one_line(text), style=style), soft_wrap=True)

    console.print(_table(record))
    for case in record.cases:
        if case.verdict != Verdict.AGREE:
            console.print()
            codes = "".join(f" [{code}]" for code in words.codes(case))
            say(f"{words.title(case)}: {case.verdict}{codes}", "bold")
            draws = case.draws_file and f"Draws, beside the report: {case.draws_file}"
            for line in filter(None, (*case.reason.split("\n"), words.advice(case), draws)):
                say(f"  {line}")
    console.print()
    for fallback, count in Counter(case.fallback for case in record.cases if case.fallback).items():
        say(f"{counted(count, 'case')} ran through the public API, since {fallback}", "yellow")
    samplers = ", ".join(dict.fromkeys(c.sampler for c in record.cases if c.sampler != NO_SAMPLER))
    counts = ", ".join(f"{count} {verdict}" for verdict, count in record.counts.items())
    say(f"{counted(len(record.cases), 'case')}{f' ({samplers})' if samplers else ''}: {counts}.")
    for found in record.pooled:
        start, style = ("BIAS in", _STYLES[2]) if found.rejects else ("Pooled for", "")
        say(f"{start} {words.pooled(found)}.", style)
        if found.rejects:
            say(f"  {POOLED_BIAS.advice}")
    if any(case.sampling for case in record.cases):
        say("Resolution: the error in a mean (in sds) and in an sd that would have shown.")


def _table(record: Record) -> Table:
    several = len({case.sampler for case in record.cases}) > 1
    table = Table(box=None, pad_edge=False)
    table.add_column("case", overflow="fold")
    if several:
        table.add_column("sampler", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    for heading in ("ESS", "ESS/s", "ESS/grad", "resolution"):
        table.add_column(heading, justify="right", no_wrap=True)
    for case in record.cases:
        sampler = "" if case.sampler == NO_SAMPLER else case.sampler
        names = [Text(one_line(name)) for name in ([case.id, sampler] if several else [case.id])]
        verdict = Text(case.verdict, style=_STYLES[case.verdict.severity])
        table.add_row(*names, verdict, *_figures(record, case))
    return table


def _figures(record: Record, case: CaseResult) -> list[str]:
    if case.sampling is None:
        return [""] * 4
    fit = case.sampling.fits[-1]
    rate, per_gradient = record.ess_per_second(case), case.sampling.ess_per_gradient
    return [
        f"{fit.ess:,.0f}",
        "" if rate is None else f"{rate:,.0f}",
        "" if per_gradient is None else f"{per_gradient:.2g}",
        " ".join(words.resolution(fit)),
    ]
