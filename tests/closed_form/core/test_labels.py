"""Labelled input gives what the same input gives when put in order by hand, or is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest

import closed_form as cf
from checks import catalogue

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"one": 1.0, "a": RNG.normal(size=12), "b": RNG.normal(size=12)})
Y = 1 + 5 * X.a + RNG.normal(size=12)
SHUFFLED = ["b", "one", "a"]
BETA = cf.BetaBinomialModel(alpha=1, beta=1)
WARDS = BETA.update([3, 15, 9], 20, by=["east", "west", "north"])

REGRESSIONS = {
    "reference": (cf.LinearRegressionModel.reference(), Y, {}),
    "g_prior": (cf.LinearRegressionModel.g_prior(X, 12), Y, {}),
    "known": (cf.LinearRegressionKnownVarianceModel.reference(), Y, {"sigma": 1}),
    "selection": (cf.VariableSelectionModel.g_prior(X, 12), Y, {}),
    "probit": (cf.ProbitRegressionModel(mean=[0, 0, 0], cov=np.eye(3)), Y > 1, {}),
    "mixture": (
        cf.MixtureModel.of(
            "linear_regression_known_variance", mean=[[0] * 3, [1] * 3], cov=[np.eye(3)] * 2
        ),
        Y,
        {"sigma": 1},
    ),
}


@pytest.mark.parametrize(("prior", "y", "noise"), REGRESSIONS.values(), ids=REGRESSIONS)
def test_a_regression_finds_its_columns_by_name(prior, y, noise):
    post = pickle.loads(pickle.dumps(prior.update(X, y, **noise)))
    assert post.columns == ("one", "a", "b")
    other, rows, values = X[SHUFFLED], X.to_numpy(), y.to_numpy()
    assert post.update(other, y, **noise) == post.update(rows, values, **noise)
    assert post.log_evidence(other, y, **noise) == pytest.approx(
        post.log_evidence(rows, y, **noise)
    )
    for given, plain in [(other[:2], rows[:2]), (other.iloc[0], rows[0])]:
        expected = post.predictive(plain, **noise).mean()
        assert post.predictive(given, **noise).mean() == pytest.approx(expected)
    seen = post.observe(values[0], X=other.iloc[0], **noise)
    assert seen == post.observe(values[0], X=rows[0], **noise)
    with pytest.raises(ValueError, match=r"lacks \['b'\] and also has \['c'\]"):
        post.predictive(X.rename(columns={"b": "c"}), **noise)


def test_a_labelled_prior_and_summary_fix_the_order():
    mean = pd.Series({"b": 2.0, "one": 0.0, "a": -1.0})
    cov = pd.DataFrame(np.diag([1.0, 2, 3]), X.columns, X.columns)
    prior = cf.LinearRegressionModel(mean=mean, cov=cov, shape=2, scale=1)
    assert np.diag(prior.cov).tolist() == [3, 1, 2]
    plain = cf.LinearRegressionModel(mean=[0, -1, 2], cov=cov.to_numpy(), shape=2, scale=1)
    expected = plain.update(X.to_numpy(), Y).mean[[2, 0, 1]]
    assert prior.update(X, Y).mean == pytest.approx(expected)
    assert prior.update_from_summary(12, X.T @ X, X.T @ Y, Y @ Y).mean == pytest.approx(expected)


def test_normal_vectors_find_their_columns():
    data = pd.DataFrame({"u": X.a, "v": 10 + X.b})
    swapped = data[["v", "u"]]
    post = cf.MultivariateNormalModel.reference().update(data)
    assert post.update(swapped) == post.update(data)
    summarised = post.update_from_summary(12, swapped.mean(), swapped.cov())
    assert summarised.scale == pytest.approx(post.update(data).scale)
    assert post.predictive().logpdf(swapped) == pytest.approx(post.predictive().logpdf(data.values))
    assert post["cov"].logpdf(swapped.cov()) == pytest.approx(post["cov"].logpdf(data.cov().values))
    assert post["mu"].marginals()["v"].mean() == pytest.approx(data.v.mean())
    assert "cov[u, v]" in str(post.summary())
    known = cf.MultivariateNormalCovarianceModel.reference()
    assert known.update(data, swapped.mean()) == known.update(data, data.mean().to_numpy())


def test_categories_are_found_by_name():
    prior = cf.DirichletCategoricalModel(alpha=pd.Series({"red": 1, "green": 2, "blue": 3}))
    seen = pd.Series(["blue", "red", "blue", "green", "blue", "green"])
    assert prior.update(seen).alpha.tolist() == [2, 4, 6]
    assert prior.update_from_summary(seen.value_counts()) == prior.update(seen)
    assert prior.update_from_summary(seen.value_counts().to_frame()) == prior.update(seen)
    with pytest.raises(ValueError, match="'pink'"):
        prior.update(["pink"])
    counts = pd.Series([2, 2, 2, 0, 1, 1]).value_counts()
    assert cf.DirichletMultinomialModel.flat(3).update(counts).alpha.tolist() == [2, 3, 4]
    assert cf.DirichletCategoricalModel.flat(2).named(["n", "y"]).update(["y"]).alpha[1] == 2


ENTRIES = {e.family: e for e in catalogue.entries() if any(map(np.ndim, e.case.data.values()))}


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_one_column_tables_are_columns_in_every_family(entry):
    prior = entry.prior()
    data = {
        name: pd.DataFrame({name: value}) if np.ndim(value) == 1 else value
        for name, value in entry.case.data.items()
    }
    assert prior.update(**data) == entry.posterior()


def test_rows_are_paired_by_index():
    table = pd.DataFrame({"y": [1, 8, 3], "n": [2, 9, 30], "g": list("uvu")}, index=list("abc"))
    right = BETA.update(table.y, table.n, by=table.g)
    assert BETA.update(table.y, table.n[::-1], by=table[["g"]].iloc[[1, 2, 0]]) == right
    with pytest.raises(ValueError, match=r"lacks \['c'\] and also has \['d'\]"):
        BETA.update(table.y, table.n.rename({"c": "d"}))
    with pytest.raises(ValueError, match="different orders"):
        cf.LinearRegressionModel.reference().update(X, Y.sort_values())
    with pytest.raises(ValueError, match="one column"):
        BETA.update(table[["y", "n"]], 30)
    lagged = cf.LinearRegressionModel.reference().update(Y[:-1], Y[1:])
    assert lagged == cf.LinearRegressionModel.reference().update(Y.values[:-1], Y.values[1:])


def test_groups_are_found_by_name():
    trials = pd.Series({"west": 30, "east": 10, "north": 20})
    assert WARDS.predictive(trials).trials.tolist() == [10, 20, 30]
    assert WARDS.update_from_summary(0, trials) == WARDS.update_from_summary(0, [10, 20, 30])
    assert WARDS["p"].cdf(trials / 40) == pytest.approx(WARDS["p"].cdf([0.25, 0.5, 0.75]))
    assert WARDS["p"]["west"].mean() == WARDS["west"]["p"].mean()
    summarised = BETA.update_from_summary(trials // 10, trials.sort_index())
    assert (summarised["west"].alpha, summarised["west"].beta) == (4, 28)
    for prior in (
        cf.BetaBinomialModel(alpha=trials / 2, beta=trials.sort_index() / 2),
        cf.BetaBinomialModel.from_mean(mean=0.5, size=trials),
    ):
        assert prior.update([1, 0, 0], 1, by=["east", "north", "west"])["east"].alpha == 6
    with pytest.raises(ValueError, match="the model's groups"):
        WARDS.predictive(trials.rename({"east": "south"}))


def test_comparisons_match_groups_by_name():
    later = BETA.update([5, 9, 12], 20, by=["east", "west", "north"])
    each = [cf.probability_greater(WARDS[name], later[name], 0.1) for name in WARDS.labels]
    turned = later.at([2, 0, 1])
    for a, b in [(WARDS, turned), (WARDS["p"], later["p"][::-1])]:
        assert cf.probability_greater(a, b, 0.1) == pytest.approx(each)
    margin = pd.Series({"west": 0.1, "east": 0, "north": 0})
    assert cf.probability_greater(WARDS, turned, margin)[2] == pytest.approx(each[2])
    with pytest.raises(ValueError, match="lacks"):
        cf.probability_greater(WARDS, later.labelled(["east", "west", "south"]))
    assert cf.probability_greater(WARDS[1:], WARDS[:-1])[0] == cf.probability_greater(
        WARDS["north"], WARDS["east"]
    )
    data = {"successes": [1, 9, 4], "trials": 10, "by": ["east", "west", "north"]}
    for first in (WARDS, BETA):
        expected = cf.bayes_factor(first, later, **data)
        assert cf.bayes_factor(first, turned, **data) == pytest.approx(expected)


def test_the_summary_has_an_html_view_in_which_labels_stay_text():
    summary = BETA.update([3, 5], 10, by=["<script>x</script>", "b & c"]).summary()
    page = summary._repr_html_()
    assert "<script>" not in page
    assert "b &amp; c" in page
    assert page.count("<tr>") == 3
    assert all(f">{cell}<" in page for cell in str(summary).splitlines()[1].split()[2:])
    assert "40 more rows" in BETA.update_from_summary(range(100), 100).summary()._repr_html_()


def test_a_joint_predictive_matches_responses_to_the_rows_of_its_design():
    law = cf.LinearRegressionModel.reference().update(X, Y).predictive(X)
    assert law.logpdf(Y[::-1]) == law.logpdf(Y) == law.logpdf(Y.to_numpy())
    np.testing.assert_array_equal(law.marginals().cdf(Y[::-1]), law.marginals().cdf(Y))


def test_a_lag_is_paired_by_position_only_in_the_same_order():
    prior, rows = cf.LinearRegressionModel.reference(), X.iloc[:-1]
    lagged = prior.update(rows, Y.iloc[1:])
    np.testing.assert_array_equal(lagged.mean, prior.update(rows, Y.to_numpy()[1:]).mean)
    with pytest.raises(ValueError, match="the order of the index of X"):
        prior.update(rows, Y.iloc[1:][::-1])
