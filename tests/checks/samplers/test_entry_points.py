"""PyMC's own entry points, and the quick path giving way to them."""

import numpy as np
import pymc as pm
import pytest
from cases import examined
from scipy import stats

import checks
from checks import catalogue
from checks.core.policy import Policy
from checks.samplers import checkouts, name_of, validate
from checks.samplers.fast import cache, native

pytestmark = pytest.mark.slow


def smallest(family):
    return min(catalogue.select(family), key=lambda entry: len(repr(entry.case.data)))


@pytest.mark.parametrize(
    "family",
    [
        "beta_binomial",
        "dirichlet_multinomial",
        "hierarchical_normal",
        "hypergeometric",
        "multivariate_normal_covariance",
        "poisson_change_point",
        "uniform_pareto",
        "von_mises",
    ],
)
def test_each_kind_of_support_agrees_under_pm_sample(family):
    """pm.sample compiles for seconds. `closed-form verify --sampler pymc` runs every case."""
    result = examined(smallest(family), "pymc", Policy(draws=1000, resolution=0.25))
    assert result.verdict == "agree", result.reason
    assert result.route.startswith("pm.sample")


@pytest.fixture
def verify(monkeypatch, tmp_path):
    monkeypatch.setenv("CLOSED_FORM_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_loaded", {})
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x"), 1, observed=2.0)
    law = stats.norm(1, np.sqrt(0.5))
    return lambda sampler: checks.verify(model, law, sampler=sampler, resolution=0.25)


def test_a_regression_in_pm_sample_is_seen(verify, monkeypatch):
    real, calls = pm.sample, []

    def biased(*arguments, **options):
        calls.append(options)
        tree = real(*arguments, **options)
        tree["posterior"]["x"] = tree["posterior"]["x"] + 0.2
        return tree

    monkeypatch.setattr(pm, "sample", biased)
    assert verify("pymc").verdict == "sampler_mismatch"
    assert calls[0]["tune"] is None and not {"step", "init", "nuts_sampler"} & set(calls[0])


def test_a_broken_entry_point_is_an_error_with_its_traceback(verify, monkeypatch):
    monkeypatch.setattr(pm, "sample", lambda *_, **__: 1 / 0)
    result = verify("pymc")
    assert result.verdict == "error" and "ZeroDivisionError" in result.traceback


def test_smc_is_sample_smc(verify):
    result = verify("smc")
    assert (result.verdict, result.route) == ("agree", "pm.sample_smc")


def test_advi_is_pm_fit_from_its_own_start():
    entry = catalogue.find("normal/tap-water")
    fitted = pm.fit(model=entry.problem().model.model, random_seed=0, progressbar=False)
    result = examined(entry, "advi", Policy(draws=200, max_draws=200))
    assert result.route == "pm.fit"
    ours = result.summary().loc["mu", "mean"]
    assert ours == pytest.approx(float(fitted.mean_data["mu"]), abs=1.5)


def test_changed_nutpie_internals_give_way_to_the_public_api(verify, monkeypatch):
    monkeypatch.setattr("checks.samplers.fast.nutpie._lib", None)
    result = verify("nutpie")
    assert (result.verdict, result.route) == ("agree", "pm.sample, with nutpie")
    assert "AttributeError" in result.fallback and "quick path failed" in str(result)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("value.item()", "1.01 * value.item()", "log density"),
        ("= slope[i]", "= -slope[i]", "gradient"),
    ],
)
def test_wrong_machine_code_is_caught_and_not_blamed_on_the_sampler(
    verify, monkeypatch, right, wrong, words
):
    def own(target, *, draws, tune, chains, seed):
        assert target.grad(np.zeros(1)) == pytest.approx([2])
        assert target.logp(np.ones(1)) == pytest.approx(2 * stats.norm.logpdf(1))
        return np.random.default_rng(seed).normal(1, np.sqrt(0.5), (chains, draws, 1))

    monkeypatch.setattr(native, "_SOURCE", native._SOURCE.replace(right, wrong))
    result = verify(own)
    assert result.verdict == "agree", result.reason
    assert f"the compiled {words}" in result.fallback


def test_an_edit_to_a_checkout_meets_no_old_machine_code(monkeypatch, tmp_path):
    import pytensor

    with checkouts.no_stale_code():
        installed = pytensor.config.numba__cache
    monkeypatch.setattr(checkouts, "_FOLDERS", [tmp_path])
    keys = []
    for source in ("return x + 1", "return x + 2"):
        (tmp_path / "dispatch.py").write_text(source)
        keys.append(cache.environment.__wrapped__())
    assert keys[0] != keys[1]
    with checkouts.no_stale_code():
        assert (installed, pytensor.config.numba__cache) == (True, False)


def test_options_are_literals_and_are_named_one_way():
    assert name_of('PyMC( step="Slice" )') == name_of("pymc(step='Slice')")
    for text in ("pymc(step=Slice)", "pymc('Slice')", "pymc(a=1)(b=2)", "pymc(**{})", "pymc(a=1"):
        with pytest.raises(ValueError, match="literal keyword arguments"):
            validate(text)
