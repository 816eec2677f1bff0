"""A baseline that a release wrote without codes still forgives what it forgave. Never edit it."""

import shutil
from pathlib import Path

import pytest

import checks
from checks.report.diff import diff

SAVED = Path(__file__).with_name("baseline-2.json")
FILE = Path(__file__).parents[2] / "support" / "known_failures.py"


@pytest.mark.slow
def test_a_baseline_of_format_2_forgives_each_known_failure_and_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new = checks.Record.load(SAVED), checks.run(Path(shutil.copy(FILE, tmp_path)).name)
    difference = diff(old, new)
    assert difference.regressions == [] and len(difference.of_kind("known")) == len(old.cases)

    # Each failure under the name of the next one with its verdict is another failure.
    for verdict in ("formula_mismatch", "disagree", "error"):
        alike = [case for case in new.cases if case.verdict == verdict]
        for case, other in zip(alike, [*alike[1:], alike[0]], strict=True):
            swapped = other.model_copy(update={"id": case.id, "sampler": case.sampler})
            changes = diff(old, new.model_copy(update={"cases": [swapped]})).regressions
            assert case.id in [change.id for change in changes]
