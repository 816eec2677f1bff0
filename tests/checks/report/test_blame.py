"""Whichever element is wrong is the one that the page names, tables and plots."""

import html as entities
import json
import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_records import record

import checks
import closed_form as cf
from checks.core.arrays import label
from checks.report import html

SCALE = np.array([[1.0, 0.5, 0.2], [0.5, 2.0, -0.4], [0.2, -0.4, 1.0]])
LAWS = {
    "lam": cf.Gamma(np.arange(5.0, 17.0), 2.0),
    "mu": cf.Normal(np.arange(200.0), 3.0),
    "grid": cf.Normal(np.zeros((3, 4)), 1.0),
    "beta": cf.MultivariateNormal(np.zeros(6), 0.9 ** abs(np.subtract.outer(range(6), range(6)))),
    "cov": cf.InverseWishart(60, SCALE),
}


@pytest.mark.slow
@settings(max_examples=12)
@given(
    name=st.sampled_from(["lam", "grid", "beta"]),
    place=st.integers(0, 11),
    fault=st.sampled_from(["mean", "sd"]),
    sign=st.sampled_from([-1, 1]),
    seed=st.integers(0, 2**32),
)
@example(name="mu", place=150, fault="sd", sign=1, seed=0)
def test_the_wrong_element_is_named_tabled_and_plotted(name, place, fault, sign, seed):
    plant_and_read(name, place, fault, sign, seed)


def test_an_element_of_a_covariance_matrix():
    plant_and_read("cov", 4, "mean", 1, 0)


def plant_and_read(name, place, fault, sign, seed):
    laws = {"other": cf.Normal(np.zeros(2), 1.0), name: LAWS[name]}
    rng = np.random.default_rng(seed)
    draws = {key: law.rvs((4, 1000), rng=rng) for key, law in laws.items()}
    shape = draws[name].shape[2:]
    index = tuple(map(int, np.unravel_index(place % np.prod(shape), shape)))
    x = draws[name][:, :, *index]
    positive = name in ("lam", "cov")  # These are changed on the log scale, to stay so.
    y = np.log(x) if positive else x
    y = y + 0.3 * sign * y.std() if fault == "mean" else y.mean() + 1.4**sign * (y - y.mean())
    x[:] = np.exp(y) if positive else y

    result, element = checks.compare(draws, laws), label(name, index)
    page = entities.unescape(html.render(record(result.case)))
    side = "high" if sign > 0 else "low"
    words = re.match(rf"{re.escape(element)}: {fault} is ([\d.]+)(%| sd) too {side}", result.reason)
    assert words, result.reason
    assert re.findall(r"class=marked><tr><th rowspan=2>([^<]+)", page) == [element]
    cells = re.findall(r"class=off>([-+][\d.]+)", page.partition("class=marked")[2])
    assert abs(float(cells[fault == "sd"]) - sign * float(words[1])) < (0.6, 0.011)[fault == "mean"]
    assert json.loads(re.search(r'data-chart="(.*?)"></figure>', page)[1])[0] == element
    assert set(re.findall(r'<li class="s2"><b>([^<]+)', page)) <= {element}
