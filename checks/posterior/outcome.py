"""The evidence that a record keeps of a checked formula, and the data for its plots."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from checks.claims.laws import has_cdf
from checks.core.arrays import Array, label, split
from checks.core.decision import Decision
from checks.core.evidence import Check, Panel
from checks.core.outcome import Evidence, Outcome
from checks.posterior.comparison import CheckedClaims
from checks.posterior.contrast import differing_elements
from checks.stats.means import Spectrum
from checks.stats.panels import panels
from closed_form.distributions.law import Law

type Plotted = list[tuple[str, Law, Array]]
"""Claimed distributions by name, each with exact draws of its variable from the model."""

PLOT_DRAWS = 8000
_MOST_PLOTTED, _PLOT_CHAINS, _INDEPENDENT = 6, 4, Spectrum(16)


def formula_outcome(
    decision: Decision,
    checked: CheckedClaims,
    checks: Sequence[Check],
    plotted: Callable[[], Plotted] | None = None,
) -> Outcome:
    """Return the outcome with the claimed distributions, and the true one if they are wrong."""
    claims, derived = checked.claims, checked.failed and checked.reference.derived
    evidence: Evidence = {
        "checks": list(checks),
        "formula": "" if claims.posterior is None else repr(claims.posterior),
        "laws": {name: repr(law) for name, law in claims.laws.items()},
        "truth": repr(derived) if derived else "",
        "symbolic": list(checked.symbolic),
    }
    plotted = plotted or partial(_with_exact_draws, checked)
    return Outcome(decision, evidence, panels=partial(_panels, plotted, derived or {}))


def _with_exact_draws(checked: CheckedClaims) -> Plotted:
    claims, reference = checked.claims, checked.reference
    if (points := reference.draws(PLOT_DRAWS)) is None:
        return []
    rng = np.random.default_rng(0)
    shown = [(name, law, points[name]) for name, law in claims.laws.items() if has_cdf(law)]
    shown += [(p.name, p.law, p.draw(points, rng)) for p in claims.predictions()]
    if not shown and not checked.failed and reference.derived:
        shown = [(name, law, points[name]) for name, law in reference.derived.items()]
    return shown


def _panels(plotted: Callable[[], Plotted], true: Mapping[str, Law]) -> list[Panel]:
    """Return the data for a plot of each claim, first those known to differ from `true`."""
    rng, shown = np.random.default_rng(0), []
    for name, law, values in plotted():
        wrong = differing_elements(law, true[name]) if name in true else []
        shown.append((name, law, values, [label(name, index) for index in wrong]))
    shown.sort(key=lambda entry: not entry[-1])
    return [
        panel
        for name, law, values, first in shown[:_MOST_PLOTTED]
        for panel in panels(
            name, law, split({name: values}, _PLOT_CHAINS)[name], _INDEPENDENT, rng, first=first
        )
    ]
