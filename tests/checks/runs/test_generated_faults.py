"""Exits, kills, hangs and crashes, at each stage of a check, in threads and in child processes.

Whatever happens, no wrong or unfinished check ends in exit code 0, and no finished one is lost.
"""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import checks
from checks.api.result import Result
from checks.core import events
from checks.core.events import Origin, Place
from checks.runs.exit_status import died
from checks.runs.ledger import Ledger

PRELUDE = """
import concurrent.futures as futures, ctypes, multiprocessing, os, signal, sys, threading, time
import checks, numpy as np
from scipy import stats
X = {"x": np.random.default_rng(0).normal(size=(4, 1000))}
FORK = multiprocessing.get_context("fork")
class Coded(Exception): code = None
def crash(): raise Coded
def leave(): sys.exit()
def vanish(): os._exit(0)
def kill(): os.kill(os.getpid(), signal.SIGKILL)
def hang(): time.sleep(1000)
class Faulty(dict):
    def __iter__(self): self.fault()
    keys = items = __contains__ = __getitem__ = lambda self, *_: self.fault()
def before(fault): fault(); checks.compare(X, {"x": stats.norm(1)})
def during(fault):
    draws = Faulty(X); draws.fault = fault
    checks.compare(draws, {"x": stats.norm(1)})
def after(fault): checks.compare(X, {"x": stats.norm(1)}); fault()
def directly(stage, fault): stage(fault)
def swallowed(stage, fault):
    try: stage(fault)
    except BaseException: pass
def thread(stage, fault): (t := threading.Thread(target=stage, args=[fault])).start(); t.join()
def daemon(stage, fault):
    threading.Thread(target=stage, args=[fault], daemon=True).start(); time.sleep(0.3)
def pool(stage, fault):
    with futures.ThreadPoolExecutor() as executor: executor.map(stage, [fault])
def process(stage, fault): (p := FORK.Process(target=stage, args=[fault])).start(); p.join()
def process_pool(stage, fault):
    with futures.ProcessPoolExecutor(1, FORK) as executor: executor.submit(stage, fault)
def right(): checks.compare(X, {"x": stats.norm()})
"""
STAGES = ("before", "during", "after")
SURVIVED = [
    *product(("directly", "thread", "pool"), STAGES, ("crash", "leave")),
    *product(("process", "process_pool"), STAGES, ("crash", "kill")),
    *product(("process", "process_pool"), ("during", "after"), ("leave", "vanish")),
    *product(["swallowed"], ["during"], ("crash", "leave")),
    ("daemon", "during", "hang"),
]
"""Faults after which the file's own process goes on."""
FATAL = [
    ("directly", "before", "leave"),
    ("directly", "during", "leave"),
    ("directly", "after", "kill"),
    ("thread", "during", "vanish"),
]


def run(folder, body, **options):
    (folder / "mine.py").write_text(PRELUDE + body)
    return checks.run(str(folder / "mine.py"), **options)


@pytest.mark.slow
def test_each_fault_in_a_test_fails_that_test_and_costs_no_other(tmp_path):
    names = {"test_{}_{}_{}".format(*fault): fault for fault in SURVIVED}
    tests = ["def {}(): right(); {}({}, {})".format(name, *fault) for name, fault in names.items()]
    record = run(tmp_path, "\n".join(tests))
    for name, (_, stage, _) in names.items():
        own = [c.verdict for c in record.cases if c.id.partition("-")[0] == f"mine/{name}"]
        assert own[0] in ("agree", "inconclusive"), name  # Late checks have a small level.
        assert ("disagree" if stage == "after" else "error") in own, name


@pytest.mark.slow
@pytest.mark.parametrize("fault", FATAL, ids="-".join)
def test_a_fault_that_ends_the_script_fails_the_run_and_keeps_what_had_finished(tmp_path, fault):
    record = run(tmp_path, "right()\n{}({}, {})\nright()".format(*fault))
    finished = ["agree", "disagree"] if fault[1] == "after" else ["agree"]
    verdicts = [case.verdict for case in record.cases]
    assert verdicts[: len(finished)] == finished and set(verdicts[len(finished) :]) == {"error"}
    assert record.exit_code != 0 and record.cases[-1].findings


def result(verdict):
    return Result(id="", sampler="none", verdict=verdict, reason="")


@st.composite
def sessions(draw):
    """Return the events of a file whose checks all agree."""
    origin = Origin([], draw(st.booleans()), False)
    tests = [Place("f.py", f"test_{n}") for n in range(draw(st.integers(1, 4)))]
    stream = [events.Entered(Place("f.py")), events.Listed(tests)]
    for test in tests:
        stream.append(events.Entered(test))
        for number in range(draw(st.integers(0, 3))):
            token = f"{test.name}-{number}"
            made = events.Made(result("agree"), origin)
            stream += [events.Started(token, "compare", origin), made, events.Returned(token)]
        stream.append(events.Left())
    return stream


@given(sessions())
def test_a_stream_of_events_that_is_cut_anywhere_leaves_an_error_and_every_result(stream):
    for cut in range(1, len(stream) + 1):
        ledger = Ledger(lambda file: ("f", file), Place("f.py"))
        ledger.add(stream[:cut])
        verdicts = [case.verdict for _, (case, _) in ledger.cases(died(0))]
        assert verdicts.count("agree") == sum(isinstance(e, events.Made) for e in stream[:cut])
        assert ("error" in verdicts) == (cut < len(stream))
