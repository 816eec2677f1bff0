"""Solutions to lesson 6"""

import marimo

app = marimo.App(app_title="Solutions to lesson 6")


@app.cell
def _():
    import marimo as mo
    import numpy as np
    import pymc as pm

    import checks

    return checks, mo, np, pm


@app.cell
def _(mo):
    mo.md("""
    # Solutions to lesson 6

    Each is graded here as a student's answer would be.
    """)


@app.cell
def _(np, pm):
    y = np.array([4.2, 5.1, 3.6, 6.3, 4.9])
    with pm.Model() as model:
        _mu = pm.Normal("mu", 0, 10)
        _tau = pm.Gamma("tau", alpha=2, beta=3)
        pm.Normal("y", _mu, tau=_tau, observed=y)
    return model, y


@app.cell
def _(mo):
    mo.md("""
    ## A Metropolis step

    Compare on the log scale, where small densities do not underflow. The persistent sampler and the
    short cut both mend to this.

    The **persistent sampler** never repeats a value. But repeats are how a chain spends longer
    where the density is high: without them it follows another law.

    The **short cut** compares a uniform number with the log of the ratio. Downhill that log is
    negative, so the chain only climbs.
    """)


@app.cell
def _(mo):
    metropolis_step = mo.ui.code_editor(
        """\
    import numpy as np

    def metropolis_step(x, logp, rng):
        proposal = x + rng.normal(0, 2)
        if np.log(rng.uniform()) < logp(proposal) - logp(x):
            return proposal
        return x
    """,
        debounce=True,
    )
    mo.vstack([metropolis_step])
    return (metropolis_step,)


@app.cell
def _(checks, metropolis_step):
    checks.grade_metropolis(metropolis_step.value)


@app.cell
def _(mo):
    mo.md("""
    ## A Gibbs conditional

    Each observation brings a factor √τ exp(−τ (yᵢ − μ)² / 2). So the shape gains half the number of
    observations, and the rate half the sum of squares.
    """)


@app.cell
def _(mo):
    tau_given_mu = mo.ui.code_editor(
        """\
    import closed_form as cf

    def tau_given_mu(mu, y):
        squares = ((y - mu) ** 2).sum()
        return cf.Gamma(2 + len(y) / 2, 3 + squares / 2)
    """,
        debounce=True,
    )
    mo.vstack([tau_given_mu])
    return (tau_given_mu,)


@app.cell
def _(checks, model, tau_given_mu, y):
    checks.grade_conditional(tau_given_mu.value, model, "tau", y=y)


@app.cell
def _(mo):
    mo.md("""
    ## Always positive

    The proposal is not symmetric, so the ratio needs Hastings' correction: the density of the move
    back over that of the move, which is `proposal / x`. It is the forgotten Jacobian of lesson 4.
    """)


@app.cell
def _(mo):
    positive_step = mo.ui.code_editor(
        """\
    import numpy as np

    def positive_step(x, logp, rng):
        proposal = x * np.exp(rng.normal(0, 1))
        correction = np.log(proposal / x)
        if np.log(rng.uniform()) < logp(proposal) - logp(x) + correction:
            return proposal
        return x
    """,
        debounce=True,
    )
    mo.vstack([positive_step])
    return (positive_step,)


@app.cell
def _(checks, positive_step):
    checks.grade_metropolis(positive_step.value)


@app.cell
def _(mo):
    mo.md("""
    ## The other conditional

    SciPy's normal takes an sd, and was given a variance.
    """)


@app.cell
def _(mo):
    mu_given_tau = mo.ui.code_editor(
        """\
    from scipy import stats

    def mu_given_tau(tau, y):
        precision = 1 / 10**2 + len(y) * tau
        return stats.norm(tau * y.sum() / precision, precision**-0.5)
    """,
        debounce=True,
    )
    mo.vstack([mu_given_tau])
    return (mu_given_tau,)


@app.cell
def _(checks, model, mu_given_tau, y):
    checks.grade_conditional(mu_given_tau.value, model, "mu", y=y)


if __name__ == "__main__":
    app.run()
