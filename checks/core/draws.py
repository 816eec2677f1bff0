"""A sampler's output, and the same in ArviZ's form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from checks.core.arrays import Array, Points

_GRADIENT_COUNTS = ("n_steps", "tree_size")


@dataclass(frozen=True)
class Draws:
    """A sampler's output, after warm-up."""

    values: Points
    """(chain, draw, ...) arrays in the natural space."""
    divergences: int | None = None
    gradients: int | None = None
    """Gradient evaluations spent on these draws."""
    ordered: bool = True
    """False if each "chain" is an independent population of particles, in no meaningful order."""
    log_evidence: Array | None = None
    """One independent estimate a chain, each unbiased before its log is taken."""
    log_evidence_error: float | None = None
    """The standard error of one estimate. With it, a single estimate will do."""
    log_weights: Array | None = None
    """(chain, draw) importance weights, up to a constant: with `ordered=False`, one a chain."""
    stats: Points = field(default_factory=dict)
    """(chain, draw) statistics of the sampler, under ArviZ's names."""
    route: str = ""
    """The code that made the draws, for the record."""

    @classmethod
    def with_stats(cls, values: Points, stats: Points, route: str = "") -> Self:
        """Build draws whose totals are taken from the statistics of each draw."""
        counts = next((stats[name] for name in _GRADIENT_COUNTS if name in stats), None)
        return cls(
            values,
            divergences=int(stats["diverging"].sum()) if "diverging" in stats else None,
            gradients=None if counts is None else int(counts.sum()),
            stats=stats,
            route=route,
        )

    @classmethod
    def from_datatree(cls, tree: Any, route: str = "") -> Self:
        """Build from a DataTree's `posterior` and `sample_stats`, or a Dataset's variables."""

        def arrays(group: Any) -> Points:
            return {
                str(name): np.asarray(values.transpose("chain", "draw", ...))
                for name, values in getattr(group, "data_vars", {}).items()
                if {"chain", "draw"} <= set(values.dims) and values.dtype != object
            }

        stats = arrays(getattr(tree, "sample_stats", None))
        return cls.with_stats(arrays(getattr(tree, "posterior", tree)), stats, route)


@dataclass(frozen=True)
class Trace:
    """The groups of a DataTree as plain arrays, which are quick to pass between processes."""

    groups: Mapping[str, Points]
    dims: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def datatree(self) -> Any:
        """Return the groups as a DataTree."""
        import xarray

        groups = {name: self._dataset(name) for name, values in self.groups.items() if values}
        return xarray.DataTree.from_dict(groups)

    def _dataset(self, group: str) -> Any:
        import xarray

        lead = [] if group == "observed_data" else ["chain", "draw"]
        variables = {
            name: ([*lead, *self._axes(name, np.shape(values)[len(lead) :])], values)
            for name, values in self.groups[group].items()
        }
        dataset = xarray.Dataset(variables)
        return dataset.assign_coords(
            {dim: list(self.coords.get(dim, range(size))) for dim, size in dataset.sizes.items()}
        )

    def _axes(self, name: str, shape: tuple[int, ...]) -> list[str]:
        """Return the model's names for a variable's axes where they fit, and else ArviZ's."""
        dims = self.dims.get(name, ())
        dims = dims if len(dims) == len(shape) else [None] * len(shape)
        return [
            dim
            if dim and dim not in dims[:axis] and len(self.coords.get(dim, range(size))) == size
            else f"{name}_dim_{axis}"
            for axis, (dim, size) in enumerate(zip(dims, shape, strict=True))
        ]
