"""Findings of a run, about a case or a test that gave no result of its own."""

from checks.findings.finding import Code, Verdict

TIMED_OUT = Code(
    "timed-out",
    Verdict.ERROR,
    meaning="A check took longer than the timeout, and its process was killed.",
    advice="Look for a loop that never ends. If the check is only slow, raise `--timeout`.",
    wording="timed out after {seconds:g} s; --timeout allows more",
)
PROCESS_DIED = Code(
    "process-died",
    Verdict.ERROR,
    meaning="A process was killed, or exited, before its work was done.",
    advice="Run that case alone. SIGKILL often means that memory ran out, and SIGSEGV a fault in "
    "compiled code.",
    wording="{subject} died {how}",
)
CLUSTER_LOST = Code(
    "cluster-lost",
    Verdict.ERROR,
    meaning="The cluster, or another executor, stopped working before it had done this case.",
    advice="Start the scheduler and its workers again, and add `--resume` to the command.",
)
UNFINISHED = Code(
    "unfinished",
    Verdict.ERROR,
    meaning="The run was stopped before it had finished this case, or is still going.",
    advice="Run it again. With `--resume`, `closed-form verify` keeps the cases that finished.",
    wording="the run has not finished this case",
)
NEVER_RETURNED = Code(
    "never-returned",
    Verdict.ERROR,
    meaning="A check began in a thread or a child process that ended before the check did.",
    advice="Wait for each thread and process that makes a check, and do not make it a daemon.",
    wording="a call of checks.{subject} began and never returned",
)
NOT_RUN = Code(
    "not-run",
    Verdict.ERROR,
    meaning="A test, or part of a file of checks, could not be run or was never reached.",
    advice="Mend the cause that the message gives. To leave a test out on purpose, mark it with "
    "`pytest.mark.skip`.",
    wording="{subject} was not run: {why}",
)
NO_CHECK = Code(
    "no-check",
    Verdict.ERROR,
    meaning="A file of checks ran to its end and made no check.",
    advice="Call a check at the top level of the file, or in a function named check_* or test_*.",
    wording="{file} ran and made no check: call checks.verify or checks.verify_conditional in it, "
    "at the top level or in functions named check_* or test_*",
)
NO_DRAWS = Code(
    "no-draws",
    Verdict.ERROR,
    meaning="A case's folder holds no draws of your sampler. The exact draws that `export` wrote "
    "do not count.",
    advice="Have the sampler write its draws there. If it cannot do this case, put a file "
    "`unsupported.txt` there with the reason, or give `--unsupported CASE`.",
    wording="{folder} holds no draws{but}",
)
UNREADABLE_DRAWS = Code(
    "unreadable-draws",
    Verdict.ERROR,
    meaning="The files in a case's folder could not be read as the chains of one run.",
    advice="Mend the cause that the message gives, and keep only one run's draws in the folder.",
)
UNSUPPORTED = Code(
    "unsupported",
    Verdict.NOT_APPLICABLE,
    meaning="You marked this case as one that your sampler does not support.",
    advice="This is neither a pass nor a failure. Remove the mark once the sampler can do it.",
    wording="marked as unsupported{why}",
)
SKIPPED = Code(
    "skipped",
    Verdict.NOT_APPLICABLE,
    meaning="A test was skipped, left out by the project's configuration, or failed as expected.",
    advice="This is neither a pass nor a failure. Any check in the test was not made.",
)
