"""A sampler that takes more processor time is told from one whose runs merely differ."""

import pytest
from made_records import case, record, with_fit

from checks.core.record import Record, Timing
from checks.report.baseline import write_baseline
from checks.report.diff import diff
from checks.report.efficiency import failing_on_slower


def run(cpu, cases=1, length=1):
    fit = case().sampling.fits[-1]
    sizes = {"draws": fit.draws * length, "ess": fit.ess * length}
    made = [with_fit(case(f"normal/{number}"), **sizes) for number in range(cases)]
    made = [
        one.model_copy(update={"sampling": one.sampling.model_copy(update={"gradients": None})})
        for one in made
    ]
    timings = {one.key: Timing(total=1, cpu=cpu * (1 + n % 3 / 20)) for n, one in enumerate(made)}
    return record(*made).model_copy(update={"timings": timings})


@pytest.mark.parametrize(
    ("old", "new", "slower"),
    [
        (run(1), run(4), True),
        (run(1, cases=8), run(2, cases=8), True),
        (run(1), run(2), False),
        (run(1, cases=8), run(1.3, cases=8), False),
        (run(0.005), run(0.02), False),
        (run(4), run(1), False),
        (run(1, length=4), run(1), False),
        (run(1), run(4, length=4), False),
        (run(1), run(16, length=4), True),
    ],
)
def test_only_a_loss_beyond_noise_fails_and_only_on_request(old, new, slower, tmp_path):
    write_baseline(old, tmp_path / "baseline.json")
    for earlier in (old, Record.load(tmp_path / "baseline.json")):
        difference = diff(earlier, new)
        assert (difference.exit_code, failing_on_slower(difference).exit_code) == (0, slower)
