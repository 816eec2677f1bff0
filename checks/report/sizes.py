"""Decide whether the size of a failure has grown by more than noise."""

ANOTHER, LARGER = "another failure", "a larger failure"
_STANDARD_ERRORS = 4
_SLACK = 1.1
"""Standard errors are rough where a sampler is wrong, so a size may grow by this factor on top."""


def change_of_size(old: float, new: float, error: float) -> str | None:
    """Return `LARGER` if a size has grown, `ANOTHER` if it has changed sign, and otherwise None."""
    noise = _STANDARD_ERRORS * error
    if old * new < 0 and abs(new) > noise:
        return ANOTHER
    return LARGER if abs(new) > _SLACK * abs(old) + noise else None
