"""The set in which a free variable lies, from its distribution and its transform."""

from typing import Any

from checks.model.transforms import default_transform
from checks.symbolic.densities import SCALAR, Support
from checks.symbolic.scalar_ops import op_name

_SUPPORTS: dict[str | None, Support] = {
    None: "real",
    "interval": "real",
    "log": "positive",
    "logodds": "unit",
    "simplex": "simplex",
    "circular": "circle",
}
"""The support that each of PyMC's default transforms stands for."""


def is_default(transform: Any, rv: Any) -> bool:
    """Return whether a variable's transform is the one that its distribution gives it."""
    default = default_transform(rv)
    own, usual = (
        getattr(getattr(t, "args_fn", None), "__code__", None) for t in (transform, default)
    )
    return transform is None or (type(transform) is type(default) and own is usual)


def support_of(rv: Any, transform: Any) -> Support:
    """Return the set that a free variable lies in, before any bounds that its density states."""
    kind = op_name(rv)
    support = _SUPPORTS.get(getattr(default_transform(rv), "name", None), "other")
    if kind in SCALAR:
        support = SCALAR[kind].support
    elif kind == "WishartRV":
        support = "matrix"
    elif not rv.dtype.startswith("float"):
        support = "other" if getattr(rv.owner.op, "ndim_supp", 0) else "integer"
    for part in (
        () if is_default(transform, rv) else getattr(transform, "transform_list", [transform])
    ):
        name = "log" if getattr(part, "positive", False) else getattr(part, "name", "")
        narrowed = "real" if name == "ordered" else _SUPPORTS.get(name, "other")
        if narrowed not in ("real", support) and (support, narrowed) != ("unit", "positive"):
            support = narrowed if support in ("real", "positive") else "other"
    return support
