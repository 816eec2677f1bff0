"""An output folder: it loses no file of the user's, and never shows an earlier pass as current."""

from concurrent.futures import Executor, Future
from importlib.metadata import version

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import checks
from checks.cli import app
from checks.core.policy import Policy
from checks.core.record import Record, Timing
from checks.runs import finished, output
from checks.runs.draws import saved
from checks.runs.jobs import Done

X = np.random.default_rng(0).normal(size=(2, 1000))
CASES = "beta_binomial/example-[1-3]"


@pytest.fixture(scope="module")
def passed():
    return output.new_record(Policy(), cases=[checks.compare({"x": X}, {"x": stats.norm()})])


class Failing(Executor):
    """Finishes one job with a given result. It then cancels, refuses or never finishes a job."""

    def __init__(self, result, how):
        self.result, self.how = result, how

    def submit(self, perform, *arguments):
        future, job = Future(), perform.__self__
        if self.result is not None:
            case = self.result.model_copy(update={"id": job.id, "sampler": job.sampler})
            future.set_result(Done([(case, Timing(total=1))]))
        elif self.how == "refuses":
            raise RuntimeError("shut down")
        elif self.how == "cancels":
            future.cancel(), future.set_running_or_notify_cancel()
        self.result = None
        return future


@pytest.mark.parametrize("how", ["cancels", "refuses", "hangs"])
def test_a_lost_executor_ends_in_error_and_keeps_what_finished(tmp_path, monkeypatch, passed, how):
    monkeypatch.setattr("checks.runs.cluster._START_SECONDS", 0)
    monkeypatch.setattr("checks.runs.dispatch._POLL_SECONDS", 0.01)
    executor = Failing(passed.cases[0], how)
    record = checks.run(CASES, executor=executor, timeout=0.05, out=tmp_path)
    codes = [[found.code for found in case.findings] for case in record.cases]
    assert codes == [[], ["cluster-lost"], ["cluster-lost"]] and record.exit_code == 3
    done = []
    checks.run(
        CASES,
        executor=executor,
        timeout=0.05,
        out=tmp_path,
        resume=True,
        progress=lambda case, *_: done.append(case),
    )
    assert [case.id[-1] for case in done[1:]] == ["2", "3"]


def test_unsupported_cases_are_listed_and_not_run(passed):
    executor = Failing(passed.cases[0], "refuses")
    record = checks.run(CASES, executor=executor, unsupported="beta*/example-[12]=too hard")
    assert [case.verdict for case in record.cases] == [*["not_applicable"] * 2, "agree"]
    assert record.exit_code == 0 and "too hard" in record.cases[0].reason
    assert record.sampler_versions == {"nutpie": version("nutpie")}


@pytest.mark.parametrize("name", output.FILES)
def test_a_file_that_is_not_ours_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).write_text("# closed-form notes of my own")
    with pytest.raises(ValueError, match=name):
        checks.run(CASES, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# closed-form notes of my own"]


def test_a_baseline_does_not_replace_a_users_file(tmp_path, passed):
    output.publish(passed, tmp_path)
    (mine := tmp_path / "data.json").write_text('{"n": 3}')
    for target, code in [(mine, 2), (tmp_path / "b.json", 0), (tmp_path / "b.json", 0)]:
        words = ["report", str(tmp_path / "record.json"), "--baseline-out", str(target)]
        assert CliRunner().invoke(app, words).exit_code == code
    assert mine.read_text() == '{"n": 3}'


def test_a_broken_file_outdates_the_last_pass_which_still_serves_as_a_baseline(tmp_path, passed):
    output.publish(passed, tmp_path)
    (tmp_path / "mine.py").write_text("def (")
    with pytest.raises(ValueError, match="not valid Python"):
        checks.run(str(tmp_path / "mine.py"), out=tmp_path)
    assert Record.load(tmp_path / "record.json").exit_code == 3
    assert passed.cases == finished.load_baseline(tmp_path / "record.json").cases


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["sys.exit()", "os._exit(0)"])
def test_a_sampler_that_exits_as_it_is_imported_is_refused(tmp_path, monkeypatch, stop):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "smp.py").write_text(f"import os, sys\n{stop}")
    result = CliRunner().invoke(app, ["verify", CASES, "--sampler", "smp:sample"])
    assert result.exit_code == 2 and "cannot load the sampler" in result.stderr


NAMES = ["km/h", ".", "chain", "a\0b", "caf\udce9", "$\\x$", "</script>", "x" * 300, "x_dim_0"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES, ids=lambda name: ascii(name[:10]))
def test_no_name_costs_a_run_its_report(tmp_path, name):
    wrong = checks.compare({name: X}, {name: stats.norm(1)}).model_copy(update={"id": f"f/{name}"})
    output.publish(output.new_record(Policy(), cases=[saved(wrong.detached(), tmp_path)]), tmp_path)
    (case,) = checks.Record.load(tmp_path / "record.json").cases
    assert case.verdict == "disagree" and (tmp_path / "report.html").exists()
    assert np.array_equal(*case.idata["posterior"].data_vars.values(), X)


def test_only_the_draws_that_a_run_saved_are_cleared_away(tmp_path, passed):
    old = saved(checks.compare({"x": X}, {"x": stats.norm(1)}), tmp_path)
    (tmp_path / "draws/fit.20240101.nc").write_bytes(b"mine")
    assert (tmp_path / old.draws_file).exists()
    output.publish(passed, tmp_path)
    assert [path.name for path in (tmp_path / "draws").iterdir()] == ["fit.20240101.nc"]
