import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("teach")]


@pytest.fixture(scope="module")
def coin():
    """The lessons' own graph, so that one compilation serves both."""
    with pm.Model() as model:
        p = pm.Beta("p", pm.Data("alpha", 1.0), pm.Data("beta", 1.0))
        pm.Binomial("y", n=pm.Data("trials", 10), p=p, observed=pm.Data("heads", 3))
    return model


@pytest.fixture(scope="module")
def lab(coin):
    return checks.Lab(coin)


@pytest.mark.parametrize("sampler", ["metropolis", "slice", "nuts", "nutpie"])
def test_new_data_reach_a_compiled_sampler_for_one_run(lab, coin, sampler):
    def verdict(law, **data):
        return checks.compare(lab.sample(sampler, 1500, chains=2, data=data), {"p": law}).verdict

    assert verdict(stats.beta(4, 8)) != "disagree"
    assert verdict(stats.beta(4, 8), alpha=2.5, heads=9) == "disagree"
    assert verdict(stats.beta(11.5, 2), alpha=2.5, heads=9) != "disagree"
    assert coin["heads"].get_value() == 3


@pytest.mark.parametrize("size", [0.001, 0.01])
def test_a_step_size_is_the_sd_of_the_proposals(lab, size):
    starts = [{"p": 0.2}, {"p": 0.6}]
    p = lab.sample("metropolis", 500, chains=2, step_size=size, start=starts)["p"]
    assert p[:, 0] == pytest.approx([0.2, 0.6], abs=2 * size)
    assert np.diff(np.log(p / (1 - p))).std() == pytest.approx(size, rel=0.15)


def test_a_seed_decides_the_draws(lab):
    first, other, again = (lab.sample("slice", 20, seed=seed)["p"] for seed in (1, 2, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draws": 0}, "draws must be a positive whole number"),
        ({"sampler": "slice", "step_size": 1}, "step_size is for metropolis"),
        ({"step_size": -1}, "step_size must be positive"),
        ({"data": {"head": 1}}, "data names head"),
        ({"data": {"alpha": 5, "heads": 2.7}}, "heads holds whole numbers"),
        ({"start": {"q": 0.5}}, "start must name"),
        ({"start": {"p": 1.5}}, "inside the support"),
    ],
)
def test_bad_arguments_are_refused_and_leave_the_model_alone(lab, coin, arguments, message):
    with pytest.raises(ValueError, match=message):
        lab.sample(**{"sampler": "metropolis"} | arguments)
    assert coin["alpha"].get_value() == 1
