"""Every name that a release has documented still exists, and takes the arguments that it took.

`public_names.txt` lists them. Add a line when you document a name, and never remove one without an
upgrade step in CHANGELOG.md.
"""

import inspect
import pkgutil
from annotationlib import Format
from pathlib import Path

import pytest
import typer

from checks.cli import app

LINES = Path(__file__).with_name("public_names.txt").read_text("utf-8").splitlines()
NAMES = [line for line in LINES if not line.startswith("closed-form ")]
COMMANDS = [line.split()[1:] for line in LINES if line.startswith("closed-form ")]


def has_member(owner, member):
    """Whether a class has the member, declares it as a field, or sets it on each instance."""
    declared = any(
        member in inspect.get_annotations(base, format=Format.FORWARDREF) for base in owner.__mro__
    )
    if declared or hasattr(owner, member):
        return True
    ours = [base for base in owner.__mro__ if base.__module__.startswith(("checks", "closed_form"))]
    return any(f"self.{member}" in inspect.getsource(base) for base in ours)


def broken_promises(line):
    path, _, arguments = line.removesuffix(")").partition("(")
    path, _, members = path.partition(" has ")
    item = pkgutil.resolve_name(path)
    missing = [member for member in members.split() if not has_member(item, member)]
    if arguments:
        positional, _, keywords = (
            part.replace(",", " ").split() for part in arguments.partition("*")
        )
        now = inspect.signature(item, annotation_format=Format.FORWARDREF).parameters
        by_position = [name for name, one in now.items() if one.kind == one.POSITIONAL_OR_KEYWORD]
        missing += [name for name in keywords if name not in now]
        missing += [] if by_position[: len(positional)] == positional else positional
    return missing


def test_each_documented_name_keeps_its_members_and_arguments():
    assert {line: lost for line in NAMES if (lost := broken_promises(line))} == {}


def test_a_lost_argument_or_member_is_noticed():
    assert broken_promises("closed_form:Beta(beta, alpha)") == ["beta", "alpha"]
    assert broken_promises("closed_form:Beta has mean average") == ["average"]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_each_command_keeps_its_options(words):
    name, *options = words
    command = typer.main.get_command(app).commands[name]
    now = {option for one in command.params for option in (*one.opts, *one.secondary_opts)}
    assert set(options) <= now
