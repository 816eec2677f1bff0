"""JAGS, through its `jags` command, on the programs that the built-in cases have."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any

import numpy as np

from checks.core.portable import portable_name, r_dump
from checks.samplers.base import NotApplicable
from checks.samplers.external.base import Call, Output, ProgramSampler
from checks.samplers.external.process import require_success, run_program
from checks.samplers.options import choice, require_known


class Jags(ProgramSampler):
    """JAGS with extra `modules` loaded, the sampler factories in `off` turned off, and thinning."""

    name = "JAGS"

    def __init__(
        self, modules: Sequence[str] = (), off: Sequence[str] = (), thin: int = 1, **options: Any
    ) -> None:
        require_known("jags", options, ["modules", "off", "thin"])
        if not shutil.which("jags"):
            raise ValueError(
                "JAGS is not installed: run conda install -c conda-forge jags, or apt install jags"
            )
        if type(thin) is not int or thin < 1:
            raise ValueError(f"thin must be a whole number from 1, not {thin!r}")
        self._thin, self._setup = thin, []
        for module in _names("modules", modules):
            if f"module: {module}: ok" not in _answer_to([f"load {module}"]):
                raise ValueError(f"JAGS cannot load a module {module!r}: try glm, mix or lecuyer")
            self._setup.append(f"load {module}")
        for given in _names("off", off):
            listing = _answer_to([*self._setup, "list factories, type(sampler)"])
            factory = choice("JAGS", "sampler factory", given, re.findall(r"\w+::[\w-]+", listing))
            self._setup.append(f'set factory "{factory}" off, type(sampler)')

    def version(self) -> str:
        return "".join(re.findall(r"JAGS (\d\S*)", _answer_to([]))[:1])

    def run(self, call: Call) -> Output:
        folder = call.folder
        shutil.copy(call.model_in("jags"), folder / "model.bug")
        script = [*self._setup, 'model in "model.bug"', 'data in "data.R"']
        script.append(f"compile, nchains({call.chains})")
        seeds = np.random.default_rng(call.seed).choice(2**31, call.chains, replace=False)
        for chain, seed in enumerate(seeds, start=1):
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {seed}\n'
            (folder / f"{chain}.R").write_text(generator + r_dump(call.case.jags_start))
            script.append(f'parameters in "{chain}.R", chain({chain})')
        # With no adaptive sampler in the model, `adapt` takes no step, so a burn-in follows it.
        script += ["initialize", 'samplers to "samplers.txt"']
        script += [f"adapt {call.tune}", f"update {call.tune}"]
        script += [
            f"monitor {name}, thin({self._thin})" for name in map(portable_name, call.variables)
        ]
        script += [f"update {call.draws * self._thin}", "coda *"]
        (folder / "script.cmd").write_text("\n".join(script) + "\n")
        require_success(self.name, run_program(["jags", "script.cmd"], folder, cwd=folder), folder)
        kernels = dict.fromkeys(re.findall(r"\w+::[\w-]+", (folder / "samplers.txt").read_text()))
        if not kernels:
            raise NotApplicable("with no data JAGS draws from the prior, and runs no sampler")
        return Output(list(folder.glob("CODAindex.txt")), f"JAGS's {', '.join(kernels)}")


def _names(option: str, given: Any) -> list[str]:
    """Return an option's names as a list. They go into a script, so each must be one word."""
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) and re.fullmatch(r"[\w:-]+", name) for name in names):
        raise ValueError(f"{option} must be a list of names, not {given!r}")
    return names


def _answer_to(lines: Sequence[str]) -> str:
    script = "\n".join([*lines, "exit\n"])
    return subprocess.run(["jags"], input=script, capture_output=True, text=True).stdout
