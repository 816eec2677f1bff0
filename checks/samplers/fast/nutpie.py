"""nutpie's NUTS, on the cached callback."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import nutpie
import pyarrow
from nutpie import _lib
from nutpie.sample import CompiledModel

from checks.core.draws import Draws
from checks.samplers.base import require_continuous
from checks.samplers.fast.native import callback_of, copy_address

if TYPE_CHECKING:
    from checks.samplers.target import Target

_STATISTICS = {
    "diverging": "diverging",
    "n_steps": "n_steps",
    "logp": "lp",
    "energy": "energy",
    "depth": "tree_depth",
    "step_size": "step_size",
}
"""The statistics that are kept, from nutpie's name to ArviZ's."""


@dataclass(frozen=True)
class _Compiled(CompiledModel):  # type: ignore[misc]
    """A stand-in for the result of `nutpie.compile_pymc_model`, made from a target."""

    target: Target

    @property
    def n_dim(self) -> int:
        return self.target.dim

    def _make_sampler(self, settings: Any, init_mean: Any, cores: int, *rest: Any) -> Any:
        dim, callback = self.n_dim, callback_of(self.target)
        data = callback.table.ctypes.data
        model = _lib.PyMcModel(
            _lib.LogpFunc(callback.address, data, callback),
            _lib.ExpandFunc(dim, dim, copy_address(), data, callback),
            _lib.PyVariable.new_variables(["x"], ["float64"], [(dim,)], {"i": dim}, {"x": ("i",)}),
            dim,
            {"i": dim},
            {},
            self.target.start,
            None,
        )
        return _lib.PySampler.from_pymc(settings, cores, model, *rest)


def sample(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
    """Run nutpie's NUTS on the target's compiled density, and return the draws after warm-up."""
    require_continuous(target)
    callback_of(target)  # Raised inside nutpie, a failure here would lose its message.
    trace = nutpie.sample(
        _Compiled(dims={}, target=target),
        draws=draws,
        tune=tune,
        chains=chains,
        seed=seed,
        cores=1,
        progress_bar=False,
        return_raw_trace=True,
    )
    positions, statistics = trace.get_arrow_trace()
    if min(chain.num_rows for chain in positions) < tune + draws:
        raise KeyboardInterrupt  # nutpie answers Ctrl-C by returning what it has.
    flat = [pyarrow.array(chain.column("x")).values.to_numpy() for chain in positions]
    x = np.reshape(flat, (chains, tune + draws, target.dim))[:, tune:]
    stats = {
        ours: np.stack([np.asarray(chain.column(name))[tune:] for chain in statistics])
        for name, ours in _STATISTICS.items()
    }
    # The callbacks and the trace are nutpie's internals: see that it read and wrote them as meant.
    if not np.allclose(stats["lp"][:, -1], [target.logp(last) for last in x[:, -1]]):
        raise RuntimeError("the log density that nutpie reports is not that of its draws")
    return Draws.with_stats(target.constrain(x), stats, "nutpie's NUTS, compiled once")
