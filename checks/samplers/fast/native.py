"""A model's log density and gradient as a C callback, compiled once and kept between runs.

`nutpie.compile_pymc_model` builds the same callback, but again in every process, which costs a
hundred times more than the sampling. Here the data stay outside the compiled code, so one
compilation serves every data set, and the machine code is cached.
"""

import ctypes
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache as once
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import types
from numba.core.ccallback import _CFuncCompiler  # type: ignore[attr-defined]
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from pytensor.compile import SharedVariable
from pytensor.graph import clone_replace, graph_replace, rewrite_graph
from pytensor.graph.traversal import toposort

from checks.core.arrays import Array
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified
from checks.model.density import Density
from checks.model.flat import flat_gradient, interpreted, plain_logp
from checks.model.space import Space
from checks.samplers.fast import cache
from checks.samplers.fast.patches import patched_numba, patched_pytensor
from checks.samplers.fast.self_check import require_pymc_density

if TYPE_CHECKING:
    from checks.samplers.target import Target

_DOUBLES = types.CPointer(types.double)
# nutpie's callbacks. Both return 0 on success; a positive code is a divergence, not a failure.
LOGP = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.CPointer(types.voidptr))
_EXPAND = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)
_LOGP_C = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)

_SOURCE = """
def callback(dim, x, gradient, logp, data):
    sizes = carray(data[0], {count}, np.int64)
    try:
        value, slope = inner(carray(x, {dim}), {arrays})
    except Exception:
        return 1
    logp[0] = value.item()
    code = 0 if np.isfinite(logp[0]) else 4
    for i in range(len(slope)):
        gradient[i] = slope[i]
        if not np.isfinite(slope[i]):
            code = 3
    return code
"""


@dataclass(frozen=True)
class Callback:
    """Machine code, with the data that it reads."""

    address: int
    table: Array
    """The address of the arrays' sizes, and then that of each array."""
    owners: tuple[Any, ...]
    """References that keep alive all that the addresses point to."""

    def function(self, dim: int) -> Callable[[Array], tuple[float, Array]]:
        """Return the callback as a Python function of one unconstrained point."""
        call = _LOGP_C(self.address)
        point, gradient, logp = np.empty(dim), np.full(dim, np.nan), np.empty(1)
        addresses = [array.ctypes.data for array in (point, gradient, logp, self.table)]

        def logp_and_grad(x: Array, _keep: Callback = self) -> tuple[float, Array]:
            point[:] = x
            if call(dim, *addresses) == 1:
                return -np.inf, np.full(dim, np.nan)
            return float(logp[0]), gradient.copy()

        return logp_and_grad


class Native:
    """The compiled log density of a model in its unconstrained space, Jacobians included.

    Raises if that does not agree with PyMC's own graph. Code is cached only once it has agreed.
    """

    def __init__(self, density: Density, with_gradient: bool) -> None:
        space = density.space
        values, whole = plain_logp(space)
        data = _data_only(whole, values)
        slots = [variable.type() for variable in data]
        self._data = GraphInterpreter([], simplified(data))
        self._dtypes = [slot.dtype for slot in slots]
        (logp,) = clone_replace([whole], dict(zip(data, slots, strict=True)))
        key = cache.graph_key([*values, *slots], [logp])
        key = key and key + repr((space.free_shapes, with_gradient)).encode()
        cached = key and cache.load(key)
        self._code = cached or _compile(LOGP, _callback(space, logp, values, slots, with_gradient))
        reference = interpreted(space, values, whole, with_gradient and not cached)
        require_pymc_density(density, self.bind().function(space.dim), reference)
        if key and not cached:
            cache.save(key, self._code)

    def bind(self) -> Callback:
        """Return the callback for the data that the model holds now."""
        arrays = [
            np.array(values, dtype=dtype, order="C")
            for values, dtype in zip(self._data(), self._dtypes, strict=True)
        ]
        sizes = np.array([size for array in arrays for size in array.shape], dtype=np.int64)
        table = np.array([array.ctypes.data for array in [sizes, *arrays]], dtype=np.uintp)
        return Callback(_address(self._code), table, (self._code, sizes, *arrays))


def callback_of(target: Target, with_gradient: bool = True) -> Callback:
    """Return the target's density as machine code. With no gradient it compiles sooner."""
    key = Native, with_gradient
    return target.once_for_data(
        key, lambda: target.once(key, lambda: Native(target.density, with_gradient)).bind()
    )


@once
def copy_address() -> int:
    """Return the address of nutpie's second callback, which only copies out the point."""

    def copy(dim: int, size: int, point: Any, out: Any, data: Any) -> int:
        for i in range(dim):
            out[i] = point[i]
        return 0

    return address_of(b"copy", _EXPAND, lambda: copy)


def address_of(key: bytes, signature: Any, source: Callable[[], Any]) -> int:
    """Compile a function, cache it, and return its address. `key` must change when it does."""
    if not (code := cache.load(key)):
        cache.save(key, code := _compile(signature, source()))
    return int(_address(code))


def _data_only(logp: Any, parameters: Sequence[Any]) -> list[Any]:
    """Return the largest subgraphs that read data but no parameter, to be computed only once."""
    varying, from_data = set(parameters), set()
    frontier: dict[Any, None] = {}
    for node in toposort([logp]):
        reads = [v for v in node.inputs if v in from_data or isinstance(v, SharedVariable)]
        tensors = all(isinstance(out, pt.TensorVariable) for out in node.outputs)
        if varying.intersection(node.inputs) or (reads and not tensors):
            varying.update(node.outputs)
            frontier |= dict.fromkeys(reads)
        elif reads:
            from_data.update(node.outputs)
    return list(frontier)


def _callback(
    space: Space, logp: Any, values: list[Any], slots: Sequence[Any], with_gradient: bool
) -> Any:
    """Return the C callback as a Python function that Numba can compile."""
    # As nutpie does: the gradient is taken after the rewrites that keep tails finite.
    logp = rewrite_graph(logp, include=["canonicalize", "stabilize"])
    point = pt.tensor("point", shape=(space.dim,), dtype="float64")
    parts = {
        value: part.astype(value.dtype)
        for value, part in zip(values, space.unpack(point), strict=True)
    }
    gradient = flat_gradient(space, values, logp) if with_gradient else point[:0]
    outputs = graph_replace([logp, gradient], parts, strict=False)
    with patched_pytensor():
        function = pytensor.function(
            [point, *slots],
            [output.astype("float64") for output in outputs],
            mode=pytensor.compile.get_mode("NUMBA").including(
                "local_check_parameter_to_ninf_switch"
            ),
            on_unused_input="ignore",
        )
    arrays, count = [], 0
    for place, slot in enumerate(slots, start=1):
        shape = "".join(f"sizes[{count + axis}], " for axis in range(slot.ndim))
        dtype = "bool_" if slot.dtype == "bool" else slot.dtype
        arrays.append(f"carray(data[{place}], ({shape}), np.{dtype})")
        count += slot.ndim
    # Compiled by itself, the whole graph would be optimised and turned into machine code twice.
    inner = numba.njit(function.vm.jit_fn.py_func, inline="always")
    scope = {"carray": numba.carray, "np": np, "inner": inner, "__name__": __name__}
    exec(_SOURCE.format(count=count, dim=space.dim, arrays=", ".join(arrays)), scope)
    return scope["callback"]


def _compile(signature: Any, function: Any) -> Any:
    with patched_numba(), warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        compiler = _CFuncCompiler(function, cpu_target, {}, {}, numba.core.compiler.Compiler)
        code = compiler.compile(signature.args, signature.return_type)
        _address(code)  # The last passes wait for this.
    return code


@global_compiler_lock  # type: ignore[untyped-decorator]
def _address(code: Any) -> int:
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_cfunc_wrapper_name))
