"""A program that is given as a command line gets all that a Python sampler gets."""

import json
import shlex
import sys

import pymc as pm
import pytest
from cases import examined
from external_programs import beta_command

import checks
import closed_form as cf
from checks import catalogue
from checks.core.policy import Policy
from checks.samplers import name_of, validate, version_of

CASE = catalogue.find("beta_binomial/example-1")

pytestmark = pytest.mark.slow


def codes(result):
    return [(found.code, found.cause) for found in result.findings]


def test_a_right_program_is_run_for_longer_until_it_reaches_the_resolution():
    result = examined(CASE, beta_command(), Policy().at(0.02))
    first, *_, last = result.sampling.fits
    assert result.verdict == "agree" and first.reached > 0.02 >= last.reached
    assert result.sampling.gradients == 3 * last.chains * last.draws


def test_a_biased_program_is_convicted_after_two_retests():
    result = examined(CASE, beta_command("--widen=1.1"))
    assert codes(result) == [("sampler-biased", "scale")] and len(result.sampling.fits) == 3


@pytest.mark.parametrize(
    "sampler",
    [
        beta_command(without=["out"]),
        beta_command(without=["draws", "chains", "seed"]),
        beta_command("--name=theta", options=', var={"theta": "p", "s": "sigma"}'),
        beta_command("--digits=4"),
    ],
    ids=["prints its draws", "takes no sizes", "has its own names", "prints few digits"],
)
def test_other_ways_of_writing_agree(sampler):
    examined(CASE, sampler).assert_agrees()


@pytest.mark.parametrize(
    ("option", "code", "cause"),
    [
        ("--fault=3", "program-failed", "exit code 3"),
        ("--fault=0", "program-failed", "no draws"),
        ("--name=theta", "program-failed", "unreadable draws"),
        ("--fault=77", "not-applicable", ""),
    ],
)
def test_a_program_that_gives_no_draws_is_quoted(option, code, cause):
    result = examined(CASE, beta_command(option))
    assert codes(result) == [(code, cause)]
    assert result.reason.endswith("last words") and len(result.reason) < 1500


def test_too_few_digits_convict_no_sampler():
    narrow = catalogue.find("beta_binomial/example-5")
    assert codes(examined(narrow, beta_command("--digits=2"))) == [("draws-rounded", "")]


def test_the_same_draws_are_no_retest():
    result = examined(CASE, beta_command("--widen=1.1", without=["draws", "seed"]))
    assert codes(result) == [("seed-ignored", "")]


def test_no_shell_runs_and_a_users_model_gives_its_data(tmp_path):
    (script := tmp_path / "my {sampler}.py").write_text(
        "import json, sys\n"
        "json.dump([sys.argv[2:], json.load(open(sys.argv[1]))], open(sys.argv[0] + '.json', 'w'))"
    )
    with pm.Model("$(echo a b) {seed}") as model:
        pm.Binomial("y", 10, p := pm.Beta("p", 1, 1), observed=[3])
    line = shlex.join([sys.executable, str(script), "{data}", "{case}", "*", ";", "$HOME", "{out}"])
    checks.verify(model, {p.name: cf.Beta(4, 8)}, sampler=f"command({line!r})")
    words, data = json.loads(script.with_suffix(".py.json").read_text())
    assert words[:-1] == [model.name, "*", ";", "$HOME"] and data[f"{model.name}::y"] == [3]


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        ("command", "needs a line"),
        ("command(3)", "needs a line"),
        ("command(./mine)", "one line in quotes"),
        ('command("no-such-program {out}")', "no-such-program is not found"),
        ('command("sh \'unclosed")', "cannot split"),
        ('command("sh --n={drws}")', "Did you mean draws"),
        ('command("sh", var=["p"])', "var must map"),
        ('command("sh", shell=True)', "no option 'shell'"),
    ],
)
def test_a_wrong_command_is_refused_before_any_case_runs(sampler, words):
    with pytest.raises(ValueError, match=words):
        validate(sampler)


def test_the_version_follows_the_script_and_the_name_does_not(tmp_path):
    (script := tmp_path / "mine.sh").write_text("one")
    sampler = f'command( "sh {script}", draws=50)'
    before = version_of(sampler)
    script.write_text("two")
    assert version_of(sampler) != before
    assert name_of(name_of(sampler)) == f"command('sh {script}', draws=50)"


@pytest.mark.parametrize("sampler", ["jags", "stan"])
def test_a_missing_program_gets_one_line_on_installing_it(sampler, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(ValueError, match=r"^[^\n]*conda install[^\n]*$"):
        version_of(sampler)
