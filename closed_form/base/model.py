"""The base class of every conjugate family.

A family declares its hyperparameters and their rules, and names its parameters::

    class GammaPoissonModel(ConjugateModel):
        shape: Array = hyperparameter(POSITIVE)
        rate: Array = hyperparameter(POSITIVE)
        parameters = ("lam",)

It then writes `_joint` (and `_marginal`, for a parameter that `_joint` gives conditionally),
`update` (data to statistics, through `_read`), `update_from_summary` (statistics to
hyperparameters, through `_totals` and `_with`), `log_evidence` and `predictive`. A rule that ties
hyperparameters together goes in `_validate`. An improper prior is made by `_unchecked`.
A family of vectors lists in `column_axes` the arguments that run over their elements.
`methods.equip` then sees to labels, and to the refusals of an improper model.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, batch_shape_of, common_shape, every, show_call, take
from closed_form.base.methods import equip
from closed_form.constraints import Constraint
from closed_form.core.labels import Labels, brief
from closed_form.core.observations import Observations
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.origin import Origin, places_in
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.transformed import square_root

if TYPE_CHECKING:
    from closed_form.base.summary import Summary


def hyperparameter(constraint: Constraint, *, default: Any = MISSING) -> Any:
    """Declare a hyperparameter and the rule that it obeys."""
    return field(default=default, metadata={"constraint": constraint})


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(hyperparameter,))
class ConjugateModel(ABC):
    """A prior or posterior in a conjugate family, or a batch of them. Immutable."""

    parameters: ClassVar[tuple[str, ...]]
    constraints: ClassVar[dict[str, Constraint]]
    _declared: ClassVar[tuple[str, ...]]
    observation_ndim: ClassVar[int] = 0
    """Axes of one observation: 1 for a vector of counts."""
    labels: Labels | None = None
    """The groups along the last batch axis, after `update(..., by=...)`."""
    columns: Labels | None = None
    """The names of the elements of its vectors, once a table or `named` has given them."""
    column_axes: ClassVar[Mapping[str, int] | None] = {}
    """How many last axes of each argument run over the columns. None leaves labels unread."""
    summary_axes: ClassVar[Mapping[str, int]] = {}
    """The same for arguments that do so only in `update_from_summary`."""

    def __init_subclass__(cls) -> None:
        declared: Any = dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        cls.constraints = {
            item.name: item.metadata["constraint"] for item in fields(declared) if item.metadata
        }
        cls._declared = tuple(item.name for item in fields(declared))
        equip(cls)

    def __post_init__(self) -> None:
        self.__dict__.update(self._checked(self.hyperparameters))
        self._validate()

    def _checked(self, values: dict[str, Any]) -> dict[str, Array]:
        rules = self.constraints
        # A copy, so that the caller's array can change without changing the model.
        return {
            k: _frozen(rules[k].check(k, v), copy=True) for k, v in values.items() if k in rules
        }

    def _validate(self) -> None:
        """Enforce the rules that tie hyperparameters together. Overrides call this one too."""
        _ = self.batch_shape

    @classmethod
    def _unchecked(cls, **values: Any) -> Self:
        """Return a model whose hyperparameters may break their rules, which makes it improper."""
        model = object.__new__(cls)
        for name, value in values.items():
            model.__dict__[name] = _frozen(value) if name in cls.constraints else value
        return model

    def _with(self, **changes: Any) -> Self:
        """Return this model with the hyperparameters that an update has computed."""
        return self._unchecked(**{**self.hyperparameters, **self._names, **changes})

    @property
    def _names(self) -> dict[str, Any]:
        return {"labels": self.labels, "columns": self.columns}

    @property
    def _width(self) -> int:
        """The number of columns; 0 if there are none, or if the first data will fix it."""
        return 0

    @property
    def _one_column(self) -> bool:
        """Whether flat data are a column of observations, and not one row."""
        return self._width == 1

    @cached_property
    def _lineage(self) -> tuple[object, Array]:
        """A token that a batch shares with its parts, and each member's place in that batch."""
        return object(), places_in(self.batch_shape)

    def _own[L: Law](self, name: str | None, law: L) -> L:
        """Mark a distribution as that of this model's quantity `name`,
        or else of a new observation.
        """
        (source, row), shape = self._lineage, self.batch_shape
        origin = law.origin = Origin(source, row, name or object(), self, places_in(shape))
        if law.batch_shape[len(law.batch_shape) - len(shape) :] != shape:
            origin.row = origin.member = -1  # it does not depend on what makes the model a batch
        elif self.labels:
            origin.group, origin.groups = np.arange(len(self.labels)), self.labels
        if name is None:
            origin.design = places_in(law.batch_shape)
        if (name or self.observation_ndim) and law.event_shape[-1:] == (len(self.columns or ()),):
            origin.elements = self.columns
        return law

    def _spread_over(self, batch: Shape) -> Self:
        """Return the model, repeated as needed to fill `batch`."""
        if self.batch_shape == batch:
            return self
        rules = self.constraints.items()
        return self._with(**{k: take(getattr(self, k), batch, rule.ndim, ...) for k, rule in rules})

    def _read(
        self, by: ArrayLike | None, /, **columns: tuple[ArrayLike, Constraint]
    ) -> Observations:
        """Validate, broadcast and group the data, given as `name=(values, rule)`."""
        data = Observations(columns, by, self.labels)
        if self.labels and by is None and len(data.shape) == 1 and data.shape[0] > 1:
            raise ValueError(
                "this model has groups, so give by= to say whose observations these are "
                "(or a leading axis of length 1, to give them all to every group)"
            )
        if self.batch_shape:
            groups = () if by is None else (len(data.labels or ()),)
            common_shape({"the model": self.batch_shape, "the data": data.shape[:-1] + groups})
        return data

    def _totals(self, **statistics: tuple[ArrayLike, Constraint]) -> list[Array]:
        """Validate the arguments of `update_from_summary`, given as `name=(values, rule)`."""
        values = {name: rule.check(name, value) for name, (value, rule) in statistics.items()}
        common_shape({"the model": self.batch_shape} | {k: v.shape for k, v in values.items()})
        return list(values.values())

    def _require_proper(self, quantity: str) -> None:
        if not self.proper:
            raise ValueError(
                f"{self!r} is improper (its density has no finite integral), so it has no "
                f"{quantity}: update it with enough data, or start from a proper prior"
            )

    @abstractmethod
    def _joint(self) -> Joint:
        """Return the distribution of the parameters, as ordered conditionals."""

    def _marginal(self, name: str) -> Law:
        """Return the distribution of one parameter.

        Override for those that `_joint` gives conditionally.
        """
        return self._joint().marginal(name)

    @abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Self:
        """Return the posterior.

        The last axis of the data runs over observations; `by` groups them.
        """

    @abstractmethod
    def update_from_summary(self, *args: Any, **kwargs: Any) -> Self:
        """Return the posterior given sufficient statistics;
        arrays give one posterior an element.
        """

    @abstractmethod
    def log_evidence(self, *args: Any, **kwargs: Any) -> Array:
        """Return log p(data) of the observations in the order given, all constants included."""

    @abstractmethod
    def predictive(self, *args: Any, **kwargs: Any) -> Law:
        """Return the distribution of one new observation."""

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(**design)`;
        many draws give a batch.
        """
        one = np.expand_dims(value, -1 - self.observation_ndim)
        return self.update(one, **{k: np.expand_dims(v, -1) for k, v in design.items()})

    @property
    def hyperparameters(self) -> dict[str, Array]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in self._declared}

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The data that this model is worth, as summary statistics."""
        raise NotImplementedError(f"{type(self).__name__} has no reading as earlier data")

    @cached_property
    def batch_shape(self) -> Shape:
        """() for one model; otherwise the shape of the batch."""
        ndims = {name: rule.ndim for name, rule in self.constraints.items()}
        return batch_shape_of({name: getattr(self, name) for name in ndims}, ndims)

    @cached_property
    def proper(self) -> bool:
        """Whether this is a probability distribution (for a batch, whether all are)."""
        return all(every(rule.test(getattr(self, k))) for k, rule in self.constraints.items())

    @property
    def joint(self) -> Joint:
        """The joint distribution of the parameters."""
        self._require_proper("joint law")
        return self._joint()

    @property
    def sigma(self) -> ScalarLaw:
        """The distribution of the standard deviation, in a model that has the variance `sigma2`."""
        if "sigma2" not in self.parameters:
            raise AttributeError(f"{type(self).__name__} has no sigma2, and so no sigma")
        return self._own("sigma", square_root(self["sigma2"]))

    def replace(self, **hyperparameters: Any) -> Self:
        """Return a copy with some hyperparameters changed."""
        if unknown := sorted(hyperparameters.keys() - self.hyperparameters.keys()):
            raise ValueError(f"{unknown[0]} must be one of {', '.join(self.hyperparameters)}")
        model = self._with(**{**hyperparameters, **self._checked(hyperparameters)})
        model._validate()
        return model

    def labelled(self, labels: Sequence[Hashable] | None) -> Self:
        """Return this batch with names for its last axis."""
        if labels is None or labels is self.labels:
            return self
        if self.batch_shape[-1:] != (len(labels),):
            raise ValueError(
                f"labels must match the last axis of the batch shape {self.batch_shape}, "
                f"but there are {len(labels)}"
            )
        return self._same(self._with(labels=tuple(labels)), ...)

    def named(self, columns: Sequence[Hashable]) -> Self:
        """Return this model with names for the elements of its vectors."""
        if len(set(columns)) != self._width or len(columns) != self._width:
            raise ValueError(
                f"columns must be {self._width} different names, but they are {brief([*columns])}"
            )
        return self._same(self._with(columns=tuple(columns)), ...)

    def _same(self, part: Self, index: Any) -> Self:
        """Mark `part` as the members of this batch at `index`, and not as copies of them."""
        source, rows = self._lineage
        part.__dict__["_lineage"] = source, np.asarray(rows)[index]
        return part

    def at(self, index: Any) -> Self:
        """Return part of a batch, by position, as NumPy indexes."""
        if not self.batch_shape:
            raise IndexError(f"{self!r} is one model, not a batch")
        labels = None
        if self.labels is not None:
            places = take(np.arange(len(self.labels)), self.batch_shape, 0, index)
            rows = places.reshape(-1, places.shape[-1]) if places.ndim and places.size else None
            if rows is not None and (rows == rows[0]).all() and len(set(rows[0])) == rows.shape[1]:
                labels = tuple(self.labels[place] for place in rows[0])
        parts = {
            name: take(getattr(self, name), self.batch_shape, rule.ndim, index)
            for name, rule in self.constraints.items()
        }
        return self._same(self._with(labels=labels, **parts), index)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {label: place for place, label in enumerate(self.labels or ())}

    def group(self, label: Hashable) -> Self:
        """Return the model of one group, by label."""
        if label not in self._places:
            groups = f" and the groups are {brief(self.labels)}" if self.labels else ""
            raise KeyError(f"{label!r} is unknown: the parameters are {self.parameters}{groups}")
        return self.at((..., self._places[label]))

    def __getitem__(self, key: Any) -> Any:
        """Return a parameter's marginal distribution, a group's model, or part of a batch.

        As in pandas, a number is a label if the labels are numbers; `at` goes by position.
        """
        if isinstance(key, str) and key in self.parameters:
            self._require_proper(f"law of {key}")
            return self._own(key, self._marginal(key))
        if isinstance(key, str) and key == "sigma" and key not in self._places:
            return self.sigma if "sigma2" in self.parameters else self.group(key)
        if isinstance(key, int | np.integer):
            numbered = bool(self.labels) and isinstance((self.labels or ())[0], int | float)
            return self.group(key) if numbered else self.at(key)
        positional = key is ... or isinstance(key, slice | tuple | list | np.ndarray)
        return self.at(key) if positional else self.group(key)

    def __len__(self) -> int:
        if not self.batch_shape:
            raise TypeError(f"{self!r} is one model, not a batch")
        return self.batch_shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Self]:
        return (self.at(position) for position in range(len(self)))

    def summary(self, mass: float = 0.95) -> Summary:
        """Return mean, sd, equal-tailed interval and highest-density interval of each parameter."""
        from closed_form.base.summary import summarise

        return summarise(self, mass)

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """Draw each parameter's marginal distribution on its own Matplotlib
        axes, and return them.
        """
        from closed_form.base.plotting import plot_parameters

        return plot_parameters({name: self[name] for name in self.parameters}, axes, **style)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConjugateModel) or type(other) is not type(self):
            return NotImplemented
        if (self._names, self.batch_shape) != (other._names, other.batch_shape):
            return False
        pair = [model.at(...) if model.batch_shape else model for model in (self, other)]
        return all(
            map(np.array_equal, *(model.hyperparameters.values() for model in pair), strict=True)
        )

    def __hash__(self) -> int:
        scalars = () if self.batch_shape else self.hyperparameters.values()
        return hash((type(self), self.batch_shape, *(v for v in scalars if isinstance(v, float))))

    def __getstate__(self) -> dict[str, Any]:
        return self.hyperparameters | self._names

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(self._unchecked(**state).__dict__)

    def __repr__(self) -> str:
        call = show_call(type(self).__name__, self.hyperparameters)
        if self.columns is not None:
            call += f".named({brief(self.columns)})"
        return call if self.labels is None else f"{call}.labelled({brief(self.labels)})"


equip(ConjugateModel)


def _frozen(value: Array, copy: bool = False) -> Array:
    if type(value) is np.float64:
        return value
    array = np.array(value, dtype=float, copy=copy or None).view()
    array.flags.writeable = False
    return array[()]
