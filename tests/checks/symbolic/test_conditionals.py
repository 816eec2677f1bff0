"""The derived conditionals, against the literature's families and against `verify_conditional`."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from textbook_models import MODELS

from checks.api.derivation import derive_conditionals


@cache
def derived(name):
    return derive_conditionals(MODELS[name][0]())


@pytest.mark.parametrize("name", MODELS)
def test_each_variable_gets_the_family_of_the_literature(name):
    found = derived(name)
    assert {k: c.family for k, c in found.items()} == MODELS[name][1]
    assert all(isinstance(c.log_kernel, sp.Expr) for c in found.values())
    assert all(bool(c.parameters) == bool(c.family) for c in found.values())


def test_the_parameters_are_in_the_names_of_the_model():
    i, alpha, beta = sp.symbols("i alpha beta")
    y, t = sp.IndexedBase("y"), sp.IndexedBase("t")
    assert derived("pumps")["lam"].parameters == {"shape": alpha + y[i], "rate": beta + t[i]}


def test_a_law_follows_other_data_of_another_size():
    law = derived("pumps")["lam"].law({"alpha": 2, "beta": 1}, {"y": [4, 0], "t": [9, 1]})
    assert np.array_equal(law.shape, [6, 2]) and np.array_equal(law.rate, [10, 2])
