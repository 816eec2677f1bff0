"""`agree` needs evidence for every item, and the gravest finding decides otherwise."""

import pytest

from checks.core.decision import Checklist, decide
from checks.findings import all_codes, codes_by_module
from checks.findings.formulas import CLAIM_NOT_CHECKABLE, WRONG_EVIDENCE


def test_an_item_without_evidence_is_never_agreement():
    checklist = Checklist(["a", "b"])
    checklist.confirm("a")
    decision = decide(checklist)
    assert decision.verdict == "inconclusive" and decision.verified == ["a"]
    assert [(found.code, found.subject) for found in decision.findings] == [("unchecked", "b")]
    checklist.confirm("b")
    assert decide(checklist).verdict == "agree"


def test_an_empty_checklist_is_never_agreement():
    checklist = Checklist(["draws"])
    checklist.waive("draws", "nothing was sampled")
    assert decide(checklist).verdict == "inconclusive"


def test_evidence_for_something_that_was_not_asked_is_refused():
    with pytest.raises(KeyError):
        Checklist(["a"]).confirm("b")


def test_a_mismatch_outranks_a_lack_of_answer_even_with_evidence_for_all():
    checklist = Checklist(["a"])
    checklist.confirm("a")
    checklist.report(CLAIM_NOT_CHECKABLE("a", detail="x"), WRONG_EVIDENCE("a", detail="{y}"))
    decision = decide(checklist)
    assert (decision.verdict, decision.reason) == ("formula_mismatch", "{y}")
    assert [found.code for found in decision.findings] == ["wrong-evidence", "claim-not-checkable"]


def test_each_code_is_defined_once_and_has_advice():
    defined = [code for codes in codes_by_module().values() for code in codes]
    assert len(defined) == len(all_codes())
    assert all(code.advice and code.meaning and code.verdict != "agree" for code in defined)
