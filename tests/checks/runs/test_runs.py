"""Whole runs, through the command and through `checks.run`."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

import checks
from checks.cli import app
from checks.core.record import Record, Verdict, exit_code

COMMAND = [str(Path(sys.executable).with_name("closed-form")), "verify"]
TESTS = Path(__file__).parents[2] / "support"
BASELINE = TESTS.parents[1] / "reports" / "baseline.json"
FOUR = "beta_binomial/example-[1-4]"


def verify(*arguments, out):
    command = [*COMMAND, *arguments, "--out", str(out)]
    return subprocess.run(command, capture_output=True, text=True, cwd=TESTS)


def start_slow_run(out):
    """A run that has finished at least one case, and not all."""
    command = [*COMMAND, FOUR, "--sampler", "faulty_samplers:slow", "--out", str(out)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=TESTS)
    assert any("[1/4]" in line for line in process.stderr)
    return process


def verdicts(out):
    return [case["verdict"] for case in json.loads((out / "record.json").read_text())["cases"]]


@pytest.mark.parametrize(
    ("found", "code"),
    [
        ("agree not_applicable", 0),
        ("agree inconclusive", 3),
        ("error agree", 3),
        ("error sampler_mismatch", 1),
        ("formula_mismatch", 1),
        ("not_applicable", 3),
    ],
)
def test_exit_codes(found, code):
    assert exit_code(map(Verdict, found.split())) == code


def test_list_prints_one_id_a_line():
    lines = CliRunner().invoke(app, ["list", "beta_binomial"]).stdout.splitlines()
    assert lines[:8] == [f"beta_binomial/example-{number}" for number in range(1, 9)]
    assert "beta_binomial/spike-at-one" not in lines
    assert "spike-at-one" in CliRunner().invoke(app, ["list", "--hard"]).stdout
    suite = CliRunner().invoke(app, ["list", "--suite", "samplers"]).stdout
    assert "shapes/" in suite and "beta_binomial" not in suite


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["beta_binomal"], "Did you mean beta_binomial"),
        (["rental-car"], "gamma_poisson/rental-cars"),
        (["*/spike-at-*"], "--hard"),
        (["--sampler", "nutpy"], "Did you mean nutpie"),
        (["--sampler", "no_such_module:sample"], "no_such_module"),
        (["a/mine.py", "b/mine.py"], "names must differ"),
        (["--timeout", "0"], "positive"),
        (["--suite", "sampler"], "unknown suite"),
        (["--resolution", "0.001"], "from 0.005"),
        (["--sampler", "slice", "--baseline", str(BASELINE)], "matches no case"),
    ],
)
def test_bad_usage_exits_2_with_advice(arguments, advice, tmp_path):
    result = CliRunner().invoke(app, ["verify", *arguments, "--out", str(tmp_path / "out")])
    assert result.exit_code == 2
    assert advice in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_listing_and_importing_need_no_pymc():
    script = (
        "import sys, checks, checks.catalogue as c; c.entries(); assert 'pymc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_a_seed_gives_one_record_however_the_work_is_spread(tmp_path):
    patterns = ["beta_binomial/example-[12]", "gamma_poisson/rental-cars"]
    result = verify(*patterns, "--seed", "5", "--workers", "1", out=tmp_path)
    assert result.returncode == 0
    assert "3 agree" in result.stdout
    saved = Record.load(tmp_path / "record.json")
    assert {"pymc", "nutpie", "scipy"} <= set(saved.versions)
    assert checks.run(patterns, seed=5, workers=2).cases == saved.cases
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        alone = checks.run("beta_binomial/example-2", seed=5, executor=executor)
    assert alone.cases == saved.cases[1:2]
    assert checks.run(patterns[1], seed=6).cases[0].sampling != saved.cases[2].sampling


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import checks\nprint(checks.run('beta_binomial/bent-coin').exit_code)\n")
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == ("0\n", 0)


@pytest.mark.slow
def test_a_sampler_that_raises_hangs_or_dies_costs_one_case(tmp_path):
    arguments = "beta_binomial/example-[1-5]", "--sampler", "faulty_samplers:troubled"
    result = verify(*arguments, "--timeout", "15", out=tmp_path)
    assert result.returncode == 3
    assert verdicts(tmp_path) == ["agree", "error", "error", "error", "agree"]
    for cause in (
        "RuntimeError: [bold]broken[/bold] on purpose",
        "timed out",
        "process died of SIGTERM",
    ):
        assert cause in result.stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_resumes(stop, tmp_path):
    process = start_slow_run(tmp_path)
    process.send_signal(stop)
    assert process.wait() != 0
    stopped = Record.load(tmp_path / "record.json")
    assert stopped.unfinished and stopped.exit_code == 3 and len(stopped.cases) == 4
    assert "agree" not in (tmp_path / "summary.md").read_text().splitlines()[0]
    assert stop == signal.SIGKILL or stopped.cases[0].verdict == "agree"
    with (tmp_path / "unfinished.jsonl").open("a") as journal:
        journal.write('{"case": {"id": "cut sh')
    arguments = FOUR, "--sampler", "faulty_samplers:slow", "--resume"
    refused = verify(*arguments, "--seed", "1", out=tmp_path)
    assert refused.returncode == 2
    assert "seed was 0, now 1" in refused.stderr
    resumed = verify(*arguments, out=tmp_path)
    assert "example-1 " not in resumed.stderr
    assert (resumed.returncode, verdicts(tmp_path)) == (0, ["agree"] * 4)


@pytest.mark.slow
def test_resuming_is_refused_once_a_module_that_the_sampler_loads_has_changed(tmp_path):
    (tmp_path / "smp.py").write_text(
        "def sample(target, *, draws, tune, chains, seed):\n"
        "    import kernel\n"
        "    return {'p': kernel.draw(seed, (chains, draws))}"
    )
    kernel = "import numpy as np\ndraw = lambda seed, n: np.random.default_rng(seed).beta(%s, 8, n)"
    (tmp_path / "kernel.py").write_text(kernel % 4)
    command = [*COMMAND, "beta_binomial/example-1", "--sampler", "smp:sample", "--resume"]
    start = partial(subprocess.run, command, capture_output=True, text=True, cwd=tmp_path)
    assert start().returncode == 0
    again = start()
    assert again.returncode == 0 and "Checking 0 cases" in again.stderr
    (tmp_path / "kernel.py").write_text(kernel % 80)
    refused = start()
    assert refused.returncode == 2 and "kernel.py has changed" in refused.stderr


@pytest.mark.slow
def test_a_dead_sampler_takes_its_children_along_and_an_odd_name_stops_nothing(tmp_path):
    (tmp_path / "smp.py").write_text(
        """import os, time
def die(target, **_):
    if child := os.fork():
        open("pid", "w").write(str(child))
        os._exit(1)
    time.sleep(200)
def odd(target, **_):
    raise RuntimeError(os.fsdecode(b"caf\\xe9.csv") + "\\x1b[2J")
"""
    )
    samplers = "--sampler", "smp:odd", "--sampler", "smp:die"
    command = [*COMMAND, "beta_binomial/example-1", *samplers, "--workers", "1", "--out", "."]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, verdicts(tmp_path)) == (3, ["error", "error"]), done.stderr
    assert r"caf\udce9.csv\x1b[2J" in done.stdout and "process died" in done.stdout
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == "zombie"


@pytest.mark.slow
def test_a_bias_too_small_for_one_case_fails_the_run(tmp_path):
    samplers = ["faulty_samplers:exact", "faulty_samplers:barely_narrow"]
    cases = ["beta_binomial/example-*", "beta_binomial/[b-r]*"]
    record = checks.run(cases, samplers=samplers, workers=1, keep_draws=False, out=tmp_path)
    assert [found.rejects for found in record.pooled] == [False, True]
    assert record.exit_code == 1 and "too low" in (tmp_path / "summary.md").read_text()
    spent = sum(found.level for found in record.pooled)
    assert spent + len(record.cases) * record.settings.case_alpha <= 1e-3


@pytest.mark.slow
def test_two_runs_into_one_folder_take_turns(tmp_path):
    first = start_slow_run(tmp_path)
    second = verify("beta_binomial/example-1", "--sampler", "faulty_samplers:narrow", out=tmp_path)
    first.communicate()
    assert (first.returncode, second.returncode) == (0, 1)
    assert "p: sd is 1" in second.stdout
    assert verdicts(tmp_path) == ["sampler_mismatch"]


@pytest.mark.slow
def test_dask_survives_a_lost_worker(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(TESTS), prepend=os.pathsep)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        arguments = FOUR, "--sampler", "faulty_samplers:slow", "--out", str(tmp_path / "dask")
        command = [*COMMAND, *arguments, "--scheduler", cluster.scheduler_address]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
        assert any("[1/4]" in line for line in process.stderr)
        pids = client.run(os.getpid)
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert process.poll() is None
        os.kill(pids[busy[0]], signal.SIGKILL)
        process.communicate()
    assert process.returncode == 0
    local = checks.run(FOUR, samplers=["faulty_samplers:exact"])
    remote = Record.load(tmp_path / "dask" / "record.json")
    assert [case.sampling for case in remote.cases] == [case.sampling for case in local.cases]
