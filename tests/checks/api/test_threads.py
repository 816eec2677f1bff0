"""Checks that overlap in threads leave the process's settings as they were."""

import threading
import warnings

from checks.api.result import Result
from checks.core.decision import decide_on
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem


def test_warnings_that_libraries_silence_in_overlapping_checks_come_back_on():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def check(entered, leave_after):
        def judge(problem, policy):
            with warnings.catch_warnings(action="ignore"):
                entered.set()
                assert leave_after.wait(10)
            return Outcome(decide_on())

        Result.judging(Problem("overlapping"), Policy(), judge)

    def second():
        first_in.wait(10)
        check(second_in, first_out)

    before = list(warnings.filters)
    (thread := threading.Thread(target=second)).start()
    check(first_in, second_in)
    first_out.set()
    thread.join()
    assert warnings.filters == before
