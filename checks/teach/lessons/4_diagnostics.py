"""When diagnostics lie"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="4. When diagnostics lie")


@app.cell
def _():
    import marimo as mo
    import numpy as np
    import pymc as pm
    from arviz_stats.base import array_stats
    from scipy import special

    import checks
    import closed_form as cf
    from checks import plots

    return array_stats, cf, checks, mo, np, plots, pm, special


@app.cell
def _(mo):
    mo.md("""
    # 4. When diagnostics lie

    R-hat asks whether the chains agree with each other, and a value near one is taken as a pass. It
    cannot ask whether they agree with the posterior. Here are three ways for every chain to make
    the same mistake.

    ## A missed mode

    The prior has two humps, and one weak observation barely chooses between them. Every chain
    starts in the right-hand hump. Bring the humps together until the chains find the other one.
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
    _figure
    return mu, two_modes


@app.cell
def _(array_stats, mo, mu, np, two_modes):
    mo.md(f"""
    R-hat is **{array_stats.rhat(mu):.3f}**. The exact posterior has {two_modes.cdf(0):.0%} of its
    mass left of zero, and the draws have {np.mean(mu < 0):.0%}. R-hat can only see a mode that some
    chain has visited, so start the chains far apart.
    """)


@app.cell
def _(mo):
    mo.md("""
    ## A forgotten Jacobian

    A rate λ is positive, so it is convenient to sample log λ. The density of log λ is that of λ
    times the **Jacobian**, λ. Leave it out, and the sampler works perfectly on the wrong posterior.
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
    _figure
    return exact_rate, lam


@app.cell
def _(array_stats, checks, exact_rate, lam, mo):
    _result = checks.compare({"λ": lam}, {"λ": exact_rate})
    mo.md(f"""
    R-hat is **{array_stats.rhat(lam):.3f}**, and the mean is {lam.mean():.3f} where it should be
    {exact_rate.mean():.3f}. Against the exact law:

    > **{_result.verdict}**: {_result.reason}

    The slip is worth one event, so plenty of data hides it. Test a sampler on very little.
    """)


@app.cell
def _(mo):
    mo.md("""
    ## The end of the floating-point numbers

    Toss a coin that shows nothing but heads, under a prior with a tiny β. The posterior is so close
    to *p* = 1 that a computer cannot tell most of it from 1. PyMC samples logit *p*, where there is
    room, but it computes the gradient by way of *p*. Where *p* rounds to 1 the gradient is lost,
    and NUTS turns back.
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
    p = coin.sample("nutpie", 2000, chains=4, data={"beta": beta.value})["p"]
    # 1 − p has the mirrored law, and keeps its digits where p rounds to 1.
    _tails = cf.BetaBinomialModel(alpha=spike.beta, beta=spike.alpha)["p"]
    wall = -np.log(np.finfo(float).epsneg)
    beyond = _tails.cdf(special.expit(-wall))
    _logits = np.geomspace(1, 700, 200)
    _curves = {
        "exact": _tails.sf(special.expit(-_logits)),
        "draws": np.mean(np.minimum(special.logit(p), wall).reshape(-1, 1) <= _logits, axis=0),
    }
    _figure, _ax = plots.figure()
    plots.plot_curves(_logits, _curves, _ax, xlabel="logit p", ylabel="CDF", exact="exact")
    _ax.set(xscale="log", title=f"Beta({spike.alpha:g}, {spike.beta:g})")
    _figure
    return beyond, p, spike, wall


@app.cell
def _(array_stats, beyond, mo, p, spike, wall):
    mo.md(f"""
    R-hat is **{array_stats.rhat(p):.3f}**. No chain can pass logit *p* = {wall:.0f}, and
    **{beyond:.1%}** of the exact posterior lies beyond it. The draws put the chance of tails at
    {1 - p.mean():.3%}; it is {1 - spike["p"].mean():.3%}. NUTS does leave a clue, by reporting
    divergences when it hits the wall. Never ignore them because R-hat is fine.
    """)


if __name__ == "__main__":
    app.run()
