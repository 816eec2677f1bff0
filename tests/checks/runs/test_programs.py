"""A program as the sampler of a run: it is timed out and resumed like any other."""

import psutil
import pytest

import checks

SCRIPT = """
. ./settings.sh
echo $$ > pid.log
if [ "$1" = beta_binomial/example-2 ] && [ ! -e go.log ]; then
  echo warming up >&2; exec sleep 600
fi
exit $CODE
"""


@pytest.mark.slow
def test_a_hung_program_is_killed_and_resuming_sees_a_script_that_it_includes(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.sh").write_text(SCRIPT)
    (tmp_path / "settings.sh").write_text("CODE=77")

    def run(**options):
        done = []
        record = checks.run(
            "beta_binomial/example-[12]",
            samplers='command("sh mine.sh {case} {out}")',
            out="out",
            progress=lambda case, *_: done.append(case),
            **options,
        )
        return [case.id[-1] for case in done[1:]], record

    # The time allowed runs out once the program has begun to hang.
    def hung():
        pid = (tmp_path / "pid.log").read_text() if (tmp_path / "pid.log").exists() else ""
        try:
            return bool(pid) and psutil.Process(int(pid)).name() == "sleep"
        except psutil.NoSuchProcess:
            return False

    with monkeypatch.context() as patch:
        patch.setattr(
            "checks.runs.jobs.Job.seconds_allowed", property(lambda _: 0 if hung() else 600)
        )
        _, record = run()
    assert [case.findings[0].code for case in record.cases] == ["not-applicable", "timed-out"]
    assert "warming up" in record.cases[1].reason
    assert (
        not hung() or psutil.Process(int((tmp_path / "pid.log").read_text())).status() == "zombie"
    )
    (tmp_path / "go.log").touch()
    assert run(resume=True)[0] == ["2"]
    (tmp_path / "settings.sh").write_text("CODE=1")
    again, record = run(resume=True)
    assert again == ["1", "2"] and set(record.counts) == {"error"}
