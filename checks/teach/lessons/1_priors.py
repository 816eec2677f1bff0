"""1. Prior, data, posterior, predictive

How much a prior matters, what it is worth in tosses, and why to predict with the whole posterior.
"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="1. Prior, data, posterior, predictive")


@app.cell
def _():
    import marimo as mo
    import numpy as np
    import pymc as pm
    from scipy import stats

    import checks
    import closed_form as cf
    from checks import plots, teach

    return cf, checks, mo, np, plots, pm, stats, teach


@app.cell
def _(mo):
    mo.md("""
    # 1. Prior, data, posterior, predictive

    A coin lands heads with an unknown probability *p*. Give *p* a Beta(α, β) prior, see *r* heads
    in *n* tosses, and the posterior is Beta(α + *r*, β + *n* − *r*). Nothing has to be simulated,
    so this is an answer that we can later hold samplers to.

    ## Four priors, two data sets

    Both data sets have the same share of heads. Read down each column. (The second prior is a spike
    at *p* = 1, too thin to see.)
    """)


@app.cell
def _(cf, np, plots):
    priors = [(1, 1), (1, 0.001), (4, 4), (7, 2)]
    experiments = [(10, 3), (1000, 300)]
    means = np.zeros((len(priors), len(experiments)))
    _figure, _axes = plots.figure(len(experiments), len(priors))
    for _i, (_a, _b) in enumerate(priors):
        for _j, (_n, _r) in enumerate(experiments):
            _prior = cf.BetaBinomialModel(alpha=_a, beta=_b)
            _posterior = _prior.update(successes=_r, trials=_n)
            means[_i, _j] = _posterior["p"].mean()
            _laws = {"posterior": _posterior["p"], "prior": _prior["p"]}
            plots.plot_laws(_laws, _axes[_i, _j], name="p", span=(0, 1))
            _axes[_i, _j].set_title(f"Beta({_a}, {_b}), then {_r} of {_n}")
    plots.share_legend(_figure)
    return experiments, means


@app.cell
def _(experiments, means, mo):
    mo.md(f"""
    After {experiments[0][0]} tosses the four posterior means run from {means[:, 0].min():.3f} to
    {means[:, 0].max():.3f}. After {experiments[1][0]} they run from {means[:, 1].min():.3f} to
    {means[:, 1].max():.3f}: the data have outvoted the prior.

    ## A prior is worth some tosses

    When the prior disagrees with the data, how many tosses does it take to overcome it? The update
    adds heads to α and tails to β. Here is why, as `checks.derive(model).latex()` works it out from
    a PyMC model of the coin. The plot below it draws the prior, likelihood and posterior.
    """)


@app.cell
def _(checks, mo, pm):
    with pm.Model() as coin:
        _p = pm.Beta("p", pm.Data("alpha", 7.0), pm.Data("beta", 2.0))
        pm.Binomial("r", pm.Data("n", 10), _p, observed=3)
    mo.md(checks.derive(coin).markdown())


@app.cell
def _(mo):
    alpha = mo.ui.slider(0.5, 30, 0.5, value=7, label="prior α", show_value=True)
    beta = mo.ui.slider(0.5, 30, 0.5, value=2, label="prior β", show_value=True)
    trials = mo.ui.slider(
        steps=[0, 10, 30, 100, 300, 1000], value=10, label="tosses", show_value=True
    )
    share = mo.ui.slider(0, 1, 0.1, value=0.3, label="share of heads", show_value=True)
    mo.hstack([alpha, beta, trials, share], wrap=True, justify="start", gap=1.5)
    return alpha, beta, share, trials


@app.cell
def _(alpha, beta, cf, plots, share, trials):
    heads = round(share.value * trials.value)
    prior = cf.BetaBinomialModel(alpha=alpha.value, beta=beta.value)
    posterior = prior.update(successes=heads, trials=trials.value)
    _flat = cf.BetaBinomialModel(alpha=1, beta=1).update(successes=heads, trials=trials.value)
    _laws = {"posterior": posterior["p"], "prior": prior["p"], "likelihood, rescaled": _flat["p"]}
    _figure, _ax = plots.figure()
    plots.plot_laws(_laws, _ax, name="p", span=(0, 1))
    _figure
    return posterior, prior


@app.cell
def _(alpha, beta, mo, posterior, prior, trials):
    _worth = alpha.value + beta.value
    mo.md(f"""
    This prior acts like {alpha.value:g} heads and {beta.value:g} tails seen beforehand:
    {_worth:g} **pseudo-observations** against {trials.value} real ones.
    That gives the prior mean, {prior["p"].mean():.3f}, a weight of
    {_worth / (_worth + trials.value):.1%} in the posterior mean, {posterior["p"].mean():.3f}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Raise the tosses to 300.",
            "With 300 tosses the posterior has all but joined the likelihood.",
            {"trials": 300},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## One toss at a time

    The first prior is Beta(1, 1), and each posterior is the prior for the next toss. The order of
    the tosses does not matter; the counts do.
    """)


@app.cell
def _(mo):
    seen = mo.ui.slider(1, 10, value=3, label="tosses seen", show_value=True)
    mo.hstack([seen], justify="start")
    return (seen,)


@app.cell
def _(cf, plots, seen):
    tosses = [0, 0, 1, 0, 0, 0, 1, 0, 1, 0][: seen.value]
    beliefs = [cf.BetaBinomialModel(alpha=1, beta=1)]
    for _toss in tosses:
        beliefs.append(beliefs[-1].update(successes=_toss, trials=1))
    _laws = {"after this toss": beliefs[-1]["p"], "before it": beliefs[-2]["p"]}
    _figure, _ax = plots.figure()
    plots.plot_laws(_laws, _ax, name="p", span=(0, 1))
    _ax.set_title(" ".join("TH"[_toss] for _toss in tosses))
    _figure
    return beliefs, tosses


@app.cell
def _(beliefs, mo, tosses):
    _at_once = beliefs[0].update(successes=sum(tosses), trials=len(tosses))
    mo.md(f"""
    Toss by toss, we reach Beta({beliefs[-1].alpha:g}, {beliefs[-1].beta:g}). One update with all
    the tosses gives Beta({_at_once.alpha:g}, {_at_once.beta:g}).
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Step through all ten tosses.",
            "The tenth toss moves the posterior much less than the third did.",
            {"seen": 10},
        ),
    )


@app.cell
def _(cf, mo):
    rentals = [3, 4, 1]
    demand = cf.GammaPoissonModel(shape=2, rate=2)
    mo.md(f"""
    ## Predict with the whole posterior

    A firm rented out {", ".join(map(str, rentals))} cars on its first {len(rentals)} days. Take the
    counts as Poisson, with a Gamma(shape {demand.shape:g}, rate {demand.rate:g}) prior on their
    rate. Will anyone come tomorrow?

    The **plug-in** answer treats the average so far as the true rate. The **predictive** averages
    over every rate that the posterior allows.
    """)
    return demand, rentals


@app.cell
def _(mo):
    repeats = mo.ui.slider(
        steps=[1, 2, 5, 20, 100], value=1, label="times the data", show_value=True
    )
    mo.hstack([repeats], justify="start")
    return (repeats,)


@app.cell
def _(demand, np, plots, rentals, repeats, stats):
    learnt = demand.update(counts=rentals * repeats.value)
    predictive = learnt.predictive(exposure=1)
    plug_in = stats.poisson(np.mean(rentals))
    _figure, _ax = plots.figure()
    _laws = {"predictive": predictive, "plug-in": plug_in}
    plots.plot_laws(_laws, _ax, name="cars rented tomorrow", span=(0, 9))
    _figure
    return learnt, plug_in, predictive


@app.cell
def _(learnt, mo, np, plug_in, predictive, rentals):
    mo.md(f"""
    The chance of at least one rental is **{plug_in.sf(0):.2f}** by plugging in, and
    **{predictive.sf(0):.2f}** by the predictive. The plug-in ignores two things: the prior, which
    moves the rate from {np.mean(rentals):.2f} to {learnt["lam"].mean():.2f}, and the doubt left
    about the rate, an sd of {learnt["lam"].std():.2f}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Give it 100 times the data.",
            "With plenty of data the prior and the doubt both fade, and the two answers meet.",
            {"repeats": 100},
        ),
    )


@app.cell
def _(teach):
    teach.onward("priors")


if __name__ == "__main__":
    app.run()
