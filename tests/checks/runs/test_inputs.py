"""What `--resume` holds a sampler to, beyond its code."""

import os
import subprocess
import sys
import time

import pytest

from checks.core.record import Snapshot
from checks.runs.digests import digest, state_of

JOB = """
import subprocess, numpy
from pathlib import Path
from checks.runs import inputs

Path("earlier.txt").read_text()
inputs.watch()
numpy.loadtxt("settings.txt")
subprocess.run("sh program.sh output.txt", shell=True, cwd="tools", check=True)
Path("tools/output.txt").read_text()
open("log.txt", "a").close()
files, snapshots = inputs.used()
print(*sorted(path.name for path in files if path.is_relative_to(Path.cwd())))
print(*sorted(os.path.relpath(one.of) for one in snapshots if one.kind == "folder"))
"""


@pytest.mark.slow
def test_what_a_job_reads_is_listed_and_what_it_writes_is_not(tmp_path):
    (tmp_path / "tools").mkdir()
    for name in ("earlier.txt", "settings.txt", "log.txt", "tools/output.txt"):
        (tmp_path / name).write_text("1")
    (tmp_path / "tools/program.sh").write_text('echo 2 > "$1"')
    (tmp_path / "job.py").write_text(f"import os\n{JOB}")
    done = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["job.py program.sh settings.txt", ". tools"], done.stderr


def test_a_file_made_during_the_run_can_be_resumed_from_but_code_edited_then_cannot(tmp_path):
    for name, steady in [("model.bin", True), ("kernel.py", False)]:
        (path := tmp_path / name).write_text("1")
        os.utime(path, (now := time.time() - 5, now))
        assert (digest(path, since=now - 5) == digest(path)) == steady


def test_a_folder_changes_with_its_older_files_and_not_with_the_runs_output(tmp_path):
    (helper := tmp_path / "helper.R").write_text("1")
    time.sleep(0.05)
    folder = Snapshot(kind="folder", of=str(tmp_path), before=time.time() - 0.025)
    first = state_of(folder)
    (tmp_path / "output.csv").write_text("1")
    assert state_of(folder) == first != ""
    helper.write_text("2")
    assert state_of(folder) != first


def test_only_the_environment_variables_that_a_file_names_count(tmp_path, monkeypatch):
    (tmp_path / "run.sh").write_text("echo $STEP_SIZE")
    source = Snapshot(kind="environment", of=str(tmp_path / "run.sh"))
    first = state_of(source)
    monkeypatch.setenv("ANOTHER", "1")
    assert state_of(source) == first
    monkeypatch.setenv("STEP_SIZE", "1")
    assert state_of(source) != first
