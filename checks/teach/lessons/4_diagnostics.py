"""4. When diagnostics lie

A fine R-hat and a wrong answer: a missed mode, a forgotten Jacobian, and a wall that NUTS hits.
"""

import marimo

app = marimo.App(app_title="4. When diagnostics lie")


@app.cell
def _():
    import arviz as az
    import marimo as mo
    import numpy as np
    import pymc as pm
    from arviz_stats.base import array_stats
    from scipy import special

    import checks
    import closed_form as cf
    from checks import plots, teach

    teach.use_strict_arithmetic()
    return array_stats, az, cf, checks, mo, np, plots, pm, special, teach


@app.cell
def _(mo):
    mo.md("""
    # 4. When diagnostics lie

    R-hat asks whether the chains agree with each other, and a value near one is taken as a pass. It
    cannot ask whether they agree with the posterior. Here are three ways for every chain to make
    the same mistake.

    ## A missed mode

    The prior of μ has two humps: an equal mixture of Normal(−gap / 2, sd 1) and Normal(gap / 2,
    sd 1). One observation, −2 from Normal(μ, sd 10), barely chooses between them. At first every
    chain starts in the right-hand hump. R-hat can only see a mode that some chain has visited.
    """)


@app.cell
def _(checks, np, pm):
    with pm.Model() as _humps:
        _centres = pm.Data("centres", np.array([-6.0, 6.0]))
        _mu = pm.NormalMixture("mu", w=[0.5, 0.5], mu=_centres, sigma=1)
        pm.Normal("y", _mu, 10, observed=-2.0)
    humps = checks.Lab(_humps)
    return (humps,)


@app.cell
def _(mo):
    gap = mo.ui.slider(
        2, 16, value=14, label="gap between the humps", show_value=True, debounce=True
    )
    apart = mo.ui.checkbox(value=False, label="start the chains in both humps")
    mo.hstack([gap, apart], wrap=True, justify="start", gap=1.5)
    return apart, gap


@app.cell
def _(apart, cf, gap, humps, plots):
    _centres = [-gap.value / 2, gap.value / 2]
    _prior = cf.MixtureModel([cf.NormalMeanModel(mean=_centre, sd=1) for _centre in _centres])
    two_modes = _prior.update(y=-2.0, sigma=10)["mu"]
    _starts = [{"mu": _centre} for _centre in (_centres if apart.value else _centres[1:])]
    mu = humps.sample("nutpie", 1000, chains=4, start=_starts, data={"centres": _centres})["mu"]
    _figure, (_left, _right) = plots.figure(2)
    plots.plot_trace(mu, two_modes, _left, name="mu")
    plots.plot_draws(mu, two_modes, _right, name="mu")
    plots.share_legend(_figure)
    return mu, two_modes


@app.cell
def _(array_stats, mo, mu, np, two_modes):
    mo.md(f"""
    R-hat is **{array_stats.rhat(mu):.3f}**. The exact posterior has {two_modes.cdf(0):.0%} of its
    mass left of zero, and the draws have {np.mean(mu < 0):.0%}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Start the chains in both humps.",
            "Chains that start far apart disagree, and R-hat raises the alarm.",
            {"apart": True},
        ),
        (
            "Start them together again, and close the gap to 4.",
            "When the humps are close, the chains cross between them and find the answer.",
            {"gap": 4},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## A forgotten Jacobian

    A rate λ is positive, so it is convenient to sample log λ. The density of log λ is that of λ
    times the **Jacobian**, λ. Leave it out, and the sampler works perfectly on the wrong posterior.
    Here the prior is Gamma(shape 2, rate 2), and the data are Poisson counts of 2 events a day.
    """)


@app.cell
def _(checks, pm):
    with pm.Model() as _rate:
        _log_lam = pm.Flat("log_lam")
        _lam = pm.math.exp(_log_lam)
        pm.Potential("prior", pm.logp(pm.Gamma.dist(2, 2), _lam))
        pm.Potential("log_jacobian", pm.Data("jacobian", 0.0) * _log_lam)
        pm.Poisson("y", _lam * pm.Data("days", 1), observed=pm.Data("events", 2))
    rate = checks.Lab(_rate)
    return (rate,)


@app.cell
def _(mo):
    days = mo.ui.slider(
        steps=[1, 3, 10, 100, 1000], value=1, label="days of data", show_value=True, debounce=True
    )
    jacobian = mo.ui.checkbox(value=False, label="include the Jacobian")
    mo.hstack([days, jacobian], wrap=True, justify="start", gap=1.5)
    return days, jacobian


@app.cell
def _(cf, days, jacobian, np, plots, rate):
    _data = {"days": days.value, "events": 2 * days.value, "jacobian": jacobian.value}
    _prior = cf.GammaPoissonModel(shape=2, rate=2)
    exact_rate = _prior.update(counts=_data["events"], exposure=_data["days"])["lam"]
    lam = np.exp(rate.sample("nutpie", 2000, chains=4, data=_data)["log_lam"])
    _figure, (_left, _right) = plots.figure(2)
    plots.plot_trace(lam, exact_rate, _left, name="λ")
    plots.plot_draws(lam, exact_rate, _right, name="λ")
    plots.share_legend(_figure)
    return exact_rate, lam


@app.cell
def _(array_stats, checks, exact_rate, lam, mo):
    _result = checks.compare({"λ": lam}, {"λ": exact_rate})
    mo.md(f"""
    R-hat is **{array_stats.rhat(lam):.3f}**, and the mean is {lam.mean():.3f} where it should be
    {exact_rate.mean():.3f}. Against the exact law:

    > **{_result.verdict}**: {_result.reason}
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Include the Jacobian.",
            "With the Jacobian the draws follow the exact law.",
            {"jacobian": True},
        ),
        (
            "Leave it out again, and take 1000 days.",
            "The slip is worth one event, so plenty of data hides it. Test a sampler on very "
            "little.",
            {"days": 1000},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## The end of the floating-point numbers

    A coin shows ten heads in ten tosses, under a Beta(1, β) prior with a tiny β. The posterior is
    so close to *p* = 1 that a computer cannot tell most of it from 1. PyMC samples logit *p*, where
    there is room, but it computes the gradient by way of *p*. Where *p* rounds to 1 the gradient is
    lost, and NUTS turns back. It does leave a clue: it reports a **divergence** for each path that
    hits the wall. Never ignore those because R-hat is fine.
    """)


@app.cell
def _(checks, pm):
    heads = 10
    with pm.Model() as _coin:
        _p = pm.Beta("p", pm.Data("alpha", 1.0), pm.Data("beta", 1.0))
        pm.Binomial("y", n=pm.Data("trials", heads), p=_p, observed=pm.Data("heads", heads))
    coin = checks.Lab(_coin)
    return coin, heads


@app.cell
def _(mo):
    beta = mo.ui.slider(
        steps=[0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1],
        value=0.001,
        label="prior β",
        show_value=True,
        debounce=True,
    )
    mo.hstack([beta], justify="start")
    return (beta,)


@app.cell
def _(beta, cf, coin, heads, np, plots, special):
    spike = cf.BetaBinomialModel(alpha=1, beta=beta.value).update(successes=heads, trials=heads)
    _run = coin.idata("nutpie", 2000, chains=4, data={"beta": beta.value})
    p, diverging = _run.posterior["p"].to_numpy(), _run.sample_stats["diverging"].to_numpy()
    # 1 − p has the mirrored law, and keeps its digits where p rounds to 1.
    _tails = cf.BetaBinomialModel(alpha=spike.beta, beta=spike.alpha)["p"]
    wall = -np.log(np.finfo(float).epsneg)
    beyond = _tails.cdf(special.expit(-wall))
    _logits, _drawn = np.geomspace(1, 700, 200), np.minimum(special.logit(p), wall)
    _curves = {
        "exact": _tails.sf(special.expit(-_logits)),
        "CDF of the draws": np.mean(_drawn.reshape(-1, 1) <= _logits, axis=0),
    }
    _figure, (_left, _right) = plots.figure(2)
    _start = {"draw": np.arange(1, 201), "logit p": _drawn[0, :200]}
    plots.plot_divergences(_start, diverging[0, :200], _left).set_title("the start of one chain")
    _left.axhline(wall, color="grey", linestyle=":", label="the wall")
    plots.plot_curves(_logits, _curves, _right, xlabel="logit p", ylabel="CDF", exact="exact")
    _right.set(xscale="log", title=f"Beta({spike.alpha:g}, {spike.beta:g})")
    plots.share_legend(_figure)
    return beyond, diverging, p, spike, wall


@app.cell
def _(array_stats, beyond, diverging, mo, p, spike, wall):
    mo.md(f"""
    R-hat is **{array_stats.rhat(p):.3f}**. No chain can pass logit *p* = {wall:.0f}, and
    **{beyond:.1%}** of the exact posterior lies beyond it. The draws put the chance of tails at
    {1 - p.mean():.3%}; it is {1 - spike["p"].mean():.3%}.
    NUTS reports **{diverging.sum():,}** divergences in {p.size:,} draws.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Raise β to 1.",
            "With the mass away from the wall, the divergences go and the curves meet.",
            {"beta": 1},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## With the ordinary tools

    `pm.sample` may print nothing about divergences, and `az.summary` does not count them. They are
    in `sample_stats`, so look there after every run. Here is the coin with β = 0.001. The chance of
    tails is in percent.
    """)


@app.cell
def _(az, cf, mo, pm):
    with pm.Model():
        chance = pm.Beta("p", alpha=1, beta=0.001)
        pm.Binomial("y", n=10, p=chance, observed=10)
        pm.Deterministic("tails", 100 * (1 - chance))
        idata = pm.sample(1000, chains=4, cores=1, random_seed=1, progressbar=False)

    summary = az.summary(idata, var_names="tails", round_to="none")[["mean", "ess_bulk", "r_hat"]]
    summary["divergences"] = int(idata.sample_stats["diverging"].sum())
    summary["exact_mean"] = 100 * (1 - cf.Beta(11, 0.001).mean())
    mo.show_code()
    return (summary,)


@app.cell
def _(mo, summary):
    mo.plain(summary.round(3).astype({"ess_bulk": int}))


@app.cell
def _(teach):
    teach.onward("diagnostics")


if __name__ == "__main__":
    app.run()
