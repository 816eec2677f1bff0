"""Wrong steps that a test of each element's mean and sd would pass, and the words for them."""

import pickle
from functools import partial

import numpy as np
import pymc as pm
import pytest

import checks
from checks.invariance.stale import ReplayGenerator

pytestmark = pytest.mark.slow
verify_step = partial(checks.verify_step, progress=False, resolution=0.25)


@pytest.fixture(scope="module")
def model():
    with pm.Model() as normal:
        mu, s2 = pm.Normal("mu", 0, 1), pm.InverseGamma("s2", 3, 2)
        pm.Normal("y", mu, pm.Deterministic("sigma", s2**0.5), observed=[0.2, -0.9, 1.4, 0.5])
    return normal


def new_mu(state, data, rng, prior=1):
    precision = 1 + 4 / state["s2"]
    mean = data["y"].sum() / state["s2"] / (prior + 4 / state["s2"])
    return {"mu": rng.normal(mean, precision**-0.5)}


def sweep(state, data, rng):
    mu = new_mu(state, data, rng)["mu"]
    return {"mu": mu, "s2": (2 + ((data["y"] - mu) ** 2).sum() / 2) / rng.gamma(5)}


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (lambda *given: new_mu(*given) | {"sigma2": 99.0}, "sigma2"),
        (lambda *given: new_mu(*given) | {"sigma": 99.0}, "sigma, which is a Deterministic"),
        (lambda *given: sweep(*given) | {"y": np.zeros(4)}, "y, which is observed"),
        (lambda state, *rest: state | new_mu(state, *rest) | {"S2": [1.0]}, "S2"),
        (lambda state, *rest: {"m": 0.0} if state["mu"] > 2 else sweep(state, *rest), "m,"),
    ],
)
def test_a_value_under_the_wrong_name_is_refused(model, step, name):
    with pytest.raises(ValueError, match=f"the step returns {name}"):
        verify_step(model, step)


def test_diagnostics_and_true_deterministics_are_allowed(model):
    def step(state, data, rng):
        new = sweep(state, data, rng)
        return {**data, **new, "sigma": new["s2"] ** 0.5, "energy": 1.5}

    result = verify_step(model, step)
    assert result.verdict == "agree" and "energy" in result.not_covered[0]


def test_a_change_in_place_is_part_of_the_step(model):
    def spoils(state, data, rng):
        new, state["s2"] = new_mu(state, data, rng), 99.0
        return new

    assert [finding.subject for finding in verify_step(model, spoils).findings] == ["s2"]
    with pm.Model() as pair:
        pm.Normal("a"), pm.Normal("b", shape=2)

    def overwrites(state, data, rng, sd):
        state["b"][:] = rng.normal(0, sd, 2)
        return {"a": rng.normal()}

    assert verify_step(pair, partial(overwrites, sd=2)).verdict == "sampler_mismatch"
    right = verify_step(pair, partial(overwrites, sd=1))
    assert right.verdict == "agree" and not right.not_covered


@pytest.mark.parametrize(("name", "value"), [("mu", 1e6), ("mu", -15), ("s2", 1e9), ("s2", 1e-4)])
def test_one_value_far_out_is_enough(model, name, value):
    calls = iter(range(10**6))

    def step(state, data, rng):
        return sweep(state, data, rng) | ({name: value} if next(calls) == 50 else {})

    (finding,) = verify_step(model, step).findings
    assert (finding.code, finding.subject) == ("draw-far-out", name)


def test_exact_draws_from_heavy_tails_are_not_far_out():
    with pm.Model() as model:
        pm.StudentT("x", 0.3, shape=2)
    assert verify_step(model, lambda state, data, rng: {"x": rng.standard_t(0.3, 2)})


def test_a_fraction_is_no_label():
    with pm.Model() as model:
        pm.Poisson("k", 3)

    def step(state, data, rng):
        return {"k": rng.poisson(3) + 0.5 * (rng.random() < 0.005)}

    assert verify_step(model, step).findings[0].code == "step-leaves-support"


@pytest.mark.parametrize("signs", [np.ones(150), (-1.0) ** np.arange(150)])
def test_noise_that_a_long_vector_shares_is_found(signs):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=150), observed=np.zeros(150))

    def step(state, data, rng):
        noise = 0.996**0.5 * rng.normal(size=150) + 0.004**0.5 * signs * rng.normal()
        return {"x": data["y"] / 2 + noise / 2**0.5}

    (finding,) = verify_step(model, step).findings
    assert (finding.subject, finding.cause) == ("x", "scale") and "sum of x" in finding.message


def test_a_shift_is_not_called_a_spread_and_elements_keep_their_names():
    with pm.Model(coords={"site": ["north", "south"]}) as model:
        pm.Gamma("rate", 3, 1, dims="site")

    result = verify_step(
        model, lambda state, data, rng: {"rate": np.add(rng.gamma([3, 3]), [0, 0.6])}
    )
    (finding,) = result.findings
    assert (finding.subject, finding.cause) == ("rate[south]", "location") and finding.size > 0
    assert "scale" not in [test.aspect for test in result.sampling.fits[-1].tests]


def test_nor_is_a_shift_that_depends_on_the_data(model):
    (finding,) = verify_step(model, partial(new_mu, prior=0)).findings
    assert (finding.subject, finding.cause) == ("mu", "dependence")


def test_a_replayed_generator_changes_one_call_and_can_go_to_another_process():
    def three(rng):
        return np.array([rng.normal(), rng.gamma(2), rng.random()])

    changed = pickle.loads(pickle.dumps(ReplayGenerator(1, range(1, 2))))
    assert (three(ReplayGenerator(1)) == three(changed)).tolist() == [True, False, True]


def test_many_rates_with_vague_priors():
    exposure = np.linspace(1, 30, 40)
    with pm.Model() as model:
        rate = pm.Gamma("rate", 0.001, 0.001, shape=40)
        pm.Poisson("y", rate * exposure, observed=np.ceil(0.4 * exposure))

    def step(state, data, rng, extra=0):
        return {"rate": rng.gamma(0.001 + extra + data["y"]) / (0.001 + exposure)}

    assert verify_step(model, step).verdict == "agree"
    assert verify_step(model, partial(step, extra=1)).verdict == "sampler_mismatch"


def test_a_step_that_leaves_a_vague_prior_s_range_for_good_does_not_agree():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.001, 0.001), observed=[3, 5])

    def step(state, data, rng):
        """It is right on half of the data sets, and on the rest it underflows."""
        return {"rate": rng.gamma(0.001 + data["y"].sum()) / 2.001 if data["y"][0] % 2 else 0.0}

    assert verify_step(model, step).verdict != "agree"
