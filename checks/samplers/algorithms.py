"""The algorithm behind each sampler's name, so that a second opinion can be a different one."""

from checks.samplers.base import Sampler
from checks.samplers.registry import parse

HAMILTONIAN, SLICE, RANDOM_WALK = "Hamiltonian Monte Carlo", "slice sampling", "Metropolis"
COORDINATE_WALK = "our own Metropolis step for one discrete element"
_ALWAYS = {
    "nutpie": {HAMILTONIAN},
    "nuts": {HAMILTONIAN},
    "slice": {SLICE},
    "gibbs": {SLICE, COORDINATE_WALK},
    "metropolis": {RANDOM_WALK},
    "demetropolisz": {RANDOM_WALK},
    "smc": {RANDOM_WALK},
    "smc-quick": {RANDOM_WALK},
}
_PYMC_STEPS = {"nuts": HAMILTONIAN, "hamiltonianmc": HAMILTONIAN, "slice": SLICE}
"""All of PyMC's other step methods are built on its Metropolis step."""


def algorithms_of(sampler: str | Sampler, discrete: bool) -> set[str]:
    """Return the algorithms that a sampler runs, or nothing if we cannot know.

    A user's function, another program or another library's kernel may be any algorithm.

    >>> algorithms_of('pymc(step="slice")', False) == algorithms_of("slice", False)
    True
    """
    if not isinstance(sampler, str):
        return set()
    name, options = parse(sampler)
    if name == "stan":
        return {HAMILTONIAN} if str(options.get("algorithm", "nuts")).lower() == "nuts" else set()
    if name not in ("pymc", "pymc-quick"):
        return _ALWAYS.get(name, set())
    # PyMC gives a variable that the named step cannot move to its default step.
    chosen = {_PYMC_STEPS.get(str(options.get("step", "NUTS")).lower(), RANDOM_WALK)}
    return chosen | {HAMILTONIAN, RANDOM_WALK} if discrete else chosen
