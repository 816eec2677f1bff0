import sys
from functools import partial

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from showcase import SHOWCASE

import checks

pytestmark = pytest.mark.slow
verify_step = partial(checks.verify_step, progress=False)


@pytest.fixture
def model():
    with pm.Model() as normal:
        mu, s2 = pm.Normal("mu", 0, 1), pm.InverseGamma("s2", 3, 2)
        pm.Normal("y", mu, s2**0.5, observed=[0.2, -0.9, 1.4, 0.5, -0.3, 1.0])
    return normal


def update_mu(state, data, rng, shift=0.0, spread=1.0):
    variance = 1 / (1 + 6 / state["s2"])
    mean = variance * data["y"].sum() / state["s2"]
    return {"mu": mean + np.sqrt(variance) * rng.normal(shift, spread)}


def update_s2(state, data, rng, n=6):
    return {"s2": (2 + ((data["y"] - state["mu"]) ** 2).sum() / 2) / rng.gamma(3 + n / 2)}


def sweep(state, data, rng):
    state |= update_mu(state, data, rng)
    return state | update_s2(state, data, rng)


def codes_of(result):
    return [(finding.code, finding.subject, finding.cause) for finding in result.findings]


STALE = {
    "stale counts for w": "z",
    "stale mu for tau2": "mu",
    "stale s2 for tau2": "s2",
    "stale z for theta": "z",
    "stale log density": "b",
}


@pytest.mark.parametrize("name", SHOWCASE)
def test_the_showcase(name):
    sampler = SHOWCASE[name]
    result = verify_step(sampler.model(), sampler.sweep())
    assert result.verdict == "agree" and "would have shown" in result.reason
    for slip in sampler.slips:
        # The two faintest are near what a default run can see, so they get a longer one.
        sweeps = 50_000 if slip in ("no Jacobian", "sd of theta 2% high") else None
        result = verify_step(sampler.model(), sampler.sweep(slip), sweeps=sweeps)
        assert result.verdict == "sampler_mismatch", slip
        stale = [subject for code, subject, _ in codes_of(result) if "stale" in code]
        assert stale == ([STALE[slip]] if slip in STALE else []), result.reason


def test_a_stale_value_is_named(model):
    def stale(state, data, rng):
        return update_mu(state, data, rng) | update_s2(state, data, rng)

    result = verify_step(model, stale)
    assert result.verdict == "sampler_mismatch"
    assert codes_of(result) == [("stale-value", "mu", "s2")]
    assert len(result.plot().axes) == 6
    assert result.idata["before"]["mu"].shape == result.idata["posterior"]["mu"].shape


def test_a_list_names_the_faulty_step(model):
    result = verify_step(model, [update_mu, partial(update_s2, n=5)])
    assert result.reason.startswith("step 2 (update_s2): s2") and "raises its mean" in result.reason
    assert [check.passed for check in result.checks] == [True, False]
    assert "s2 should follow InverseGamma(shape=6," in result.reason
    assert "mu should" not in result.reason and "as one sweep" not in result.reason


def test_a_faulty_discrete_update_inside_a_sweep_is_named():
    with pm.Model() as model:
        cut, rates = pm.DiscreteUniform("cut", 1, 11), pm.Gamma("rates", 2, 1, shape=2)
        pm.Poisson("y", pm.math.where(np.arange(12) < cut, *rates), observed=np.ones(12))

    def step(state, data, rng, power=1.0, prior=2):
        y, (early, late) = data["y"], state["rates"]
        logs = y.cumsum()[:-1] * np.log(early / late) - np.arange(1, 12) * (early - late)
        cut = 1 + (power * logs + rng.gumbel(size=11)).argmax()
        counts = np.array([y[:cut].sum(), y[cut:].sum()])
        return {"cut": cut, "rates": rng.gamma(prior + counts) / [1 + cut, 13 - cut]}

    assert "Look first at the update of cut" in verify_step(model, partial(step, power=0.6)).reason
    other = verify_step(model, partial(step, prior=1.5))
    assert other.reason.startswith("rates") and "Look first" not in other.reason


def test_a_collapsed_step_in_a_list_is_explained():
    with pm.Model() as model:
        pm.Normal("x", pm.Normal("mu"))

    def marginal(state, data, rng):
        return {"mu": rng.normal()}

    def conditional(state, data, rng):
        return {"x": rng.normal(state["mu"])}

    result = verify_step(model, [marginal, conditional], resolution=0.2)
    assert result.reason.startswith("step 1") and "give the two as one step" in result.reason


def test_what_does_not_move_does_not_agree(model):
    def still(state, data, rng):
        return state

    def timid(state, data, rng):
        return sweep(state, data, rng) if rng.random() < 0.002 else state

    def forgetful(state, data, rng):
        return state | update_mu(state, data, rng)

    def creeping(state, data, rng):
        """Its target is wrong, but s2 moves too little to show it."""
        return update_mu(state, data, rng) | {"s2": state["s2"] * np.exp(rng.normal(0, 1e-4))}

    for step, words in [
        (still, "never moved in"),
        ([sweep, still], "step 2 (still): the step never moved"),
        (checks.VectorStep(lambda target, x, rng: x), "never moved in"),
        (timid, "would settle it"),
        (forgetful, "s2 never moved"),
        (creeping, "The step moves s2 least"),
    ]:
        result = verify_step(model, step, resolution=0.2)
        assert result.verdict == "inconclusive" and words in result.reason, result.reason
    block = verify_step(model, update_mu, resolution=0.2)
    assert block.verdict == "agree" and block.not_covered == ["nothing updates s2"]


def test_a_finer_resolution_is_reached_and_finds_more(model):
    result = verify_step(model, update_mu, resolution=0.03)
    assert result.verdict == "agree" and result.sampling.fits[-1].reached <= 0.03
    faint = verify_step(model, partial(update_mu, shift=0.04), resolution=0.03)
    assert faint.verdict == "sampler_mismatch"


@pytest.mark.parametrize(
    ("value", "words"), [(-1.0, "s2 = -1, which the model rules out"), (np.nan, "s2 = nan")]
)
def test_one_impossible_value_is_enough(model, value, words):
    calls = iter(range(10**6))

    def step(state, data, rng):
        return sweep(state, data, rng) | ({"s2": value} if next(calls) == 50 else {})

    result = verify_step(model, step)
    assert result.verdict == "sampler_mismatch" and words in result.reason


def test_a_step_that_raises(model):
    def sometimes(state, data, rng):
        if state["mu"] > 2:
            raise FloatingPointError("overflow")
        return sweep(state, data, rng)

    result = verify_step(model, sometimes)
    assert result.verdict == "error" and "FloatingPointError: overflow" in result.reason
    always = verify_step(model, lambda state, data, rng: state["sigma"])
    assert always.verdict == "error" and "KeyError: 'sigma'" in always.reason
    assert verify_step(model, lambda state, data, rng: sys.exit(0)).verdict == "error"
    assert "read-only" in verify_step(model, lambda state, data, rng: data["y"].sort()).reason


def test_a_step_that_ignores_its_data_is_told_so(model):
    own = {"y": np.array([0.2, -0.9, 1.4, 0.5, -0.3, 1.0])}
    result = verify_step(model, lambda state, data, rng: sweep(state, own, rng))
    assert result.verdict == "sampler_mismatch" and "never reads its `data`" in result.reason


@pytest.mark.parametrize(
    ("step", "options", "words"),
    [
        ([], {}, "step must be"),
        ("gibbs", {}, "step must be"),
        (sweep, {"sweeps": 2.5}, "sweeps must be"),
        (sweep, {"resolution": 0}, "resolution must be"),
        (lambda state, data, rng: None, {}, "must return the state"),
        (lambda state, data, rng: {"mu": np.zeros(2)}, {}, r"mu with shape \(2,\)"),
        (lambda state, data, rng: {"muu": 1.0}, {"sweeps": 50}, "Did you mean mu"),
    ],
)
def test_bad_input(model, step, options, words):
    with pytest.raises(ValueError, match=words):
        verify_step(model, step, **options)


def test_observed_values_given_as_data_are_simulated_under_both_names():
    with pm.Model() as model:
        seen = pm.Data("seen", [3.0, 4.0])
        pm.Binomial("y", pm.Data("n", 10), pm.Beta("p", 2, 3), observed=seen)

    def step(state, data, rng):
        hits = data["seen"].sum()
        return {"p": rng.beta(2 + hits, 3 + 2 * data["n"] - hits, size=1), "accepted": True}

    verify_step(model, step, resolution=0.2).assert_agrees()
    assert seen.get_value().tolist() == [3, 4]


def test_an_improper_prior_starts_from_the_derived_or_the_given_posterior():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1, observed=[1.0, 2.0, 3.0, 4.0])

    def step(state, data, rng, sd=0.5):
        return {"mu": rng.normal(data["y"].mean(), sd)}

    run = partial(verify_step, model, resolution=0.2)
    assert run(step) and run(step, posterior={"mu": stats.norm(2.5, 0.5)})
    assert "Normal(mean=2.5, sd=0.5)" in run(partial(step, sd=0.65)).reason
    assert run(step, posterior={"mu": stats.norm(2.5, 0.6)}).verdict == "formula_mismatch"
    with pm.Model() as unknown:
        pm.Potential("likelihood", -pm.math.log(1 + pm.Flat("mu") ** 2))
    with pytest.raises(ValueError, match="pass it as posterior="):
        verify_step(unknown, step)


@pytest.mark.parametrize("vague", [0.1, 0.001])
def test_priors_so_vague_that_draws_overflow_raise_no_alarm(vague):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 100), pm.Gamma("tau", vague, vague)
        pm.Normal("y", mu, tau=tau, observed=np.zeros(4))

    def step(state, data, rng, n=4):
        y, precision = data["y"], 1e-4 + 4 * state["tau"]
        mu = rng.normal(state["tau"] * y.sum() / precision, precision**-0.5)
        return {"mu": mu, "tau": rng.gamma(vague + n / 2) / (vague + ((y - mu) ** 2).sum() / 2)}

    assert verify_step(model, step, resolution=0.2).verdict == "agree"
    assert verify_step(model, partial(step, n=3)).verdict == "sampler_mismatch"


def test_values_that_round_onto_a_bound_raise_no_alarm():
    with pm.Model() as model:
        pm.Multinomial("y", 5, pm.Dirichlet("w", np.full(3, 0.02)), observed=[5, 0, 0])

    def step(state, data, rng):
        return {"w": rng.dirichlet(0.02 + data["y"])}

    assert verify_step(model, step, sweeps=10_000).verdict in ("agree", "inconclusive")


def test_a_kernel_of_the_unconstrained_vector():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 3, 1), observed=2)

    def walk(target, x, rng, power=1.0):
        new = x + rng.normal(size=x.shape)
        gain = target.density.unconstrained(new) - target.density.unconstrained(x)
        return np.where(np.log(rng.random(len(x)))[:, None] < power * gain[:, None], new, x)

    def exact(target, x, rng):
        return np.log(rng.gamma(3 + target.data["y"], 1 / 2, size=1))

    assert verify_step(model, checks.VectorStep(walk, rows=True))
    hot = checks.VectorStep(partial(walk, power=0.7), rows=True)
    assert "raises its sd" in verify_step(model, hot).reason
    assert verify_step(model, checks.VectorStep(exact), resolution=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_share_a_proposal_are_not_convicted(seed):
    with pm.Model() as model:
        pm.Normal("x")

    def walk(target, x, rng):
        new = x + rng.normal()
        return np.where(np.log(rng.random(x.shape)) < (x**2 - new**2) / 2, new, x)

    result = verify_step(model, checks.VectorStep(walk, rows=True), seed=seed)
    assert result.verdict == "agree" or "share random numbers" in result.reason


def test_pymc_step_methods(model):
    result = verify_step(model, partial(pm.Slice, vars=[model["s2"]]), resolution=0.25)
    assert result.verdict == "agree" and result.not_covered == ["nothing updates mu"]

    class Greedy(pm.Slice):
        def step(self, point):
            moved, stats = super().step(point)
            return moved | {"x": np.maximum(moved["x"], point["x"])}, stats

    with pm.Model() as prior:
        pm.Normal("x")
        built = Greedy()
    assert "raises its mean" in verify_step(prior, built).reason
    assert built.tune
    with pytest.raises(ValueError, match="as its class"):
        verify_step(model, built)


def test_the_seed_and_the_progress(model, capsys, monkeypatch):
    monkeypatch.setattr("checks.core.progress._QUIET_SECONDS", 0)
    first, again, other = (verify_step(model, sweep, sweeps=200, seed=s) for s in (1, 1, 2))
    assert first == again != other
    assert not capsys.readouterr().err
    checks.verify_step(model, sweep, sweeps=200)
    assert "Testing sweep" in capsys.readouterr().err
