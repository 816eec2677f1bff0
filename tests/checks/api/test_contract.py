"""What every public check promises alike: about claims of None, crashes, seeds and arguments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import checks
from checks.findings import all_codes

pytestmark = pytest.mark.slow

RIGHT, WRONG = stats.beta(5, 10), stats.beta(10, 5)


def coin(link=lambda p: p):
    with pm.Model() as model:
        pm.Binomial("y", 10, link(pm.Beta("p", 2, 3)), observed=3)
    return model


def sampler_of(a, b):
    def sample(target, *, draws, tune, chains, seed):
        y = target.data["y"]
        return {"p": np.random.default_rng(seed).beta(a + y, b + 10 - y, (chains, draws))}

    return sample


def step_of(a, b):
    return lambda state, data, rng: {"p": rng.beta(a + data["y"], b + 10 - data["y"])}


def exponential(random):
    def logp(x, rate):
        return pt.switch(x >= 0, pt.log(rate) - rate * x, -np.inf)

    return pm.CustomDist.dist(2.0, logp=logp, random=random)


def crash(*args, **kwargs):
    raise RuntimeError("planted")


def crashing_model():
    return coin(pytensor.wrap_py([pt.dscalar], [pt.dscalar])(crash))


def draws_of(law):
    return {"p": law.rvs((4, 1000), random_state=1)}


@dataclass(frozen=True)
class Verb:
    """A public check as a function of one input, with inputs of each kind."""

    call: Callable
    right: object
    wrong: object
    code: str
    crashing: Callable | None
    """Makes the check with code under test that raises. `compare` runs no such code."""
    takes_none: bool = False
    """Whether None is a valid input, meaning a default."""


VERBS = {
    "verify": Verb(
        lambda claim, **k: checks.verify(coin(), claim, sampler=sampler_of(2, 3), **k),
        RIGHT,
        WRONG,
        "wrong-posterior",
        lambda: checks.verify(coin(), RIGHT, sampler=crash),
    ),
    "verify_conditional": Verb(
        lambda claim, **k: checks.verify_conditional(coin(), "p", claim, **k),
        RIGHT,
        WRONG,
        "wrong-conditional",
        lambda: checks.verify_conditional(crashing_model(), "p", RIGHT),
    ),
    "verify_conditionals": Verb(
        lambda claim, **k: checks.verify_conditionals(coin(), {"p": claim}, **k),
        RIGHT,
        WRONG,
        "wrong-conditional",
        lambda: checks.verify_conditionals(crashing_model(), {"p": RIGHT}),
    ),
    "verify_step": Verb(
        lambda step, **k: checks.verify_step(coin(), step, resolution=0.3, **k),
        step_of(2, 3),
        step_of(6, 3),
        "step-not-invariant",
        lambda: checks.verify_step(coin(), crash),
    ),
    "verify_distribution": Verb(
        lambda law, **k: checks.verify_distribution(law, resolution=0.2, **k),
        exponential(lambda rate, rng, size: rng.exponential(1 / rate, size)),
        exponential(lambda rate, rng, size: rng.exponential(rate, size)),
        "draws-differ-from-density",
        lambda: checks.verify_distribution(exponential(crash)),
    ),
    "verify_expectation": Verb(
        lambda value, **k: checks.verify_expectation(coin(), lambda p: p, value, **k),
        1 / 3,
        1 / 2,
        "wrong-expectation",
        lambda: checks.verify_expectation(RIGHT, lambda x: crash(), 0.5),
    ),
    "verify_variational": Verb(
        lambda update, **k: checks.verify_variational(
            coin(), {"p": stats.beta(1, 1)}, updates={"p": update}, **k
        ),
        lambda y: stats.beta(2 + y, 13 - y),
        lambda y: WRONG,
        "wrong-update",
        lambda: checks.verify_variational(coin(), {"p": RIGHT}, updates={"p": crash}),
    ),
    "verify_em": Verb(
        lambda step, **k: checks.verify_em(coin(), step, **k),
        lambda state, data: {"p": 4 / 13},
        lambda state, data: {"p": 1 / 3},
        "wrong-em-step",
        lambda: checks.verify_em(coin(), lambda state, data: crash()),
    ),
    "compare": Verb(
        lambda law, **k: checks.compare(draws_of(RIGHT), posterior=law, **k),
        RIGHT,
        WRONG,
        "draws-rejected",
        None,
    ),
    "calibrate": Verb(
        lambda sampler, **k: checks.calibrate(coin(), 150, sampler=sampler, resolution=0.9, **k),
        sampler_of(2, 3),
        sampler_of(12, 3),
        "ranks-not-uniform",
        lambda: checks.calibrate(coin(), sampler=crash),
        takes_none=True,
    ),
}
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


@every_verb
def test_agreement_has_evidence_and_a_seed_reproduces_it(verb):
    first, again = (verb.call(verb.right, seed=3, progress=False) for _ in range(2))
    assert (first.verdict, first.findings, first.seed) == ("agree", [], 3)
    assert first.verified and first == again


@every_verb
def test_a_wrong_input_has_a_coded_finding_that_a_record_keeps(verb):
    result = verb.call(verb.wrong)
    finding = result.findings[0]
    assert (finding.code, finding.verdict) == (verb.code, result.verdict)
    assert finding.subject and finding.message in result.reason and all_codes()[finding.code].advice
    assert checks.Result.model_validate_json(result.model_dump_json()).findings == result.findings


@pytest.mark.parametrize("name", [name for name, verb in VERBS.items() if not verb.takes_none])
def test_none_is_refused(name):
    with pytest.raises(ValueError):
        VERBS[name].call(None)


@pytest.mark.parametrize("name", [name for name, verb in VERBS.items() if verb.crashing])
def test_a_crash_is_an_error_with_its_traceback(name):
    result = VERBS[name].crashing()
    assert result.verdict == "error" and "planted" in result.reason
    assert "crashed" in result.findings[0].code and "in crash" in result.traceback


@every_verb
@pytest.mark.parametrize(
    "bad", [{"seed": -1}, {"seed": 1.5}, {"seed": "1"}, {"progress": "no"}], ids=str
)
def test_a_bad_argument_is_refused_by_name(verb, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        verb.call(verb.right, **bad)


@every_verb
def test_progress_can_be_turned_off(verb, monkeypatch, capsys):
    monkeypatch.setattr("checks.core.progress._QUIET_SECONDS", 0)
    verb.call(verb.right, progress=False)
    assert capsys.readouterr() == ("", "")


def test_the_model_may_be_that_of_the_enclosing_block():
    with coin():
        results = [
            checks.verify(posterior=RIGHT, sample=False),
            checks.verify_conditional(name="p", claim=RIGHT),
            checks.verify_step(step=step_of(2, 3), resolution=0.3),
            checks.calibrate(simulations=150, sampler=sampler_of(2, 3), resolution=0.9),
        ]
    assert all(results)


def test_an_agreement_says_what_it_leaves_out():
    result = checks.verify(coin(), lambda p: 4 * np.log(p) + 9 * np.log1p(-p), sample=False)
    assert result and "up to a constant" in result.reason
    assert len(result.not_covered) == 2 and result.verified == ["the posterior"]
