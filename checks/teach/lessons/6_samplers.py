"""Write your own sampler, and find the bug"""

import marimo

app = marimo.App(app_title="6. Write your own sampler, and find the bug")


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
    # 6. Write your own sampler, and find the bug

    Your code is graded against the exact answer. In the live lesson, edit a box and then click
    outside it. Reloading the page resets the boxes, so copy anything that you want to keep.

    ## A Metropolis step

    `logp(x)` is the log density of a positive number, up to a constant, and `rng` is a NumPy
    generator. Accept the proposal with probability min(1, density of the proposal / density of
    `x`). Return the chain's next value.
    """)


@app.cell
def _(mo):
    metropolis_step = mo.ui.code_editor(
        """\
    import numpy as np

    def metropolis_step(x, logp, rng):
        proposal = x + rng.normal(0, 2)
        return ...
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

    A Gibbs sampler draws each parameter from its law given all the others. Here is a model with a
    mean μ and a precision τ, the reciprocal of the variance:

    - yᵢ ~ Normal(μ, variance 1 / τ)
    - μ ~ Normal(0, sd 10)
    - τ ~ Gamma(shape 2, rate 3), with density proportional to τ exp(−3τ)

    Multiply the prior by the likelihood, keep the factors that hold τ, and recognise a gamma law.
    Return it as `cf.Gamma(shape, rate)`.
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
    tau_given_mu = mo.ui.code_editor(
        """\
    import closed_form as cf

    def tau_given_mu(mu, y):
        squares = ((y - mu) ** 2).sum()
        return ...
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
    ## Find the bug: the persistent sampler

    Each function from here on runs, and gives draws that look plausible. Read the grade, find the
    bug, and mend it. This author did not want to waste any steps.
    """)


@app.cell
def _(mo):
    persistent_step = mo.ui.code_editor(
        """\
    import numpy as np

    def persistent_step(x, logp, rng):
        while True:
            proposal = x + rng.normal(0, 2)
            if np.log(rng.uniform()) < logp(proposal) - logp(x):
                return proposal
    """,
        debounce=True,
    )
    mo.vstack([persistent_step])
    return (persistent_step,)


@app.cell
def _(checks, persistent_step):
    checks.grade_metropolis(persistent_step.value)


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: the short cut

    This author saw no need for NumPy.
    """)


@app.cell
def _(mo):
    short_step = mo.ui.code_editor(
        """\
    def short_step(x, logp, rng):
        proposal = x + rng.normal(0, 2)
        if rng.uniform() < logp(proposal) - logp(x):
            return proposal
        return x
    """,
        debounce=True,
    )
    mo.vstack([short_step])
    return (short_step,)


@app.cell
def _(checks, short_step):
    checks.grade_metropolis(short_step.value)


@app.cell
def _(mo):
    mo.md("""
    ## Find the bug: always positive

    This author multiplies instead of adding, so that no proposal is ever negative. Keep the
    proposal, and mend the rest.
    """)


@app.cell
def _(mo):
    positive_step = mo.ui.code_editor(
        """\
    import numpy as np

    def positive_step(x, logp, rng):
        proposal = x * np.exp(rng.normal(0, 1))
        if np.log(rng.uniform()) < logp(proposal) - logp(x):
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
    ## Find the bug: the other conditional

    To finish the Gibbs sampler we need μ given τ. This author's algebra is right.
    """)


@app.cell
def _(mo):
    mu_given_tau = mo.ui.code_editor(
        """\
    from scipy import stats

    def mu_given_tau(tau, y):
        precision = 1 / 10**2 + len(y) * tau
        return stats.norm(tau * y.sum() / precision, 1 / precision)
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
