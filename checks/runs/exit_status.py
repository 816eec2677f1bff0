"""The finding for a process that ended before its work did."""

import signal

from checks.findings.finding import Finding
from checks.findings.runs import PROCESS_DIED

_SIGNALS = {-number: number.name for number in signal.Signals}


def died(code: int | None, subject: str = "the process") -> Finding:
    """Describe a process by its exit code, which is negative if a signal killed it."""
    how = f"of {_SIGNALS[code]}" if code in _SIGNALS else f"with exit code {code}"
    return PROCESS_DIED(subject, cause=str(code), how="in its work" if code is None else how)
