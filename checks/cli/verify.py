"""`closed-form verify`, which checks built-in cases and files of checks."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from checks.cli.common import (
    DEFAULT_OUT,
    Baseline,
    FailOnSlower,
    Hard,
    Label,
    Patterns,
    Seed,
    Suite,
    Unsupported,
    bad_input,
    stoppable,
)
from checks.samplers import BUILT_IN


def command(
    patterns: Patterns = None,
    sampler: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{', '.join(BUILT_IN)}, or your own as module:callable. Options follow in "
            "brackets: 'pymc(step=\"Slice\")'. Repeatable.",
            show_default="nutpie; gibbs for discrete parameters",
        ),
    ] = None,
    seed: Seed = 0,
    resolution: Annotated[
        float | None,
        typer.Option(
            help="The error that `agree` must be able to see, in sds of a mean or as a share of "
            "an sd. Down to 0.005; half of it takes four times the draws.",
            show_default="0.1",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the record and reports.")] = DEFAULT_OUT,
    hard: Hard = False,
    suite: Suite = None,
    baseline: Baseline = None,
    fail_on_slower: FailOnSlower = False,
    unsupported: Unsupported = None,
    label: Label = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            help="Seconds that one check may take.", show_default="600; more at a finer resolution"
        ),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Complete the run in --out.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cases at a time.", show_default="one a core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Check each formula against its PyMC reference model, and a sampler against the formula.

    A pattern that ends in .py is a file of your own checks.

    Exits 0 if all agree, 1 on any mismatch, 2 on bad usage, 3 if a case gave no answer.
    """
    from checks.core.record import USAGE
    from checks.report import terminal
    from checks.report.baseline import is_file, no_match
    from checks.runs import finished, runner
    from checks.runs.cluster import dask_executor

    stopped = f"Stopped. Finished cases are kept in {out}: add --resume to go on."
    with stoppable(stopped), bad_input(), ExitStack() as stack:
        noun = "file" if patterns and all(map(is_file, patterns)) else "case"
        progress, activity = stack.enter_context(terminal.progress(noun))
        record = runner.run(
            patterns or (),
            samplers=sampler or (),
            seed=seed,
            resolution=resolution,
            hard=hard,
            suite=suite,
            out=out,
            baseline=baseline,
            fail_on_slower=fail_on_slower,
            unsupported=unsupported or (),
            label=label,
            resume=resume,
            keep_draws=False,
            timeout=timeout,
            workers=workers,
            executor=stack.enter_context(dask_executor(scheduler)) if scheduler else None,
            progress=progress,
            activity=activity,
        )
    terminal.show(record)
    if baseline is not None and record.difference is not None:
        if record.exit_code == USAGE:
            with bad_input():
                raise ValueError(no_match(baseline, finished.load_baseline(baseline)))
        typer.echo(f"\nAgainst {baseline}:\n{record.difference}\n")
    typer.echo(f"Report: {out / 'report.html'}")
    raise typer.Exit(record.exit_code)
