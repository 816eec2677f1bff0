"""A wrong name or option is refused before any case runs."""

import pytest
from typer.testing import CliRunner

import checks
from checks.cli import app
from checks.samplers import validate


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        ('pymc(step="Gibbs")', "CategoricalGibbsMetropolis"),
        ('pymc(step="Slice", width=2)', "max_steps"),
        ('pymc(step="NUTS", max_depth=2)', "Did you mean max_treedepth"),
        ('pymc(step="Metropolis", proposal_dist="Cauchy")', "CauchyProposal"),
        ('pymc(nuts_sampler="stan")', "nutpie"),
        ("pymc(target_acept=0.9)", "Did you mean target_accept"),
        ("pymc(random_seed=1)", "has no option 'random_seed'"),
        ('smc(kernel="NUTS")', "IMH"),
        ("smc(treshold=0.3)", "Did you mean threshold"),
        ('advi(method="fullrank")', "fullrank_advi"),
        ("advi(steps=5)", "obj_n_mc"),
        ('numpyro(kernel="Barker")', "Did you mean BarkerMH"),
        ('numpyro(kernel="AIES", move="Snooker")', "StretchMove"),
        ("numpyro(walkers=8)", "NUTS has no option 'walkers'"),
        ('numpyro(kernel="MixedHMC", updates=3)', "num_discrete_updates"),
        ('blackjax(kernel="mela")', "Did you mean mala"),
        ('blackjax(kernel="mala", stepsize=1)', "Did you mean step_size"),
        ('blackjax(kernel="hmc", integrator="euler")', "yoshida"),
        ('blackjax(kernel="tempered_smc", resampling="best")', "stratified"),
        ('blackjax(kernel="tempered_smc", steps=3)', "num_mcmc_steps"),
        ('blackjax(kernel="nss", steps=3)', "num_inner_steps"),
        ('emcee(move="Snooker")', "DESnookerMove"),
        ('emcee(move={"DEMove": 1, "Walk": 1})', "WalkMove"),
        ('emcee(move="DEMove", a=2)', "gamma0"),
        ('dynesty(sample="walk")', "rwalk"),
        ("dynesty(live=2)", "nlive"),
        ("laplace(order=2)", "has no option 'order'"),
        ("emcee(chains=2.5)", "whole number"),
        ("emcee(seed=1)", "--seed"),
        ("faulty_samplers:metropolis(scale=2)", "has no option 'scale'"),
    ],
)
def test_a_wrong_name_is_refused_with_the_right_ones(sampler, words):
    with pytest.raises(ValueError, match=words):
        validate(sampler)


@pytest.mark.parametrize(
    "sampler",
    [
        "pymc(target_accept=0.9, max_treedepth=6, chains=2, tune=100)",
        'pymc(nuts={"max_treedepth": 6}, metropolis={"scaling": 2})',
        'pymc(step="HamiltonianMC", step_scale=0.1, path_length=1)',
        'pymc(step="DEMetropolisZ", tune="lambda")',
        'smc(kernel="mh", threshold=0.3, correlation_threshold=0.1)',
        "advi(n=100, obj_n_mc=2)",
        'numpyro(kernel="MixedHMC", modified=True, trajectory_length=1)',
        "blackjax(target_acceptance_rate=0.9, max_num_doublings=5)",
        'emcee(move="DEMove", nsplits=3, walkers=12)',
        "dynesty(nlive=100, dlogz=0.5)",
        "faulty_samplers:narrow(anything=1)",
    ],
)
def test_the_libraries_own_options_are_taken(sampler):
    assert validate(sampler) is None


def test_a_run_is_refused_before_it_starts(tmp_path):
    sampler, out = 'emcee(move="Snooker")', tmp_path / "out"
    ran = CliRunner().invoke(app, ["verify", "--sampler", sampler, "--out", str(out)])
    assert ran.exit_code == 2 and "DESnookerMove" in ran.output and not out.exists()
    with pytest.raises(ValueError, match="DESnookerMove"):
        checks.run(suite="samplers", samplers=[sampler])
