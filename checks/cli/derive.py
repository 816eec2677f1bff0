"""`closed-form derive`."""

import runpy
import sys
from contextlib import redirect_stdout, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from checks.cli.common import bad_input


class Format(StrEnum):
    """What the derivation is printed as."""

    LATEX = "latex"
    MARKDOWN = "markdown"
    NUMPY = "numpy"


def command(
    model: Annotated[
        str,
        typer.Argument(
            metavar="FILE[:NAME]",
            help="A Python file, and in it a PyMC model or a function that returns one. "
            "NAME may be left out if the file has one model.",
            show_default=False,
        ),
    ],
    format: Annotated[
        Format, typer.Option(help="'numpy' prints a Gibbs sweep, and the others mathematics.")
    ] = Format.LATEX,
    integrate_out: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A variable to collapse. It may be given many times."),
    ] = None,
) -> None:
    """Print a model's full conditionals and, if it is conjugate, its posterior and evidence."""
    from checks.api.derivation import derive_conditionals
    from checks.symbolic.posterior_steps import steps_of

    with bad_input():
        found = derive_conditionals(_loaded(model), integrate_out=integrate_out or ())
        if format is Format.NUMPY:
            typer.echo(found.source(), nl=False)
            return
        blocks = []
        if not integrate_out:
            with suppress(ValueError):  # The model is not conjugate.
                blocks.append(steps_of(found.joint.density))
        if len(found) > 1 or not blocks:
            blocks.append(found.latex())
    typer.echo("\n\n".join(x.markdown() if format is Format.MARKDOWN else x for x in blocks))
    for problem in filter(None, (one.problem for one in found.values())):
        typer.echo(f"closed-form: {problem}", err=True)


def _loaded(target: str) -> Any:
    """Run a file, and return the model that `target` names in it."""
    import pymc as pm

    file, _, name = target.rpartition(":")
    path, name = (Path(file), name) if file and name.isidentifier() else (Path(target), "")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    sys.path.insert(0, str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):  # Standard output holds only the derivation.
            defined = runpy.run_path(str(path))
            chosen = defined.get(name)
            chosen = chosen() if callable(chosen) and not isinstance(chosen, pm.Model) else chosen
    except (Exception, SystemExit) as error:
        raise ValueError(f"{target} raised {type(error).__name__}: {error}") from error
    models = {key: value for key, value in defined.items() if isinstance(value, pm.Model)}
    if not name and len(set(models.values())) == 1:
        return next(iter(models.values()))
    if not isinstance(chosen, pm.Model):
        problem = f"{name} in {path} is not a PyMC model" if name else f"name one, as {path}:NAME"
        raise ValueError(f"{problem}. The file's models are: {', '.join(models) or 'none'}")
    return chosen
