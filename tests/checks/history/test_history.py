"""A history orders its records by time, and names the run in which each case went bad."""

import os
from pathlib import Path

import pytest
from made_records import HOSTILE, case, pooled, record
from typer.testing import CliRunner

from checks.cli import app
from checks.core.record import Timing
from checks.findings.finding import Finding
from checks.history.loading import load_in_order
from checks.history.timeline import History
from checks.report.efficiency import MEASURES


def saved(folder, *records):
    """Save records an hour apart, under names and time zones that sort the other way."""
    for number, one in enumerate(records):
        fields = {
            "label": one.label or f"c{number}",
            "created": f"2026-01-01T09:00:00-0{number}:00",
        }
        one.model_copy(update=fields).save(folder / f"{9 - number}" / "record.json")
    return sorted(folder.glob("*/record.json"))


def history_of(folder, *records):
    return History(load_in_order(saved(folder, *records)))


def run(*arguments):
    return CliRunner().invoke(app, ["history", *map(str, arguments)])


@pytest.mark.parametrize(
    ("verdicts", "turns", "still_bad"),
    [
        ("agree agree sampler_mismatch sampler_mismatch", [2], True),
        ("sampler_mismatch agree", [0, 1], False),
        ("agree error agree inconclusive", [1, 2, 3], True),
        ("agree - sampler_mismatch not_applicable -", [2], True),
        ("not_applicable agree", [], False),
    ],
)
def test_a_case_turns_where_its_verdict_does(tmp_path, verdicts, turns, still_bad):
    records = [record() if v == "-" else record(case(verdict=v)) for v in verdicts.split()]
    (series,) = history_of(tmp_path, *records).series
    assert ([turn.run for turn in series.turns], series.still_bad) == (turns, still_bad)


def test_a_wrong_formula_and_a_pooled_bias_have_a_first_bad_run(tmp_path):
    wrong = record(case(sampler="none", verdict="formula_mismatch", sampling=None))
    history = history_of(tmp_path, pooled(record(case()), 0), wrong, pooled(record(case()), 0.02))
    found = [(series.name, series.turns[0].run, series.last_good) for series in history.bad]
    assert found == [("pooled bias (nutpie)", 2, 0), ("normal/a (nutpie)", 1, 0)]


def test_efficiency_follows_the_sampler_and_not_the_choice_of_cases(tmp_path):
    def timed(**seconds):
        made = record(*map(case, seconds))
        timings = {f"{name} nutpie": Timing(total=1, cpu=cpu) for name, cpu in seconds.items()}
        return made.model_copy(update={"timings": timings})

    history = history_of(tmp_path, timed(a=1, b=100), timed(a=1), timed(a=4, b=400), timed(a=4))
    first, *later = history.efficiency("nutpie", MEASURES[2])
    assert [value / first for value in later] == pytest.approx([1, 0.25, 0.25])
    assert {line.partition(":")[0] for line in history.slowdowns()} == {"slower in c2"}


def test_a_case_that_a_stopped_run_never_reached_is_not_bad(tmp_path):
    finding = Finding(code="unfinished", verdict="error", subject="the run", message="")
    stopped = record(case("a", verdict="error", findings=[finding]), case("b", verdict="error"))
    history = history_of(tmp_path, stopped.model_copy(update={"unfinished": True}))
    assert [series.name for series in history.bad] == ["b (nutpie)"]


def test_records_of_one_second_keep_the_order_of_their_files(tmp_path):
    for label, time in (("late", 2), ("early", 1)):
        record().model_copy(update={"label": label}).save(tmp_path / label)
        os.utime(tmp_path / label, (time, time))
    paths = [tmp_path / name for name in ("late", "early", "late")]
    assert [one.label for one in load_in_order(paths)] == ["early", "late"]


@pytest.mark.slow
def test_the_command_names_the_first_bad_label_and_keeps_labels_as_text(tmp_path):
    bad = pooled(record(case(verdict="sampler_mismatch"), case(HOSTILE, HOSTILE, "error")), 0.01)
    paths = saved(tmp_path, record(case()), bad, bad.model_copy(update={"label": f"$_{HOSTILE}$"}))
    formats = (Path(__file__).parents[1] / "core" / "formats").glob("record-*.json")
    result = run(*(path.parent for path in paths), *formats, "--out", tmp_path / "trend")
    assert result.exit_code == 0 and "normal/a (nutpie): first bad in c1" in result.stdout
    page = (tmp_path / "trend" / "history.html").read_text()
    assert "<img src=x" not in page and "://" not in page and "\x1b" not in result.stdout + page


@pytest.mark.parametrize("content", ["", "[]", '{"cases": [3]}', '{"format_version": 99}', None])
def test_a_file_that_is_no_record_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "odd.json").write_text(content)
    result = run(*saved(tmp_path, record()), tmp_path / "odd.json", "--out", tmp_path)
    assert result.exit_code == 2 and "odd.json" in result.stderr
