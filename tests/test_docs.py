"""The manual's code runs, its links lead somewhere, and its generated pages are current."""

import inspect
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import checks
import closed_form
from checks import catalogue, plots, teach
from checks.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """Each relative link, as a path and an anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path if path else page).resolve(), anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page, "python")])
def test_the_examples_run_and_print_what_is_shown(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(PAGES[name], "python")), "utf-8")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for shown in blocks(PAGES[name], "output"):
        assert shown in result.stdout


@pytest.mark.slow
def test_the_tutorials_commands_pass_and_then_catch_its_slip(tmp_path):
    def run(line):
        program, *arguments = shlex.split(line)
        command = [Path(sys.executable).with_name(program), *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (source,), commands = blocks(PAGES["tutorial.md"], "py"), blocks(PAGES["tutorial.md"], "sh")[0]
    (tmp_path / "my_checks.py").write_text(source)
    *preparations, in_ci = commands.splitlines()
    for line in preparations:
        assert (result := run(line)).returncode == 0, result.stdout + result.stderr
    (tmp_path / "my_checks.py").write_text(source.replace("1 / 13", "1 / 12"))
    assert (result := run(in_ci)).returncode == 1 and "formula_mismatch" in result.stdout


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    found = links(PAGES[name])
    assert [path for path, _ in found if not path.exists()] == []
    assert [(path.name, at) for path, at in found if at and at not in anchors(path)] == []


def test_the_readme_lists_every_page():
    listed = {path.name for path, _ in links(PAGES["README.md"])}
    assert PAGES.keys() - listed <= {"README.md"}


@pytest.mark.parametrize("name", PAGES)
def test_the_files_that_a_page_names_exist(name):
    named = re.findall(r"\b(?:benchmarks|checks|tests|docs)/[\w/]+\.py\b", prose(PAGES[name]))
    left_to_the_reader = {"checks/twins/gamma_rayleigh.py"}
    assert {path for path in named if not (ROOT / path).exists()} <= left_to_the_reader


def test_counts_are_current():
    words = "Zero One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen".split()  # noqa: SIM905
    biased = re.search(r"^## Biased samplers.*?^## ", prose(PAGES["findings.md"]), re.M | re.S)[0]
    biases = f"{words[biased.count('### ')]} biases"
    for name, phrase in [
        ("README.md", biases),
        ("findings.md", biases),
        ("teach.md", f"{words[len(teach.LESSONS)]} live lessons"),
        ("samplers.md", f"{len(catalogue.select(suite='samplers'))} small targets"),
    ]:
        assert phrase in prose(PAGES[name]), name


def test_the_readmes_ratios_are_those_of_the_page_on_speed():
    measured = re.findall(r"([\d.]+)(?:×|\s+times)", prose(PAGES["speed.md"]))
    quoted = re.findall(r"([\d.]+)\s+times\s+faster", prose(PAGES["README.md"]))
    assert quoted and set(quoted) <= set(measured)


@pytest.mark.parametrize("name", ["families", "api", "codes"])
def test_a_generated_page_is_current(name):
    builder = runpy.run_path(str(ROOT / "docs" / f"build_{name}.py"))
    current = builder["page"]() == PAGES[f"{name}.md"].read_text("utf-8")
    assert current, f"run python docs/build_{name}.py"


def test_the_reference_has_every_public_name_and_command():
    exact = [name for name, item in vars(closed_form).items() if not inspect.ismodule(item)]
    names = {*checks.__all__, *plots.__all__, *(name for name in exact if name[0] != "_")}
    names |= {f"closed-form {command.name}" for command in app.registered_commands}
    text = PAGES["api.md"].read_text("utf-8")
    entries = re.findall(r"^### (.+)|^## checks\.(\w+)|^\| `(\w+)\(", text, re.M)
    assert names - {"".join(entry) for entry in entries} == set()
