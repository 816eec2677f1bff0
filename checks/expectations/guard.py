"""Turn what stops a check that calls a user's code into its outcome."""

from collections.abc import Callable

from checks.core.decision import decide_on
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.findings.finding import FindingError
from checks.interpreter.errors import GraphError

type Judge = Callable[[Problem, Policy], Outcome]


def guarded(judge: Judge, subject: str) -> Judge:
    """Return a judge that reports a crash as an `error`. A `ValueError` is still bad input."""

    def run(problem: Problem, policy: Policy) -> Outcome:
        try:
            return judge(problem, policy)
        except FindingError as error:
            return Outcome(decide_on(error.finding))
        except ValueError, GraphError:
            raise
        except Exception as error:
            return Outcome.of_crash(subject, error)

    return run
