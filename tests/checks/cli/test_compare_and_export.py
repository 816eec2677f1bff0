import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from checks import catalogue
from checks.cli import app
from checks.core.record import Record

CASE = "beta_binomial/stan-bernoulli"


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.mark.parametrize(
    ("beta", "size", "code", "verdict"),
    [(9, 4000, 0, "agree"), (11, 4000, 1, "disagree"), (9, 100, 3, "inconclusive")],
)
def test_exit_code_record_and_reports(tmp_path, beta, size, code, verdict):
    draws = stats.beta(3, beta).rvs(size, random_state=0)
    pd.DataFrame({"theta": draws}).to_csv(path := tmp_path / "my draws.csv")
    result = run("compare", path, "--case", CASE, "--var", "theta=p", "--out", tmp_path)
    assert result.exit_code == code and result.stdout.startswith(verdict)
    (case,) = Record.load(tmp_path / "record.json").cases
    assert (case.id, case.verdict) == (CASE, verdict)
    assert "closed-form compare" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--case", CASE], "p is missing from the draws. They hold theta"),
        (["--case", CASE, "--var", "theta"], "--var takes"),
        (["--case", CASE, "--var", "p=theta"], "comes first: theta=p"),
        (["--case", CASE, "--var", "tau=p"], "tau is missing"),
        (["--case", "beta_binomial"], "not one case's id"),
    ],
)
def test_bad_usage(tmp_path, options, message):
    (tmp_path / "a.csv").write_text("theta\n0.1\n0.2\n")
    result = run("compare", tmp_path / "a.csv", *options)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "the weights in weight must be finite and not negative"),
        (["--weights", "mass"], "the weights in mass must be finite"),
        (["--log-weights", "mass"], "the weights in mass must be logarithms"),
        (["--no-weights", "--weights", "weight"], "only one of"),
        (["--no-weights"], "agree"),
    ],
)
def test_the_options_choose_the_weights(tmp_path, options, message):
    p = np.random.default_rng(0).beta(3, 9, 4000)
    pd.DataFrame({"p": p, "weight": -p, "mass": np.inf}).to_csv(tmp_path / "a.csv")
    assert message in run("compare", tmp_path / "a.csv", "--case", CASE, *options).output


def test_weights_decide_the_verdict(tmp_path):
    p = np.random.default_rng(0).uniform(size=8000)
    pd.DataFrame({"p": p, "weight": stats.beta(3, 9).pdf(p)}).to_csv(path := tmp_path / "a.csv")
    assert run("compare", path, "--case", CASE).exit_code == 2
    result = run("compare", path, "--case", CASE, "--weights", "weight")
    assert result.exit_code == 0 and "weighted by weight" in " ".join(result.stdout.split())
    assert run("compare", path, "--case", CASE, "--no-weights").exit_code == 1


def test_a_target_of_the_sampler_suite_is_compared(tmp_path):
    ((name, law),) = catalogue.find("normals/1d").posterior().items()
    (folder := tmp_path / "normals" / "1d").mkdir(parents=True)
    np.savez(folder / "a.npz", **{name: law.rvs((4, 1000), rng=0)})
    assert run("compare", folder / "a.npz", "--case", "normals/1d").exit_code == 0
    assert run("compare", tmp_path, "--out", tmp_path).exit_code == 0


def test_warmup(tmp_path):
    p = np.random.default_rng(0).beta(3, 9, 4000)
    np.save(path := tmp_path / "a.npy", np.append(np.full(50, 2.0), p))
    kept = run("compare", path, "--case", CASE)
    assert kept.exit_code == 3 and "--warmup" in kept.stdout
    assert run("compare", path, "--case", CASE, "--warmup", 50).exit_code == 0
