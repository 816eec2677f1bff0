"""Write docs/api.md from the docstrings and the command's help: python docs/build_api.py."""

import ast
import inspect
import re
import textwrap
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import typer

import checks
import closed_form as cf
from checks import plots, teach
from checks.cli import app
from checks.core.signatures import signature_of
from checks.report import write_reports

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

The names and commands on this page are the stable interface; the modules behind them are not.
`python docs/build_api.py` generates it from the docstrings.
The [README](../README.md#which-call-answers-which-question) says
which call does which job, and the [glossary](glossary.md) explains the terms.

[`checks`](#checks) · [`checks.plots`](#checksplots) · [`closed_form`](#closed_form) ·
[The command](#the-command)
"""
FIRST = ("verify", "verify_conditional", "verify_conditionals", "derive", "derive_conditionals")
BASES = (cf.ConjugateModel, cf.Law, cf.ScalarLaw)
CONSTRUCTED = (
    checks.Draws,
    checks.Lab,
    checks.VectorStep,
    teach.Exercise,
    cf.Joint,
    cf.ExponentialFamily,
)
"""The classes, other than models and laws, whose instances users make themselves."""
INTERNAL = {
    "Result": {"of", "detached", "judging", "stopped_by", "trace", "located", "key"},
    "Record": {"parse", "is_unfinished"},
    "Target": {"density", "bound", "fallback", "give_way", "compile_seconds"},
    "Derived": {"identity"},
    "ConjugateModel": {"observation_ndim", "column_axes", "summary_axes", "constraints"},
    "Law": {"param_ndim", "origin"},
    "ScalarLaw": {"one_peak"},
    "Summary": {"batch_ndim"},
    "UnifiedSkewNormal": {"log_selection", "selected", "log_mean_likelihood", "outcome"},
    "*": {"rooted", "unit", "predictors", "size", "log_responsibilities"},
}
"""Members that the packages use among themselves, by class."""


def call(name, function):
    """`name(a, b=1, *, c=None)`, without annotations."""
    signature = signature_of(function)
    plain = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return name + str(signature.replace(parameters=plain, return_annotation=signature.empty))


def code(text, language="py"):
    return f"```{language}\n{text}\n```"


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def own_docstring(item):
    """Nothing that is inherited, and not the signature that a dataclass puts there."""
    text = inspect.cleandoc(item.__doc__ or "")
    return "" if inspect.isclass(item) and text.startswith(f"{item.__name__}(") else text


def opening(text):
    return text.split("\n\n")[0]


def markdown(docstring):
    """A numpydoc docstring, with its parameters as a table and its examples as code."""
    parts = ["", *re.split(r"^(.+)\n-{3,}\n", docstring, flags=re.MULTILINE)]
    blocks = []
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        if heading in ("Parameters", "Returns"):
            rows = re.findall(r"^(\S.*)\n((?: .*\n?)+)", body, flags=re.MULTILINE)
            titles = [heading.replace("Parameters", "Parameter"), "Meaning"]
            blocks.append(table(titles, [(f"`{name}`", text) for name, text in rows]))
        else:
            paragraphs = filter(None, body.strip().split("\n\n"))
            blocks += [code(p, "pycon") if p.startswith(">>>") else p for p in paragraphs]
    return blocks


def attributes(kind):
    """The attributes that a class declares or sets in `__init__`, and the strings under them."""
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    initial = [node.body for node in body if getattr(node, "name", "") == "__init__"]
    found = {}
    for statements in (body, *initial):
        for node, following in pairwise([*statements, None]):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                text = getattr(following.value, "value", "") if type(following) is ast.Expr else ""
                for part in getattr(target, "elts", [target]):
                    name = ast.unparse(part).removeprefix("self.")
                    if name.isidentifier():
                        found[name] = text if isinstance(text, str) else ""
    return found


def members(kind):
    """Each public member's call and docstring, up to a base class that has its own entry."""
    found = {}
    for base in kind.__mro__:
        ours = base.__module__.startswith(("checks.", "closed_form."))
        if not ours or (base is not kind and base in (*BASES, checks.Result)):
            break
        for name, text in attributes(base).items():
            if not inspect.isroutine(vars(base).get(name)):
                found.setdefault(name, (name, text))
        for name, member in vars(base).items():
            if name.startswith("_"):
                continue
            if isinstance(member, property | cached_property):
                found.setdefault(name, (name, own_docstring(member)))
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                method = getattr(kind, name)
                found.setdefault(name, (call(name, method), inspect.getdoc(method) or ""))
    hidden = INTERNAL["*"] | INTERNAL.get(kind.__name__, set())
    return {k: v for k, v in found.items() if not k.startswith(("_", "model_")) and k not in hidden}


def entry(name, item):
    blocks = [f"### {name}"]
    if inspect.isfunction(item) or item in CONSTRUCTED:
        blocks.append(code(textwrap.fill(call(name, item), 100, subsequent_indent="    ")))
    blocks += markdown(own_docstring(item))
    if item is checks.Verdict:
        values = ", ".join(f"`{verdict}`" for verdict in item)
        blocks.append(f"{values}: see [the verdicts](method.md#verdicts).")
    elif inspect.isclass(item) and (found := members(item).values()):
        if described := [(f"`{shown}`", opening(text)) for shown, text in found if text]:
            blocks.append(table(["Member", "Meaning"], described))
        if others := ", ".join(f"`{shown}`" for shown, text in found if not text):
            blocks.append(f"{'Also' if described else 'Members'}: {others}.")
    return blocks


def subclasses(base, title):
    """One row a class: how it is made, what it is, and the methods that it adds."""
    rows = []
    for name, kind in exported(cf).items():
        if inspect.isclass(kind) and issubclass(kind, base) and kind not in BASES:
            inherited = {*dir(cf.ScalarLaw if base is cf.Law else base), "parameters"}
            inherited |= set(signature_of(kind).parameters)
            added = [
                f"`{shown}`"
                for key, (shown, _) in members(kind).items()
                if key not in inherited and hasattr(kind, key)
            ]
            rows.append((f"`{call(name, kind)}`", opening(own_docstring(kind)), ", ".join(added)))
    return table([title, "Meaning", "Adds"], rows)


def exported(module):
    names = getattr(module, "__all__", None) or [n for n in dir(module) if not n.startswith("_")]
    items = {name: getattr(module, name) for name in names}
    return {name: item for name, item in items.items() if not inspect.ismodule(item)}


def entries(items, first=()):
    """Those of `first`, then the other functions, then the classes."""
    order = [*first, *sorted(items.keys() - first, key=lambda name: (name[0].isupper(), name))]
    return [block for name in order for block in entry(name, items[name])]


def option(parameter):
    shown = parameter.opts[0] if parameter.param_type_name == "option" else parameter.name.upper()
    default = getattr(parameter, "show_default", None)
    if not isinstance(default, str):
        default = (
            "" if parameter.default is None or parameter.default is False else parameter.default
        )
    return f"`{shown}`", parameter.help or "", str(default)


def command(name, found):
    rows = [option(parameter) for parameter in found.params]
    help_text = inspect.cleandoc(found.help)
    return [f"### closed-form {name}", help_text, table(["Argument", "Meaning", "Default"], rows)]


def page():
    others = {
        name: item
        for name, item in exported(cf).items()
        if not (inspect.isclass(item) and issubclass(item, BASES) and item not in BASES)
    }
    elsewhere = {"report.write_reports": write_reports, "teach.Exercise": teach.Exercise}
    figures = [(f"`{call(k, v)}`", opening(own_docstring(v))) for k, v in exported(plots).items()]
    commands = typer.main.get_command(app).commands
    blocks = [
        OPENING.strip(),
        "## checks",
        *entries(exported(checks), (*FIRST, "calibrate", "run", "Result", "Record")),
        *entries(elsewhere),
        "## checks.plots",
        plots.__doc__,
        table(["Function", "Draws"], figures),
        "## closed_form",
        *entries(others, [base.__name__ for base in BASES]),
        "### Models",
        "Each is a `ConjugateModel`. [Families](families.md) has its maths and its methods.",
        subclasses(cf.ConjugateModel, "Model"),
        "### Laws",
        "Each is a `Law`, and each law of one number a `ScalarLaw`.",
        subclasses(cf.Law, "Law"),
        "## The command",
        "The exit codes are with [the verdicts](method.md#verdicts).",
        *(block for name, found in commands.items() for block in command(name, found)),
    ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
