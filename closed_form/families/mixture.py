"""A mixture of priors from any one conjugate family.

Model
-----
    y | θ as in the components' family
    p(θ) = Σ wₖ pₖ(θ)

A robust prior mixes an informative component with a vague one, which takes over if the data
conflict with the first.

Update
------
Each component is updated on its own, and reweighted by its evidence pₖ(y):

    wₖ' = wₖ pₖ(y) / Σ wⱼ pⱼ(y)

Predictive
----------
    p(y) = Σ wₖ pₖ(y)

Evidence
--------
    Σ wₖ pₖ(y)

Source
------
Schmidli et al., "Robust meta-analytic-predictive priors in clinical trials with historical
control information", Biometrics 70 (2014).

Example
-------
>>> prior = MixtureModel.of("beta_binomial", weights=[0.5, 0.5], alpha=[4, 1], beta=[10, 1])
>>> posterior = prior.update(successes=18, trials=20)
>>> posterior.weights.round(4)
array([0.0027, 0.9973])
>>> posterior.components[1]
BetaBinomialModel(alpha=19, beta=3)
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, common_shape, show
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import Constraint
from closed_form.core.labels import Labels
from closed_form.distributions.joint import Joint
from closed_form.distributions.joint_mixture import mix_joints
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import mix
from closed_form.families import family_class
from closed_form.numerics.weights import log_sum, normalised


def _stacked(values: Sequence[Array]) -> Array:
    return np.stack(np.broadcast_arrays(*values), axis=-1)


def _columns_of(parts: Sequence[ConjugateModel]) -> Labels | None:
    return next((part.columns for part in parts if part.columns is not None), None)


def _named_alike(parts: Sequence[ConjugateModel]) -> tuple[ConjugateModel, ...]:
    """Give components that have no names for their columns those of the others."""
    columns = _columns_of(parts)
    return tuple(part if part.columns else part._with(columns=columns) for part in parts)


class MixtureModel(ConjugateModel):
    """`components` with `weights`, which are scaled to sum to 1 and are equal by default.

    Methods take the data arguments of the components' family.
    """

    components: tuple[ConjugateModel, ...]
    log_weights: Array = hyperparameter(Constraint("below inf", lambda x: x < np.inf, ndim=1))
    weight_error: float = 0.0
    """A bound on the error of `log_weights`, where the components' evidences are numerical."""
    column_axes = None  # the components read the labels

    def __init__(
        self,
        components: Sequence[ConjugateModel],
        weights: ArrayLike | None = None,
        *,
        log_weights: ArrayLike | None = None,
        weight_error: float = 0.0,
    ) -> None:
        parts = tuple(components)
        if not parts or not all(isinstance(part, ConjugateModel) for part in parts):
            raise ValueError(f"components must be one or more models, but they are {components}")
        logs = normalised(weights, log_weights, len(parts))
        flat: list[tuple[ConjugateModel, Array]] = []
        for part, log in zip(parts, np.moveaxis(logs, -1, 0), strict=True):
            if isinstance(part, MixtureModel):
                inner = np.moveaxis(part.log_weights, -1, 0)
                flat += [(p, log + own) for p, own in zip(part.components, inner, strict=True)]
                weight_error += part.weight_error
            else:
                flat.append((part, log))
        models, logs = zip(*flat, strict=True)
        state = {"log_weights": _stacked(logs), "weight_error": weight_error}
        labels = next((model.labels for model in models if model.labels is not None), None)
        names = {"labels": labels, "columns": _columns_of(models)}
        self.__setstate__({"components": _named_alike(models), **names, **state})
        self._validate()

    @classmethod
    def of(cls, family: str, weights: ArrayLike | None = None, **hyperparameters: Any) -> Self:
        """Return a mixture from a family's id and, for each hyperparameter,
        one value a component.
        """
        sizes = {k: len(v) if hasattr(v, "__len__") else None for k, v in hyperparameters.items()}
        if len(set(sizes.values())) != 1 or None in sizes.values():
            raise ValueError(
                f"each hyperparameter must list one value a component, but the lengths are {sizes}"
            )
        kind, rows = family_class(family), zip(*hyperparameters.values(), strict=True)
        return cls([kind(**dict(zip(hyperparameters, row, strict=True))) for row in rows], weights)

    def _validate(self) -> None:
        first = self.components[0]
        for part in self.components:
            likelihoods = (getattr(model, "family", type(model)) for model in (part, first))
            alike = part.labels in (None, self.labels) and part.columns in (None, self.columns)
            if len(set(likelihoods)) > 1 or not alike:
                raise ValueError(
                    f"components must share one family, and their groups and columns in order, "
                    f"but they include {first!r} and {part!r}"
                )
            part._require_proper("evidence to weigh it by")
        logs = normalised(None, self.log_weights, len(self.components))
        if not np.allclose(logs, self.log_weights, rtol=1e-14, atol=1e-14):  # after `replace`
            self.__setstate__({**self.__getstate__(), "log_weights": logs})
        super()._validate()

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        """Those of the components."""
        return self.components[0].parameters

    @property
    def observation_ndim(self) -> int:  # type: ignore[override]
        """That of the components."""
        return self.components[0].observation_ndim

    @property
    def _width(self) -> int:
        return self.components[0]._width

    @property
    def weights(self) -> Array:
        """The probability of each component, along the last axis."""
        return np.exp(self.log_weights)

    @cached_property
    def batch_shape(self) -> Shape:
        """() for one model; otherwise the shape of the batch."""
        shapes = {f"components[{k}]": part.batch_shape for k, part in enumerate(self.components)}
        return common_shape({**shapes, "weights": self.log_weights.shape[:-1]})

    def _joint(self) -> Joint:
        joints = [part.joint for part in self.components]
        return mix_joints(joints, self.log_weights, self.weight_error)

    def _marginal(self, name: str) -> Law:
        return mix([part[name] for part in self.components], self.log_weights, self.weight_error)

    def _reweighted(self, parts: list[ConjugateModel], logs: list[Array], error: Array) -> Self:
        return self._with(
            components=tuple(parts),
            columns=_columns_of(parts),
            log_weights=normalised(None, self.log_weights + _stacked(logs), len(parts)),
            weight_error=self.weight_error + 2 * float(np.max(error, initial=0.0)),
        ).labelled(next((part.labels for part in parts if part.labels is not None), None))

    def _evidence_errors(self, *data: Any, **named: Any) -> Array:
        bounds = (getattr(part, "evidence_error", None) for part in self.components)
        return _stacked([bound(*data, **named) if bound else 0.0 for bound in bounds])

    def update(self, *data: Any, **named: Any) -> Self:
        """Return the posterior: each component updated, and reweighted by its evidence."""
        parts = [part.update(*data, **named) for part in self.components]
        evidences = [part.log_evidence(*data, **named) for part in self.components]
        return self._reweighted(parts, evidences, self._evidence_errors(*data, **named))

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(**design)`;
        many draws give a batch.
        """
        parts = [part.observe(value, **design) for part in self.components]
        laws = [part.predictive(**design) for part in self.components]
        return self._reweighted(parts, [w.logpdf(value) for w in laws], [w.error for w in laws])

    def update_from_summary(self, *summary: Any, **named: Any) -> Self:
        """Return the posterior given sufficient statistics, elementwise.

        They do not fix the evidences, but they fix their ratios: at any θ, pₖ(y) is
        pₖ(θ) / pₖ(θ | y) times a likelihood that all components share.
        """
        parts = [part.update_from_summary(*summary, **named) for part in self.components]
        joints = [[model.joint for model in models] for models in (self.components, parts)]
        batch = np.broadcast_shapes(*(part.batch_shape for part in parts))
        draws = [part._spread_over(batch).joint.rvs(8, rng=0) for part in parts]
        points = {name: np.concatenate([draw[name] for draw in draws]) for name in draws[0]}
        before, after = (_stacked([joint.logpdf(points) for joint in row]) for row in joints)
        with np.errstate(invalid="ignore"):
            ratios, size = before - after, (abs(before) + abs(after)).max(axis=-1, keepdims=True)
            best = np.where(size < np.inf, size, np.inf).argmin(axis=0)[None]
            logs = np.take_along_axis(ratios, best, axis=0)[0]
            drift = np.ptp(ratios - logs, axis=-1, keepdims=True)
        if not np.isfinite(logs).all() or (drift > 1e-6 * (1 + size)).any():
            raise ValueError(f"a summary does not fix the weights of {self!r}: use update")
        error = max(sum(joint.error for joint in pair) for pair in zip(*joints, strict=True))
        return self._reweighted(parts, list(np.moveaxis(logs, -1, 0)), error)

    def log_evidence(self, *data: Any, **named: Any) -> Array:
        """Return log p(data)."""
        evidences = [part.log_evidence(*data, **named) for part in self.components]
        return log_sum(self.log_weights + _stacked(evidences))

    def evidence_error(self, *data: Any, **named: Any) -> Array:
        """Return a bound on the absolute error of `log_evidence` of the same arguments."""
        return self.weight_error + self._evidence_errors(*data, **named).max(axis=-1)

    def predictive(self, *design: Any, **named: Any) -> Law:
        """Return the distribution of a new observation."""
        laws = [part.predictive(*design, **named) for part in self.components]
        return mix(laws, self.log_weights, self.weight_error)

    def labelled(self, labels: Any) -> Self:
        """Return this batch with names for its last axis."""
        model = super().labelled(labels)
        if model is self:
            return self
        parts = (part._spread_over(self.batch_shape).labelled(labels) for part in self.components)
        return self._same(model._with(components=tuple(parts)), ...)

    def named(self, columns: Any) -> Self:
        """Return this model with names for the elements of its vectors."""
        parts = tuple(part.named(columns) for part in self.components)
        return self._same(self._with(components=parts, columns=tuple(columns)), ...)

    def at(self, index: Any) -> Self:
        """Return part of a batch, by position, as NumPy indexes."""
        model = super().at(index)
        parts = (part._spread_over(self.batch_shape).at(index) for part in self.components)
        return self._same(model._with(components=tuple(parts)), index)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MixtureModel):
            return NotImplemented
        same = self.components == other.components
        return same and np.array_equal(self.log_weights, other.log_weights)

    def __hash__(self) -> int:
        return hash(self.components)

    def __repr__(self) -> str:
        return f"MixtureModel({list(self.components)}, weights={show(self.weights)})"
