import pytensor
import pytest


@pytest.fixture(scope="module", autouse=True)
def usual_arithmetic_afterwards():
    """A lesson turns off fast arithmetic for its whole process, which other tests share."""
    with pytensor.config.change_flags(numba__fastmath=pytensor.config.numba__fastmath):
        yield
