"""Render the record of a run as reports, and compare it with a baseline. This needs no PyMC."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from checks.core.record import Difference, Record


def write_reports(
    record: Record, folder: str | Path, difference: Difference | None = None
) -> list[Path]:
    """Write report.html, junit.xml and summary.md, and return their paths.

    They show `difference`, or else the record's own comparison with a baseline.
    """
    from checks.core.files import require_replaceable, write_atomically
    from checks.report import html, junit, markdown

    if difference is not None:
        record = record.model_copy(update={"difference": difference})
    contents = {
        Path(folder, "report.html"): html.render(record),
        Path(folder, "junit.xml"): junit.render(record),
        Path(folder, "summary.md"): markdown.render(record),
    }
    require_replaceable(*contents)
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)
