"""BlackJAX's samplers, by their names at the top of the package."""

from typing import Any

from checks.samplers import blackjax_mcmc, blackjax_nested, blackjax_smc
from checks.samplers.base import Sampler
from checks.samplers.options import choice

_ADAPTERS = {
    **dict.fromkeys(blackjax_mcmc.KERNELS, blackjax_mcmc.Mcmc),
    **dict.fromkeys(blackjax_smc.KERNELS, blackjax_smc.Smc),
    **dict.fromkeys(blackjax_nested.KERNELS, blackjax_nested.Nested),
}


def sampler(kernel: str = "nuts", **options: Any) -> Sampler:
    """Return the adapter for one of BlackJAX's kernels, with its options checked."""
    name = choice("BlackJAX", "kernel", kernel, _ADAPTERS)
    adapter: Sampler = _ADAPTERS[name](name, **options)
    return adapter
