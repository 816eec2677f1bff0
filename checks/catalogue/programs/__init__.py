"""Each family's and target's model as a Stan program and as a JAGS program, found by file name."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from checks.core.portable import PortableCase

SUFFIXES = {"stan": ".stan", "jags": ".bug"}

_JAGS_STARTS: dict[str, Callable[[Mapping[str, Any]], dict[str, Any]]] = {
    "beta_binomial": lambda data: {"p": 0.5},
    "hypergeometric": lambda data: {"marked": sum(data["successes"])},
    "uniform_pareto": lambda data: {"upper_": 2 * max(data["prior_scale"], *data["y"])},
    "zero_inflated_binomial": lambda data: {"occupied": [1] * data["N"]},
    "zero_inflated_known_psi": lambda data: {"occupied": [1] * data["N"]},
}
"""JAGS starts each node in the middle of its prior, which these programs' data may rule out."""


def portable_case(
    case_id: str, program: str, data: Mapping[str, Any], discrete: bool
) -> PortableCase:
    """Return a case with its program in each language, or the reason why it has none."""
    reasons = {
        "stan": "Stan has no discrete parameters" if discrete else "",
        "jags": _jags_refusal(program, data),
    }
    programs, refusals = {}, {}
    for language, suffix in SUFFIXES.items():
        path = Path(__file__).parent / language / f"{program}{suffix}"
        if path.is_file() and not reasons[language]:
            programs[language] = path
        else:
            refusals[language] = reasons[language] or f"closed-form has no program {path.name}"
    start = _JAGS_STARTS[program](data) if program in _JAGS_STARTS else {}
    return PortableCase(case_id, data, programs, refusals, start)


def _jags_refusal(program: str, data: Mapping[str, Any]) -> str:
    if not data.get("prior_proper", True):
        return "JAGS takes no improper prior"
    if program == "multivariate_normal_covariance" and data["prior_df"] < data["K"]:
        return "JAGS's Wishart needs at least as many degrees of freedom as dimensions"
    return ""
