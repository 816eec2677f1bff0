"""The derived conditionals, against the literature's families and against `verify_conditional`."""

from functools import cache

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
import sympy as sp
from conjugate_graphs import faults_in
from textbook_models import MODELS

import checks
from checks import derive_conditionals
from checks.model.variables import data_of
from checks.symbolic import confirmation, densities


@cache
def derived(name):
    return derive_conditionals(MODELS[name][0]())


@pytest.mark.slow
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


def test_the_export_gives_the_numbers_of_the_law():
    """SymPy's own evaluation of the public formula, on a sum that depends on a condition."""
    found, y = derived("change_point"), derived("change_point").joint.arrays["y"].value
    shape = found["lam1"].parameters["shape"].subs({"n": len(y), "tau": 5}).doit()
    value = shape.subs({sp.IndexedBase("y")[i]: count for i, count in enumerate(y)})
    assert value == 2 + y[:5].sum() == found["lam1"].law({"tau": 5}).shape


@pytest.mark.slow
@pytest.mark.parametrize(("name", "variable"), [("one_way", "theta"), ("lasso", "beta")])
def test_a_law_passes_the_check_that_users_run(name, variable):
    found = derived(name)

    def claim(values):
        return found[variable].law({k: values[k] for k in found if k != variable})

    checks.verify_conditional(found.joint.model, variable, claim, states=4).assert_agrees()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_no_conditional_of_a_random_graph_is_wrong(seed):
    assert not list(faults_in(seed))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["one_way", "gaussian_mixture", "local_level", "change_point"])
def test_large_data_are_confirmed_on_a_few_rows(name, monkeypatch):
    cuts_for = confirmation.cuts_for
    monkeypatch.setattr(confirmation, "cuts_for", lambda joint: cuts_for(joint)[:-1])
    found = derive_conditionals(MODELS[name][0](50_000))
    assert {k: c.family for k, c in found.items()} == MODELS[name][1]


def test_a_wrong_formula_is_never_shown(monkeypatch):
    poisson = densities.SCALAR["PoissonRV"]
    wrong = poisson._replace(log_density=lambda x, mean: poisson.log_density(x, mean) + mean / 1000)
    monkeypatch.setitem(densities.SCALAR, "PoissonRV", wrong)
    found = derive_conditionals(MODELS["pumps"][0]())
    assert (found["lam"].family, found["lam"].log_kernel) == (None, None)
    assert found["lam"].problem and found["beta"].family == "Gamma"


def test_an_op_without_symbols_is_named_and_the_rest_is_derived():
    with pm.Model() as model:
        x, tau = pm.Normal("x", shape=3), pm.Gamma("tau", 2, 1)
        pm.Normal("y", pt.sort(x), tau=tau, observed=[0.0, 1.0, 2.0])
    found = derive_conditionals(model)
    assert "SortOp" in found["x"].problem and "SortOp" in found.latex()
    assert found["tau"].law({"x": np.array([2.0, 0.0, 3.0])}).rate == 1 + 2 / 2
    with pytest.raises(ValueError, match="SortOp"):
        found.source()


def test_a_narrowed_support_is_not_given_the_whole_family():
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        pm.Normal("mu", shape=2, transform=ordered, initval=[-1, 1])
        pm.Normal("y", pm.HalfNormal("b"), tau=pm.Uniform("tau", 0, 3), observed=[0.4, 1.0])
    families = {k: c.family for k, c in derive_conditionals(model).items()}
    assert families == {"mu": None, "b": "TruncatedNormal", "tau": None}


def test_a_model_with_named_dimensions_is_derived():
    with pm.Model(coords={"unit": ["a", "b"]}) as model:
        rate = pmd.Gamma("rate", 2, 1)
        pmd.Exponential("y", rate, observed=pmd.Data("t", [1.0, 3.0], dims=("unit",)))
    assert repr(derive_conditionals(model)["rate"].law({})) == "Gamma(shape=4, rate=5)"


def test_collapsed_lda_leaves_the_token_out_of_its_counts():
    model = MODELS["lda"][0]()
    found = derive_conditionals(model, integrate_out=["theta", "phi"])
    z, data = np.arange(12) // 5 % 2, data_of(model)

    def counts(chosen):
        return np.bincount(z[chosen & (np.arange(12) != 4)], minlength=2)

    p = (counts(data["d"] == data["d"][4]) + 0.7) * (counts(data["w"] == data["w"][4]) + 0.6)
    p /= counts(True) + 5 * 0.6
    assert list(found) == ["z"] and found["z"].one_at_a_time
    assert found["z"].law({"z": z}).p[4] == pytest.approx(p / p.sum())


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda found: found["lam"].law({"alpha": 1}), "beta"),
        (lambda found: found["alpha"].law({}), "no standard family"),
        (lambda found: found["beta"].law({"alpha": 1, "lam": [1]}, {"T": 1}), "T"),
        (lambda found: found["lam"].law({"alpha": 1, "beta": 1}, {"y": [1, 2]}), "shape"),
        (lambda found: derive_conditionals(found.joint.model, integrate_out="alpha"), "alpha"),
        (lambda found: derive_conditionals(found.joint.model, integrate_out="y"), "names y"),
    ],
)
def test_bad_input_is_refused_by_name(call, named):
    with pytest.raises(ValueError, match=named):
        call(derived("pumps"))
