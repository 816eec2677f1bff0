"""The scoreboard's kernels that need a function from the user, or a model of a special form.

Each is a user's sampler, meant for the suite's `normals/2d`. From this folder:

    closed-form verify normals/2d --sampler 'glue:laplace(kernel="laplace_hmc")'
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import blackjax
import emcee
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from blackjax.mcmc.laplace_marginal import laplace_marginal_factory
from blackjax.smc import resampling
from blackjax.smc.pretuning import build_pretune, esjd
from blackjax.smc.waste_free import waste_free_smc
from numpyro import distributions, infer

from checks import Draws, Target
from checks.samplers.blackjax_smc import TEMPERATURES, moved_by_a_walk, populations
from checks.samplers.jax import Loop

type Chain = tuple[Callable[..., Any], Callable[..., Any]]
"""`init(key, x) -> state` and `step(state) -> (state, (x, stats))`, as the adapters have."""

SHARES = np.arange(1, 11) / 55
"""The likelihood is cut into these shares, which stand for ten observations."""


class Mcmc:
    """Return a sampler from a function `chain(target, **options) -> Chain`."""

    def __init__(self, chain: Callable[..., Chain]) -> None:
        self.chain = chain

    def __call__(
        self, target: Target, *, draws: int, tune: int, chains: int, seed: int, **options: Any
    ) -> Draws:
        arguments = jax.random.split(jax.random.key(seed), chains), target.starts(chains, seed)

        def compiled() -> tuple[Any, Loop]:
            init, step = map(jax.vmap, self.chain(target, **options))
            return init, Loop(step, init(*arguments))  # HMCECS's `init` cannot be compiled.

        init, loop = target.once_for_data((self, repr(options)), compiled)
        x, stats = loop(init(*arguments), draws, tune)
        return Draws.with_stats(target.constrain(x), stats)


def _keyed(init: Callable[..., Any], step: Callable[..., Any]) -> Chain:
    """Return a `Chain` from `init(key, x) -> state` and `step(key, state) -> (state, x)`."""

    def keyed_init(key: Any, x: Any) -> Any:
        key, own = jax.random.split(key)
        return key, init(own, x)

    def keyed_step(carry: Any) -> Any:
        key, own = jax.random.split(carry[0])
        state, x = step(own, carry[1])
        return (key, state), (x, {})

    return keyed_init, keyed_step


@Mcmc
def laplace(target: Target, kernel: str) -> Chain:
    """Run HMC on the first coordinate. The rest are normal, so Laplace's method is exact there."""
    logp, zeros = target.jax_logp, jnp.zeros(target.dim - 1)

    def joint(theta: Any, phi: Any) -> Any:
        return logp(jnp.concatenate([phi, theta]))

    steps = {} if kernel.startswith("laplace_d") else {"num_integration_steps": 2}
    # Under vmap the optimiser always takes all its steps, and a quadratic needs few.
    hmc = getattr(blackjax, kernel)(joint, zeros, 1.4, jnp.ones(1), **steps, maxiter=3, maxls=4)
    latent = laplace_marginal_factory(joint, zeros).sample_theta

    def step(key: Any, state: Any) -> Any:
        key, own = jax.random.split(key)
        state, _ = hmc.step(key, state)
        return state, jnp.append(state.position, latent(own, state.position, state.theta_star))

    return _keyed(lambda key, x: hmc.init(x[:1], key), step)


@Mcmc
def varying_metric(target: Target, kernel: str) -> Chain:
    """Run `rmhmc` or `barker`, with a mass matrix that depends on the position."""
    settings = {"rmhmc": {"step_size": 0.3, "num_integration_steps": 5}, "barker": {"step_size": 2}}
    metric = {"rmhmc": "mass_matrix", "barker": "inverse_mass_matrix"}[kernel]
    own = settings[kernel] | {metric: lambda x: 1 + jnp.tanh(x) / 2}
    algorithm = getattr(blackjax, kernel)(target.jax_logp, **own)

    def step(key: Any, state: Any) -> Any:
        state, _ = algorithm.step(key, state)
        return state, state.position

    return _keyed(lambda key, x: algorithm.init(x), step)


@Mcmc
def stochastic_gradient(target: Target, kernel: str, step_size: float = 0.05) -> Chain:
    """Run a kernel whose gradient at each step has five of the ten observations.

    The target lies within one of `csgld`'s bands of energy, so its draws need no weights.
    """
    prior, likelihood = target.jax_log_prior, target.jax_log_likelihood

    def estimate(x: Any, batch: Any) -> Any:
        return prior(x) + len(SHARES) * batch.mean() * likelihood(x)

    contour = kernel == "csgld"  # It takes the energy too, and a rate at which to learn from it.
    functions = [estimate, jax.grad(estimate)] if contour else [jax.grad(estimate)]
    algorithm = getattr(blackjax, kernel)(*functions)
    sizes = (step_size, 1e-3) if contour else (step_size,)

    def step(key: Any, state: Any) -> Any:
        key, own = jax.random.split(key)
        state = algorithm.step(key, state, jax.random.choice(own, SHARES, (5,), False), *sizes)
        return state, getattr(state, "position", state)

    # The first step gives the state of `csgld` the types that it then keeps.
    return _keyed(lambda key, x: step(key, algorithm.init(x, key))[0], step)


def _of_numpyro(kernel: Any, named: Callable[[Any], Any], flat: Callable[[Any], Any]) -> Chain:
    def step(state: Any) -> Any:
        state = kernel.sample(state, (), {})
        return state, (flat(state.z), {})

    return lambda key, x: kernel.init(key, 0, named(x), (), {}), step


@Mcmc
def gibbs(target: Target, kernel: str) -> Chain:
    """Draw the first coordinate from its normal conditional, and the second by NUTS."""
    logp = target.jax_logp

    def model() -> None:
        a, b = (numpyro.sample(name, distributions.Normal().mask(False)) for name in "ab")
        numpyro.factor("density", logp(jnp.array([a, b])))

    def conditional(rng_key: Any, gibbs_sites: Any, hmc_sites: Any) -> Any:
        x = jnp.array([0.0, hmc_sites["b"]])
        variance = -1 / jax.hessian(logp)(x)[0, 0]
        law = distributions.Normal(variance * jax.grad(logp)(x)[0], variance**0.5)
        return {"a": law.sample(rng_key)}

    if kernel == "HMCGibbs":
        sweep = infer.HMCGibbs(infer.NUTS(model), conditional, ["a"])
    else:
        sweep = infer.Gibbs([(infer.CustomGibbs(conditional), ["a"]), (infer.NUTS(model), None)])
    return _of_numpyro(
        sweep, lambda x: {"a": x[0], "b": x[1]}, lambda z: jnp.array([z["a"], z["b"]])
    )


@Mcmc
def hmcecs(target: Target, proxy: bool) -> Chain:
    """Run HMCECS on subsamples of five. The Taylor proxy is exact for a normal likelihood."""
    prior, likelihood = target.jax_log_prior, target.jax_log_likelihood

    def model() -> None:
        x = numpyro.sample("x", distributions.Normal().expand([target.dim]).to_event().mask(False))
        numpyro.factor("prior", prior(x))
        with numpyro.plate("observations", len(SHARES), subsample_size=5) as chosen:
            numpyro.factor("likelihood", jnp.asarray(SHARES)[chosen] * likelihood(x))

    taylor = infer.HMCECS.taylor_proxy({"x": jnp.zeros(target.dim)}) if proxy else None
    kernel = infer.HMCECS(infer.NUTS(model), proxy=taylor)
    return _of_numpyro(kernel, lambda x: {"x": x}, lambda z: z["x"])


def smc(target: Target, *, draws: int, tune: int, chains: int, seed: int, kernel: str) -> Draws:
    return populations(target, _population(kernel), draws, chains, seed)


@cache
def _population(kernel: str) -> Callable[..., Any]:
    """Return a function that takes prior draws through the stages of one of `_SMC`."""

    def run(target: Target, key: Any, x: Any) -> Any:
        state, step, stages = _SMC[kernel](target, x)

        def stage(state: Any, arguments: Any) -> Any:
            key, setting = arguments
            state, info = step(key, state, setting)
            return state, info.log_likelihood_increment

        state, parts = jax.lax.scan(stage, state, (jax.random.split(key, len(stages)), stages))
        state = getattr(state, "sampler_state", state)
        return state.particles, state.weights, parts.sum()

    return run


def _partial_posteriors(target: Target, x: Any) -> Any:
    """Run SMC with one more observation at each stage."""

    def posterior(mask: Any) -> Any:
        return lambda x: target.jax_log_prior(x) + mask @ SHARES * target.jax_log_likelihood(x)

    smc = blackjax.partial_posteriors_smc(
        **moved_by_a_walk(x),
        resampling_fn=resampling.systematic,
        partial_logposterior_factory=posterior,
    )
    return smc.init(x, len(SHARES)), smc.step, np.tri(len(SHARES))


def _waste_free(target: Target, x: Any) -> Any:
    length = next(p for p in range(10, 0, -1) if len(x) % p == 0)
    smc = blackjax.tempered_smc(
        target.jax_log_prior,
        target.jax_log_likelihood,
        **moved_by_a_walk(x) | {"num_mcmc_steps": None},
        resampling_fn=resampling.systematic,
        update_strategy=waste_free_smc(len(x), length),
    )
    return smc.init(x), smc.step, TEMPERATURES


def _tuned(pretuned: bool, target: Target, x: Any) -> Any:
    """Run tempered SMC with MALA, whose step sizes one of the two wrappers tunes."""
    mala = {"mcmc_init_fn": blackjax.mala.init, "mcmc_step_fn": blackjax.mala.build_kernel()}
    if pretuned:
        wrapper = partial(
            blackjax.pretuning,
            pretune_fn=build_pretune(
                **mala,
                alpha=0.1,
                sigma_parameters={"step_size": 0.05},
                n_particles=len(x),
                performance_of_chain_measure_factory=lambda _: esjd(jnp.eye(target.dim)),
                positive_parameters=["step_size"],
            ),
        )
    else:
        wrapper = partial(
            blackjax.inner_kernel_tuning,
            mcmc_parameter_update_fn=lambda key, state, info: {
                "step_size": jnp.full(len(x), state.particles.var() / 2)
            },
        )
    smc = wrapper(
        blackjax.tempered_smc,
        target.jax_log_prior,
        target.jax_log_likelihood,
        **mala,
        resampling_fn=resampling.systematic,
        num_mcmc_steps=5,
        initial_parameter_value={"step_size": jnp.linspace(0.1, 2, len(x))},
    )
    return smc.init(x), lambda key, state, t: smc.step(key, state, tempering_param=t), TEMPERATURES


_SMC: dict[str, Callable[[Target, Any], Any]] = {
    "partial_posteriors_smc": _partial_posteriors,
    "waste_free_smc": _waste_free,
    "inner_kernel_tuning": partial(_tuned, False),
    "pretuning": partial(_tuned, True),
}


def mh_move(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Any:
    """Run emcee's `MHMove`, with a proposal that drifts and so needs its Hastings factor."""

    def propose(x: Any, random: Any) -> Any:
        step = 0.5 + 1.5 * random.randn(*x.shape)
        return x + step, -step.sum(axis=1) / 1.5**2

    sampler = emcee.EnsembleSampler(
        8 * chains, target.dim, target.logp_batch, moves=emcee.moves.MHMove(propose), vectorize=True
    )
    random = np.random.RandomState(seed).get_state()
    start = emcee.State(target.starts(8 * chains, seed), random_state=random)
    sampler.run_mcmc(start, tune + draws)
    return sampler.get_chain(discard=tune, thin=8).swapaxes(0, 1)
