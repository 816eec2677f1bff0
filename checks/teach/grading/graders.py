"""Grade a student's sampler against the exact answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from checks.api.comparison import compare
from checks.core.arrays import Array, Points, describe
from checks.core.record import Verdict
from checks.findings.steps import STEP_NOT_INVARIANT
from checks.teach.grading import calls
from checks.teach.grading.grade import Grade
from checks.teach.grading.isolated import Isolated
from checks.teach.grading.source import Answer, Mistake, Source
from closed_form.distributions.gamma import Gamma

_TIME_LIMIT = 4.0
_STARTS, _WARM_UP, _DRAWS = (0.5, 1.5, 2.5, 4.0), 500, 10_000
_STEPS_A_CALL = 250
_SWEEPS = 10_000
_PROPOSALS = 200
_LAST_STATES = 8


def grade_metropolis(
    step: Answer, seed: int = 0, *, time_limit: float = _TIME_LIMIT, multiplicative: bool = False
) -> Grade:
    """Grade `step(x, logp, rng)`, which returns the next value of a chain over a positive number.

    With `multiplicative`, each proposal must be `x` times a positive random factor.

    >>> def step(x, logp, rng):
    ...     proposal = x + rng.normal()
    ...     return proposal if -rng.exponential() < logp(proposal) - logp(x) else x
    >>> grade_metropolis(step).passed, grade_metropolis(lambda x, logp, rng: x).passed
    (True, False)
    """
    answer = Source(step, "metropolis_step") if isinstance(step, str) else step
    code = Isolated(answer, ("x", "logp", "rng"), time_limit)

    def grade() -> Grade:
        made = _grade_chains(_chains(code, seed), seed)
        return (made.passed and _wrong_proposal(code, multiplicative)) or made

    return _graded(code, grade)


def grade_conditional(
    conditional: Answer, model: Any, name: str, *, time_limit: float = _TIME_LIMIT, **data: Any
) -> Grade:
    """Grade a function from the other variables and `data`, by name, to `name`'s conditional."""
    from checks.api.conditional import verify_conditional
    from checks.claims.laws import as_law
    from checks.symbolic.explanation import explain_conditional
    from checks.teach.grading.symptom import symptom

    others = [variable.name for variable in model.free_RVs if variable.name != name]
    code = Isolated(conditional, (*others, *data), time_limit)
    claims: list[tuple[Any, dict[str, Any]]] = []

    def claim(**given: Any) -> Any:
        state = {other: given[other] for other in others}
        claims.append((code.call(calls.conditional, state | data), state))
        return claims[-1][0]

    def grade() -> Grade:
        result = verify_conditional(model, name, claim, seed=0)
        if result.verdict != Verdict.FORMULA_MISMATCH:
            return Grade(result.verdict == Verdict.AGREE, result.reason)
        message = f"that is not the distribution of {name} given the rest"
        # The check stops soon after the state at which the claim fails.
        for law, state in claims[: -_LAST_STATES - 1 : -1]:
            if seen := symptom(model, name, law, state):
                message += (
                    f". At {describe(state)}, yours is {seen}" if state else f": it is {seen}"
                )
                break
        hint = f"Compare your distribution with each term of the log density that holds {name}."
        trials = [(state, None, as_law(law, name)) for law, state in claims[-_LAST_STATES:]]
        if slip := explain_conditional(model, name, trials):
            hint = f"In symbols, {slip.sentence}."
        return Grade(False, message, hint, answer=result.reason)

    return _graded(code, grade)


def grade_step(
    step: Answer, model: Any, seed: int = 0, *, time_limit: float = _TIME_LIMIT
) -> Grade:
    """Grade `step(state, data, rng)`, a sweep over all the model's variables, by `verify_step`."""
    from checks.api.step import verify_step
    from checks.invariance.stale import ReplayGenerator

    code = Isolated(step, ("state", "data", "rng"), time_limit)
    still = {variable.name for variable in model.free_RVs}

    def sweep(state: Points, data: Points, rng: np.random.Generator) -> Any:
        # A seed is quicker to send, but a replay must reach the student's own calls of `rng`.
        source = rng if isinstance(rng, ReplayGenerator) else int(rng.integers(2**63))
        new = code.call(calls.sweep, dict(state), dict(data), source)
        moved = [name for name in still if not np.array_equal(new[name], state[name])]
        still.difference_update(moved)
        return new

    def grade() -> Grade:
        result = verify_step(model, sweep, sweeps=_SWEEPS, seed=seed, progress=False)
        if still:
            return Grade(False, f"{min(still)} never changes", "A sweep updates every variable.")
        if result.verdict != Verdict.SAMPLER_MISMATCH:
            return Grade(result.verdict == Verdict.AGREE, result.reason)
        finding = result.findings[0]
        seen = finding.message
        if finding.code == STEP_NOT_INVARIANT.name and result.sampling:
            # That finding's own message goes on to state the true conditionals.
            test = result.sampling.fits[-1].tests[0]
            seen = f"{test.quantity}: {test.finding}"
        message = f"exact posterior draws are no longer exact after your sweep. {seen}"
        hint = (
            "Check each draw: its distribution, and that it is given `data` and the newest values."
        )
        return Grade(False, message, hint, answer=result.reason)

    return _graded(code, grade)


def _graded(code: Isolated, grade: Callable[[], Grade]) -> Grade:
    with code:
        try:
            made = grade()
        except (Mistake, ValueError) as error:
            made = Grade(False, str(error))
    if code.mistake:  # A check may have wrapped it in words of its own.
        made = Grade(False, str(code.mistake))
    return replace(made, printed=code.printed)


def _chains(code: Isolated, seed: int) -> Array:
    chains, rng = [[start] for start in _STARTS], np.random.default_rng(seed)
    for chain in chains:
        while len(chain) <= _WARM_UP + _DRAWS:
            values, rng = code.call(calls.walk, chain[-1], _STEPS_A_CALL, rng)
            chain += values
    return np.array(chains)


def _wrong_proposal(code: Isolated, multiplicative: bool) -> Grade | None:
    """Refuse a chain that has the right distribution, but is not the kind that was asked for."""
    near, far = (np.array(code.call(calls.proposals, x, _PROPOSALS)) for x in (1.0, 3.0))
    if not len(near):
        hint = "A Metropolis step must work for any logp that it is given."
        return Grade(False, "the step never asks for logp at a proposal", hint)
    scaled = near.shape == far.shape and (near > 0).all() and np.allclose(far, 3 * near)
    if multiplicative and not scaled:
        message = "the draws are right, but the proposal is not x times a positive random factor"
        return Grade(False, message, "Keep the proposal as it was, and mend the acceptance rule.")
    return None


def _grade_chains(chains: Array, seed: int) -> Grade:
    moves = np.diff(chains, axis=1)
    if not moves.any():
        return Grade(False, "the chain never moves", "No proposal is ever accepted.")
    if (chains <= 0).any():
        message = f"the chain goes to {chains[chains <= 0][0]:.3g}, where logp is -inf"
        hint = "An impossible proposal must be refused, and the step must return a value of x."
        return Grade(False, message, hint)
    if (np.diff(np.vectorize(calls.logp)(chains), axis=1) >= 0).all():
        hint = "Metropolis also takes some steps downhill. With what probability?"
        return Grade(False, "the chain only climbs, and ends up on the peak", hint)
    law = Gamma(calls.SHAPE, calls.RATE)
    result = compare({"x": chains[:, -_DRAWS:]}, {"x": law}, seed=seed)
    accepted = float(np.mean(moves != 0))
    if result.verdict == Verdict.AGREE:
        return Grade(True, result.reason, f"The chain moves on {accepted:.0%} of its steps.")
    if result.verdict == Verdict.INCONCLUSIVE:
        hint = f"The chain moves on {accepted:.0%} of its steps. Aim for about half."
    elif accepted == 1:
        hint = "The chain never stays where it is. What should a refused proposal lead to?"
    else:
        hint = (
            "Check the acceptance rule. Is a move exactly as likely to be proposed as its reverse?"
        )
    return Grade(False, result.reason, hint)
