"""What the public methods of every family do before and after their own formula."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from closed_form.core.tables import Arguments, is_labelled

if TYPE_CHECKING:
    from closed_form.base.model import ConjugateModel

type Method = Callable[..., Any]

_OF_OBSERVATIONS = ("update", "log_evidence", "evidence_error")
_OF_GROUPS = ("__init__", "replace", "update_from_summary", "predictive", "observe")


def equip(family: type) -> None:
    """Give the methods that this class defines the behaviour that all families share.

    They read labels, an improper model refuses an evidence or a predictive, and a predictive
    distribution knows which model it came from.
    """
    for name, member in list(vars(family).items()):
        if isinstance(member, classmethod) and not name.startswith("_"):
            setattr(family, name, classmethod(_reading_labels(member.__func__, False)))
        elif name in _OF_OBSERVATIONS + _OF_GROUPS:
            method = _reading_labels(member, observations=name in _OF_OBSERVATIONS)
            setattr(family, name, _GUARDS[name](method) if name in _GUARDS else method)


def _reading_labels(method: Method, observations: bool) -> Method:
    positional = [
        name
        for name, parameter in inspect.signature(
            method, annotation_format=Format.FORWARDREF
        ).parameters.items()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    ][1:]
    summary = method.__name__ == "update_from_summary"

    @wraps(method)
    def reading(owner: Any, /, *args: Any, **named: Any) -> Any:
        if owner.column_axes is None or not any(map(is_labelled, (*args, *named.values()))):
            return method(owner, *args, **named)
        built = not isinstance(owner, type) and method.__name__ != "__init__"
        arguments = Arguments(
            owner.column_axes | (owner.summary_axes if summary else {}),
            owner.columns,
            owner.labels,
            observations=observations or "X" in (*positional, *named),
            one_column=built and owner._one_column,
        )
        read = [*map(arguments.read, positional, args, strict=False), *args[len(positional) :]]
        result = method(owner, *read, **{k: arguments.read(k, v) for k, v in named.items()})
        model = owner if method.__name__ == "__init__" else result
        if not hasattr(model, "hyperparameters"):
            return result
        found = {"columns": model.columns or arguments.columns, "labels": model.labels}
        if model.labels is None and model.batch_shape[-1:] == (len(arguments.groups or ()),):
            found["labels"] = arguments.groups
        if result is None:
            return model.__dict__.update(found)
        return model._with(**found)

    return reading


def _evidence(method: Method) -> Method:
    @wraps(method)
    def log_evidence(model: ConjugateModel, /, *data: Any, **named: Any) -> Any:
        model._require_proper("evidence")
        return method(model, *data, **named)

    return log_evidence


def _predictive(method: Method) -> Method:
    @wraps(method)
    def predictive(model: ConjugateModel, /, *design: Any, **named: Any) -> Any:
        model._require_proper("predictive")
        law = model._own(None, method(model, *design, **named))
        rows: Any = named.get("X", design[0] if design else None)
        if hasattr(rows, "columns") and hasattr(rows, "index") and law.event_shape == (len(rows),):
            law.origin.elements = tuple(rows.index)  # A regression's responses, one for each row.
        return law

    return predictive


_GUARDS = {"log_evidence": _evidence, "predictive": _predictive}
