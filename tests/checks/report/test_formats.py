import re
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pytest
from made_records import HOSTILE, against, case, mixed, pooled, record, sampling
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from checks.cli import app
from checks.core.record import Record
from checks.plots import plot_density, plot_ecdf, plot_panels
from checks.report import html, junit, markdown, terminal, write_reports
from checks.report.commands import command
from checks.report.words import headline


def test_the_command_renders_the_same_reports_later(tmp_path):
    paths = write_reports(mixed(), tmp_path / "then")
    assert [path.name for path in paths] == ["report.html", "junit.xml", "summary.md"]
    mixed().save(tmp_path / "later" / "record.json")
    assert CliRunner().invoke(app, ["report", str(tmp_path / "later/record.json")]).exit_code == 0
    for path in paths:
        assert (tmp_path / "later" / path.name).read_bytes() == path.read_bytes()


def test_the_command_writes_a_baseline_but_not_over_its_record(tmp_path):
    full, small = str(tmp_path / "record.json"), str(tmp_path / "baseline.json")
    mixed().save(full)
    assert CliRunner().invoke(app, ["report", full, "--baseline-out", full]).exit_code == 2
    assert CliRunner().invoke(app, ["report", full, "--baseline-out", small]).exit_code == 0
    assert Record.load(full) == mixed()
    assert CliRunner().invoke(app, ["report", small]).exit_code == 0
    assert "normal/wide" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["agree", "agree", "not_applicable"], "All 2 checks agree; 1 not checked"),
        (["agree", "inconclusive"], "No answer for 1 of 2 checks"),
        (["error", "disagree", "agree"], "Mismatch in 1 of 3 checks"),
        (["not_applicable"], "Nothing was checked"),
        ([], "Nothing was checked"),
    ],
)
def test_every_report_leads_with_the_verdict(verdicts, expected):
    run = record(*(case(f"normal/{i}", verdict=v) for i, v in enumerate(verdicts)))
    assert headline(run) == expected
    assert expected in markdown.render(run).splitlines()[0]
    assert f"<h1>{expected}</h1>" in html.render(run)


def test_junit_passes_only_what_agrees():
    root = ElementTree.fromstring(junit.render(mixed()).encode())
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["8", "1", "2"]
    assert [suite.get("skipped") for suite in root] == ["1", "0"]
    (failed,) = root.findall(".//testcase[failure]")
    assert (failed.get("classname"), failed.get("name")) == ("slice", "normal/wide")
    assert "closed-form verify normal/wide --sampler slice --seed 7" in failed[0].text
    assert len(root.findall(".//testcase[system-out]")) == 4


def test_junit_has_only_the_attributes_of_the_jenkins_schema():
    allowed = {
        "testsuites": "name time tests failures errors",
        "testsuite": "name time tests failures errors skipped timestamp",
        "testcase": "name time classname",
        "property": "name value",
        **dict.fromkeys(["failure", "error", "skipped"], "type message"),
        **dict.fromkeys(["properties", "system-out"], ""),
    }
    run = against(record(case("normal/gone")), pooled(mixed(), sd=0.01))
    for node in ElementTree.fromstring(junit.render(run).encode()).iter():
        assert set(node.attrib) <= set(allowed[node.tag].split())


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda: pooled(record(case()), sd=0.01), "sds are 1.00% too high"),
        (lambda: against(record(case(), case("normal/b")), record(case())), "vanished"),
    ],
)
def test_a_failure_of_the_whole_run_is_in_every_report_and_stays_there(run, words, tmp_path):
    assert run().exit_code == 1
    run().save(tmp_path / "record.json")
    assert CliRunner().invoke(app, ["report", str(tmp_path / "record.json")]).exit_code == 0
    for name in ("report.html", "summary.md", "junit.xml"):
        assert words in (tmp_path / name).read_text()
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"


def test_the_terminal_shows_a_pooled_bias_and_no_control_character(capsys):
    terminal.show(pooled(record(case(HOSTILE + "\n", HOSTILE, "error", reason=HOSTILE)), sd=0.01))
    shown = capsys.readouterr().out
    assert "BIAS in nutpie, over 80 agreeing cases" in shown
    assert all(line.isprintable() for line in shown.split("\n"))


def test_the_ci_recipe_leaves_a_flat_project_one_package(tmp_path):
    finder = pytest.importorskip("setuptools.discovery").FlatLayoutPackageFinder
    manual = (Path(__file__).parents[3] / "docs" / "reports.md").read_text("utf-8")
    written = re.findall(r"--(?:baseline|baseline-out|out) ([a-z]\S+)", manual)
    assert len(written) > 3
    for path in ["my_package/__init__.py", "closed-form/checks/__init__.py", *written]:
        folder = (tmp_path / path).parent if "." in path else tmp_path / path
        folder.mkdir(parents=True, exist_ok=True)
    assert finder.find(tmp_path) == ["my_package"]


def test_names_and_messages_stay_text():
    run = record(case(HOSTILE, HOSTILE, "error", reason=HOSTILE), versions={HOSTILE: HOSTILE})
    error = ElementTree.fromstring(junit.render(run).encode()).find(".//error")
    assert error.get("message").startswith("<img src=x")
    summary = markdown.render(against(record(case(HOSTILE)), run))
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(summary)}</p>")
    assert {node.tag for node in page.iter() if "img" in (node.text or "")} == {"code"}
    assert not any("@all" in (node.tail or "") for node in page.iter())
    assert [cell.text for cell in page.iter("td")] == [None, "1"]


def test_a_summary_of_many_failures_fits_in_a_comment():
    cases = [case(f"normal/{i}", verdict="error", reason="long " * 500) for i in range(400)]
    old = record(*(case(c.id) for c in cases))
    summary = markdown.render(against(old, record(*cases)))
    assert len(summary) < 65_536
    assert "400 regressions" in summary and "375 more" in summary


def test_a_sampler_that_no_import_finds_is_reproduced_in_python():
    local = case(sampler="__main__:mine")
    assert command(record(seed=3), local) == "checks.run('normal/a', samplers=[mine], seed=3)"


def test_the_page_of_a_large_run_is_under_10_mb():
    evidence = sampling().model_copy(update={"panels": sampling().panels * 3})
    cases = [case(f"normal/{i}", f"m:s{j}", sampling=evidence) for i in range(20) for j in range(8)]
    assert 10 * len(html.render(record(*cases)).encode()) < 10e6  # 200 cases, 8 samplers.


def test_plots_draw_on_the_axes_they_are_given():
    panel = sampling().panels[0]
    figure, (left, right) = plt.subplots(1, 2)
    assert plot_density(panel, left) is left and plot_ecdf(panel, right) is right
    assert list(left.lines[0].get_ydata()) == panel.exact
    assert list(right.lines[1].get_ydata()[1:-1]) == panel.ecdf_difference
    both = plot_panels(sampling().panels)
    assert [bool(ax.get_xlabel() and ax.get_ylabel()) for ax in both.axes] == [True] * 4
    plt.close(figure), plt.close(both)
    with pytest.raises(ValueError, match="nothing to plot"):
        plot_panels([])
