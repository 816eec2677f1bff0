"""Real JAGS, on the programs that the built-in cases have."""

import re
from copy import replace

import pytest
from cases import examined
from external_programs import target_of

import checks
from checks import catalogue
from checks.catalogue.entry import Standalone
from checks.samplers import NotApplicable, resolve, validate, version_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("jags"),
    pytest.mark.usefixtures("cmdstan_and_jags"),
]


def test_the_suite_agrees_with_a_kernel_running_on_every_target():
    record = checks.run(suite="samplers", samplers=["jags"], workers=1, keep_draws=False)
    agreeing = [case for case in record.cases if case.verdict == "agree"]
    assert record.exit_code == 0 and len(agreeing) == len(record.cases) and record.pooled
    assert all("::" in case.route for case in agreeing)
    assert re.fullmatch(r"\d+\.\d+\.\d+", version_of("jags"))


def test_every_case_runs_unless_jags_cannot_state_it():
    declined = []
    for entry in catalogue.select():
        try:
            resolve("jags")(target_of(entry), draws=10, tune=10, chains=1, seed=0)
        except NotApplicable:
            declined.append(entry.id)
    assert len(declined) == 6, declined


@pytest.mark.parametrize(
    ("case", "sampler", "kernel"),
    [
        ("shapes/skewed", 'jags(off=["bugs::conjugate"], thin=2)', "base::RealSlicer"),
        ("linear_regression_known_variance/cement", 'jags(modules=["glm"])', "glm::"),
        ("beta_binomial/jeffreys", "jags", "bugs::"),
    ],
)
def test_options_choose_the_kernel(case, sampler, kernel):
    result = examined(catalogue.find(case), sampler)
    assert result.verdict == "agree" and kernel in result.route


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        ('jags(modules=["gml"])', "cannot load a module 'gml'"),
        ('jags(modules=["glm mix"])', "list of names"),
        ('jags(off=["base::Slise"])', "Did you mean base::Slice"),
        ("jags(thin=0)", "whole number"),
        ("jags(module=[])", "Did you mean modules"),
    ],
)
def test_a_wrong_option_is_refused(sampler, words):
    with pytest.raises(ValueError, match=words):
        validate(sampler)


@pytest.mark.parametrize(
    ("shape", "code"), [("shape + 0.3", "sampler-biased"), ("-", "program-failed")]
)
def test_a_changed_program_does_not_agree(shape, code, monkeypatch, tmp_path):
    case = (entry := catalogue.find("shapes/skewed")).portable()
    text = case.programs["jags"].read_text().replace("shape", shape)
    (changed := tmp_path / "changed.bug").write_text(text)
    monkeypatch.setattr(Standalone, "portable", lambda _: replace(case, programs={"jags": changed}))
    assert [found.code for found in examined(entry, "jags").findings] == [code]
