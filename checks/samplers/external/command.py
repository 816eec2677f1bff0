"""Any program as a sampler, given as a command line with placeholders."""

import hashlib
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from checks.samplers.base import NotApplicable
from checks.samplers.external.base import Call, Output, ProgramSampler
from checks.samplers.external.process import require_success, run_program, with_output
from checks.samplers.external.reading import draw_files
from checks.samplers.options import advice, require_known

PLACEHOLDERS = ("case", "data", "draws", "tune", "chains", "seed", "out")
DECLINED = 77
"""The exit code of a program that does not take the case, as in Automake's tests."""
_PLACEHOLDER = re.compile(rf"\{{({'|'.join(PLACEHOLDERS)})\}}")
_BRACED_ARGUMENT = re.compile(r"(?:[\w-]+=)?\{(\w+)\}")
"""A word that is meant as a placeholder. Braces elsewhere, as in a line of code, are left alone."""


class Command(ProgramSampler):
    """A command line. It is split into words once and no shell runs, so each value stays text.

    `var` maps names in the program's draws to the case's, as in `compare`.
    """

    def __init__(self, line: str = "", var: Mapping[str, str] = {}, **options: Any) -> None:
        require_known("command", options, ["var"])
        if not isinstance(line, str) or not line.strip():
            raise ValueError('command needs a line to run, as in command("./mine {data} {out}")')
        if not isinstance(var, Mapping) or not all(type(n) is str for n in (*var, *var.values())):
            raise ValueError(f'var must map names to names, as in {{"theta": "p"}}, not {var!r}')
        try:
            self._words = shlex.split(line)
        except ValueError as error:
            raise ValueError(f"cannot split the command {line!r} into words: {error}") from None
        for match in filter(None, map(_BRACED_ARGUMENT.fullmatch, self._words)):
            if match[1] not in PLACEHOLDERS:
                choices = advice(match[1], PLACEHOLDERS)
                raise ValueError(f"command has no placeholder {{{match[1]}}}. {choices}.")
        self.name, self.renames = self._words[0], var
        if not _PLACEHOLDER.search(self.name) and not shutil.which(self.name):
            raise ValueError(
                f"the program {self.name} is not found or not executable: install it, "
                "or give its path"
            )

    def version(self) -> str:
        """Return a digest of the program and its script, the first file that it is given."""
        scripts = [word for word in self._words[1:] if Path(word).is_file()]
        digest = hashlib.sha256()
        for path in filter(None, [shutil.which(self.name), *scripts[:1]]):
            with open(path, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{digest.hexdigest()[:12]}"

    def run(self, call: Call) -> Output:
        (out := call.folder / "out").mkdir()
        values = vars(call) | {"case": call.case.id, "data": call.folder / "data.json", "out": out}
        words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), w) for w in self._words]
        # A program that is told of no folder prints its draws.
        printed = None if any("{out}" in word for word in self._words) else out / "printed.csv"
        code = run_program(words, call.folder, stdout=printed)
        if code == DECLINED:
            raise NotApplicable(with_output(f"{self.name} does not take this case", call.folder))
        require_success(self.name, code, call.folder)
        return Output([file for file in draw_files(out) if file.stat().st_size], self.name)
