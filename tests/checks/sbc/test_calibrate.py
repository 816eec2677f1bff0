"""Most samplers here are exact or planted, so that only one test has to compile a model."""

import numpy as np
import pymc as pm
import pytest
from scipy import signal

import checks
from checks.core.arrays import take
from checks.model.simulation import Simulator
from checks.samplers import NotApplicable
from checks.samplers.target import Target
from checks.sbc.ranks import RankedQuantities
from checks.sbc.uniformity import PROBABILITIES, RankUniformityTest, band, ecdf

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    with pm.Model() as normal:
        pm.Normal("y", pm.Normal("mu", 0, 1, initval=0.5), 1, observed=[0.5, 1.5, 1.0])
    return normal


def observed(target):
    return target.data["y"]


def sampler(shift=0.0, spread=1.0, rho=0.0, data=True):
    """An autocorrelated chain on the exact posterior of `model`, with an error planted."""

    def sample(target, *, draws, tune, chains, seed):
        mean, sd = (observed(target).sum() / 4, 0.5) if data else (0, 1)
        noise = np.random.default_rng(seed).normal(size=(chains, draws))
        noise[:, 1:] *= np.sqrt(1 - rho**2)
        return {"mu": mean + sd * (shift + spread * signal.lfilter([1], [1, -rho], noise))}

    return sample


def calibrate(model, simulations, **options):
    return checks.calibrate(model, simulations, progress=False, **options)


def test_nutpie_is_calibrated_with_one_compilation_and_the_model_is_unchanged(monkeypatch):
    from checks.samplers.fast import native

    built, original = [], native.Native.__init__
    monkeypatch.setattr(native.Native, "__init__", lambda *a: built.append(original(*a)))
    with pm.Model() as model:
        data = pm.Data("seen", [3, 4])
        pm.Binomial("y", n=10, p=pm.Beta("p", 2, 3), observed=data)
    before = dict(model.rvs_to_values)
    result = calibrate(model, 120, tune=100, draws=150)
    assert not result.fit.rejects and len(result.ranks["p"]) == 120
    assert len(built) == 1
    assert model.rvs_to_values == before and data.get_value().tolist() == [3, 4]


@pytest.mark.parametrize(
    ("planted", "words"),
    [
        (sampler(shift=0.5), "mu: the draws are about 0.* sd too high"),
        (sampler(spread=0.65), "mu: the draws are about .*% too narrow"),
        (sampler(data=False), "log likelihood: the draws are about .* too low"),
    ],
)
def test_planted_errors(model, planted, words):
    result = calibrate(model, 200, sampler=planted)
    assert result.verdict == "sampler_mismatch"
    with pytest.raises(AssertionError, match=words):
        result.assert_agrees()


def test_slow_chains_are_thinned_and_a_short_run_says_what_it_needs(model):
    result = calibrate(model, 150, sampler=sampler(rho=0.9), chains=2, draws=100)
    assert result.verdict == "inconclusive" and "simulations would settle it" in result.reason
    assert not result.fit.rejects
    assert "log likelihood" in str(result) and len(result.plot().axes) == 2


def test_ties_of_a_discrete_parameter_are_broken():
    with pm.Model() as model:
        pm.Bernoulli("y", 0.2 + 0.6 * pm.Bernoulli("k", 0.5), observed=1)

    def exact(target, *, draws, tune, chains, seed):
        chance = 0.2 + 0.6 * observed(target)
        return {"k": np.random.default_rng(seed).binomial(1, chance, (chains, draws))}

    calibrate(model, 500, sampler=exact, draws=60).assert_agrees()


@pytest.fixture
def pair():
    with pm.Model() as normal:
        mu, s2 = pm.Normal("mu", 0, 1), pm.InverseGamma("s2", 3, 2)
        pm.Normal("y", mu, s2**0.5, observed=pm.Data("seen", np.zeros(6)))
    return normal


def gibbs(stale=False, shuffled=False):
    def sample(target, *, draws, tune, chains, seed):
        y, rng, mu, s2, chain = target.data["seen"], np.random.default_rng(seed), 0.0, 1.0, []
        total, squares, length = float(y.sum()), float(y @ y), tune + draws
        for z, g in zip(rng.normal(size=length), rng.gamma(6, size=length), strict=True):
            variance = 1 / (1 + 6 / s2)
            new = variance * total / s2 + variance**0.5 * z
            used, mu = mu if stale else new, new
            s2 = (2 + (squares - 2 * used * total + 6 * used**2) / 2) / g
            chain.append((mu, s2))
        mu, s2 = np.transpose(chain[tune:])
        return {"mu": mu[None], "s2": (rng.permutation(s2) if shuffled else s2)[None]}

    return sample


def test_right_margins_with_the_wrong_dependence(pair):
    calibrate(pair, 600, sampler=gibbs(), tune=20).assert_agrees()
    for wrong in (gibbs(stale=True), gibbs(shuffled=True)):
        result = calibrate(pair, 150, sampler=wrong, tune=20)
        assert result.verdict == "sampler_mismatch" and result.fit.tests[0].aspect == "dependence"
    assert not pair["seen"].get_value().any()


def test_dependence_that_the_posterior_lacks():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=3), observed=np.zeros(3))

    def linked(target, *, draws, tune, chains, seed):
        cov = np.array([[1, 0, 0.15], [0, 1, 0], [0.15, 0, 1]]) / 2
        rng = np.random.default_rng(seed)
        return {"x": rng.multivariate_normal(target.data["y"] / 2, cov, (chains, draws))}

    reason = calibrate(model, 100, sampler=linked).reason
    assert "x[0]" in reason and "x[2]" in reason and "correlation is too high" in reason


def test_a_model_at_odds_with_its_own_draws_is_blamed_before_the_sampler():
    def random(mu, rng=None, size=None):
        return rng.normal(mu, 2, size)

    with pm.Model() as model:
        pm.CustomDist(
            "y",
            pm.Normal("mu"),
            logp=lambda y, mu: pm.logp(pm.Normal.dist(mu), y),
            random=random,
            observed=np.zeros(3),
        )

    def step(state, data, rng):
        return {"mu": rng.normal(data["y"].sum() / 4, 0.5)}

    for result in (calibrate(model, 150, sampler=sampler()), checks.verify_step(model, step)):
        assert result.verdict == "disagree" and "at odds with itself" in result.reason


def test_weights_are_honoured(model):
    def importance(target, *, draws, tune, chains, seed):
        mu = np.random.default_rng(seed).normal(target.data["y"].mean(), 1.5, (chains, draws))
        mean = observed(target).sum() / 4
        logs = (mu - target.data["y"].mean()) ** 2 / 4.5 - 2 * (mu - mean) ** 2
        return checks.Draws({"mu": mu}, log_weights=logs)

    assert not calibrate(model, 150, sampler=importance).fit.rejects


def test_a_resolution_sets_the_number_of_simulations(model):
    result = calibrate(model, None, sampler=sampler(), resolution=0.14, draws=100)
    assert result.verdict == "agree" and result.fit.draws > 1000 and result.fit.reached <= 0.14


def test_samplers_that_give_no_answer(model):
    def sometimes(target, **settings):
        if observed(target).sum() > 2:
            raise FloatingPointError("overflow")
        return sampler()(target, **settings)

    def never(target, **settings):
        raise NotApplicable("no gradient")

    assert "stuck" in calibrate(model, 10, sampler=sampler(spread=0)).reason
    result = calibrate(model, 40, sampler=sometimes)
    assert result.verdict == "error" and "FloatingPointError: overflow" in result.reason
    assert calibrate(model, 10, sampler=never).verdict == "not_applicable"
    empty = calibrate(model, 20, sampler=lambda target, **settings: {})
    assert empty.verdict == "error" and "no draws of mu" in empty.reason


def test_seed_and_progress(model, capsys, monkeypatch):
    monkeypatch.setattr("checks.core.progress._QUIET_SECONDS", 0)
    first = checks.calibrate(model, 10, sampler=sampler(), seed=1).ranks["mu"]
    assert "Calibrating" in capsys.readouterr().err
    assert (calibrate(model, 10, sampler=sampler(), seed=1).ranks["mu"] == first).all()
    assert (calibrate(model, 10, sampler=sampler(), seed=2).ranks["mu"] != first).all()
    assert not capsys.readouterr().err


def test_simulated_truths_obey_a_transform_and_the_density_sees_the_new_data():
    with pm.Model(coords={"k": range(2)}) as model:
        ordered = pm.distributions.transforms.ordered
        mu = pm.Normal("mu", dims="k", transform=ordered, initval=[0, 1])
        pm.Normal("y", mu, 1, observed=[0, 1], dims="k")
        pm.Poisson("n", pm.math.exp(mu[0]), observed=2)
    simulator, rng = Simulator(model), np.random.default_rng(0)
    for _ in range(20):
        truth = simulator.draw(1, rng)
        simulator.load(take(truth, 0))
        low, high, likelihood = RankedQuantities(simulator.density)(truth)[:, 0]
        prior = -(low**2 + high**2) / 2 - np.log(2 * np.pi)
        assert low < high
        assert simulator.density(truth)[0] == pytest.approx(prior + likelihood)
        assert likelihood > -20


def test_a_start_is_found_when_the_data_rule_out_the_usual_one(monkeypatch):
    with pm.Model() as model:
        pm.Binomial("y", pm.Poisson("k", 6), 0.9, observed=2)
    simulator, rng = Simulator(model), np.random.default_rng(0)
    target = Target(simulator.density)
    monkeypatch.setattr(target, "logp", lambda x: target.density(target.constrain(x[None]))[0])
    while observed(Target(simulator.density)) < 9:
        simulator.load(take(simulator.draw(1, rng), 0))
    assert target.start(rng)[0] >= 9


def test_models_that_cannot_be_simulated(model):
    with pytest.raises(ValueError, match="simulations must be"):
        calibrate(model, 0)
    with pm.Model() as flat:
        pm.Normal("y", pm.CustomDist("mu", logp=lambda mu: -abs(mu)), observed=1.0)
        pm.CustomDist("z", flat["mu"], logp=lambda z, mu: -abs(z - mu), observed=1.0)
    with pm.Model() as unobserved:
        pm.Normal("mu")
    with model:
        pm.Potential("penalty", -1e4 * (model["mu"] - 3) ** 2)
    for bad, words in [(flat, "`random`"), (unobserved, "no observed"), (model, "penalty")]:
        with pytest.raises(ValueError, match=words):
            calibrate(bad, 10)


def test_the_band_holds_whole_curves_95_times_in_100():
    ranks = np.random.default_rng(1).random((2000, 300))
    inside = [(abs(ecdf(u) / 300 - PROBABILITIES) <= band(300) + 1e-12).all() for u in ranks]
    assert np.mean(inside) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("kept", [3, 50])
def test_the_level_and_the_stated_resolution_hold(kept):
    rng, count = np.random.default_rng(0), 400

    def fit(shift=0.0, spread=1.0):
        draws = shift + spread * rng.normal(size=(count, kept))
        below = (draws < rng.normal(size=(count, 1))).sum(axis=1)
        ranks = (below + rng.random(count)) / (kept + 1)
        sums = RankUniformityTest(["x"])
        sums.add(ranks[:, None], kept)
        return sums.fit(0.01)

    resolution = fit().resolution
    assert sum(fit().rejects for _ in range(200)) <= 7
    for error in ({"shift": resolution.mean}, {"spread": 1 + resolution.sd}):
        assert sum(fit(**error).rejects for _ in range(100)) >= 81
