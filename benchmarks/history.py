"""Time `closed-form history` on many copies of a full record.

python benchmarks/history.py reports/latest/record.json [--runs 200]
"""

import argparse
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.core.record import Record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    record, first = Record.load(arguments.record), datetime(2026, 1, 1, tzinfo=UTC)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{run}.json") for run in range(arguments.runs)]
        for run, path in enumerate(paths):
            created = (first + timedelta(days=run)).isoformat()
            record.model_copy(update={"label": f"run-{run}", "created": created}).save(path)
        command = [Path(sys.executable).with_name("closed-form"), "history", *paths]
        started = time.perf_counter()
        subprocess.run([*command, "--out", folder], check=True, stdout=subprocess.DEVNULL)
        seconds, megabytes = time.perf_counter() - started, paths[0].stat().st_size / 1e6
    print(
        f"{len(paths)} records of {len(record.cases)} cases and {megabytes:.1f} MB: {seconds:.1f} s"
    )


if __name__ == "__main__":
    main()
