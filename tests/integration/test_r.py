"""The manual's sampler in R, run as written, and then with the slip that the manual describes."""

import pytest
from external_programs import activate, follow_manual

import checks


@pytest.mark.slow
def test_the_worked_example(tmp_path, monkeypatch):
    def verdicts(result, code):
        assert result.returncode == code, result.stdout + result.stderr
        record = checks.Record.load(tmp_path / "reports" / "latest" / "record.json")
        return [case.verdict for case in record.cases]

    activate(monkeypatch, "r", "r-base")
    assert verdicts(follow_manual("Any program", tmp_path), 0) == [*["agree"] * 3, "not_applicable"]
    slips = {f"prior_{name} *": f"(prior_{name} - 1) *" for name in ("alpha", "beta")}
    assert (
        verdicts(follow_manual("Any program", tmp_path, slips), 1)[:2] == ["sampler_mismatch"] * 2
    )
