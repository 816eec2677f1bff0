"""7. Hierarchical models

Eight schools: shrinkage, the funnel that NUTS misses, what divergences tell, and how to mend it.
"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="7. Hierarchical models")


@app.cell
def _():
    from functools import cache

    import arviz as az
    import marimo as mo
    import numpy as np
    import pandas as pd
    import pymc as pm

    import checks
    import closed_form as cf
    from checks import plots, teach

    teach.use_strict_arithmetic()
    return az, cache, cf, checks, mo, np, pd, plots, pm, teach


@app.cell
def _(mo):
    mo.md("""
    # 7. Hierarchical models

    Eight schools each tried coaching for a test. School *j* estimated its effect as yⱼ, with a
    known standard error σⱼ (Gelman et al., *Bayesian Data Analysis*, section 5.5). The true effects
    θⱼ may differ, but they come from one population:

    - yⱼ ~ Normal(θⱼ, sd σⱼ)
    - θⱼ ~ Normal(μ, sd τ)
    - μ ~ Normal(0, sd 5)
    - τ ~ HalfCauchy(scale 5)

    Given τ, everything is normal. That leaves one integral over τ, so we have the exact posterior.
    """)


@app.cell
def _(cf, np):
    y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
    sigma = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    exact = cf.HierarchicalNormalModel(mean=0, sd=5, scale=5).update(y, sigma)
    return exact, sigma, y


@app.cell
def _(mo, pd, sigma, y):
    mo.plain(pd.DataFrame([y, sigma], ["estimate y", "standard error σ"], [*"ABCDEFGH"], dtype=int))


@app.cell
def _(mo):
    mo.md("""
    ## Shrinkage

    Each school's effect is pulled from its own estimate towards the common mean. How far depends on
    τ, the spread between the schools, which the model learns from the same data.
    """)


@app.cell
def _(mo):
    scale = mo.ui.slider(
        steps=[0.1, 1, 5, 25, 100], value=5, label="scale of the prior on τ", show_value=True
    )
    mo.hstack([scale], justify="start")
    return (scale,)


@app.cell
def _(cf, plots, scale, sigma, y):
    pooled = cf.HierarchicalNormalModel(mean=0, sd=5, scale=scale.value).update(y, sigma)
    _figure, _ax = plots.figure()
    plots.plot_shrinkage(
        y, sigma, pooled["theta"].marginals(), _ax, name="effect", units="ABCDEFGH"
    )
    _ax.set_xlabel("school")
    _figure
    return (pooled,)


@app.cell
def _(mo, pooled, y):
    _means = pooled["theta"].mean()
    mo.md(f"""
    The schools' own estimates run from {y.min():.0f} to {y.max():.0f}, and their posterior means
    from **{_means.min():.1f}** to **{_means.max():.1f}**. The posterior median of τ is
    {pooled["tau"].median():.2g}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Cut the scale to 0.1.",
            "A prior that holds τ near zero pools the schools completely.",
            {"scale": 0.1},
        ),
        (
            "Raise it to 100.",
            "A vague prior on τ pools them less, but still a great deal: the data show little "
            "spread beyond their noise.",
            {"scale": 100},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## The funnel

    From here on the scale is 5. When τ is small, all eight θⱼ must lie close to μ. When it is
    large, they spread out. So the posterior is a funnel, with a wide mouth and a narrow neck. NUTS
    has one step size for both. A step that suits the mouth overshoots in the neck, the simulated
    path flies off, and NUTS reports a **divergence**.

    The same model can be written in two ways. The **centred** form samples each θⱼ. The
    **non-centred** form samples zⱼ ~ Normal(0, sd 1), and sets θⱼ = μ + τ zⱼ. The zⱼ keep their
    size whatever τ is, so the sampler meets no funnel. A higher `target_accept` makes NUTS take
    smaller steps.
    """)


@app.cell
def _(cache, mo, pm, sigma, y):
    @cache
    def sample(form, target_accept, seed):
        with pm.Model():
            mu = pm.Normal("mu", 0, 5)
            tau = pm.HalfCauchy("tau", 5)
            if form == "centred":
                theta = pm.Normal("theta", mu, tau, shape=8)
            else:
                z = pm.Normal("z", 0, 1, shape=8)
                theta = pm.Deterministic("theta", mu + tau * z)
            pm.Normal("y", theta, sigma, observed=y)
            return pm.sample(
                1000,
                chains=4,
                cores=1,
                target_accept=target_accept,
                random_seed=seed,
                progressbar=False,
            )

    mo.show_code()
    return (sample,)


@app.cell
def _(mo):
    form = mo.ui.dropdown(["centred", "non-centred"], value="centred", label="form")
    target_accept = mo.ui.slider(
        steps=[0.8, 0.9, 0.95, 0.99],
        value=0.8,
        label="target_accept",
        show_value=True,
        debounce=True,
    )
    seed = mo.ui.slider(1, 20, value=1, label="seed", show_value=True, debounce=True)
    mo.hstack([form, target_accept, seed], wrap=True, justify="start", gap=1.5)
    return form, seed, target_accept


@app.cell
def _(exact, form, np, plots, sample, seed, target_accept):
    idata = sample(form.value, target_accept.value, seed.value)
    draws = {_name: idata.posterior[_name].to_numpy() for _name in ("mu", "tau", "theta")}
    diverging = idata.sample_stats["diverging"].to_numpy()

    def _funnel(points):
        return {"θ − μ in school A": points["theta"][..., 0] - points["mu"], "τ": points["tau"]}

    _figure, (_left, _right) = plots.figure(2)
    _exact = _funnel(exact.joint.rvs(diverging.size, rng=0))
    plots.plot_divergences(_funnel(draws), diverging, _left, exact=_exact).set_yscale("log")
    _grid = np.geomspace(0.01, 30, 200)
    _curves = {
        "exact": exact["tau"].cdf(_grid),
        "CDF of the draws": np.mean(draws["tau"].reshape(-1, 1) <= _grid, axis=0),
    }
    plots.plot_curves(_grid, _curves, _right, xlabel="τ", ylabel="CDF", exact="exact")
    _right.set_xscale("log")
    plots.share_legend(_figure)
    return diverging, draws, idata


@app.cell
def _(az, diverging, draws, exact, idata, mo, np):
    _tau, _kept = draws["tau"], draws["tau"][~diverging]
    mo.md(f"""
    | | τ < 1 | τ < 0.25 |
    |---|--:|--:|
    | exact posterior | **{exact["tau"].cdf(1):.1%}** | **{exact["tau"].cdf(0.25):.1%}** |
    | all the draws | **{np.mean(_tau < 1):.1%}** | **{np.mean(_tau < 0.25):.1%}** |
    | not divergent | {np.mean(_kept < 1):.1%} | {np.mean(_kept < 0.25):.1%} |

    Divergences: **{diverging.sum()}** in {diverging.size:,} draws. For τ, R-hat is
    {float(az.rhat(idata)["tau"]):.3f} and the ESS is {int(az.ess(idata)["tau"])}.
    No draw has τ below {_tau.min():.2g}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Try a few seeds.",
            "Another seed gives another wrong answer. A chain stays out of the neck, or gets "
            "stuck in it.",
            {"seed": 2},
        ),
        (
            "Raise `target_accept` to 0.99.",
            "Smaller steps reach further down, and usually diverge less. The narrowest part is "
            "still missed.",
            {"target_accept": 0.99},
        ),
        (
            "Go back to 0.8, and choose the non-centred form.",
            "The non-centred form fills the neck, with many times the ESS.",
            {"form": "non-centred"},
        ),
    )


@app.cell
def _(mo):
    mo.md("""
    ## What divergences do and do not tell

    - They tell you **that** NUTS met a region that it could not follow, and roughly **where**: in
      the centred form they gather at small τ.
    - They do not tell you **how much** is missing. Few of the draws diverge, while far more of the
      mass is lost.
    - They are not the bad draws. Leaving them out mends nothing, since the fault is the draws that
      were never made.
    - Their absence proves nothing. Small steps can silence them while the neck is still missed.
    - A stray one, away from the neck, can turn up in a sound run too. Raise `target_accept`, and
      see that it goes and that the answer stays.

    Non-centring suits groups with little data, as here. When each group's data pin down its θⱼ, the
    centred form is the better one.

    ## With the ordinary tools

    Here are both forms in ArviZ's summary of τ, with the exact answer in the last column. Without
    that column, the ESS, R-hat and the divergences are what would have warned you.
    """)


@app.cell
def _(az, exact, mo, pd, sample):
    runs = {name: sample(name, 0.8, 1) for name in ("centred", "non-centred")}
    rows = {name: az.summary(run, round_to="none").loc["tau"] for name, run in runs.items()}
    summary = pd.DataFrame(rows).T[["mean", "mcse_mean", "ess_bulk", "r_hat"]]
    summary["divergences"] = [int(run.sample_stats["diverging"].sum()) for run in runs.values()]
    summary["exact_mean"] = exact["tau"].mean()
    mo.show_code()
    return runs, summary


@app.cell
def _(mo, summary):
    mo.plain(summary.round(3).astype({"ess_bulk": int}))


@app.cell
def _(checks, exact, mo, runs):
    _centred, _mended = (checks.compare(_run, {"tau": exact["tau"]}) for _run in runs.values())
    mo.md(f"""
    `checks.compare` holds the draws of τ to its exact law. For the centred form:

    > **{_centred.verdict}**: {_centred.reason}

    And for the non-centred form:

    > **{_mended.verdict}**: {_mended.reason}
    """)


@app.cell
def _(teach):
    teach.onward("hierarchical")


if __name__ == "__main__":
    app.run()
