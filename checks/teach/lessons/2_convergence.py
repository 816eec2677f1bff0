"""2. Watch a chain converge

Metropolis, Slice and NUTS pile up draws under the exact density, quickly or slowly.
"""

import marimo

app = marimo.App(app_title="2. Watch a chain converge")


@app.cell
def _():
    import arviz as az
    import marimo as mo
    import numpy as np
    import pymc as pm
    from arviz_stats.base import array_stats

    import checks
    import closed_form as cf
    from checks import plots, teach

    teach.use_strict_arithmetic()
    return array_stats, az, cf, checks, mo, np, plots, pm, teach


@app.cell
def _(mo):
    mo.md("""
    # 2. Watch a chain converge

    A Markov chain wanders over the values of a parameter, and spends time at each in proportion to
    its posterior density. Usually you have to take that on trust. For the coin of lesson 1 we know
    the density, so we can watch it happen. Every chain here is a real PyMC sampler.

    ## Draws pile up

    Metropolis proposes a random step, here in logit *p*, and either takes it or stays put. It
    starts at *p* = 0.95, far from the answer. The prior is Beta(α, β).
    """)


@app.cell
def _(cf, checks, pm):
    with pm.Model() as coin:
        _p = pm.Beta("p", pm.Data("alpha", 1.0), pm.Data("beta", 1.0))
        pm.Binomial("y", n=pm.Data("trials", 10), p=_p, observed=pm.Data("heads", 3))
    lab = checks.Lab(coin)
    exact = cf.BetaBinomialModel(alpha=1, beta=1).update(successes=3, trials=10)["p"]
    return exact, lab


@app.cell
def _(mo):
    draws = mo.ui.slider(
        steps=[10, 30, 100, 300, 1000, 3000],
        value=100,
        label="draws",
        show_value=True,
        debounce=True,
    )
    sampler = mo.ui.dropdown(["Metropolis", "Slice", "NUTS"], value="Metropolis", label="sampler")
    step_size = mo.ui.slider(
        steps=[0.03, 0.1, 0.3, 1, 3, 10, 30],
        value=1,
        label="Metropolis step",
        show_value=True,
        debounce=True,
    )
    alpha = mo.ui.slider(1, 20, value=1, label="prior α", show_value=True, debounce=True)
    beta = mo.ui.slider(1, 20, value=1, label="prior β", show_value=True, debounce=True)
    trials = mo.ui.slider(
        steps=[10, 30, 100, 1000], value=10, label="tosses", show_value=True, debounce=True
    )
    share = mo.ui.slider(
        0, 1, 0.1, value=0.3, label="share of heads", show_value=True, debounce=True
    )
    mo.hstack(
        [draws, sampler, step_size, alpha, beta, trials, share], wrap=True, justify="start", gap=1
    )
    return alpha, beta, draws, sampler, share, step_size, trials


@app.cell
def _(alpha, beta, cf, draws, lab, plots, sampler, share, step_size, trials):
    _heads = round(share.value * trials.value)
    _prior = cf.BetaBinomialModel(alpha=alpha.value, beta=beta.value)
    posterior = _prior.update(successes=_heads, trials=trials.value)["p"]
    chain = lab.sample(
        sampler.value,
        draws.value,
        step_size=step_size.value if sampler.value == "Metropolis" else None,
        start={"p": 0.95},
        data={"alpha": alpha.value, "beta": beta.value, "trials": trials.value, "heads": _heads},
    )["p"]
    _figure, (_left, _right) = plots.figure(2)
    plots.plot_trace(chain, posterior, _left, name="p")
    plots.plot_draws(chain, posterior, _right, name="p")
    plots.share_legend(_figure)
    return chain, posterior


@app.cell
def _(chain, mo, posterior):
    mo.md(f"""
    These {chain.size:,} draws have mean {chain.mean():.3f} and sd {chain.std():.3f}. The exact
    values are {posterior.mean():.3f} and {posterior.std():.3f}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Raise the draws to 3000.",
            "With enough draws the histogram settles under the curve.",
            {"draws": 3000},
        ),
        (
            "Go back to 100 draws, and cut the step to 0.03.",
            "With a tiny step the chain is still near its start, where the posterior has almost "
            "no mass.",
            {"step_size": 0.03},
        ),
        (
            "Choose NUTS.",
            "Slice and NUTS tune themselves in a warm-up that is not shown, so they arrive before"
            " their first draw.",
            {"sampler": "NUTS"},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## Too small, right, too large

    From here on the coin has a Beta(1, 1) prior, and 3 heads in 10 tosses. Small steps are nearly
    all accepted, and go nowhere. Large steps are nearly all refused, and go nowhere either.
    """)


@app.cell
def _(array_stats, exact, lab, np, plots):
    _sizes = {"too small": 0.05, "about right": 1.6, "too large": 40}
    walks = {
        _name: lab.sample("Metropolis", 1000, step_size=_size, start={"p": 0.5})["p"]
        for _name, _size in _sizes.items()
    }
    _figure, _axes = plots.figure(2, 3)
    for (_left, _right), (_name, _walk) in zip(_axes, walks.items(), strict=True):
        plots.plot_trace(_walk, exact, _left, name="p").set_title(f"step {_sizes[_name]}: {_name}")
        plots.plot_draws(_walk, exact, _right, name="p")
        _right.set_title(
            f"{np.mean(np.diff(_walk) != 0):.0%} accepted, ESS {array_stats.ess(_walk):.0f}"
        )
    plots.share_legend(_figure)


@app.cell
def _(mo):
    mo.md("""
    The **effective sample size** (ESS) is the number of independent draws that a chain is worth.
    Compare it with the number of draws: a high acceptance rate is no sign of a good chain.
    """)


@app.cell
def _(mo):
    mo.md("""
    ## Samplers that find their own step

    Slice picks a height under the density, and jumps to anywhere at least that high. NUTS follows
    the gradient along a curved path, and stops when the path turns back. Here Metropolis may tune
    its step too.
    """)


@app.cell
def _(array_stats, exact, lab, plots):
    names = ["Metropolis", "Slice", "NUTS"]
    _figure, _axes = plots.figure(3, sharey=True)
    for _ax, _name in zip(_axes, names, strict=True):
        _chain = lab.sample(_name, 1000, tune=500, start={"p": 0.5})["p"]
        plots.plot_draws(_chain, exact, _ax, name="p")
        _ax.set_title(f"{_name}: ESS {array_stats.ess(_chain):.0f}")
    plots.share_legend(_figure)
    return (names,)


@app.cell
def _(mo):
    mo.md("""
    ## Two parameters

    Fit a straight line to eight points, with noise of sd 1 and Normal(0, sd 10) priors on the
    intercept and the slope. If the points all lie to the right of zero, a steeper slope needs a
    lower intercept, so the posterior is a narrow ridge. Metropolis and Slice change one parameter
    at a time, and must shuffle along it. The contours hold 50%, 90% and 99% of the exact mass.
    """)


@app.cell
def _(cf, checks, np, pm):
    centred = np.linspace(-1, 1, 8)
    y = np.array([0.3, 1.4, 0.2, 1.9, 2.6, 1.5, 3.4, 2.9])
    with pm.Model() as _line:
        _a, _b = pm.Normal("intercept", 0, 10), pm.Normal("slope", 0, 10)
        pm.Normal("y", _a + _b * pm.Data("x", centred), 1, observed=y)
    line_lab = checks.Lab(_line)
    line_prior = cf.LinearRegressionKnownVarianceModel(mean=[0, 0], cov=10**2 * np.eye(2))
    return centred, line_lab, line_prior, y


@app.cell
def _(mo):
    steps = mo.ui.slider(10, 200, 10, value=40, label="draws", show_value=True, debounce=True)
    offset = mo.ui.slider(0, 3, 0.5, value=2, label="centre of x", show_value=True, debounce=True)
    mo.hstack([steps, offset], wrap=True, justify="start", gap=1.5)
    return offset, steps


@app.cell
def _(centred, line_lab, line_prior, names, np, offset, plots, steps, y):
    _x = centred + offset.value
    ridge = line_prior.update(X=np.column_stack([np.ones_like(_x), _x]), y=y, sigma=1)["beta"]
    _start = {"intercept": 0, "slope": 0}
    _figure, _axes = plots.figure(3, sharex=True, sharey=True)
    for _ax, _name in zip(_axes, names, strict=True):
        _path = line_lab.sample(_name, steps.value, tune=100, start=_start, data={"x": _x})
        plots.plot_path(_path, ridge, _ax).set_title(_name)
    plots.share_legend(_figure)
    return (ridge,)


@app.cell
def _(mo, ridge):
    mo.md(f"""
    The exact correlation of intercept and slope is {ridge.cov()[0, 1] / ridge.std().prod():z.2f}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Move the centre of x to 0.",
            "With the data centred on zero the ridge is gone, and every sampler does well. That "
            "is why people centre their predictors.",
            {"offset": 0},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## With the ordinary tools

    In your own work you write the model, call `pm.sample`, and read ArviZ's summary. PyMC picks
    NUTS for continuous parameters; `step=pm.Metropolis()` or `step=pm.Slice()` picks another. Here
    is the coin, with the exact answer in the last columns.
    """)


@app.cell
def _(az, exact, mo, pm):
    with pm.Model():
        p = pm.Beta("p", alpha=1, beta=1)
        pm.Binomial("y", n=10, p=p, observed=3)
        idata = pm.sample(1000, chains=4, cores=1, random_seed=1, progressbar=False)

    summary = az.summary(idata, round_to="none")[["mean", "sd", "ess_bulk", "r_hat"]]
    summary = summary.assign(exact_mean=exact.mean(), exact_sd=exact.std())
    mo.show_code()
    return (summary,)


@app.cell
def _(mo, summary):
    mo.plain(summary.round(3).astype({"ess_bulk": int}))


@app.cell
def _(teach):
    teach.onward("convergence")


if __name__ == "__main__":
    app.run()
