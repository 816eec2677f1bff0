import math
import subprocess
import sys

import pytest
from made_records import case, mixed, record, sampling, with_fit
from typer.testing import CliRunner

from checks.cli import app
from checks.core.evidence import Resolution
from checks.core.record import Record
from checks.report.baseline import against_baseline, write_baseline
from checks.report.diff import diff


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("agree", "agree", 0),
        ("agree", "sampler_mismatch", 1),
        ("agree", "formula_mismatch", 1),
        ("agree", "inconclusive", 1),
        ("agree", "error", 1),
        ("agree", "not_applicable", 1),
        ("not_applicable", "error", 1),
        ("inconclusive", "error", 1),
        ("inconclusive", "sampler_mismatch", 1),
        ("sampler_mismatch", "sampler_mismatch", 0),
        ("sampler_mismatch", "error", 1),
        ("sampler_mismatch", "formula_mismatch", 1),
        ("sampler_mismatch", "inconclusive", 1),
        ("sampler_mismatch", "not_applicable", 1),
        ("sampler_mismatch", "agree", 0),
        ("error", "agree", 0),
    ],
)
def test_only_agreement_or_the_same_verdict_passes(old, new, code):
    difference = diff(record(case(verdict=old)), record(case(verdict=new)))
    assert difference.exit_code == code
    assert len(difference.regressions) == code
    assert ("normal/a" in str(difference)) == ((old, new) != ("agree", "agree"))


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ({"mu.sd": [2.0]}, {"mu.sd": [2.00000002]}, True),
        ({"mu.sd": [2.0]}, {"mu.sd": [math.nextafter(2, 3)]}, False),
        ({"p.sd": [1e-20]}, {"p.sd": [2e-20]}, True),
        ({"mu.mean": [0.0], "mu.sd": [1.0]}, {"mu.mean": [1e-17], "mu.sd": [1.0]}, False),
        ({"mu.mean": [1e9], "mu.sd": [1.0]}, {"mu.mean": [1e9 + 0.01], "mu.sd": [1.0]}, True),
        ({"x.mean": [1.0], "x.sd": [math.inf]}, {"x.mean": [1.1], "x.sd": [math.inf]}, True),
        ({"x.mean": [math.nan, math.inf]}, {"x.mean": [math.nan, math.inf]}, False),
        ({"x.mean": [math.inf]}, {"x.mean": [3.0]}, True),
        ({"x.mean": [3.0]}, {"x.mean": [math.nan]}, True),
        ({"x.mean": [1.0, 2.0]}, {"x.mean": [1.0]}, True),
        ({"log_evidence": [-3.0]}, {"log_evidence": [-3.000001]}, True),
        ({"log_evidence": [-3.0]}, {}, True),
    ],
)
def test_an_exact_value_may_change_only_by_rounding(old, new, changed, tmp_path):
    write_baseline(record(case(exact=old)), tmp_path / "baseline.json")
    difference = diff(Record.load(tmp_path / "baseline.json"), record(case(exact=new)))
    assert difference.exit_code == changed
    assert ("normal/a: exact" in str(difference)) == changed


def test_a_vanished_case_is_a_regression_and_a_new_one_counts_by_its_verdict():
    old = record(case())
    assert diff(record(case(), case("normal/b")), old).lines() == [
        "REGRESSION normal/b (nutpie): vanished"
    ]
    for verdict, code in {"agree": 0, "error": 3, "sampler_mismatch": 1}.items():
        assert diff(old, record(case(), case("normal/b", verdict=verdict))).exit_code == code


def test_another_seed_changes_nothing_but_the_setting():
    old, new = (
        record(*(case(f"normal/{i}", sampling=sampling(seed=6 * s + i)) for i in range(6)), seed=s)
        for s in (0, 1)
    )
    assert diff(old, new).lines() == ["setting seed: 0 → 1"]


def test_a_case_at_the_edge_of_the_budget_may_tip_over():
    def reaching(verdict, mean, **fit):
        resolution = Resolution(mean=mean, sd=0.05)
        return record(with_fit(case(verdict=verdict), resolution=resolution, **fit))

    old = reaching("agree", 0.097)
    assert diff(old, reaching("inconclusive", 0.104)).exit_code == 0
    assert diff(old, reaching("inconclusive", 0.2)).exit_code == 1
    assert diff(old, reaching("inconclusive", 0.104, draws=128_000)).exit_code == 1
    assert diff(old, reaching("inconclusive", 0.104, unmixed="R-hat is 2")).exit_code == 1
    assert diff(old, reaching("inconclusive", 0.104, p_value=1e-12)).exit_code == 1


def test_versions_and_efficiency_are_shown_and_fail_nothing():
    cases = [case(f"normal/{i}") for i in range(6)]
    ess = cases[0].sampling.fits[-1].ess
    old = record(*cases)
    one = diff(old, record(with_fit(cases[0], ess=ess / 4), *cases[1:], versions={"pymc": "7"}))
    assert one.exit_code == 0
    assert one.lines() == [
        "SLOWER normal/0 (nutpie): ESS a draw fell by a factor of 4; "
        "ESS a gradient fell by a factor of 4",
        "version pymc: 6.5.1 → 7",
    ]
    every = diff(old, record(*(with_fit(c, ess=ess / 1.25) for c in cases)))
    assert "SLOWER nutpie: ESS a draw fell by a factor of 1.25 over 6 cases" in str(every)
    slow = diff(old, record(*cases, seconds=5))
    assert slow.lines() == ["SLOWER nutpie: ESS a second fell by a factor of 10 over 6 cases"]
    assert not diff(old, record(*cases, seconds=0.8)).changes


def test_a_baseline_is_a_small_record_with_one_case_a_line(tmp_path):
    full = mixed()
    write_baseline(full, tmp_path / "baseline.json")
    lines = (tmp_path / "baseline.json").read_text().splitlines()
    assert sum('"id"' in line for line in lines) == len(full.cases)
    assert max(len(line) for line in lines if "mismatch" not in line) < 500
    baseline = Record.load(tmp_path / "baseline.json")
    assert baseline.counts == full.counts
    assert diff(baseline, full).exit_code == 0
    slower = full.model_copy(update={"cases": [with_fit(full.cases[0], ess=99.0), *full.cases[1:]]})
    assert "ESS a gradient fell" in str(diff(baseline, slower))


def test_a_run_answers_only_for_the_part_of_the_baseline_that_it_selected():
    cases = [case(id, s) for id in ("normal/a", "normal/b", "beta/a") for s in ("nuts", "slice")]
    baseline = record(*cases, samplers=["nuts", "slice"])
    run = record(case("normal/a", "nuts"), samplers=["nuts"])
    assert against_baseline(baseline, run, ["normal/a"]).exit_code == 0
    assert against_baseline(baseline, run, ["normal"]).lines()[:-1] == [
        "REGRESSION normal/b (nuts): vanished"
    ]
    assert against_baseline(baseline, run, ["normal/*"], left_out={"normal/b"}).exit_code == 0
    assert len(against_baseline(baseline, run).regressions) == 2
    by_default = against_baseline(record(case(), case("normal/b")), record(case()))
    assert by_default.lines() == ["REGRESSION normal/b (nutpie): vanished"]


@pytest.mark.slow
def test_the_command_exits_1_on_a_regression_without_importing_numpy(tmp_path):
    record(case()).save(tmp_path / "old.json")
    record(case(verdict="sampler_mismatch")).save(tmp_path / "new.json")
    script = "import sys; sys.modules['numpy'] = None; from checks.cli import app; app()"
    command = [sys.executable, "-c", script, "diff", "old.json", "new.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "normal/a (nutpie): agree → sampler_mismatch: mu: sd is 30% too high" in done.stdout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"agree"', '"fine"'), "verdict"),
        (lambda text: text.replace('"format_version":3', '"format_version":9'), "upgrade"),
    ],
)
def test_a_bad_record_is_refused(damage, message, tmp_path):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    mixed().save(good)
    bad.write_text(damage(good.read_text()))
    for arguments in (["diff", good, bad], ["diff", bad, good], ["report", bad]):
        result = CliRunner().invoke(app, list(map(str, arguments)))
        assert result.exit_code == 2
        assert message in result.stderr and "bad.json" in result.stderr
