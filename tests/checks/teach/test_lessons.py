"""Every lesson runs, and its computed numbers bear out its prose."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from checks import teach
from checks.cli import app

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("marimo")
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("teach")]
EVERY = [lesson.name for lesson in [*teach.LESSONS, teach.SOLUTIONS]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons") / "our handouts"
    result = CliRunner().invoke(app, ["teach", "--export", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert set(map(Path, result.stdout.splitlines())) == set(folder.rglob("*.*"))
    return folder


def file_of(folder, name, suffix):
    return folder / ("solutions" if name == "solutions" else "") / f"{name}{suffix}"


@pytest.fixture(scope="module")
def page(folder):
    return lambda name: file_of(folder, name, ".html").read_text("utf-8")


def bold(text):
    """The numbers that a lesson stresses."""
    found = re.findall(r"<strong>([\d.,]+)%?</strong>", text)
    return [float(number.replace(",", "")) for number in found]


def states(text):
    """A handout without its experiments, and then each experiment."""
    pattern = re.compile(r"<section>.*?</section>", re.DOTALL)
    return [pattern.sub("", text), *pattern.findall(text)]


def table(text):
    """The numbers in the last table, by row and column."""
    last = text[text.rindex("<table") :]
    columns = re.findall(r"<th>(\w+)</th>", last.partition("</thead>")[0])
    rows = re.findall(r"<th>([\w-]+)</th>((?:\s*<td>.*</td>)+)", last)
    return {
        name: dict(zip(columns, map(float, re.findall(r"<td>(.*)</td>", row)), strict=True))
        for name, row in rows
    }


@pytest.mark.parametrize("name", EVERY)
def test_a_handout_stands_alone(folder, page, name):
    text = page(name)
    assert teach.find(name).title in text
    assert not re.search(r"<script|src=\"(?!data:)|href=\"http|>[^<]*\b(nan|Try|mo\.ui)\b", text)
    for link in re.findall(r'<a href="(.*?)"', text):
        assert (folder / link).is_file()
    base, *experiments = states(text)
    assert len(experiments) >= base.count('class="settings"')
    figures = re.findall(r'<img [^>]*src="(.*?)"', text)
    assert all("<img" in state for state in experiments) and len(set(figures)) == len(figures)


def test_the_index_and_the_handouts_lead_from_one_lesson_to_the_next(folder, page):
    index = (folder / "index.html").read_text("utf-8")
    assert len(teach.LESSONS) == 7 and "olutions" not in index
    for lesson in teach.LESSONS:
        assert f'"{lesson.name}.html">{lesson.title}</a><br>{lesson.summary[:20]}' in index
    for lesson, following in pairwise(teach.LESSONS):
        assert f'"{following.name}.html">Next: {following.title}' in page(lesson.name)


@pytest.mark.parametrize("name", EVERY)
def test_a_notebook_runs_in_a_jupyter_kernel(folder, name, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    pytest.importorskip("ipykernel")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(file_of(folder, name, ".ipynb"), 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    saved = [bool(cell.outputs) for cell in code]
    nbclient.NotebookClient(notebook, timeout=None).execute()
    shown = [[out.data for out in cell.outputs if "data" in out] for cell in code]
    assert [len(outputs) for outputs in shown] == saved
    for (data,) in filter(None, shown):
        assert {"image/png", "text/markdown", "text/html"} & set(data)
    if name == "6_samplers":
        marks = "".join(data.get("text/markdown", "") for (data,) in filter(None, shown))
        assert marks.count("Not yet") == len(teach.EXERCISES) and "Error" not in marks


def test_the_lessons_are_sound_marimo_notebooks():
    command = [sys.executable, "-m", "marimo", "check", teach.FOLDER, teach.SOLUTIONS.path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", EVERY)
def test_a_lesson_uses_the_public_api_alone(name):
    source = teach.find(name).path.read_text(encoding="utf-8")
    assert not re.search(r"(from|import) (checks|closed_form)\.|\w\._[a-z]", source)


def test_the_rental_cars(page):
    base, *_, much_data = states(page("1_priors"))
    assert bold(base) == [0.93, 0.84] and bold(much_data) == [0.93, 0.93]


@pytest.mark.parametrize("name", EVERY[1:-1])
def test_the_ordinary_calls_are_shown_beside_the_exact_answer(page, name):
    shown = re.sub(r"<details>.*?</details>", "", page(name), flags=re.DOTALL)
    assert "pm.sample(" in shown and "az.summary(" in shown
    assert all("exact_mean" in row for row in table(shown).values()) and table(shown)


def test_ignoring_autocorrelation_costs_coverage_and_raises_false_alarms(page):
    base, *_, thinned = states(page("3_error"))
    honest, naive, false_alarms = bold(base)
    assert 90 <= honest <= 99 and naive < 88 and false_alarms > 15 and bold(thinned)[0] < 11


def test_r_hat_is_fine_while_the_answer_is_wrong(page):
    base, apart, _, jacobian, _, no_wall = states(page("4_diagnostics"))
    *r_hats, cut_off, divergences = bold(base)
    assert len(r_hats) == 3 and max(r_hats) < 1.02 and bold(apart)[0] > 1.3
    assert "<strong>disagree" in base and "<strong>disagree" not in jacobian
    assert cut_off > 96 and divergences > 500 and bold(no_wall)[-1] < 10
    tails = table(base)["tails"]
    assert tails["mean"] > 10 * tails["exact_mean"] and tails["divergences"] > 250


def test_mean_field_advi_is_too_narrow_until_the_data_are_centred(page):
    base, _, more, centred = states(page("5_approximations"))
    assert 25 < bold(base)[0] < 55 and 25 < bold(more)[0] < 55 and 85 < bold(centred)[0] < 115
    slope = table(base)["slope"]
    assert slope["advi_sd"] < 0.6 * slope["exact_sd"] < slope["nuts_sd"]


def test_every_exercise_fails_without_its_answer_and_every_solution_passes(folder, page):
    exercises, solutions, count = page("6_samplers"), page("solutions"), len(teach.EXERCISES)
    assert (exercises.count("Not yet"), exercises.count("Your answer")) == (0, count)
    assert exercises.count("With this code") == 4  # The others have nothing to run yet.
    assert (solutions.count("Not yet"), solutions.count("✓ Correct")) == (0, count)
    handed_out = exercises + file_of(folder, "6_samplers", ".ipynb").read_text("utf-8")
    assert not re.search(r"Error|Hint \d|Answer\.|Normal\(mean|Gamma\(shape=4.5", handed_out)


def test_the_centred_form_misses_the_neck_and_the_non_centred_form_fills_it(page):
    base, pooled, vague, *_, mended = states(page("7_hierarchical"))
    low, high, *exact, _, centred, divergences = bold(base)
    assert np.ptp(bold(pooled)) < high - low < np.ptp(bold(vague)) < 10
    assert exact == [20.0, 5.1] and divergences > 0 and not 3 < centred < 7
    assert bold(mended)[2:4] == pytest.approx(exact, abs=4)
    summary = table(base)
    assert summary["non-centred"]["ess_bulk"] > 4 * summary["centred"]["ess_bulk"]


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", None)
    result = CliRunner().invoke(app, ["teach"])
    assert result.exit_code == 2
    assert "pip install '.[teach]'" in result.stderr


def test_an_unknown_lesson_is_refused_with_the_list():
    result = CliRunner().invoke(app, ["teach", "8"])
    assert result.exit_code == 2 and "2_convergence" in result.stderr
