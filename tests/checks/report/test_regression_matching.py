"""A baseline forgives only the same failure, and no larger."""

import numpy as np
import pytest
from made_records import case, pooled, record
from scipy import stats
from typer.testing import CliRunner

import checks
from checks.cli import app
from checks.core.evidence import Check
from checks.core.record import Record
from checks.report.baseline import against_baseline, write_baseline
from checks.report.diff import diff


@pytest.fixture
def code(tmp_path):
    """The exit code of a run against the saved baseline of another."""

    def compared(old, new):
        old, new = (run if isinstance(run, Record) else record(run) for run in (old, new))
        write_baseline(old, tmp_path / "baseline.json")
        return diff(Record.load(tmp_path / "baseline.json"), new).exit_code

    return compared


def drawn(seed, at=1, sd=1.3, shift=0.0, also=1.0):
    x = np.random.default_rng(seed).normal(size=(4, 2000, 12))
    x[..., at] = shift + sd * x[..., at]
    x[..., 7] *= also
    result = checks.compare({"x": x}, {"x": stats.norm(np.zeros(12))}).case
    assert result.verdict == "disagree"
    return result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 0),
        ({"sd": 1.15}, 0),
        ({"sd": 1.6}, 1),
        ({"sd": 0.8}, 1),
        ({"at": 2}, 1),
        ({"shift": 0.3}, 1),
        ({"also": 1.2}, 1),
    ],
)
def test_rejected_draws(code, change, expected):
    assert code(drawn(0), drawn(1, **change)) == expected


@pytest.mark.slow
def test_a_fault_that_many_elements_share_is_the_same_at_any_seed(code):
    old, *new = (drawn(seed, at=slice(None), sd=1.1) for seed in range(5))
    assert [code(old, result) for result in new] == [0] * 4


def wrong(law="Beta(8, 4)", **errors):
    checks = [Check(name=name, passed=False, message="no", error=e) for name, e in errors.items()]
    return case(verdict="formula_mismatch", sampling=None, laws={"p": law}, checks=checks)


def test_a_wrong_formula(code):
    old = wrong(evidence=0.5)
    assert code(old, wrong(evidence=0.5)) == code(old, wrong(evidence=0.2)) == 0
    assert code(old, wrong(evidence=0.9)) == 1
    assert code(old, wrong(evidence=0.5, posterior=0.1)) == 1
    assert code(old, wrong("Beta(9, 4)", evidence=0.5)) == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("OSError: no /tmp/a1/x (s.py, line 3)", "OSError: no /tmp/b7/x (s.py, line 9)", 0),
        ("OSError: no file (s.py, line 3)", "KeyError: 'p' (s.py, line 3)", 1),
        ("OSError: no file (s.py, line 3)", "timed out after 600 s", 1),
        ("it failed in 12 of 1,000 simulations", "it failed in 17 of 1,000 simulations", 0),
        ("it failed in 12 of 1,000 simulations", "it failed in 400 of 1,000 simulations", 1),
    ],
)
def test_a_crash(code, old, new, expected):
    assert code(*(case(verdict="error", reason=reason) for reason in (old, new))) == expected


def test_a_pooled_bias(code):
    none, small, large = (pooled(record(case()), sd) for sd in (0.0005, 0.006, 0.02))
    assert [code(none, small), code(small, small), code(small, large)] == [1, 0, 1]
    assert code(large, small) == code(small, none) == 0


def test_a_formula_that_goes_wrong_is_one_regression_under_any_samplers():
    old = record(*(case("mine/a", s, file="mine.py") for s in "xy"), samplers=["x", "y"])
    failed = case("mine/a", "none", "formula_mismatch", file="mine.py", sampling=None, exact={})
    new = record(failed, samplers=["x", "y"])
    assert against_baseline(old, new, ["mine.py"]).lines() == [
        "REGRESSION mine/a: agree → formula_mismatch: the reason for formula_mismatch"
    ]
    assert against_baseline(new, old, ["mine.py"]).exit_code == 0


def test_a_file_answers_for_its_own_cases_only():
    old = record(*(case(f"{stem}/a", file=f"{stem}.py") for stem in ("mine", "mine_too")))
    assert against_baseline(old, record(old.cases[0]), ["mine.py"]).exit_code == 0


def test_a_baseline_that_matches_no_case_is_an_error(tmp_path):
    old, new = record(case(sampler="x"), samplers=["x"]), record(case(sampler="y"), samplers=["y"])
    assert against_baseline(old, new).exit_code == 2
    paths = [str(tmp_path / name) for name in ("old.json", "new.json")]
    old.save(paths[0]), new.save(paths[1])
    result = CliRunner().invoke(app, ["diff", *paths])
    assert result.exit_code == 2 and "matches no case" in result.stderr
