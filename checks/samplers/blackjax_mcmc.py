"""BlackJAX's MCMC kernels.

`nuts`, `hmc` and `mhmc` are tuned by `window_adaptation`. It cannot tune the others, so they take
over from a warm-up by NUTS, on coordinates that it has centred and scaled.
"""

from collections.abc import Callable
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
from blackjax.mcmc import integrators
from blackjax.mcmc import slice as slicing
from blackjax.mcmc.random_walk import normal
from jax.scipy import stats

from checks.core.draws import Draws
from checks.samplers.base import NotApplicable, require_continuous
from checks.samplers.jax import Loop
from checks.samplers.options import choice, keywords, require_known, split_options
from checks.samplers.target import Target

_STEPS = 5
_ADAPTED: dict[str, dict[str, Any]] = {
    "nuts": {},
    "hmc": {"num_integration_steps": _STEPS},
    "mhmc": {"num_integration_steps": _STEPS},
}
_SETTINGS: dict[str, Callable[[Any, Any], dict[str, Any]]] = {
    "dhmc": lambda step, ones: {"step_size": step, "inverse_mass_matrix": ones},
    "dmhmc": lambda step, ones: {"step_size": step, "inverse_mass_matrix": ones},
    "ghmc": lambda step, ones: {
        "step_size": step / 2,
        "momentum_inverse_scale": ones,
        "alpha": 0.5,
        "delta": 0.25,
    },
    "rmhmc": lambda step, ones: {
        "step_size": step / 3,
        "mass_matrix": ones,
        "num_integration_steps": _STEPS,
    },
    "orbital_hmc": lambda step, ones: {
        "step_size": step / 2,
        "inverse_mass_matrix": ones,
        "period": 6,
    },
    "gist_step_size": lambda step, ones: {"initial_step_size": step, "inverse_mass_matrix": ones},
    "gist_trajectory_length": lambda step, ones: {
        "step_size": step / 2,
        "inverse_mass_matrix": ones,
    },
    "mala": lambda step, ones: {"step_size": step**2 / 2},
    "barker": lambda step, ones: {"step_size": 1.5 * step},
    "mclmc": lambda step, ones: {"step_size": step, "L": ones.size**0.5},
    "adjusted_mclmc": lambda step, ones: {"step_size": step, "num_integration_steps": 3},
    "adjusted_mclmc_dynamic": lambda step, ones: {"step_size": step},
    "additive_step_random_walk": lambda step, ones: {"random_step": _stride(ones)},
    "rmh": lambda step, ones: {"proposal_generator": lambda key, x: x + _stride(ones)(key, x)},
    "irmh": lambda step, ones: {
        "proposal_distribution": lambda key: jax.random.t(key, 4, ones.shape),
        "proposal_logdensity_fn": lambda _, to: stats.t.logpdf(to.position, 4).sum(),
    },
    "slice_sampling": lambda step, ones: {},
    "coordinate_slice": lambda step, ones: {},
    "elliptical_slice": lambda step, ones: {"mean": 0 * ones, "cov": ones},
    "mgrad_gaussian": lambda step, ones: {"covariance": jnp.diag(ones)},
}
"""The arguments that each kernel has no default for, from NUTS's step size and a vector of ones."""
_PRIOR_COVARIANCE = {"elliptical_slice": "cov", "mgrad_gaussian": "covariance"}
"""These kernels multiply the density by a normal prior, whose covariance has this name."""
_INTEGRATORS = ("velocity_verlet", "mclachlan", "yoshida", "omelyan")
_STATS = {"diverging": "is_divergent", "n_steps": "num_integration_steps"}
KERNELS = (*_ADAPTED, *_SETTINGS)


class Mcmc:
    """An MCMC kernel. Options replace what was tuned, or else go to `window_adaptation`."""

    def __init__(self, name: str, **options: Any) -> None:
        self._name, self._algorithm = name, getattr(blackjax, name)
        known = keywords(self._algorithm.differentiable)
        if name in _ADAPTED:
            known |= keywords(blackjax.window_adaptation) - {"algorithm"}
        require_known(f"BlackJAX's {name}", options, known - {"logdensity_fn", "loglikelihood_fn"})
        options = _ADAPTED.get(name, {}) | _as_objects(name, options)
        self._of_kernel = split_options(options, self._algorithm.differentiable)[0]
        self._of_warm_up = {
            key: value
            for key, value in options.items()
            if name in _ADAPTED and key not in ("step_size", "inverse_mass_matrix")
        }

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_continuous(target)
        if "mclmc" in self._name and target.dim < 2:
            raise NotApplicable("it needs two dimensions or more")
        arguments = jax.random.split(jax.random.key(seed), chains), target.starts(chains, seed)

        def compiled() -> tuple[Any, Loop]:
            init, step = self.chain(logp := target.jax_logp)
            start = jax.vmap(lambda key, x: init(*self._warm_up(logp, tune, key, x)))
            start = jax.jit(start).lower(*arguments).compile()
            return start, Loop(jax.vmap(step), start(*arguments))

        start, loop = target.once_for_data((self, chains, tune), compiled)
        x, counts = loop(start(*arguments), draws)
        return Draws.with_stats(target.constrain(x), counts, f"blackjax.{self._name}")

    def chain(self, logp: Any) -> tuple[Any, Any]:
        """Return `init(key, x, centre, tuned) -> carry` and `step(carry) -> carry, (x, stats)`."""

        def init(key: Any, x: Any, *tuning: Any) -> Any:
            key, own = jax.random.split(key)
            kernel, origin, unit = self._kernel(logp, *tuning)
            return key, kernel.init((x - origin) / unit, own), tuning

        def step(carry: Any) -> Any:
            key, state, tuning = carry
            key, own, pick = jax.random.split(key, 3)
            kernel, origin, unit = self._kernel(logp, *tuning)
            state, info = kernel.step(own, state)
            if self._name == "orbital_hmc":  # Its state is a whole orbit, with weights.
                z = jax.random.choice(pick, state.positions, p=state.weights)
            else:
                z = state.position
            counts = {
                ours: getattr(info, its) for ours, its in _STATS.items() if hasattr(info, its)
            }
            return (key, state, tuning), (origin + unit * z, counts)

        return init, step

    def _warm_up(self, logp: Any, tune: int, key: Any, x: Any) -> Any:
        """Warm up, and return a fresh key, the last position, the centre and the tuned values."""
        key, own = jax.random.split(key)
        tuner = self._algorithm if self._name in _ADAPTED else blackjax.nuts
        adaptation = blackjax.window_adaptation(tuner, logp, **self._of_warm_up)
        (state, found), history = adaptation.run(own, x, num_steps=tune)
        tuned = {name: found[name] for name in ("step_size", "inverse_mass_matrix")}
        return key, state.position, history.state.position[tune // 2 :].mean(axis=0), tuned

    def _kernel(self, logp: Any, centre: Any, tuned: dict[str, Any]) -> tuple[Any, Any, Any]:
        """Return the kernel, and the origin and the units of the coordinates that it moves in."""
        if self._name in _ADAPTED:
            return self._algorithm(logp, **tuned | self._of_kernel), 0.0, 1.0
        unit = jnp.sqrt(tuned["inverse_mass_matrix"])
        settings = _SETTINGS[self._name](tuned["step_size"], jnp.ones(unit.size)) | self._of_kernel

        def density(z: Any) -> Any:
            return logp(centre + unit * z) - _log_prior(self._name, settings, z)

        return self._algorithm(density, **settings), centre, unit


def _as_objects(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Convert lists to arrays, and the name of an integrator or interval to its function."""
    given = {key: jnp.array(v, float) if isinstance(v, list) else v for key, v in options.items()}
    if "integrator" in options:
        family = "isokinetic_" if "mclmc" in name else ""
        integrator = choice("BlackJAX", "integrator", options["integrator"], _INTEGRATORS)
        given["integrator"] = getattr(integrators, family + integrator)
    if "interval" in options:
        interval = choice("BlackJAX", "interval", options["interval"], ("doubling", "stepping_out"))
        given["interval"] = getattr(slicing, interval)
    return given


def _log_prior(name: str, settings: dict[str, Any], z: Any) -> Any:
    """Return the log of the normal prior that a kernel applies itself, up to a constant."""
    if name not in _PRIOR_COVARIANCE:
        return 0.0
    offset, covariance = z - settings.get("mean", 0.0), settings[_PRIOR_COVARIANCE[name]]
    if covariance.ndim == 1:
        return -offset @ (offset / covariance) / 2
    return -offset @ jnp.linalg.solve(covariance, offset) / 2


def _stride(ones: Any) -> Any:
    return normal(2.38 / ones.size**0.5 * ones)
