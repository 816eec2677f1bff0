"""Proof that a single draw lies too far out to be a posterior draw.

If x is a posterior draw and δ a fixed move, the ratio π(x + δ) / π(x) has a mean of at most 1. So
it exceeds exp(t) with a chance below exp(−t), by Markov's inequality, whatever the posterior's
tails. A move may be chosen after seeing x if the log of the number of choices is added to t.
"""

from collections.abc import Iterator

import numpy as np

from checks.core.arrays import Array, Points, concatenate, describe, take
from checks.findings.finding import Finding
from checks.findings.steps import DRAW_FAR_OUT
from checks.model.labels import element_labels
from checks.model.simulation import Simulator

_PROOF = 32.0
"""The t above. A million exact draws pass it with a chance of 1e-8. A normal draw needs 9 sds."""
_SUSPECTS = 3
"""The draws of a batch that are examined: those with the greatest fall in log density."""
_SINGLES = 30
"""The elements that are moved alone: those that have the furthest to go."""
_BITS = (3, 10, 26, 52)
"""A move is rounded to this many binary digits, so that there are few to choose from."""
_EXPONENTS = 1024
"""The signs and binary exponents that a move may have."""
_LARGEST, _LOWEST_LOG, _HIGHEST_LOGIT = 1e100, -230.0, 36.0
"""What stands for a value that has overflowed or rounded onto a bound. The true one lay beyond."""
_NOISE = 10
"""The gain in log density must exceed this many times its rounding error."""


@np.errstate(all="ignore")
def far_out(
    simulator: Simulator, draws: Points, likely: Points, source: str, rng: np.random.Generator
) -> Finding | None:
    """Return a finding if a draw is certainly no posterior draw for its data.

    `likely` has a more likely state for each draw, with the same data, towards which it is moved.
    """
    draws = draws | {name: draws[name].clip(-_LARGEST, _LARGEST) for name in simulator.names}
    falls = simulator.log_terms(likely).sum(axis=1) - simulator.log_terms(draws).sum(axis=1)
    # In many dimensions the log density of exact draws falls far too, but it rises as far.
    usual = max(_PROOF / 2, -2 * falls.min(initial=0, where=np.isfinite(falls)))
    for place in np.argsort(-falls)[:_SUSPECTS]:
        if falls[place] > usual:
            draw, towards = take(draws, [place]), take(likely, [place])
            if finding := _examined(simulator, draw, towards, source, rng):
                return finding
    return None


def _examined(
    simulator: Simulator, draw: Points, towards: Points, source: str, rng: np.random.Generator
) -> Finding | None:
    space = simulator.space
    flat = space.unconstrain(concatenate([draw, towards]))
    here, there = np.nan_to_num(flat, nan=np.nan, neginf=_LOWEST_LOG, posinf=_HIGHEST_LOGIT)
    moves = list(_moves(there - here, list(space.columns.values())))
    flat = here + np.array([np.zeros(space.dim), *(move for move, _ in moves)])
    cases = take(draw, np.zeros(len(flat), dtype=int)) | space.constrain(flat)
    terms = simulator.log_terms(cases)
    logp = terms.sum(axis=1) + sum(space.log_jacobians(flat).values())
    gains = (logp - logp[0])[1:]
    excess = gains - [price for _, price in moves]
    if (excess > _PROOF).any():
        noise = abs(simulator.log_terms(cases, rng) - terms).sum(axis=1)
        excess -= _NOISE * (noise + noise[0])[1:]
    if not (proofs := np.flatnonzero(np.isfinite(excess) & (excess > _PROOF))).size:
        return None
    # The move of fewest elements names the culprit, if it explains most of the fall.
    proofs = proofs[gains[proofs] > gains[proofs].max() / 2]
    best = min(proofs, key=lambda at: (np.count_nonzero(moves[at][0]), -gains[at]))
    end, start = (_moved(simulator, state, moves[best][0]) for state in (draw, towards))
    return DRAW_FAR_OUT(
        ", ".join(end),
        size=float(gains[best]),
        source=source,
        end=describe(end),
        start=describe(start),
    )


def _moves(whole: Array, variables: list[Array]) -> Iterator[tuple[Array, float]]:
    """Yield roundings of parts of a move, each with the log of the number of its like."""
    columns = np.arange(len(whole))
    parts = [*np.argsort(-abs(whole))[:_SINGLES, None], *variables, columns]
    mantissa, exponent = np.frexp(whole)
    for bits in _BITS:
        rounded = np.ldexp(np.round(np.ldexp(mantissa, bits)), exponent - bits)
        for part in parts:
            choices = np.log(len(_BITS) * (len(whole) + len(variables) + 1))
            price = choices + len(part) * np.log(_EXPONENTS * 2.0**bits)
            yield np.where(np.isin(columns, part), rounded, 0), price


def _moved(simulator: Simulator, state: Points, move: Array) -> Points:
    """Return the variables of one state that a move changes, or the one element that it does."""
    space, model = simulator.space, simulator.density.model
    found = {name: state[name][0] for name, at in space.columns.items() if move[at].any()}
    name, values = next(iter(found.items()))
    if np.count_nonzero(move) > 1 or len(space.columns[name]) != values.size:
        return found
    (place,) = np.flatnonzero(move[space.columns[name]])
    return {list(element_labels(model, name, values.shape))[place]: values.flat[place]}
