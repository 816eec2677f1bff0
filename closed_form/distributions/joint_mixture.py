"""A finite mixture of joint distributions, as ordered conditionals."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from closed_form.arrays import Array
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import mix


def depending_on(parents: Sequence[str], function: Callable[..., Law]) -> Callable[..., Law]:
    """Return a factor for `Joint` whose parents are named only at run time,
    and passed by keyword.
    """
    factor: Any = partial(function)
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in parents]
    factor.__signature__ = inspect.Signature(keywords)
    return factor  # type: ignore[no-any-return]


def mix_joints(joints: Sequence[Joint], log_weights: Array, error: float = 0.0) -> Joint:
    """Mix joint distributions, so that each variable is a mixture of the components' conditionals.

    The earlier variables tell which component is at work, so they reweight every later one.
    `error` bounds that of the log weights.
    """
    names = joints[0].names

    def given(place: int, /, **values: Array) -> Law:
        logs = log_weights
        for name in names[:place]:
            laws = [joint.given(name, values) for joint in joints]
            logs = mix(laws, logs).log_responsibilities(values[name])
        return mix(
            [joint.given(names[place], values) for joint in joints], logs, error * (place == 0)
        )

    later = {name: depending_on(names[:k], partial(given, k)) for k, name in enumerate(names) if k}
    return Joint(**{names[0]: given(0)}, **later)
