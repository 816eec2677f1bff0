import pickle
from annotationlib import Format, get_annotations
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING

import pytest

from checks.core.pickling import dumps

if TYPE_CHECKING:
    from decimal import Decimal


def forms():
    def double(x: Decimal) -> Decimal:
        return 2 * x

    class Doubler:
        def __call__(self, x: Decimal) -> Decimal:
            return 2 * x

    @dataclass
    class Scaler:
        factor: Decimal

        def __call__(self, x: Decimal):
            return self.factor * x

    return [double, partial(double), wraps(double)(lambda x: double(x)), Doubler(), Scaler(2)]


@pytest.mark.parametrize("function", forms())
def test_annotations_that_cannot_be_evaluated_do_not_stop_a_function_being_sent(function):
    assert pickle.loads(dumps(function))(3) == 6


def test_the_function_keeps_its_deferred_annotations():
    dumps(double := forms()[0])
    assert get_annotations(double, format=Format.FORWARDREF)["x"].__forward_arg__ == "Decimal"
