"""With draws: who is blamed, and what the result shows. All share one compiled model."""

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks
from checks.sampling import sampler_run as run

pytestmark = pytest.mark.slow

COUNTS = np.array([3, 0, 7, 2, 5])
TRUE = stats.gamma(2 + COUNTS, scale=1 / 2)


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1, shape=5), observed=COUNTS)
    return model


@pytest.fixture(scope="module")
def disguised():
    """The same posterior for lam, but beyond both derive and quadrature."""
    with pm.Model() as model:
        lam = pm.Deterministic("lam", pm.math.exp(log := pm.Flat("log", shape=5)))
        pm.Potential("prior", 2 * log - lam)
        pm.Poisson("y", lam, observed=COUNTS)
    return model


def exact(stretch):
    def sampler(target, *, draws, chains, seed, tune=None):
        return np.log(TRUE.rvs((chains, draws, 5), random_state=seed)) * stretch

    return sampler


def test_nutpie_agrees_with_a_posterior_and_a_predictive(model):
    result = checks.verify(model, TRUE, predictive=stats.nbinom(2 + COUNTS, 2 / 3))
    result.assert_agrees()
    assert "lam[4]" in str(result) and "<table>" in result._repr_html_()
    assert len(result.plot().axes) == 12
    plt.close("all")


def test_a_right_formula_puts_the_blame_on_the_sampler(model):
    for claim in ({"posterior": TRUE}, {"marginals": TRUE}):
        assert checks.verify(model, sampler=exact(1.1), **claim).verdict == "sampler_mismatch"


@pytest.mark.parametrize(
    ("claim", "stretch", "verdict"),
    [
        ({"marginals": {"lam": TRUE}}, 1, "agree"),
        ({"marginals": {"lam": TRUE}}, 1.1, "sampler_mismatch"),
        ({"marginals": {"lam": stats.gamma(3 + COUNTS, scale=1 / 2)}}, 1, "formula_mismatch"),
        ({"predictive": stats.nbinom(2 + COUNTS, 2 / 3)}, 1, "agree"),
        ({"predictive": stats.poisson(TRUE.mean())}, 1, "formula_mismatch"),
    ],
)
def test_a_second_sampler_decides_where_nothing_exact_can(
    disguised, monkeypatch, claim, stretch, verdict
):
    monkeypatch.setattr(run, "resolve", lambda s: exact(1) if isinstance(s, str) else s)
    assert checks.verify(disguised, sample=False, **claim).verdict == "inconclusive"
    assert checks.verify(disguised, sampler=exact(stretch), **claim).verdict == verdict


@pytest.mark.parametrize(
    ("first", "biased", "verdict"),
    [
        ('pymc(step="Slice")', ['pymc(step="Slice")', "slice"], "sampler_mismatch"),
        ('pymc(step="NUTS")', ['pymc(step="NUTS")', "nutpie"], "sampler_mismatch"),
        ("mine:nutpie_again", ["mine:nutpie_again", "nutpie"], "sampler_mismatch"),
        ("nutpie", ["nutpie", "slice"], "formula_mismatch"),
    ],
)
def test_one_algorithm_under_two_names_cannot_convict_a_formula(
    disguised, monkeypatch, first, biased, verdict
):
    monkeypatch.setattr(run, "resolve", lambda name: exact(1.2 if name in biased else 1))
    assert checks.verify(disguised, marginals={"lam": TRUE}, sampler=first).verdict == verdict


def test_a_seed_decides_the_result(model):
    first, again, other = (
        checks.verify(model, TRUE, sampler=exact(1), seed=seed).case for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_mismatch_explains_itself_and_plots(model):
    result = checks.verify(model, stats.gamma(2 + COUNTS, scale=2))
    assert result.case.sampling is None
    with pytest.raises(AssertionError, match=r"(?s)formula_mismatch.*Gamma.*FAILED"):
        result.assert_agrees()
    assert result.plot().axes[1].get_xlabel().startswith("claimed CDF of lam[")
    plt.close("all")


def test_inconclusive_fails_the_assertion(disguised):
    with pytest.raises(AssertionError, match="inconclusive"):
        checks.verify(disguised, log_evidence=-11.0).assert_agrees()


def test_names_stay_text_in_a_notebook():
    with pm.Model() as model:
        pm.Beta("<b>p", 1, 2)
    page = checks.verify(model, marginals=stats.beta(1, 2), sample=False)._repr_html_()
    assert "&lt;b&gt;p" in page and "<b>" not in page
