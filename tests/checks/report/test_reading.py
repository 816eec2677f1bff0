"""report.html as a maintainer reads it, in Chromium and in Firefox."""

import math

import numpy as np
import pymc as pm
import pytest
from made_records import against, case, mixed, pooled, record, sampling, with_fit
from report_browser import TABS
from scipy import stats

import checks
from checks.core.evidence import Check, Resolution, Typeset
from checks.core.record import Request
from checks.findings import all_codes
from checks.findings.draws import CHAINS_UNMIXED, TOO_FEW_DRAWS
from checks.findings.finding import Finding
from checks.report import write_reports

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("report-reading")]
RED, GREEN = "rgb(184, 60, 0)", "rgb(0, 105, 77)"
HEADLINE_COLOUR = "getComputedStyle(document.querySelector('h1')).color"


@pytest.fixture(scope="module", params=TABS)
def tab(request):
    with TABS[request.param]() as opened:
        yield opened


@pytest.fixture
def show(tab, tmp_path_factory):
    def open_report(run):
        url = write_reports(run, tmp_path_factory.mktemp("report"))[0].as_uri()
        tab.goto(url)
        return url

    return open_report


def page_text(tab):
    return tab.texts("main")[0]


def test_the_headline_follows_the_exit_code(tab, show):
    known = case("normal/b", verdict="sampler_mismatch")
    for run, headline, colour in [
        (against(record(case(), known), record(case())), "1 regression against the", RED),
        (against(record(known), record(known)), "No regression, and 1 known failure", GREEN),
        (against(record(), record(case())), "The baseline matches no case", RED),
        (pooled(record(case()), sd=0.01), "A bias across the cases", RED),
    ]:
        show(run)
        assert tab.texts("h1")[0].startswith(headline)
        assert tab.evaluate(HEADLINE_COLOUR) == colour
    assert "nutpie, over 80 agreeing cases: sds are 1.00% too high" in page_text(tab)


def test_a_wrong_claim_stands_beside_the_truth_with_a_plot(tab, show):
    wrong = case(
        "mine/check_p",
        "none",
        "formula_mismatch",
        file="mine.py",
        laws={"p": "Beta(alpha=8, beta=4)"},
        truth="Beta(alpha=4, beta=8)",
        data="y = 3",
        checks=[Check(name="posterior", passed=False, message="not proportional")],
        sampling=None,
        panels=sampling(1.3).panels[:1],
    )
    run = record(wrong, case("mine/check_q", "slice", file="mine.py"), samplers=["slice"], seed=7)
    show(run.model_copy(update={"request": Request(resolution=0.05)}))
    assert tab.texts(".claim")[0].split("\n")[0] == "YOUR CLAIM"
    assert "p ~ Beta(alpha=8, beta=4)" in tab.texts(".claim")[0]
    assert "Beta(alpha=4, beta=8)" in tab.texts(".truth")[0]
    tops = "[...document.querySelectorAll('.case[open] .claims > div')].map(e => e.offsetTop)"
    assert len(set(tab.evaluate(tops))) == 1
    assert "claimed density" in tab.evaluate("document.querySelector('svg').textContent")
    text = page_text(tab)
    assert "none" not in text and "EXACT POSTERIOR" not in text and "y = 3" in text
    assert "closed-form verify mine.py --sampler slice --seed 7 --resolution 0.05" in text


def test_a_case_shows_its_prior_data_and_law_and_explains_its_terms(tab, show):
    show(record(case(prior="Normal(0, 9)", data="y = [4, 6]", laws={"mu": "Normal(5, 2)"})))
    text = page_text(tab)
    for words in (
        "Normal(0, 9)",
        "y = [4, 6]",
        "mu ~ Normal(5, 2)",
        "ECDF chart",
        "R-hat compares",
    ):
        assert words in text
    assert "effective sample size" in text and "Monte Carlo standard error" in text


def no_answer(code):
    return case(verdict="inconclusive", findings=[code("the draws", detail="no answer")])


def test_a_case_with_no_answer_says_what_to_do(tab, show):
    endless = Resolution(mean=math.inf, sd=math.inf)
    for found, words in [
        (case(verdict="sampler_mismatch", hard=True), "built to defeat samplers"),
        (with_fit(no_answer(CHAINS_UNMIXED), resolution=endless), "a drifting chain"),
        (no_answer(TOO_FEW_DRAWS), "a coarser resolution"),
        (case(verdict="error", traceback='File "smp.py", line 3'), 'File "smp.py", line 3'),
    ]:
        show(record(found))
        assert words in page_text(tab) and "inf" not in page_text(tab)


def test_a_loss_of_efficiency_shows_with_nothing_opened(tab, show):
    old = record(case(), case("normal/b"))
    slow = record(case(), with_fit(case("normal/b"), ess=80.0))
    show(slow)
    assert tab.texts(".why") == ["nutpie takes 50 draws for each effective one"]
    show(against(old, slow))
    assert tab.texts(".name")[0] == "normal/b"
    assert "ESS a draw fell by a factor" in tab.texts(".why")[0]
    assert tab.evaluate("document.querySelectorAll('.case[open]').length") == 0


def test_the_filter_and_the_rows_agree_after_back(tab, show):
    show(mixed())
    tab.click("[id='normal/good'] .name")
    tab.type("#search", "fish")
    show(record(case()))
    tab.back()
    tab.until("document.querySelector('#search').value == 'fish'")
    assert tab.texts(".name") == ["hypergeometric/fish"]


def test_a_link_opens_a_hidden_case_and_back_restores_the_filter(tab, show):
    run = mixed()
    old = record(*(case(c.id, c.sampler) if c.id == "normal/wide" else c for c in run.cases))
    show(against(old, run))
    tab.type("#search", "fish")
    tab.click(".baseline a")
    tab.until("document.getElementById('normal/wide').open")
    assert "normal/wide" in tab.texts(".name") and tab.texts("#shown") == ["5 of 5 cases"]
    assert tab.evaluate("document.querySelector('#search').value") == ""
    tab.back()
    tab.until("document.querySelector('#search').value == 'fish'")
    assert tab.texts(".name") == ["hypergeometric/fish"]


def test_opening_a_case_sets_an_address_that_opens_it(tab, show):
    name = "mine/test_x[50% é#]"
    url = show(record(case(), case(name)))
    tab.click(f"[id='{name}'] .name")
    address = tab.evaluate("location.href")
    tab.click(f"[id='{name}'] .name")
    assert tab.evaluate("location.href") == url != address
    show(record(case()))
    tab.goto(address)
    assert tab.texts(".case[open] .name") == [name]
    assert tab.evaluate("document.querySelectorAll('svg').length") > 0


def two_samplers():
    wrong = {"verdict": "sampler_mismatch"}
    return record(
        case("normal/a", "nutpie", **wrong),
        case("normal/a", "slice"),
        case("normal/b", "nutpie"),
        case("normal/b", "slice", **wrong),
        case("normal/c", "nutpie"),
        samplers=["nutpie", "slice"],
    )


def open_samplers(tab):
    found = "[...document.querySelectorAll('.case[open] .result[open]:not([hidden])')]"
    return tab.evaluate(f"{found}.map(result => result.dataset.sampler)")


def test_a_link_leads_to_one_samplers_result(tab, show):
    url = show(two_samplers())
    tab.click("[id='normal/a'] .cell[data-sampler=slice]")
    link = tab.evaluate("location.href")
    show(mixed())
    tab.goto(link)
    tab.until("document.querySelector('.case[open]')?.id == 'normal/a'")
    assert link != url and open_samplers(tab) == ["slice"]


def test_a_search_for_a_sampler_leaves_only_its_results_and_paper_says_so(tab, show):
    show(two_samplers())
    tab.type("#search", "slice")
    tab.until("document.querySelector('#shown').textContent == '2 of 3 cases'")
    assert [why.split()[0] for why in tab.texts(".why")] == ["slice"]
    tab.click("[id='normal/a'] .name")
    assert open_samplers(tab) == ["slice"]
    assert "“slice”" in tab.evaluate("document.querySelector('#filtered').textContent")


def test_an_open_case_still_says_what_regressed(tab, show):
    show(against(record(case()), record(case(verdict="sampler_mismatch"))))
    assert tab.texts(".case > summary .why .chip") == ["regression"]
    assert "agree → sampler_mismatch" in tab.texts(".result .regressed")[0]


def test_every_code_and_a_pooled_bias_get_their_own_advice(tab, show):
    codes = all_codes().values()
    found = [Finding(code=c.name, verdict=c.verdict, subject="x", message="m") for c in codes]
    cases = [case(f.code, verdict=f.verdict, findings=[f], sampling=None) for f in found]
    show(pooled(record(*cases), sd=0.01))
    tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    shown = tab.texts(".case .advice")
    assert all(any(c.advice.replace("`", "") in text for text in shown) for c in codes)
    assert "pooled-bias" in tab.texts(".pooled .advice")[0]


def test_a_formula_is_typeset_and_its_markup_cannot_run(tab, show):
    fraction = "<math><mfrac><mi>a</mi><mi>b</mi></mfrac></math>"
    hostile = '<math><mi>a</mi><img src="x"/><a href="x">b</a></math>'
    pair = Typeset(
        subject="<b>rate",
        claimed_latex="",
        right_latex="",
        claimed_mathml=hostile,
        right_mathml=fraction,
    )
    show(record(case(verdict="formula_mismatch", symbolic=[pair])))
    top, bottom = tab.evaluate(
        "[...document.querySelectorAll('mfrac mi')].map(e => e.getBoundingClientRect().y)"
    )
    assert top < bottom and "<b>rate" in tab.texts(".symbols")[0]
    assert tab.evaluate("document.querySelectorAll('.symbols :is(img, a, b)').length") == 0


def test_real_draws_from_r_keep_their_one_based_names_and_get_advice(tab, show, shared_data):
    path = shared_data / "r" / "r_draws_df.csv"
    laws = {"beta": stats.norm([52, 1.47, 5], [3, 0.15, 0.05])}
    show(record(checks.compare(path, marginals=laws).case))
    assert "beta[3]" in tab.texts("tbody.marked th") and "beta[0]" not in page_text(tab)
    assert "draws-rejected" in tab.texts(".advice")[0]


def test_draws_outside_the_support_are_marked_and_the_evidence_stays(tab, show):
    x = np.random.default_rng(0).gamma(3, size=(4, 1000))
    x[0, :3] = -0.5
    show(record(checks.compare({"x": x}, {"x": stats.gamma(3)}).case))
    tab.until("document.querySelector('svg .outside')?.getBBox().width > 0")
    assert tab.texts("tbody.marked th") == ["x"] and tab.texts("figcaption")


def test_a_wrong_later_element_of_a_formula_is_plotted(tab, show):
    counts = np.arange(9)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1, shape=9), observed=counts)
    claim = stats.gamma(2 + counts + 3 * (counts == 7), scale=0.5)
    show(record(checks.verify(model, claim).detached().case))
    tab.until("document.querySelector('svg .title') != null")
    assert "lam[7]" in tab.evaluate("document.querySelector('svg .title').textContent")


def test_a_distributions_odd_part_alone_is_marked_and_plotted(tab, show):
    law = pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.Normal.dist(0, 1), x),
        logcdf=lambda x: pm.logcdf(pm.Normal.dist(0, 1.5), x),
        random=lambda rng, size: rng.normal(0, 1.5, size),
    )
    show(record(checks.verify_distribution(law, resolution=0.2).detached().case))
    tab.until("document.querySelector('svg .exact') != null")
    assert tab.texts(".checks .s2 b") == ["logp"]
