"""What `compare` says of warm-ups, long vectors, far draws, impossible draws and users' names."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import checks
import closed_form as cf
from checks.claims.claim import Claim
from checks.claims.laws import independent
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.means import Spectrum
from checks.stats.panels import panels

NORMAL = {"x": stats.norm()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(result):
    return [finding.code for finding in result.findings]


def from_far(rng, length=4000):
    noise = 0.6 * rng.normal(size=(4, length))
    noise[:, 0] = [40, -30, 25, 60]
    return signal.lfilter([1], [1, -0.8], noise)


def test_a_warmup_is_named_with_an_option_that_works(rng):
    draws = {"x": from_far(rng)}
    (finding,) = checks.compare(draws, NORMAL).findings
    assert (finding.code, finding.verdict) == ("warmup-kept", "inconclusive")
    assert f"--warmup {finding.size:.0f}" in finding.message
    assert checks.compare(draws, NORMAL, warmup=int(finding.size))
    assert codes(checks.compare({"x": draws["x"] + 0.3}, NORMAL)) == ["draws-rejected"]


@pytest.mark.parametrize("given", [0, 200])
def test_stacked_chains_each_have_a_warmup(rng, given):
    draws = {"x": from_far(rng).ravel()}
    (finding,) = checks.compare(draws, NORMAL, warmup=given).findings
    assert "--chains 4 --warmup" in finding.message
    assert checks.compare(draws, NORMAL, chains=4, warmup=int(finding.size))


@pytest.mark.parametrize("file", ["warm_draws_df.csv", "warm_matrix.csv"])
def test_real_warmups_from_r(shared_data, file):
    result = checks.compare(shared_data / "r" / file, {"p": stats.beta(209, 2607)})
    assert codes(result) == ["warmup-kept"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["none", "sum", "direction", "constraint", "distant pair"])
def test_a_long_vector_with_right_margins(rng, fault):
    size = 530 if fault == "distant pair" else 100
    x, signs = rng.normal(size=(4, 1000, size)), rng.choice([-1, 1], size) / np.sqrt(size)
    if fault == "sum":
        x = 0.998 * x + 0.07 * rng.normal(size=(4, 1000, 1))
    elif fault == "distant pair":
        x[..., 520] = 0.4 * x[..., 3] + np.sqrt(0.84) * x[..., 520]
    elif fault != "none":
        x += (0.7 if fault == "direction" else -1) * (x @ signs)[..., None] * signs
    result = checks.compare({"x": x}, {"x": stats.norm(np.zeros(size))})
    assert codes(result) == ([] if fault == "none" else ["draws-rejected"])


@pytest.mark.parametrize(
    ("law", "shift"), [(stats.gamma(3), 0.5), (stats.norm(), 50), (stats.t(5), 1e6)]
)
def test_a_shift_is_only_called_a_shift(rng, law, shift):
    result = checks.compare({"x": law.rvs((4, 1000), random_state=rng) + shift}, {"x": law})
    assert result.findings[0].cause == "location"
    assert not {"scale", "shape"} & {test.aspect for test in result.sampling.fits[0].tests}


@pytest.mark.parametrize("names", [["b.1", "b.2", "b.3"], ["b[age]", "b[sex]", "b[dose]"]])
def test_elements_keep_the_users_names(rng, names):
    table = pd.DataFrame(rng.normal(size=(4000, 3)) + np.array([0, 0, 0.5]), columns=names)
    result = checks.compare(table, {"b": stats.norm(np.zeros(3))})
    assert result.findings[0].subject == result.sampling.panels[0].name == names[2]
    assert [row.name for row in result.sampling.summary if row.marked] == names[2:]
    assert result.summary()["exact_sd"].to_dict() == dict.fromkeys(names, 1)


def test_a_few_impossible_draws_keep_the_table_and_the_plots(rng):
    x = rng.gamma(3, size=(4, 1000, 5))
    x[1, 500:503, 4], x[2, 700, 1] = -0.5, np.nan
    result = checks.compare({"x": x}, {"x": stats.gamma(np.full(5, 3))})
    assert codes(result) == ["impossible-draws"]
    assert [row.name for row in result.sampling.summary if row.marked] == ["x[1]", "x[4]"]
    assert {p.name: p.outside for p in result.sampling.panels}["x[4]"] == [-0.5] * 3


def test_a_wrong_later_element_is_plotted(rng):
    x = rng.normal(size=(4, 1000, 8)) + 0.3 * (np.arange(8) == 6)
    assert next(panels("x", cf.Normal(np.zeros(8), 1), x, Spectrum(16), rng)).name == "x[6]"


def test_no_row_of_a_pass_is_further_off_than_its_resolution(rng):
    law = cf.InverseWishart(6.5, np.eye(3))
    result = checks.compare({"cov": law.rvs((4, 2000), rng=rng)}, {"cov": law})
    assert result
    assert any(row.note for row in result.sampling.summary)
    limit = result.sampling.fits[0].resolution.sd
    assert not any(abs(row.errors[1]) > limit for row in result.sampling.summary)


def test_a_files_categories_may_count_from_one(rng, tmp_path):
    laws, z = {"z": cf.Categorical([0.2, 0.3, 0.5])}, rng.choice(3, 4000, p=[0.2, 0.3, 0.5])
    pd.DataFrame({"z": z + 1}).to_csv(tmp_path / "a.csv")
    assert checks.compare(tmp_path / "a.csv", laws)
    assert checks.compare({"z": z + 1}, laws).verdict == "disagree"
    assert checks.compare({"z": z + 1}, laws, var={"z": "z+1"})


def test_rows_in_order_of_likelihood(rng):
    x = rng.normal(size=4000)
    table = pd.DataFrame({"x": x, "log_likelihood": -x * x}).sort_values("log_likelihood")
    assert checks.compare(table, NORMAL)
    assert checks.compare(table, {"x": stats.norm(0.3)}).verdict == "disagree"


class Unscored(cf.MultivariateNormal):
    """A distribution with no Rosenblatt transform, whose draws can only be ranked."""

    def _normal_scores(self, x, rng):
        raise NotImplementedError


def test_one_wild_draw_shows_even_among_ranks(rng):
    claim = Claim(independent({"x": Unscored(np.zeros(2), np.eye(2))}))
    x = rng.normal(size=(4, 1000, 2))
    assert not GoodnessOfFitTest(claim, {"x": x}, rng).fit(1e-3).rejects
    x[2, 500, 1] = 1e6
    fit = GoodnessOfFitTest(claim, {"x": x}, rng).fit(1e-3)
    assert (fit.rejects, fit.tests[0].aspect) == (True, "extremes")
