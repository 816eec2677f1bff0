"""The pytest plugin: `pytest --closed-form-out=DIR` collects the tests' checks into one record.

pytest imports this module in every session, so it imports the rest only when that option is given.
"""

import pytest

_RUNS_NO_TEST = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("closed-form", "checks of Bayesian formulas and samplers")
    group.addoption(
        "--closed-form-out",
        metavar="DIR",
        help="Collect every check that the tests make, and write a record and its reports here.",
    )
    group.addoption(
        "--closed-form-baseline",
        metavar="FILE",
        help="An earlier record: fail only on the checks that have changed for the worse.",
    )
    group.addoption(
        "--closed-form-label",
        metavar="TEXT",
        help="The run's name in a history. The default is the current folder's git commit.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("closed_form_out") is None:
        if config.getoption("closed_form_baseline") is not None:
            raise pytest.UsageError("--closed-form-baseline needs --closed-form-out=DIR as well")
    elif not any(config.getoption(name, None) for name in _RUNS_NO_TEST):
        from checks.pytest_plugin.session import register

        register(config)
