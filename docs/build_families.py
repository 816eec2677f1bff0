"""Write docs/families.md from the families' own files: python docs/build_families.py."""

import inspect
import re
from pathlib import Path

from checks import catalogue
from checks.core.signatures import signature_of
from closed_form.families import family_class

PAGE = Path(__file__).with_name("families.md")
OPENING = """# Families

This page is generated from `closed_form/families/` by `python docs/build_families.py`.
Gamma is (shape, rate), inverse gamma is (shape, scale), and counts of failures start at 0.
Hyperparameters and `by` go by keyword, and `log_evidence` takes the arguments of `update`.
"""


def pairing(family):
    """The names of the prior's law and of the likelihood."""
    entry = next(entry for entry in catalogue.select(family) if entry.prior().proper)
    joint = entry.prior().joint
    laws = joint.conditionals(joint.rvs(rng=0))
    sections = catalogue.family_sections(family)
    likelihood = re.search(r"^\s*[yt]\S* \|.*~ (\w+)", sections["Model"], re.MULTILINE)
    prior = " × ".join(type(law).__name__ for law in laws.values())
    return prior, f"{likelihood[1] if likelihood else 'any family'}: {', '.join(laws)}"


def diagram():
    pairs = {family: pairing(family) for family in catalogue.families()}
    priors = sorted({prior for prior, _ in pairs.values()})
    arrows = [
        f'    p{priors.index(prior)}(["{prior}"]) -- {family} --> {family}["{likelihood}"]'
        for family, (prior, likelihood) in sorted(pairs.items(), key=lambda item: item[1])
    ]
    return "\n".join(["```mermaid", "flowchart LR", *arrows, "```"])


def row(family):
    prior = catalogue.select(family)[0].prior()
    summary = catalogue.family_sections(family)["Summary"].split("\n\n")[0].replace("\n", " ")
    return f"| [{family}](#{family}) | `{type(prior).__name__}` | {summary} |"


def call(name, function):
    """`update(counts, exposure=1.0, by=None)`, from the function's signature."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    arguments = [
        stars.get(p.kind, "") + p.name + ("" if p.default is p.empty else f"={p.default!r}")
        for p in signature_of(function).parameters.values()
    ]
    return f"`{name}({', '.join(arguments)})`"


def calls(family):
    prior = catalogue.select(family)[0].prior()
    kind = family_class(family)
    named = [
        call(name, getattr(kind, name))
        for name in dir(kind)
        if isinstance(inspect.getattr_static(kind, name), classmethod | staticmethod)
        and not name.startswith("_")
    ]
    methods = ("update", "update_from_summary", "predictive")
    lines = {
        "Prior": [call(kind.__name__, kind), *named],
        "Parameters": [f"`{name}`" for name in prior.parameters],
        "Methods": [call(name, getattr(prior, name)) for name in methods],
    }
    return "\n".join(f"- {title}: {', '.join(parts)}" for title, parts in lines.items())


def entry(family):
    sections = catalogue.family_sections(family)
    text = [f"## {family}", sections.pop("Summary"), calls(family)]
    for heading, body in sections.items():
        # Indented lines are maths, which Markdown then shows as they are.
        if heading == "Example" or not re.search(r"^ {4}", body, re.MULTILINE):
            body = body if heading == "Source" else f"```text\n{body}\n```"
        text += [f"**{heading}**", body]
    return "\n\n".join(text)


def page():
    families = catalogue.families()
    table = "\n".join(["| Id | Class | Model |", "|---|---|---|", *map(row, families)])
    arrows = (
        "An arrow runs from a prior to the likelihood, and the parameters, that it is conjugate to."
    )
    return "\n\n".join([OPENING.strip(), table, arrows, diagram(), *map(entry, families)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
