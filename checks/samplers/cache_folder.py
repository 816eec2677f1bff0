"""The folder in which compiled models are kept between runs."""

import os
from pathlib import Path

import platformdirs


def folder() -> Path:
    """Return `$CLOSED_FORM_CACHE`, or else the user's cache folder for this package."""
    return Path(os.environ.get("CLOSED_FORM_CACHE") or platformdirs.user_cache_dir("closed-form"))
