"""What `--resume` holds a sampler to, beyond its code."""

import os
import subprocess
import sys
import time

from checks.runs import modules

JOB = """
import subprocess, numpy
from pathlib import Path
from checks.runs import modules

Path("earlier.txt").read_text()
modules.watch()
numpy.loadtxt("settings.txt")
subprocess.run(["sh", "program.sh", "output.txt"], cwd="tools", check=True)
Path("tools/output.txt").read_text()
open("log.txt", "a").close()
print(*sorted(path.name for path in modules.loaded() if path.is_relative_to(Path.cwd())))
"""


def test_the_files_that_a_job_reads_are_listed_and_those_that_it_writes_are_not(tmp_path):
    (tmp_path / "tools").mkdir()
    for name in ("earlier.txt", "settings.txt", "log.txt", "tools/output.txt"):
        (tmp_path / name).write_text("1")
    (tmp_path / "tools/program.sh").write_text('echo 2 > "$1"')
    done = subprocess.run([sys.executable, "-c", JOB], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["program.sh", "settings.txt"], done.stderr


def test_a_file_made_during_the_run_can_be_resumed_from_but_code_edited_then_cannot(tmp_path):
    for name, steady in [("model.bin", True), ("kernel.py", False)]:
        (path := tmp_path / name).write_text("1")
        os.utime(path, (now := time.time() - 5, now))
        assert (modules.digest(path, since=now - 5) == modules.digest(path)) == steady
