"""6. Write your own sampler, and find the bug

A Metropolis step, Gibbs conditionals and a whole sweep, graded against the exact answer.
"""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

app = marimo.App(app_title="6. Write your own sampler, and find the bug")


@app.cell
def _():
    import arviz as az
    import marimo as mo
    import pymc as pm

    import closed_form as cf
    from checks import teach

    teach.use_strict_arithmetic()
    return az, cf, mo, pm, teach


@app.cell
def _(mo):
    mo.md("""
    # 6. Write your own sampler, and find the bug

    A sampler with a bug still runs, and its draws still look plausible. Here each one is graded
    against the exact answer.
    """)


@app.cell
def _(teach):
    work = teach.Workbook(__file__)
    work.instructions()
    return (work,)


@app.cell
def _(mo):
    mo.md("""
    ## A Metropolis step

    `logp(x)` is the log density of a positive number, up to a constant, and `rng` is a NumPy
    generator. Accept the proposal with probability min(1, density of the proposal / density of
    `x`). Return the chain's next value.
    """)


@app.cell
def _(teach, work):
    metropolis_step = work.box(teach.EXERCISES["metropolis_step"])
    metropolis_step
    return (metropolis_step,)


@app.cell
def _(metropolis_step):
    metropolis_step.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: the persistent sampler

    The next three steps run, and each has one bug. Read the grade, find the bug, and mend it. This
    author did not want to waste any steps.
    """)


@app.cell
def _(teach, work):
    persistent_step = work.box(teach.EXERCISES["persistent_step"])
    persistent_step
    return (persistent_step,)


@app.cell
def _(persistent_step):
    persistent_step.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: the short cut

    This author saw no need for NumPy.
    """)


@app.cell
def _(teach, work):
    short_step = work.box(teach.EXERCISES["short_step"])
    short_step
    return (short_step,)


@app.cell
def _(short_step):
    short_step.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: always positive

    This author multiplies instead of adding, so that no proposal is ever negative. Keep the
    proposal, and mend the rest.
    """)


@app.cell
def _(teach, work):
    positive_step = work.box(teach.EXERCISES["positive_step"])
    positive_step
    return (positive_step,)


@app.cell
def _(positive_step):
    positive_step.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## With the ordinary tools

    Those steps were run on a Gamma(shape 4, rate 2) law. PyMC's own Metropolis does the same job,
    and also tunes the size of its proposal.
    """)


@app.cell
def _(az, cf, mo, pm):
    with pm.Model():
        pm.Gamma("x", alpha=4, beta=2)
        idata = pm.sample(
            1000, step=pm.Metropolis(), chains=4, cores=1, random_seed=1, progressbar=False
        )

    exact = cf.Gamma(shape=4, rate=2)
    summary = az.summary(idata, round_to="none")[["mean", "sd", "ess_bulk", "r_hat"]]
    summary = summary.assign(exact_mean=exact.mean(), exact_sd=exact.std())
    mo.show_code()
    return (summary,)


@app.cell
def _(mo, summary):
    mo.plain(summary.round(3).astype({"ess_bulk": int}))


@app.cell
def _(mo):
    mo.md("""
    ## A Gibbs conditional

    A Gibbs sampler draws each parameter from its law given all the others. Here is a model with a
    mean μ and a precision τ, the reciprocal of the variance:

    - yᵢ ~ Normal(μ, variance 1 / τ)
    - μ ~ Normal(0, sd 10)
    - τ ~ Gamma(shape 2, rate 3), with density proportional to τ exp(−3τ)

    Multiply the prior by the likelihood, keep the factors that hold τ, and recognise a gamma law.
    Return it as `cf.Gamma(shape, rate)`.
    """)


@app.cell
def _(teach, work):
    tau_given_mu = work.box(teach.EXERCISES["tau_given_mu"])
    tau_given_mu
    return (tau_given_mu,)


@app.cell
def _(tau_given_mu):
    tau_given_mu.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: the other conditional

    To finish the Gibbs sampler we need μ given τ. This author's algebra is right.
    """)


@app.cell
def _(teach, work):
    mu_given_tau = work.box(teach.EXERCISES["mu_given_tau"])
    mu_given_tau
    return (mu_given_tau,)


@app.cell
def _(mu_given_tau):
    mu_given_tau.feedback()


@app.cell
def _(mo):
    mo.md("""
    ## A whole Gibbs sweep

    Right conditionals do not yet make a right sampler: the code must also draw from them properly.
    Write one sweep, which draws μ and τ in turn and returns both.

    The grader is `checks.verify_step`, which you can use on samplers of your own. It draws μ, τ
    and then y from the model, so that μ and τ are an exact posterior draw for that y. After a right
    sweep they still are. It does this thousands of times, so take y from `data`.
    """)


@app.cell
def _(teach, work):
    gibbs_sweep = work.box(teach.EXERCISES["gibbs_sweep"])
    gibbs_sweep
    return (gibbs_sweep,)


@app.cell
def _(gibbs_sweep):
    gibbs_sweep.feedback()


@app.cell
def _(teach):
    teach.onward("samplers")


if __name__ == "__main__":
    app.run()
