"""`closed-form compare FOLDER`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special
from typer.testing import CliRunner

from checks import catalogue
from checks.cli import app
from checks.core.record import Record

BETA, PARETO = "beta_binomial/stan-bernoulli", "uniform_pareto/one-observation"


def run(command):
    return CliRunner().invoke(app, command.split())


def verdicts():
    return {case.id: case.verdict for case in Record.load("reports/latest/record.json").cases}


@pytest.fixture(autouse=True)
def _exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(f"export {BETA} {PARETO} --out cases").exit_code == 0


def sample(file, beta=9, name="p", seed=0):
    draws = np.random.default_rng(seed).beta(3, beta, 3000)
    (path := Path("cases", BETA, file)).parent.mkdir(exist_ok=True)
    pd.DataFrame({name: draws}).to_csv(path)


def sample_pareto():
    draws = catalogue.find(PARETO).posterior().joint.rvs(3000, rng=np.random.default_rng(0))
    pd.DataFrame(draws).to_csv(f"cases/{PARETO}/output.csv")


def codes():
    cases = Record.load("reports/latest/record.json").cases
    return {case.id: case.findings[0].code for case in cases if case.findings}


def test_one_record_shares_the_false_alarms_among_the_cases():
    sample("output.csv"), sample_pareto()
    assert run("compare cases --label v1").exit_code == 0
    assert verdicts() == {BETA: "agree", PARETO: "agree"}
    record = Record.load("reports/latest/record.json")
    assert sum(case.sampling.fits[-1].level for case in record.cases) <= 1e-3
    assert record.label == "v1"
    for part in ("cases/uniform_pareto", f"cases/{PARETO}"):
        assert run(f"compare {part}").exit_code == 0 and verdicts() == {PARETO: "agree"}


@pytest.mark.slow
def test_a_baseline_fails_only_on_what_is_new(tmp_path):
    sample("draws.csv"), sample_pareto()
    run("compare cases --out good")
    run("report good/record.json --baseline-out good.json")
    sample("draws.csv", beta=11)
    result = run("compare cases --baseline good.json --out bad")
    assert result.exit_code == 1 and f"REGRESSION {BETA}" in result.stdout
    assert "regression" in (tmp_path / "bad/summary.md").read_text()
    assert run("compare cases --baseline bad/record.json").exit_code == 0
    assert run(f"compare cases/{PARETO} --baseline good.json").exit_code == 0
    (tmp_path / "cases/beta_binomial").rename(tmp_path / "elsewhere")
    assert "vanished" in run("compare cases --baseline good.json").stdout


def test_the_exact_draws_never_stand_in_for_a_samplers(tmp_path):
    folder = tmp_path / "cases" / BETA
    shutil.copy(folder / "draws.csv", folder / "copy.csv")
    assert run("compare cases").exit_code == 3
    assert codes() == {BETA: "no-draws", PARETO: "no-draws"}
    assert run(f"compare cases/{BETA} --case {BETA}").exit_code == 3
    for chain in (1, 2):
        sample(f"output_{chain}.csv", name="theta", seed=chain)
    (folder / "output_1-stdout.txt").write_text("Iteration: 1")
    assert run("compare cases --var theta=p").exit_code == 3 and codes() == {PARETO: "no-draws"}
    assert Record.load("reports/latest/record.json").cases[0].sampling.fits[-1].chains == 2
    mixed = run(f"compare cases/{BETA}/draws.csv cases/{BETA}/output_1.csv --case {BETA}")
    assert mixed.exit_code == 2 and "exact draws" in mixed.stderr
    sample("draws.csv")
    assert "keep draws.csv or the others" in run("compare cases").stdout


@pytest.mark.parametrize("name", ["chain.mine", "run1/output.csv", "mcmc_log.txt"])
def test_draws_count_whatever_their_name(name):
    sample(name, beta=12)
    assert run(f"compare cases/{BETA} --case {BETA}").exit_code == 1


def test_a_case_can_be_marked_as_unsupported(tmp_path):
    sample("output.csv")
    assert run("compare cases --unsupported uniform_pareto=bounded").exit_code == 0
    assert codes() == {PARETO: "unsupported"}
    (tmp_path / "cases" / PARETO / "unsupported.txt").write_text("no bounded parameters")
    assert run("compare cases").exit_code == 0 and codes() == {PARETO: "unsupported"}
    assert "no bounded parameters" in (tmp_path / "reports/latest/report.html").read_text()
    assert run("compare cases --unsupported *").exit_code == 3
    assert run("compare cases --unsupported uniform_paretto").exit_code == 2


def test_a_case_that_cannot_be_read_does_not_stop_the_others():
    sample("draws.csv", name="q"), sample_pareto()
    result = run("compare cases")
    assert result.exit_code == 3 and "p is missing" in result.stdout
    assert verdicts() == {BETA: "error", PARETO: "agree"}


def test_bad_folders_are_named(tmp_path):
    sample("output.csv")
    assert "add --case" in run("compare .").stderr
    assert "give --case" in run(f"compare cases/{BETA}/draws.csv").stderr
    assert "no case here has" in run("compare cases --var a=b").stderr
    (tmp_path / "cases" / BETA).rename(tmp_path / "cases/beta_binomial/stan-bernouli")
    result = run("compare cases")
    assert result.exit_code == 2 and f"Did you mean {BETA}" in result.stderr
    shutil.move("cases/beta_binomial/stan-bernouli/output.csv", "cases/beta_binomial/a.csv")
    assert "in no case's folder" in run("compare cases").stderr


def pooled_folder(scores):
    """Write draws of each beta-binomial case with these normal scores, and compare them."""
    for entry in catalogue.select(["beta_binomial"]):
        posterior = entry.posterior()
        if not posterior.batch_shape:
            p = posterior.joint.marginal("p").ppf(special.ndtr(scores()))
            (folder := Path("results", entry.id)).mkdir(parents=True)
            np.savez(folder / "draws.npz", p=p)
    return run("compare results").exit_code, Record.load("reports/latest/record.json")


@pytest.mark.slow
def test_a_bias_that_the_cases_share_fails_the_folder():
    rng = np.random.default_rng(0)
    code, record = pooled_folder(lambda: 1.025 * rng.normal(size=4000))
    assert code == 1 and record.biases[0].sd.value == pytest.approx(0.025, abs=0.01)


@pytest.mark.slow
def test_one_seed_for_every_case_is_not_taken_for_a_bias():
    z = np.random.default_rng(0).normal(size=4000)
    z *= 1.025 / z.std()  # One run is this wide about once in 80; fifteen independent ones never.
    code, record = pooled_folder(lambda: z)
    assert code == 0 and record.pooled[0].sd.error > 0.007
