"""Helpers for the tests that run other programs: CmdStan, JAGS, R, and a sampler of our own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from checks.model.variables import density_of
from checks.samplers.target import Target

_MANUAL = Path(__file__).parents[2] / "docs" / "other-languages.md"
_DISPATCH = """
stan::model::model_base& new_model(stan::io::var_context& data, unsigned seed, std::ostream* out) {
  const std::string name = std::getenv("STAN_PROGRAM");
  %s
  throw std::invalid_argument(name);
}
stan::math::profile_map& get_stan_profile_data() {
  static stan::math::profile_map profiles;
  return profiles;
}
"""


def activate(patch, name, *packages):
    """Put packages on the PATH, with their variables set. They are installed once, and kept."""
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba, which installs {' and '.join(packages)}, is not on the PATH")
    prefix = user_cache_path("closed-form-tests", ensure_exists=True) / name
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
            create += ["--override-channels", "--channel", "conda-forge", *packages]
            result = subprocess.run(create, capture_output=True, text=True, timeout=1800)
            if result.returncode:
                pytest.skip(f"conda-forge did not supply {packages}: {result.stderr[-500:]}")
            (prefix / "installed").touch()
    dump = "import json, os; print(json.dumps(dict(os.environ)))"
    command = ["micromamba", "run", "--prefix", prefix, sys.executable, "-c", dump]
    for variable, value in json.loads(subprocess.check_output(command)).items():
        if variable != "PYTEST_CURRENT_TEST":
            patch.setenv(variable, value)
    patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def target_of(entry):
    problem = entry.problem()
    return Target(density_of(problem.model), problem.portable)


def shell(script, folder):
    command = ["bash", "-ec", script]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1200)


def follow_manual(heading, folder, edits=None):
    """Save a section's files under the names in their first lines, and run its commands."""
    section = _MANUAL.read_text("utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    for old, new in (edits or {}).items():
        section = section.replace(old, new)
    commands = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S):
        if language == "sh":
            commands += code
        else:
            (folder / re.search(r"\w+\.\w+", code)[0]).write_text(code)
    return shell(commands, folder)


def compile_together(programs, folder, optimisation=0):
    """Return a script for each Stan program that stands for its executable.

    They share one executable, so Stan's headers are compiled once and not for each.
    """
    cmdstan, source, choices = Path(os.environ["CMDSTAN"]), "", ""
    for program in programs:
        command = [cmdstan / "bin" / "stanc", program, "--o", folder / "one.hpp"]
        subprocess.run(command, check=True)
        source += (folder / "one.hpp").read_text().partition("using stan_model")[0]
        model = f"{program.stem}_model_namespace::{program.stem}_model"
        choices += f'if (name == "{program.stem}") return *new {model}(data, seed, out);\n'
    (folder / "all.hpp").write_text(source + _DISPATCH % choices)
    flags = f"CXXFLAGS_PROGRAM=-O{optimisation} -w"
    make = ["make", "-C", cmdstan, flags, folder / "all.o", folder / "all"]
    subprocess.run(make, check=True, capture_output=True)
    for program in programs:
        script = f'#!/bin/sh\nSTAN_PROGRAM={program.stem} exec "{folder / "all"}" "$@"\n'
        (folder / program.stem).write_text(script)
        (folder / program.stem).chmod(0o755)
    return {program: folder / program.stem for program in programs}


def beta_command(*extra, without=(), options=""):
    """Return the text of a `command` sampler that runs beta_program.py."""
    names = [name for name in ("data", "draws", "chains", "seed", "out") if name not in without]
    words = [sys.executable, "-S", str(Path(__file__).with_name("beta_program.py")), *extra]
    line = shlex.join(words) + "".join(f" --{name}={{{name}}}" for name in names)
    return f"command({line!r}{options})"
