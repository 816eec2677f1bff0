"""The exercises of lesson 6. They are kept out of the lesson, whose code a student can read."""

from functools import cache, partial
from typing import Any

import numpy as np
import pymc as pm

from checks.teach.exercise import Exercise
from checks.teach.grading import Answer, Grade, grade_conditional, grade_metropolis, grade_step

_Y = np.array([4.2, 5.1, 3.6, 6.3, 4.9])


@cache
def _model() -> Any:
    with pm.Model(model=None) as model:
        mu = pm.Normal("mu", 0, 10)
        tau = pm.Gamma("tau", alpha=2, beta=3)
        pm.Normal("y", mu, tau=tau, observed=_Y)
    return model


def _grade_tau(answer: Answer) -> Grade:
    return grade_conditional(answer, _model(), "tau", y=_Y)


def _grade_mu(answer: Answer) -> Grade:
    return grade_conditional(answer, _model(), "mu", y=_Y)


def _grade_sweep(answer: Answer) -> Grade:
    return grade_step(answer, _model())


_METROPOLIS = """
    import numpy as np

    def {name}(x, logp, rng):
        proposal = x + rng.normal(0, 2)
        if np.log(rng.uniform()) < logp(proposal) - logp(x):
            return proposal
        return x
    """

_ALL = [
    Exercise(
        "metropolis_step",
        grade_metropolis,
        starter="""
        import numpy as np

        def metropolis_step(x, logp, rng):
            proposal = x + rng.normal(0, 2)
            return ...
        """,
        hints=(
            "An event has probability *q* if `rng.uniform()` falls below *q*.",
            "A ratio of densities is a difference of their logs. Compare like with like.",
            "When the proposal is refused, the chain stays where it is.",
        ),
        solution=_METROPOLIS.format(name="metropolis_step"),
        explanation="Compare on the log scale, where small densities do not underflow.",
    ),
    Exercise(
        "persistent_step",
        grade_metropolis,
        starter="""
        import numpy as np

        def persistent_step(x, logp, rng):
            while True:
                proposal = x + rng.normal(0, 2)
                if np.log(rng.uniform()) < logp(proposal) - logp(x):
                    return proposal
        """,
        hints=(
            "How does a chain come to spend longer where the density is high?",
            "A refused proposal is not a wasted step. What does the chain record for it?",
        ),
        solution=_METROPOLIS.format(name="persistent_step"),
        explanation="""
        The persistent sampler never repeats a value. But repeats are how a chain spends longer
        where the density is high: without them it follows another distribution.
        """,
    ),
    Exercise(
        "short_step",
        grade_metropolis,
        starter="""
        def short_step(x, logp, rng):
            proposal = x + rng.normal(0, 2)
            if rng.uniform() < logp(proposal) - logp(x):
                return proposal
            return x
        """,
        hints=(
            "Work through a step downhill. What values can each side of the `<` take?",
            "One side is a probability. What is the other?",
        ),
        solution=_METROPOLIS.format(name="short_step"),
        explanation="""
        The short cut compares a uniform number with the log of the ratio. Downhill that log is
        negative, so the chain only climbs.
        """,
    ),
    Exercise(
        "positive_step",
        partial(grade_metropolis, multiplicative=True),
        starter="""
        import numpy as np

        def positive_step(x, logp, rng):
            proposal = x * np.exp(rng.normal(0, 1))
            if np.log(rng.uniform()) < logp(proposal) - logp(x):
                return proposal
            return x
        """,
        hints=(
            "Is the density of proposing 2 from 1 the same as that of proposing 1 from 2?",
            "Hastings multiplies the ratio by the density of the move back over that of the move.",
            "The step is symmetric in log x. Lesson 4 shows what sampling a log must not forget.",
        ),
        solution="""
        import numpy as np

        def positive_step(x, logp, rng):
            proposal = x * np.exp(rng.normal(0, 1))
            correction = np.log(proposal / x)
            if np.log(rng.uniform()) < logp(proposal) - logp(x) + correction:
                return proposal
            return x
        """,
        explanation="""
        The proposal is not symmetric, so the ratio needs Hastings' correction: the density of the
        move back over that of the move, which is `proposal / x`. It is the forgotten Jacobian of
        lesson 4.
        """,
    ),
    Exercise(
        "tau_given_mu",
        _grade_tau,
        starter="""
        import closed_form as cf

        def tau_given_mu(mu, y):
            squares = ((y - mu) ** 2).sum()
            return ...
        """,
        hints=(
            "A gamma density is τ to the power (shape − 1), times exp(−rate × τ).",
            "Write one observation's normal density in terms of τ. It holds τ in two places.",
            "Multiply the prior by all of those. Add up the powers of τ, and then the exponents.",
        ),
        solution="""
        import closed_form as cf

        def tau_given_mu(mu, y):
            squares = ((y - mu) ** 2).sum()
            return cf.Gamma(2 + len(y) / 2, 3 + squares / 2)
        """,
        explanation="""
        Each observation brings a factor √τ exp(−τ (yᵢ − μ)² / 2). So the shape gains half the
        number of observations, and the rate half the sum of squares.
        """,
    ),
    Exercise(
        "mu_given_tau",
        _grade_mu,
        starter="""
        from scipy import stats

        def mu_given_tau(tau, y):
            precision = 1 / 10**2 + len(y) * tau
            return stats.norm(tau * y.sum() / precision, 1 / precision)
        """,
        hints=(
            "The centre is right. Look at the spread.",
            "Read what the second argument of `stats.norm` means.",
        ),
        solution="""
        from scipy import stats

        def mu_given_tau(tau, y):
            precision = 1 / 10**2 + len(y) * tau
            return stats.norm(tau * y.sum() / precision, precision**-0.5)
        """,
        explanation="SciPy's normal takes an sd, and was given a variance.",
    ),
    Exercise(
        "gibbs_sweep",
        _grade_sweep,
        starter="""
        def gibbs_sweep(state, data, rng):
            mu, tau, y = state["mu"], state["tau"], data["y"]
            return {"mu": ..., "tau": ...}
        """,
        hints=(
            "You have both conditionals above. Draw from them with `rng.normal` and `rng.gamma`.",
            "NumPy's normal takes an sd, and its gamma takes a scale, which is 1 / rate.",
            "The second draw is given the first. Which value of the first does yours use?",
        ),
        solution="""
        def gibbs_sweep(state, data, rng):
            tau, y = state["tau"], data["y"]
            precision = 1 / 10**2 + len(y) * tau
            mu = rng.normal(tau * y.sum() / precision, precision**-0.5)
            rate = 3 + ((y - mu) ** 2).sum() / 2
            return {"mu": mu, "tau": rng.gamma(2 + len(y) / 2, 1 / rate)}
        """,
        explanation="""
        τ is drawn given the new μ. With the old one, each of the two would have the right
        distribution by itself, but the pair would not.
        """,
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _ALL}
