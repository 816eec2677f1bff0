"""3. How wrong is my estimate?

The true Monte Carlo error beside its estimate, and a KS test that rejects correct chains.
"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="3. How wrong is my estimate?")


@app.cell
def _():
    import arviz as az
    import marimo as mo
    import numpy as np
    import pymc as pm
    from arviz_stats.base import array_stats
    from scipy import stats

    import checks
    import closed_form as cf
    from checks import plots, teach

    teach.use_strict_arithmetic()
    return array_stats, az, cf, checks, mo, np, plots, pm, stats, teach


@app.cell
def _(mo):
    mo.md("""
    # 3. How wrong is my estimate?

    The mean of a chain is not the posterior mean: it misses by a Monte Carlo error. In real work
    you never see that error, only its estimate, the **Monte Carlo standard error** (MCSE). With the
    coin we can see both. Its prior is Beta(1, 1), and it shows 3 heads in 10 tosses.

    ## The error falls like 1 / √ESS

    The true error dips whenever the running mean happens to cross the answer, but only the trend
    lasts: half the error costs four times the draws.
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
    seed = mo.ui.slider(0, 20, value=0, label="seed", show_value=True, debounce=True)
    step_size = mo.ui.slider(
        steps=[0.1, 0.3, 1.6, 10, 30],
        value=1.6,
        label="Metropolis step",
        show_value=True,
        debounce=True,
    )
    draws = mo.ui.slider(
        steps=[300, 1000, 3000], value=3000, label="draws", show_value=True, debounce=True
    )
    mo.hstack([seed, step_size, draws], wrap=True, justify="start", gap=1.5)
    return draws, seed, step_size


@app.cell
def _(draws, exact, lab, plots, seed, step_size):
    chain = lab.sample(
        "Metropolis", draws.value, step_size=step_size.value, start={"p": 0.3}, seed=seed.value
    )["p"]
    _figure, _ax = plots.figure()
    plots.plot_error(chain, exact, _ax, name="p")
    _figure
    return (chain,)


@app.cell
def _(array_stats, chain, exact, mo):
    mo.md(f"""
    After {chain.size:,} draws, worth {array_stats.ess(chain, method="mean"):.0f} independent ones,
    the true error is {abs(chain.mean() - exact.mean()):.4f} and the MCSE is
    {array_stats.mcse(chain, method="mean"):.4f}.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Try a few seeds.",
            "Another seed gives another path around the same trend.",
            {"seed": 1},
        ),
        (
            "Cut the step to 0.1.",
            "With a poor step the same draws are worth far fewer, and the error is larger.",
            {"step_size": 0.1},
        ),
    )


@app.cell
def _(array_stats, exact, lab, mo, np):
    runs = lab.sample("nutpie", 1000, chains=400, start={"p": 0.3})["p"]
    errors = runs.mean(axis=1) - exact.mean()
    mcse = np.array([array_stats.mcse(_run[None], method="mean") for _run in runs])
    naive = runs.std(axis=1) / np.sqrt(runs.shape[1])
    mo.md(f"""
    ## Can the MCSE be trusted?

    Run NUTS {len(runs)} times, for {runs.shape[1]:,} draws each. If a standard error is honest, the
    true errors divided by it follow a standard normal. Compare the MCSE with the textbook sd /
    √*n*, which takes the draws to be independent.
    """)
    return errors, mcse, naive, runs


@app.cell
def _(errors, mcse, naive, plots, stats):
    _figure, (_left, _right) = plots.figure(2, sharey=True)
    plots.plot_draws(errors / mcse, stats.norm(), _left, name="error / MCSE", span=(-5, 5))
    plots.plot_draws(errors / naive, stats.norm(), _right, name="error / (sd / √n)", span=(-5, 5))
    plots.share_legend(_figure)


@app.cell
def _(errors, mcse, mo, naive, np, stats):
    _z = stats.norm.isf(0.025)
    mo.md(f"""
    An interval of ± {_z:.2f} standard errors should cover the truth in
    {1 - 2 * stats.norm.sf(_z):.0%} of runs. With the MCSE it does in
    **{np.mean(abs(errors) < _z * mcse):.0%}**, and with sd / √*n* in
    **{np.mean(abs(errors) < _z * naive):.0%}**.
    """)


@app.cell
def _(mo):
    mo.md("""
    ## A KS test cries wolf

    It is tempting to check a sampler with a Kolmogorov–Smirnov test against the exact law. But that
    test also takes the draws to be independent. All of these runs are correct, so every rejection
    is a false alarm.
    """)


@app.cell
def _(mo):
    thin = mo.ui.slider(1, 10, value=1, label="keep one draw in", show_value=True, debounce=True)
    mo.hstack([thin], justify="start")
    return (thin,)


@app.cell
def _(exact, runs, stats):
    def ks(quantiles):
        """A p-value for each run, given its draws mapped through the exact CDF."""
        return stats.ks_1samp(quantiles, stats.uniform.cdf, axis=1, method="asymp").pvalue

    chain_quantiles = exact.cdf(runs)
    independent = ks(exact.cdf(exact.rvs(runs.shape, rng=0)))
    return chain_quantiles, independent, ks


@app.cell
def _(chain_quantiles, independent, ks, plots, thin):
    thinned = chain_quantiles[:, :: thin.value]
    correlated = ks(thinned)
    _figure, _ax = plots.figure()
    plots.plot_false_alarms({"NUTS draws": correlated, "independent draws": independent}, _ax)
    _figure
    return correlated, thinned


@app.cell
def _(correlated, independent, mo, np, runs, thinned):
    _level = 0.05
    mo.md(f"""
    At the {_level:.0%} level the test rejects **{np.mean(correlated < _level):.0%}** of the correct
    chains, and {np.mean(independent < _level):.0%} of the independent samples. This thinning leaves
    it {thinned.shape[1]:,} of {runs.shape[1]:,} draws.
    """)


@app.cell
def _(teach):
    teach.experiments(
        (
            "Thin the chains, step by step.",
            "With one draw kept in ten, the draws are nearly independent, and the test keeps its "
            "promise.",
            {"thin": 10},
        ),
    )


@app.cell
def _(checks, exact, mo, runs):
    _result = checks.compare({"p": runs[:4]}, {"p": exact})
    mo.md(f"""
    ## A test that allows for autocorrelation

    Thinning mends the test by throwing draws away. `checks.compare` keeps them all, and uses
    standard errors that allow for their dependence. A pass also says how much it could have missed:

    > **{_result.verdict}**: {_result.reason}
    """)


@app.cell
def _(mo):
    mo.md("""
    ## With the ordinary tools

    ArviZ reports the MCSE with every summary. Quote only the digits that it leaves standing, and
    sample longer if you need more. `az.mcse` and `az.ess` give the same figures on their own.
    """)


@app.cell
def _(az, exact, mo, pm):
    with pm.Model():
        p = pm.Beta("p", alpha=1, beta=1)
        pm.Binomial("y", n=10, p=p, observed=3)
        idata = pm.sample(1000, chains=4, cores=1, random_seed=1, progressbar=False)

    summary = az.summary(idata, round_to="none")[["mean", "mcse_mean", "ess_bulk"]]
    summary = summary.assign(exact_mean=exact.mean(), true_error=summary["mean"] - exact.mean())
    mo.show_code()
    return (summary,)


@app.cell
def _(mo, summary):
    mo.plain(summary.round(4).astype({"ess_bulk": int}))


@app.cell
def _(teach):
    teach.onward("error")


if __name__ == "__main__":
    app.run()
