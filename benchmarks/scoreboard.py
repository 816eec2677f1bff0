"""The table of docs/scoreboard.md: each kernel's chains on an easy target, and its step test.

python benchmarks/scoreboard.py                every row that is not in the cache, then the table
python benchmarks/scoreboard.py --only mhmc    the rows whose sampler contains this text
python benchmarks/scoreboard.py --seconds 300  start no row after this time; run again to go on
python benchmarks/scoreboard.py --write        also put the table into docs/scoreboard.md

A row is kept, by its library's version, in scoreboard.jsonl in the cache folder. `--fresh` reruns.
The rows of Stan and JAGS need those programs: see docs/other-languages.md.
"""

import argparse
import json
import multiprocessing
import re
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scoreboard_rows import ROWS, Row

import checks
from checks import catalogue
from checks.core.policy import Policy
from checks.core.progress import listener
from checks.samplers.cache_folder import folder
from checks.samplers.registry import adapter, parse, resolve

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "support"))

_STEP_RESOLUTION = 0.02
"""The resolution of the step tests on JAX. The others run in Python, at the step test's default."""
_NO_STEP_TEST = ("DEMetropolis", "DEMetropolisZ", "SA", "AIES", "ESS", "orbital_hmc", "sequential")
"""The state of these is more than a position, and an exact draw does not give the rest."""
_BATCH = 2000


def step_of(row: Row, model: Any) -> Any:
    """Return one step of a row's kernel, as `verify_step` takes it, or None if it has none."""
    name, options = parse(row.sampler)
    options.pop("tune", None)
    if any(value in _NO_STEP_TEST for value in options.values()):
        return None
    if name == "pymc" and "step" in options:
        sample = adapter(name, **options)
        return partial(sample.step, vars=model.free_RVs, **sample.step_options)
    if name == "emcee":
        # With a matrix `cov` the walkers share one proposal, and the test needs independent rows.
        return None if np.ndim(options.get("cov")) == 2 else emcee_step(adapter(name, **options))
    if name == "numpyro":
        return jax_step(lambda target: adapter(name, **options).chain(target, 0))
    if name == "blackjax" and hasattr(sampler := adapter(name, **options), "chain"):
        return jax_step(partial(untuned_blackjax, sampler))
    if name.startswith("glue:") and hasattr(sampler := resolve(name), "chain"):
        # A subsample or a momentum is part of the state of these.
        whole = name in ("glue:hmcecs", "glue:stochastic_gradient")
        return None if whole else jax_step(partial(sampler.chain, **options))
    return None


def emcee_step(sampler: Any) -> checks.VectorStep:
    import emcee

    def kernel(target: checks.Target, x: Any, rng: np.random.Generator) -> Any:
        for walkers in np.array_split(x, max(1, len(x) // 32)):
            moves = sampler.moves(target.dim)
            ensemble = emcee.EnsembleSampler(*walkers.shape, target.logp, moves=moves)
            random = np.random.RandomState(rng.integers(2**31)).get_state()
            walkers[:] = ensemble.run_mcmc(emcee.State(walkers, random_state=random), 1).coords
        return x

    return checks.VectorStep(kernel, rows=True)


def untuned_blackjax(sampler: Any, target: checks.Target) -> tuple[Any, Any]:
    """Return the chain as if its warm-up had found a step size of 1.2 and unit masses."""
    init, step = sampler.chain(target.jax_logp)
    tuned = {"step_size": 1.2, "inverse_mass_matrix": np.ones(target.dim)}
    return lambda key, x: init(key, x, np.zeros(target.dim), tuned), step


def jax_step(chain: Callable[[checks.Target], tuple[Any, Any]]) -> checks.VectorStep:
    import jax

    def compiled(target: checks.Target) -> Any:
        init, step = chain(target)
        return jax.jit(jax.vmap(lambda key, x: step(init(key, x))[1][0]))

    def apply(target: checks.Target, x: Any, rng: np.random.Generator) -> Any:
        run = target.once(compiled, partial(compiled, target))
        rows = np.resize(x, (-(-len(x) // _BATCH), _BATCH, target.dim))  # One shape to compile.
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), rows.shape[:2])
        return np.concatenate(list(map(run, keys, rows, strict=True)))[: len(x)]

    return checks.VectorStep(apply, rows=True)


def measure(row: Row, deadline: float) -> dict[str, Any] | None:
    from cases import examined

    if time.time() > deadline:
        return None
    listener.set(lambda *_: None)
    started, entry = time.process_time(), catalogue.find(row.target)
    chains = examined(entry, row.sampler, Policy().at(row.resolution))
    model, stepped = entry.problem().model, None
    if step := step_of(row, model):
        fine = _STEP_RESOLUTION if row.library in ("numpyro", "blackjax") else None
        stepped = checks.verify_step(
            model, step, posterior=entry.posterior(), resolution=fine, progress=False
        )
    sampling = chains.sampling if chains.verdict == "agree" else None
    return {
        "key": row.key,
        "chains": str(chains.verdict),
        "reached": sampling and sampling.fits[-1].reached,
        "ess_per_gradient": sampling and sampling.ess_per_gradient,
        "step": "" if stepped is None else str(stepped.verdict),
        "reasons": [chains.reason, "" if stepped is None else stepped.reason],
        "seconds": round(time.process_time() - started, 1),
    }


def table(rows: list[Row], kept: dict[str, Any]) -> str:
    lines = [
        "| Library | `--sampler` | Target | Chains | Resolution | ESS a gradient | Step test |",
        "|---|---|---|---|---|---|---|",
    ]
    for row in rows:
        found = kept.get(row.key, {"chains": "not run"})
        fault = "**biased**" if row.confirmed else "unconfirmed mismatch"
        wrong = "approximate" if row.approximate else fault
        chains, step = (
            found.get(test, "").replace("sampler_mismatch", wrong) for test in ("chains", "step")
        )
        figures = (
            f"{x:.2g}" if (x := found.get(k)) else "" for k in ("reached", "ess_per_gradient")
        )
        library = f"{row.library} {row.version}"
        lines.append(
            f"| {' | '.join([library, f'`{row.sampler}`', row.target, chains, *figures, step])} |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--seconds", type=float, default=np.inf)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--fresh", action="store_true")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    rows = [row for row in ROWS if any(text in row.sampler for text in arguments.only)]
    cache = folder() / "scoreboard.jsonl"
    cache.parent.mkdir(parents=True, exist_ok=True)
    lines = cache.read_text("utf-8").splitlines() if cache.exists() else []
    kept = {found["key"]: found for found in map(json.loads, lines)}
    todo = [row for row in rows if arguments.fresh or row.key not in kept]
    deadline = time.time() + arguments.seconds
    with ProcessPoolExecutor(arguments.workers, multiprocessing.get_context("spawn")) as pool:
        for future in as_completed([pool.submit(measure, row, deadline) for row in todo]):
            if error := future.exception():  # The other rows go on, and this one is "not run".
                traceback.print_exception(error)
            elif found := future.result():
                kept[found["key"]] = found
                with cache.open("a", encoding="utf-8") as file:
                    print(json.dumps(found), file=file)
                print(*found.values(), file=sys.stderr, flush=True)
    print(table(rows, kept))
    if arguments.write:
        page = ROOT / "docs" / "scoreboard.md"
        old = re.compile(r"^\| Library \| `--sampler`.*?(?=\n\n|\n\Z)", re.MULTILINE | re.DOTALL)
        page.write_text(old.sub(lambda _: table(ROWS, kept), page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
