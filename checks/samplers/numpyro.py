"""NumPyro's kernels, through the `init` and `sample` that its `MCMC` calls."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pymc as pm
from numpyro import distributions, infer

from checks.core.draws import Draws
from checks.interpreter.graph import evaluate, is_random
from checks.samplers.base import NotApplicable, require_continuous
from checks.samplers.ensembles import ensemble_for
from checks.samplers.jax import Loop
from checks.samplers.options import choice, keywords, require_known, split_options
from checks.samplers.target import Target

_ENSEMBLES = ("AIES", "ESS")
_MIXED = {"MixedHMC": infer.HMC, "DiscreteHMCGibbs": infer.NUTS}
"""The kernels for mixed models, each with its inner kernel for the continuous variables."""
KERNELS = ("NUTS", "HMC", "BarkerMH", "SA", *_ENSEMBLES, *_MIXED, "DiscreteGibbs")
_STATS = {"diverging": "diverging", "n_steps": "num_steps"}
_SUPPLIED = {"model", "potential_fn", "inner_kernel", "moves", "init_strategy"}


class NumPyro:
    """A kernel of NumPyro. Options go to it, or to the HMC inside it; `move` is a name."""

    def __init__(self, kernel: str = "NUTS", **options: Any) -> None:
        self._name = name = choice("NumPyro", "kernel", kernel, KERNELS)
        self._kind = kind = getattr(infer, name)
        known = {"kernel", *keywords(kind, _MIXED.get(name, kind))} - _SUPPLIED
        if name in _ENSEMBLES:
            known |= {"move", "walkers"}
        require_known(f"NumPyro's {name}", options, known)
        if "move" in options:
            moves = [move for move in vars(kind) if move.endswith("Move")]
            move = choice(f"NumPyro's {name}", "move", options.pop("move"), moves)
            options["moves"] = {getattr(kind, move)(): 1}
        self._walkers, self._options = options.pop("walkers", None), options

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        ensemble, thin = self._name in _ENSEMBLES, 1
        if ensemble:
            chains, tune, thin = ensemble_for(target, draws, tune, chains, self._walkers)
        elif self._name == "SA":
            tune *= 10  # Each step replaces one of its points.
        arguments = jax.random.split(jax.random.key(seed), chains), target.starts(chains, seed)
        # The length of the warm-up is compiled in only where it is a schedule of adaptation.
        schedule = 0 if ensemble else tune

        def compiled() -> tuple[Any, Loop]:
            init, step = self.chain(target, schedule)
            if not ensemble:  # An ensemble's `init` keeps arrays, so it cannot be traced.
                init, step = jax.jit(jax.vmap(init)), jax.vmap(step)
            return init, Loop(step, init(*arguments))

        init, loop = target.once_for_data((self, chains, schedule), compiled)
        x, stats = loop(init(*arguments), draws, tune, thin)
        return Draws.with_stats(target.constrain(x), stats, f"numpyro.infer.{self._name}")

    def chain(self, target: Target, tune: int) -> tuple[Any, Any]:
        """Return `init(key, x) -> state` and `step(state) -> (state, (x, stats))`."""
        kernel, named, flat = self._kernel(target)

        def init(key: Any, x: Any) -> Any:
            return kernel.init(key, tune, named(x), (), {})

        def step(state: Any) -> Any:
            state = kernel.sample(state, (), {})
            hmc = getattr(state, "hmc_state", state)
            counted = _STATS if hasattr(hmc, "num_steps") else {}
            return state, (
                flat(state.z),
                {ours: getattr(hmc, its) for ours, its in counted.items()},
            )

        return init, step

    def _kernel(self, target: Target) -> tuple[Any, Any, Any]:
        """Return the kernel, and the maps from `x` to its position and back."""
        name, kind = self._name, self._kind
        if name not in (*_MIXED, "DiscreteGibbs"):
            require_continuous(target, "its moves are continuous")
            logp = target.jax_logp
            return kind(potential_fn=lambda x: -logp(x), **self._options), jnp.asarray, jnp.asarray
        model, named, flat = _as_model(target, with_continuous=name in _MIXED)
        own, inner = split_options(self._options, kind)
        if name == "MixedHMC":
            # HMC's default of 2π returns a normal to its start. A short trajectory also stays
            # stable where one label's component is narrower than the others.
            inner = {"trajectory_length": 0.7} | inner
        return kind(_MIXED[name](model, **inner) if name in _MIXED else model, **own), named, flat


def _as_model(target: Target, with_continuous: bool) -> tuple[Callable[[], None], Any, Any]:
    """Return a NumPyro model of the target, and the maps from `x` to its sites and back.

    The sites give only their supports. The density is the target's, as one factor.
    """
    space, logp = target.density.space, target.jax_logp
    if not space.discrete:
        raise NotApplicable("it updates discrete variables, and the model has none")
    if space.whole.all() == with_continuous:
        other = "DiscreteGibbs" if with_continuous else "DiscreteHMCGibbs"
        raise NotApplicable(f"for this model's variables NumPyro has {other}")
    sites = {
        rv.name: (_support(rv) if rv.name in space.discrete else distributions.Normal())
        for rv in target.model.free_RVs
    }

    def named(x: Any) -> dict[str, Any]:
        parts = zip(space.names, space.unpack(x), strict=True)
        return {name: v.astype(int if name in space.discrete else float) for name, v in parts}

    def flat(values: dict[str, Any]) -> Any:
        return jnp.concatenate([jnp.ravel(values[name]).astype(float) for name in space.names])

    def model() -> None:
        values = {
            name: numpyro.sample(name, site.expand(shape).mask(False))
            for (name, site), shape in zip(sites.items(), space.free_shapes, strict=True)
        }
        numpyro.factor("log density", logp(flat(values)))

    return model, named, flat


def _support(rv: Any) -> Any:
    """Return NumPyro's distribution of the same kind and support as a discrete variable."""
    op = rv.owner.op
    if isinstance(op, pm.Bernoulli):
        return distributions.Bernoulli(0.5)
    if isinstance(op, pm.Categorical):
        size = evaluate(op.dist_params(rv.owner), np.random.default_rng(0))[0].shape[-1]
        return distributions.Categorical(logits=np.zeros(size))
    if isinstance(op, pm.DiscreteUniform) and not is_random(op.dist_params(rv.owner)):
        low, high = evaluate(op.dist_params(rv.owner))
        return distributions.DiscreteUniform(int(low.min()), int(high.max()))
    raise NotApplicable(f"it lists each variable's values, and those of {rv.name} are not known")
