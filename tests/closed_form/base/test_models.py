"""What every model offers: validation, groups, summaries of data, indexing and display."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")

BETA, GAMMA = {"alpha": 2, "beta": 3}, {"shape": 2, "rate": 3}
NIG, IG = {"mean": 1, "kappa": 2, "shape": 3, "scale": 4}, {"shape": 2, "scale": 3}
COUNTS, Y = np.array([3, 0, 1, 4, 2]), np.array([1.5, 4.0, 2.2, 3.1, 1.1])
LOGS = np.log(Y)

# A prior, its observations, the other arguments of `update`, and the same data as a summary.
FAMILIES = [
    (cf.BetaBinomialModel(**BETA), COUNTS, {"trials": 4}, {"successes": 10, "trials": 20}),
    (cf.BetaBernoulliModel(**BETA), COUNTS > 1, {}, {"successes": 3, "trials": 5}),
    (cf.BetaGeometricModel(**BETA), COUNTS, {}, {"n": 5, "failures": 10}),
    (
        cf.BetaNegativeBinomialModel(**BETA),
        COUNTS,
        {"successes": 3},
        {"failures": 10, "successes": 15},
    ),
    (
        cf.HypergeometricModel(population=60, **BETA),
        COUNTS,
        {"draws": 4},
        {"successes": 10, "draws": 20},
    ),
    (cf.DirichletCategoricalModel(alpha=[1, 2, 3]), COUNTS % 3, {}, {"counts": [2, 2, 1]}),
    (
        cf.DirichletMultinomialModel(alpha=[1, 2]),
        np.c_[COUNTS, 5 - COUNTS],
        {},
        {"counts": [10, 15]},
    ),
    (cf.GammaPoissonModel(**GAMMA), COUNTS, {"exposure": 3}, {"counts": 10, "exposure": 15}),
    (cf.GammaExponentialModel(**GAMMA), Y, {}, {"events": 5, "total_time": 11.9}),
    (cf.GammaGammaModel(**GAMMA), Y, {"known_shape": 3}, {"total_shape": 15, "total": 11.9}),
    (
        cf.GammaInverseGammaModel(**GAMMA),
        Y,
        {"known_shape": 3},
        {"total_shape": 15, "total_reciprocal": sum(1 / Y)},
    ),
    (cf.InverseGammaWeibullModel(**IG), Y, {"known_shape": 2}, {"events": 5, "total_power": Y @ Y}),
    (cf.GammaParetoModel(**GAMMA), Y, {"minimum": 1}, {"n": 5, "total_log_ratio": sum(LOGS)}),
    (cf.UniformParetoModel(**IG), Y, {}, {"n": 5, "maximum": 4}),
    (cf.NormalModel(**NIG), Y, {}, {"n": 5, "mean": 2.38, "sd": Y.std(ddof=1)}),
    (cf.LogNormalModel(**NIG), Y, {}, {"n": 5, "mean": LOGS.mean(), "sd": LOGS.std(ddof=1)}),
    (cf.NormalMeanModel(mean=1, sd=2), Y, {"sigma": 3}, {"n": 5, "mean": 2.38, "sigma": 3}),
    (cf.NormalVarianceModel(**IG), Y, {"mu": 0}, {"n": 5, "sum_of_squares": Y @ Y}),
    (
        cf.VonMisesModel(mean=5, kappa=2),
        Y,
        {"concentration": 3},
        {"sum_cos": sum(np.cos(Y)), "sum_sin": sum(np.sin(Y)), "concentration": 3},
    ),
]
every_family = pytest.mark.parametrize(
    ("prior", "y", "design", "summary"), FAMILIES, ids=[type(row[0]).__name__ for row in FAMILIES]
)
COIN = cf.BetaBinomialModel(alpha=1, beta=1)


def assert_close(first, second):
    assert first.batch_shape == second.batch_shape
    for name, value in first.hyperparameters.items():
        assert value == pytest.approx(second.hyperparameters[name], rel=1e-12)


@every_family
def test_summaries_single_observations_and_no_data(prior, y, design, summary):
    posterior = prior.update(y, **design)
    assert_close(prior.update_from_summary(**summary), posterior)
    assert_close(prior.observe(y[0], **design), prior.update(y[0], **design))
    assert prior.update([], **design) == prior
    assert prior.log_evidence([], **design) == pytest.approx(0, abs=1e-15)
    assert pickle.loads(pickle.dumps(posterior)) == posterior != prior
    assert eval(repr(prior), {type(prior).__name__: type(prior)}) == prior
    assert posterior.pseudo_observations.keys() == prior.pseudo_observations.keys()


@every_family
def test_ragged_groups_equal_separate_updates(prior, y, design, summary):
    by = np.array(["b", "a", "b", "c", "b"])
    grouped, evidence = prior.update(y, **design, by=by), prior.log_evidence(y, **design, by=by)
    assert grouped.labels == ("a", "b", "c")
    for place, label in enumerate(grouped.labels):
        assert_close(grouped[label], prior.update(y[by == label], **design))
        assert evidence[place] == pytest.approx(prior.log_evidence(y[by == label], **design))
    # The second instalment lacks group a and has the others in another order.
    later = prior.update(y[:4], **design, by=by[:4]).update(y[4:], **design, by=by[4:])
    assert_close(later, grouped)
    stacked = prior.update(np.stack([y, y[::-1]]), **design, by=by)
    assert_close(stacked[0], grouped)
    assert stacked[0].labels == grouped.labels
    assert prior.log_evidence(np.stack([y, y]), **design, by=by)[1] == pytest.approx(evidence)
    assert {row["group"] for row in grouped.summary().rows()} == {"a", "b", "c"}


@every_family
def test_nan_is_refused_by_position(prior, y, design, summary):
    spoilt = y.astype(float)
    spoilt[2] = np.nan
    for method in (prior.update, prior.log_evidence):
        with pytest.raises(ValueError, match=r"\[2(, 0)?\] is nan"):
            method(spoilt, **design)
    for name, value in prior.hyperparameters.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            prior.replace(**{name: value * np.nan})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: COIN.update(11, 10), "successes must be at most trials.* 11 and trials is 10"),
        (lambda: COIN.update([1, 6], [9, 5]), r"successes\[1\] is 6 and trials is 5"),
        (lambda: COIN.update(2.7, 10), "successes must be a whole number.* 2.7"),
        (lambda: COIN.update([1, None], 10), r"successes\[1\] is nan"),
        (lambda: COIN.update(["three"], 10), "successes must be numbers"),
        (lambda: COIN.update([[1, 2], [3]], 10), "regular array"),
        (lambda: COIN.update(np.ma.array([1, 2], mask=[0, 1]), 10), "missing"),
        (lambda: COIN.update([1, 2], [5, 5, 5]), r"successes has shape \(2,\), trials .*\(3,\)"),
        (lambda: COIN.update([1, 2], 5, by=["a"]), "each of the 2 observations"),
        (lambda: COIN.update([1, 2], 5, by=["a", np.nan]), r"by\[1\] is nan"),
        (lambda: COIN.update([1, 2], 5, by=pd.array(["a", None], "string")), r"by\[1\]"),
        (lambda: COIN.update(1, 5, by=["a"]).update(1, 5, by=["b"]), "'b' is new"),
        (lambda: COIN.update(1, 5, by=["a", "b"]).update([1, 2], 5), "give by="),
        (lambda: COIN.replace(alpha=[1, 2]).update([[1]] * 3, 5), "the model has shape"),
        (lambda: COIN.replace(alpha=[1, 2]).update_from_summary([1] * 3, 5), "lengths must match"),
        (lambda: COIN.replace(gamma=1), "gamma must be one of alpha, beta"),
        (lambda: cf.BetaBinomialModel(alpha=0, beta=1), "alpha must be positive.* 0"),
        (lambda: COIN["p"].interval(95), "confidence must be between 0 and 1"),
        (lambda: cf.GammaPoissonModel(**GAMMA).update(2, exposure=0), "exposure must be positive"),
        (lambda: cf.GammaParetoModel(**GAMMA).update(1, minimum=2), "at least minimum"),
        (lambda: cf.DirichletMultinomialModel(alpha=[1]), "two or more"),
        (lambda: cf.DirichletMultinomialModel(alpha=[1, 1]).update([1, 2, 3]), "2 categories"),
        (lambda: cf.DirichletCategoricalModel(alpha=[1, 1]).update([1, 2]), "from 0 to 1"),
        (lambda: cf.HypergeometricModel(population=9, **BETA).update([1, 1], 5), "number left"),
        (lambda: cf.NormalModel.reference().log_evidence([1, 2]), "improper.*no evidence"),
        (lambda: cf.NormalModel.reference().update([1, 1])["mu"], "improper"),
        (lambda: cf.NormalMeanModel.reference().predictive(1), "improper"),
        (lambda: cf.NormalVarianceModel.reference().joint, "improper"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frame_columns(frame):
    table = frame({"y": [1, 2, 3], "n": [4.0, 5.0, 6.0], "g": ["u", "v", "u"]})
    posterior = COIN.update(table["y"], table["n"], by=table["g"])
    assert posterior == cf.BetaBinomialModel(alpha=[5, 3], beta=[7, 4]).labelled(["u", "v"])


def test_indexing():
    years = COIN.update([1, 2, 3], 5, by=[2021, 2020, 2022])
    assert years[2020] == years.at(0) == next(iter(years)) == COIN.update(2, 5)
    assert years[1:].labels == years[years.alpha != 3].labels == (2021, 2022)
    assert len(years) == 3
    with pytest.raises(KeyError, match="2020, 2021"):
        years[0]
    with pytest.raises(KeyError, match="'q' is unknown"):
        COIN["q"]
    clash = COIN.update([1, 2], 5, by=["p", "q"])
    assert isinstance(clash["p"], cf.Beta)
    assert clash.group("p") == COIN.update(1, 5)


def test_models_are_immutable_and_keyword_only():
    alpha = np.array([1.0, 2.0])
    model = cf.BetaBinomialModel(alpha=alpha, beta=1)
    alpha[0] = 9
    assert model.alpha[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        model.alpha[0] = 9
    with pytest.raises(AttributeError):
        model.beta = 2
    with pytest.raises(TypeError):
        cf.BetaBinomialModel(1, 1)
    assert len({COIN, COIN.replace(alpha=1.0), COIN.replace(alpha=2)}) == 2


def test_a_shift_of_1e9_loses_no_variance():
    y = np.random.default_rng(0).integers(-999, 999, 1001) / 1024  # exact after the shift too
    near, far = (cf.NormalModel.reference().update(y + shift) for shift in (0, 1e9))
    assert far.scale == pytest.approx(near.scale, rel=1e-13)
    assert far.mean == 1e9 + near.mean


def test_other_forms_of_the_same_prior():
    normal, variance = cf.NormalModel(**NIG), cf.NormalVarianceModel(shape=3, scale=4)
    assert cf.NormalModel.from_precision(mean=1, kappa=2, shape=3, rate=4) == normal
    assert cf.NormalVarianceModel.from_precision(shape=3, rate=4) == variance
    assert cf.NormalVarianceModel.from_scaled_inverse_chi2(df=6, s2=variance.s2) == variance
    assert normal.precision.cdf(0.5) == pytest.approx(normal["sigma2"].sf(2))
    assert cf.NormalMeanModel.from_precision(mean=0, precision=4)["mu"].var() == 0.25
    law = cf.GammaPoissonModel.from_mean(mean=3, sd=0.5)["lam"]
    assert (law.mean(), law.std()) == pytest.approx((3, 0.5))


def test_reference_priors_give_the_classical_intervals():
    from scipy import stats

    posterior = cf.NormalModel.reference().update(Y[:1]).update(Y[1:])
    assert posterior["mu"].interval() == pytest.approx(
        stats.ttest_1samp(Y, 0).confidence_interval()
    )
    known = cf.NormalMeanModel.reference().update(Y, sigma=2)["mu"]
    assert (known.mean(), known.var()) == pytest.approx((Y.mean(), 4 / 5))
    assert not pickle.loads(pickle.dumps(cf.NormalModel.reference())).proper


def test_summary_table():
    summary = COIN.update([3, 30], [10, 100], by=["small", "large"]).summary(0.9)
    assert summary["p"]["upper"][1] == cf.Beta(4, 8).interval(0.9)[1]
    header, _, small = map(str.split, repr(summary).splitlines())
    assert header == ["parameter", "group", "mean", "sd", "5%", "95%", "hdi_lower", "hdi_upper"]
    assert small[:3] == ["p", "small", "0.3333"]
    assert pd.DataFrame(summary.rows()).shape == (2, 8)
    assert "1000000000.5" in repr(cf.NormalMeanModel(mean=1e9 + 0.5, sd=1).summary())
    assert "40 more rows" in repr(COIN.update_from_summary(range(100), 100).summary())


def test_plots_draw_the_density():
    import matplotlib.pyplot as plt

    grouped = cf.NormalModel(**NIG).update(Y, by=["$a$", "b", "b", "b", "$a$"])
    mu, sigma2 = grouped.plot()
    assert sigma2.get_xlabel() == "sigma2"
    assert [text.get_text() for text in mu.get_legend().get_texts()] == [r"\$a\$", "b"]
    x, density = mu.lines[1].get_data()
    assert density == pytest.approx(grouped["b"]["mu"].pdf(x))
    assert COIN.predictive(4).plot().lines[0].get_ydata() == pytest.approx([0.2] * 5)
    assert np.isfinite(cf.Beta(0.5, 0.5).plot().get_ylim()).all()
    with pytest.raises(ValueError, match="at most 500"):
        cf.Beta(np.ones(501), 1).plot()
    plt.close("all")


@every_family
def test_memory_stays_under_three_times_the_input(prior, y, design, summary):
    y = np.resize(y, (300_000, *y.shape[1:])) * 1
    prior = prior.replace(population=1e7) if hasattr(prior, "population") else prior
    tracemalloc.start()
    prior.update(y, **design), prior.log_evidence(y, **design)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * y.nbytes


def test_import_is_light():
    heavy = "{'scipy.stats', 'scipy.optimize', 'scipy.integrate', 'matplotlib', 'pandas'}"
    code = "import sys, closed_form as cf; cf.BetaBinomialModel(alpha=1, beta=1).summary(); "
    code += f"sys.exit(str({heavy} & set(sys.modules)).replace('set()', '') or 0)"
    subprocess.run([sys.executable, "-c", code], check=True)
