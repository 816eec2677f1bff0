import gc
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

gc.set_threshold(200_000)  # PyMC's graphs and Numba's compiler make millions of objects that last.
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Reference data kept beside the checkout. Tests that need it skip in a bare clone."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder
