import pytest
from external_programs import activate


@pytest.fixture(scope="module")
def cmdstan_and_jags():
    with pytest.MonkeyPatch.context() as patch:
        activate(patch, "samplers", "cmdstan", "jags")
        yield
