"""5. Approximations

Laplace and ADVI against the exact posterior: an error that data cure, and one that they do not.
"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="5. Approximations")


@app.cell
def _():
    from functools import cache

    import arviz as az
    import marimo as mo
    import numpy as np
    import pymc as pm
    from scipy import stats

    import checks
    import closed_form as cf
    from checks import plots, teach

    teach.use_strict_arithmetic()
    return az, cache, cf, checks, mo, np, plots, pm, stats, teach


@app.cell
def _(mo):
    mo.md("""
    # 5. Approximations

    A chain is slow, but gets there in the end. An approximation is fast, and stays wrong however
    long it runs. Two common ones fit a normal law:

    - **Laplace** takes the mode of the posterior, and the curvature there.
    - **ADVI** searches for the closest normal law in an unconstrained space, here log λ.

    ## More data, a more normal posterior

    Events arrive at an unknown rate λ, with a Gamma(shape 1, rate 1) prior. We see *n* of them in
    *n* days. Laplace can give a chance to a negative rate, which ADVI avoids by working on the log.
    """)


@app.cell
def _(cache, cf, checks, np, pm, stats):
    prior = cf.GammaPoissonModel(shape=1, rate=1)
    with pm.Model() as _rate:
        _lam = pm.Gamma("lam", prior.shape, prior.rate)
        pm.Poisson("y", _lam * pm.Data("days", 1), observed=pm.Data("events", 1))
    lab = checks.Lab(_rate)

    @cache
    def fits(n):
        """The exact posterior and both approximations, after n events in n days."""
        posterior = prior.update(counts=n, exposure=n)
        laplace = cf.laplace(posterior, space="natural")
        data = {"days": n, "events": n}
        logs = np.log(lab.sample("advi-quick", 20_000, tune=500, data=data)["lam"])
        return {
            "exact": posterior["lam"],
            "Laplace": stats.norm(laplace.mode["lam"], laplace.sd[0]),
            "ADVI": stats.lognorm(logs.std(), scale=np.exp(logs.mean())),
        }

    return (fits,)


@app.cell
def _(mo):
    events = mo.ui.slider(
        steps=[1, 3, 10, 30, 100, 300], value=1, label="events", show_value=True, debounce=True
    )
    mo.hstack([events], justify="start")
    return (events,)


@app.cell
def _(events, fits, plots):
    laws = fits(events.value)
    _figure, _ax = plots.figure()
    plots.plot_laws(laws, _ax, name="λ")
    _figure
    return (laws,)


@app.cell
def _(laws, mo):
    _top = laws["exact"].ppf(0.95)
    mo.md(f"""
    The exact chance that λ exceeds {_top:.2f} is {laws["exact"].sf(_top):.1%}. Laplace says
    {laws["Laplace"].sf(_top):.1%}, and ADVI {laws["ADVI"].sf(_top):.1%}. Laplace gives a
    chance of {laws["Laplace"].cdf(0):.1%} to a negative rate.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Raise the events to 100.",
            "With 100 events the posterior is nearly normal, and both fits are close.",
            {"events": 100},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## How fast does the error fall?

    Measure it as the largest gap between the approximate CDF and the exact one.
    """)


@app.cell
def _(fits, np, plots):
    sizes = [1, 3, 10, 30, 100, 300]
    gaps = {"Laplace": [], "ADVI": []}
    _levels = np.linspace(0.001, 0.999, 999)
    for _laws in map(fits, sizes):
        for _name, _gaps in gaps.items():
            _gaps.append(abs(_laws[_name].cdf(_laws["exact"].ppf(_levels)) - _levels).max())
    _figure, _ax = plots.figure()
    plots.plot_curves(
        sizes, gaps, _ax, xlabel="events", ylabel="largest error of the CDF", dots=True
    )
    _ax.set(xscale="log", yscale="log")
    _figure
    return gaps, sizes


@app.cell
def _(gaps, mo, np, sizes):
    _slope = np.polyfit(np.log(sizes), np.log(gaps["Laplace"]), 1)[0]
    mo.md(f"""
    Laplace's error falls from {gaps["Laplace"][0]:.3f} to {gaps["Laplace"][-1]:.3f}, as *n* to the
    power {_slope:.2f}. ADVI goes from {gaps["ADVI"][0]:.3f} to {gaps["ADVI"][-1]:.3f}. It optimises
    with noisy gradients, and that noise sets a floor which more data do not lower.
    """)


@app.cell
def _(mo):
    mo.md("""
    ## An error that data do not cure

    By default ADVI also treats the parameters as independent. Take the straight line of lesson 2,
    with noise of sd 1 and Normal(0, sd 10) priors, whose intercept and slope are correlated. Its
    posterior is exactly normal, so Laplace is exact. The fit that ADVI aims for has √(1 − ρ²) of
    the exact sd, where ρ is the correlation.
    """)


@app.cell
def _(cf, checks, np, pm):
    with pm.Model() as _line:
        _a, _b = pm.Normal("intercept", 0, 10), pm.Normal("slope", 0, 10)
        _x = pm.Data("x", np.zeros(10))
        pm.Normal("y", _a + _b * _x, 1, observed=pm.Data("response", np.zeros(10)))
    line_lab = checks.Lab(_line)
    line_prior = cf.LinearRegressionKnownVarianceModel(mean=[0, 0], cov=10**2 * np.eye(2))
    return line_lab, line_prior


@app.cell
def _(mo):
    points = mo.ui.slider(
        steps=[10, 30, 100, 300], value=10, label="points", show_value=True, debounce=True
    )
    offset = mo.ui.slider(0, 2, 0.5, value=1.5, label="centre of x", show_value=True, debounce=True)
    mo.hstack([points, offset], wrap=True, justify="start", gap=1.5)
    return offset, points


@app.cell
def _(line_lab, line_prior, np, offset, plots, points):
    _x = np.linspace(-1, 1, points.value) + offset.value
    _y = np.random.default_rng(0).normal(0.5 + 0.5 * _x)
    line = line_prior.update(X=np.column_stack([np.ones_like(_x), _x]), y=_y, sigma=1)["beta"]
    advi = line_lab.sample("advi-quick", 4000, data={"x": _x, "response": _y})
    _figure, (_left, _right) = plots.figure(2)
    _cloud = {_name: advi[_name][:, :300] for _name in ("intercept", "slope")}
    plots.plot_path(_cloud, line, _left, joined=False, label="ADVI")
    plots.plot_draws(advi["slope"], line.marginals()[1], _right, name="slope", label="ADVI")
    plots.share_legend(_figure)
    return advi, line


@app.cell
def _(advi, line, mo, np):
    _correlation = line.cov()[0, 1] / line.std().prod()
    mo.md(f"""
    ADVI's sd for the slope is **{advi["slope"].std() / line.std()[1]:.0%}** of the exact one.
    Here ρ is {_correlation:z.2f}, so √(1 − ρ²) is {np.sqrt(1 - _correlation**2):.0%}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Raise the points to 300.",
            "More points shrink both laws, and ADVI stays too narrow by the same factor.",
            {"points": 300},
        ),
        (
            "Move the centre of x to 0.",
            "Centring removes the correlation, and the error with it.",
            {"offset": 0},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## With the ordinary tools

    `pm.fit` runs ADVI, and `pm.sample` runs NUTS. ArviZ summarises the draws of either. ADVI's are
    independent, so R-hat and the ESS would look perfect however wrong the fit: hold it against
    NUTS, on a smaller data set if need be.
    """)


@app.cell
def _(az, line_prior, mo, np, pm):
    x = np.linspace(0.5, 2.5, 10)
    y = np.random.default_rng(0).normal(0.5 + 0.5 * x)
    with pm.Model():
        intercept, slope = pm.Normal("intercept", 0, 10), pm.Normal("slope", 0, 10)
        pm.Normal("y", intercept + slope * x, 1, observed=y)
        idata = pm.sample(1000, chains=4, cores=1, random_seed=1, progressbar=False)
        fitted = pm.fit(20_000, random_seed=1, progressbar=False).sample(2000, random_seed=1)

    exact = line_prior.update(X=np.column_stack([np.ones(10), x]), y=y, sigma=1)["beta"]
    nuts = az.summary(idata, kind="stats", round_to="none")[["mean", "sd"]]
    fit = az.summary(fitted, kind="stats", round_to="none")[["mean", "sd"]]
    summary = nuts.add_prefix("nuts_").join(fit.add_prefix("advi_"))
    summary = summary.assign(exact_mean=exact.mean(), exact_sd=exact.std())
    mo.show_code()
    return (summary,)


@app.cell
def _(mo, summary):
    mo.plain(summary.round(2))


@app.cell
def _(teach):
    teach.onward("approximations")


if __name__ == "__main__":
    app.run()
