"""A command in a whole run: pooling, a timeout, and a loss of speed."""

import pytest
from external_programs import beta_command

import checks

pytestmark = pytest.mark.slow


def test_a_bias_too_small_for_any_case_is_found_by_pooling():
    record = checks.run("beta_binomial", samplers=[beta_command("--widen=1.018")], workers=1)
    assert record.biases and record.exit_code == 1
    assert sum(case.verdict == "agree" for case in record.cases) > len(record.cases) / 2


def test_a_program_that_hangs_is_quoted():
    sampler = beta_command("--fault=hang")
    record = checks.run("normals/1d", samplers=[sampler], timeout=25)
    assert record.exit_code == 3 and "last words" in record.cases[0].reason


def test_a_slower_commit_fails_on_request(tmp_path, monkeypatch):
    def run(burn, **options):
        monkeypatch.setenv("BURN", str(burn))
        return checks.run("beta_binomial/example-1", samplers=[beta_command()], **options)

    first = run(0.2, out=tmp_path)
    assert list(first.sampler_versions) == first.settings.samplers
    slower = run(1, baseline=tmp_path / "record.json", fail_on_slower=True)
    assert slower.exit_code == 1 and slower.cases[0].verdict == "agree"
