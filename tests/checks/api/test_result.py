"""One result from every entry point, with its draws for ArviZ."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray
from cases import examined
from scipy import stats

import checks
import closed_form as cf
from checks.catalogue.entry import Standalone

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("beta_binomial")]
SHAPES = np.array([[3.0, 5, 9], [2, 7, 4]])
RATES = stats.gamma(SHAPES, scale=0.5)


def as_datatree(target, *, draws, tune, chains, seed):
    lam = RATES.rvs((chains, draws, 2, 3), random_state=seed)
    diverging = np.zeros((chains, draws), dtype=bool)
    return az.from_dict({"posterior": {"lam": lam}, "sample_stats": {"diverging": diverging}})


@pytest.fixture
def model():
    with pm.Model(coords={"site": ["south", "north"], "year": [2003, 2001, 2002]}) as model:
        lam = pm.Gamma("lam", 1, 1, dims=("site", "year"))
        pm.Deterministic("cost", pm.Data("price", 10.0) * lam.sum(axis=1), dims="site")
        pm.Poisson("y", lam, observed=SHAPES - 1, dims=("site", "year"))
    return model


def test_draws_keep_the_coords_and_deterministics_of_the_model(model):
    predictive = {"y": stats.nbinom(SHAPES, 2 / 3)}
    marginals = {"cost": stats.gamma(SHAPES.sum(axis=1), scale=5)}
    result = checks.verify(
        model, RATES, marginals=marginals, predictive=predictive, sampler=as_datatree
    )
    result.assert_agrees()
    model.set_data("price", 99.0)
    posterior = result.idata.posterior
    assert set(result.idata.children) == {
        "posterior",
        "sample_stats",
        "posterior_predictive",
        "observed_data",
    }
    assert posterior["lam"].dims == result.idata.posterior_predictive["y"].dims
    np.testing.assert_allclose(posterior["cost"], 10 * posterior["lam"].sum("year"))
    table = result.summary()
    assert table.loc["lam[north, 2001]", "exact_mean"] == 3.5
    assert table.loc["cost[north]", "exact_mean"] == pytest.approx(65)
    np.testing.assert_allclose(table["mean"], table["exact_mean"], rtol=0.05)
    assert set(az.summary(result.idata).columns) < set(table.columns)


def test_with_nothing_sampled_there_are_no_draws(model):
    with pytest.raises(ValueError, match="nothing was sampled"):
        checks.verify(model, RATES, sample=False).summary()


def test_a_run_keeps_all_draws_and_saves_those_that_fail(tmp_path):
    def narrow(target, *, draws, tune, chains, seed):
        return {"p": np.random.default_rng(seed).beta(8, 16, (chains, draws))}

    record = checks.run(
        "beta_binomial/example-1", samplers=["nutpie", narrow], out=tmp_path, workers=1
    )
    right, wrong = record.cases
    assert isinstance(right, checks.Result) and right.route == "nutpie's NUTS, compiled once"
    assert {"diverging", "energy"} <= set(right.idata.sample_stats)
    assert right.summary().loc["p", "exact_mean"] == pytest.approx(1 / 3)
    (saved,) = (tmp_path / "draws").iterdir()
    assert saved == tmp_path / wrong.draws_file
    assert all(
        wrong.draws_file in (tmp_path / name).read_text("utf-8")
        for name in ("report.html", "summary.md")
    )
    again = checks.Record.load(tmp_path / "record.json").cases
    assert again == record.cases
    xarray.testing.assert_equal(again[1].idata, wrong.idata)
    with pytest.raises(ValueError, match="were not kept"):
        again[0].summary()


def test_ranks_are_there_for_arviz():
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Beta("p", 2, 3), observed=3)

    def exact(target, *, draws, tune, chains, seed):
        y = target.data["y"]
        return {"p": np.random.default_rng(seed).beta(2 + y, 13 - y, (chains, draws))}

    result = checks.calibrate(model, 50, sampler=exact, progress=False)
    np.testing.assert_array_equal(result.idata["prior_sbc"]["p"][0], result.ranks["p"])
    assert "p" in az.plot_ecdf_pit(result.idata).viz["plot"]


POSTERIOR = cf.NormalModel(mean=0, kappa=1, shape=3, scale=2)


def declare():
    sigma2 = pm.InverseGamma("sigma2", 3, 2)
    pm.Normal("mu", 0, sigma2**0.5)


def exact(target, *, draws, tune, chains, seed):
    return POSTERIOR.joint.rvs((chains, draws), rng=seed)


@pytest.mark.parametrize(
    "form",
    [
        lambda k: POSTERIOR.replace(kappa=k),
        lambda k: POSTERIOR.replace(kappa=k).joint,
        lambda k: {
            "mu": lambda sigma2: stats.norm(0, (sigma2 / k) ** 0.5),
            "sigma2": stats.invgamma(3, scale=2),
        },
        lambda k: {
            "sigma2": pm.InverseGamma.dist(3, 2),
            "mu": lambda sigma2: cf.Normal(0, (sigma2 / k) ** 0.5),
        },
    ],
)
def test_every_entry_point_takes_the_same_claims_and_says_the_same(form):
    with pm.Model() as model:
        declare()
    draws = exact(None, draws=1000, tune=0, chains=4, seed=0)

    def results(k):
        case = Standalone(family="a", name="b", statement="", declare=declare, law=lambda: form(k))
        return (
            checks.verify(model, form(k), sampler=exact),
            examined(case, exact),
            checks.compare(draws, form(k)),
        )

    assert all(results(1))
    own, case, given = results(2)
    assert (own.verdict, given.verdict) == ("formula_mismatch", "disagree")
    assert own.reason == case.reason and "mu" in given.reason


@pytest.mark.parametrize(
    ("law", "density"),
    [
        (stats.beta(0.5, 3), lambda p: -0.5 * np.log(p) + 2 * np.log1p(-p)),
        (stats.gamma(6, scale=1e-7), lambda x: 5 * np.log(x) - 1e7 * x),
        (stats.t(3, 1e4), lambda x: -2 * np.log1p((x - 1e4) ** 2 / 3)),
        (stats.poisson(7.5), lambda k: stats.poisson.logpmf(k, 7.5) + 3),
    ],
)
def test_draws_can_be_held_to_a_log_density(law, density):
    x = law.rvs((2, 4, 2000), random_state=0)
    assert checks.compare({"x": x[0]}, density).verdict == "agree"
    assert checks.compare({"x": x.max(axis=0)}, {"x": density}).verdict == "disagree"


def test_the_note_on_a_row_is_printed_under_the_table():
    draws = np.random.default_rng(0).standard_t(1.5, size=(4, 1000))
    result = checks.compare({"x": draws}, {"x": stats.t(1.5)})
    (row,) = result.sampling.summary
    assert row.note and f"x: {row.note}" in " ".join(str(result).split())
