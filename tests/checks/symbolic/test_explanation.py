"""Wrong claims, as people write them, and the slip that is named for each."""

from xml.etree import ElementTree

import numpy as np
import pytest
from conjugate_pairs import pair
from textbook_models import MODELS

import closed_form as cf
from checks.model.variables import data_of
from checks.symbolic.explanation import explain_conditional, explain_posterior


def explained(*claims):
    """Explain claims for a regression's variance, which take a0, b0 and the sum of squares."""
    data = data_of(model := MODELS["regression"][0]())
    states = np.random.default_rng(0).normal(size=(3, 3))
    squares = [((data["y"] - data["X"] @ beta) ** 2).sum() for beta in states]
    laws = [claims[k % len(claims)](3.0, 2.0, s) for k, s in enumerate(squares)]
    trials = [({"beta": beta}, None, law) for beta, law in zip(states, laws, strict=True)]
    return explain_conditional(model, "sigma2", trials)


def right(a0, b0, s):
    return cf.InverseGamma(a0 + 6, b0 + s / 2)


def without_b0(a0, b0, s):
    return cf.InverseGamma(a0 + 6, s / 2)


@pytest.mark.parametrize(
    ("claim", "sentence"),
    [
        (without_b0, "your scale lacks the term b₀"),
        (lambda a0, b0, s: cf.InverseGamma(a0 + 5.5, b0 + s / 2), "your shape has n − 1 where"),
        (lambda a0, b0, s: cf.InverseGamma(a0 + 6, b0 + s), "your scale lacks the factor 1/2"),
        (lambda a0, b0, s: cf.InverseGamma(a0 + 6, 1 / (b0 + s / 2)), "your scale is the recip"),
    ],
)
def test_a_slip_is_named_and_typeset(claim, sentence):
    found = explained(claim)
    assert found.sentence.startswith(sentence) and found.right_latex != found.claimed_latex
    assert ElementTree.fromstring(found.right_mathml).tag.endswith("math")


@pytest.mark.slow
@pytest.mark.parametrize(
    "claims",
    [[right], [without_b0, right], [lambda *_: cf.InverseGamma(7.7, 6.1)], [lambda *_: None]],
    ids=["right", "a slip at some states only", "no single slip", "not a law"],
)
def test_nothing_is_named_that_does_not_give_every_claim(claims):
    assert explained(*claims) is None


def test_a_marginal_posterior_without_its_cross_term():
    y = data_of(model := pair("normal_inverse_gamma"))["y"]
    claim = cf.InverseGamma(2.5 + len(y) / 2, 1.7 + len(y) * y.var() / 2)
    assert (
        "lacks the term n κ₀ (ȳ − μ₀)²"
        in explain_posterior(model, "sigma2", [({}, claim)]).sentence
    )
