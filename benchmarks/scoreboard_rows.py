"""The rows of the scoreboard: each kernel, its target, and the resolution that is asked for."""

import json
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from checks.samplers import version_of

PLAIN, CORRELATED, SKEWED = "normals/2d", "normals/2d-correlated", "shapes/skewed"
CATEGORICAL, MIXED = "discrete/categorical", "discrete/mixed"
PROGRAMS = ("stan", "jags")
DENSE = "[[1, 0.6], [0.6, 1]]"


@cache
def _version(library: str) -> str:
    try:
        return version_of(library) if library in PROGRAMS else version(library)
    except ValueError:  # The other rows can still be run.
        return "(not installed)"


class Row(NamedTuple):
    library: str
    sampler: str
    target: str
    resolution: float
    approximate: bool
    """Whether the method makes no claim to be exact."""
    confirmed: bool = True
    """False for a mismatch that no script without this package has shown."""

    @property
    def version(self) -> str:
        """The release of the row's library or program."""
        return _version(self.library)

    @property
    def key(self) -> str:
        return json.dumps([self.sampler, self.target, self.resolution, self.version])


def rows(
    call: str,
    target: str = PLAIN,
    resolution: float = 0.01,
    *,
    each: str = "?",
    library: str = "",
    approximate: bool = False,
    confirmed: bool = True,
) -> list[Row]:
    """Return one row, or one for each word of `each`, which replaces the "?" in the call."""
    library = library or call.partition("(")[0]
    return [
        Row(library, call.replace("?", name), target, resolution, approximate, confirmed)
        for name in each.split()
    ]


PYMC = [
    *rows(
        'pymc(step="?")', SKEWED, 0.025, each="NUTS HamiltonianMC Slice Metropolis DEMetropolisZ"
    ),
    *rows('pymc(nuts_sampler="pymc", init="adapt_full")', CORRELATED, 0.03),
    *rows('pymc(step="Slice", max_steps=2, w=0.5, tune=False)', SKEWED, 0.04),
    *rows('pymc(step="DEMetropolisZ", tune="lambda")', SKEWED, 0.03),
    *rows(
        'pymc(step="Metropolis", proposal_dist="?Proposal")',
        SKEWED,
        0.03,
        each="Cauchy Laplace Uniform",
    ),
    *rows(
        'pymc(step="Metropolis", proposal_dist="PoissonProposal", tune=0)', "discrete/count", 0.1
    ),
    *rows('pymc(step="Metropolis", S=[[1, 0.9], [0.9, 1]])', PLAIN, 0.1),
    *rows('pymc(step="DEMetropolis", chains=3)', "normals/1d", 0.1),
    *rows('pymc(step="DEMetropolis", chains=12)', "normals/1d", 0.025),
    *rows('pymc(step="?")', "discrete/ising", 0.03, each="BinaryMetropolis BinaryGibbsMetropolis"),
    *rows('pymc(step="CategoricalGibbsMetropolis", proposal="uniform")', CATEGORICAL, 0.02),
    *rows('pymc(step="CategoricalGibbsMetropolis", proposal="proportional")', CATEGORICAL, 0.05),
    *rows('pymc(nuts_sampler="?")', PLAIN, 0.02, each="numpyro blackjax"),
    *rows('smc(kernel="?")', SKEWED, 0.02, each="IMH MH", library="pymc"),
    *rows("advi", "normals/1d", 0.05, library="pymc", approximate=True),
]
NUMPYRO = [
    *rows('numpyro(kernel="?")', each="NUTS BarkerMH AIES ESS"),
    *rows('numpyro(kernel="?", dense_mass=True)', CORRELATED, each="NUTS BarkerMH"),
    *rows('numpyro(kernel="HMC", trajectory_length=1.2)'),
    *rows('numpyro(kernel="SA")', PLAIN, 0.1),
    *rows('numpyro(kernel="SA", ?)', PLAIN, 0.02, each="dense_mass=False adapt_state_size=20"),
    *rows('numpyro(kernel="AIES", ?)', each='move="StretchMove" randomize_split=True'),
    *rows('numpyro(kernel="ESS", move="?Move")', each="Random Gaussian KDE"),
    *rows('numpyro(kernel="ESS", walkers=4)'),
    *rows('numpyro(kernel="MixedHMC")', MIXED, 0.03),
    *rows('numpyro(kernel="MixedHMC", num_discrete_updates=20)', MIXED, 0.015),
    *rows('numpyro(kernel="DiscreteHMCGibbs")', MIXED),
    *rows(
        'numpyro(kernel="DiscreteGibbs", ?)',
        CATEGORICAL,
        each="random_walk=True modified=True random_walk=True,modified=True",
    ),
    *rows('numpyro(kernel="DiscreteGibbs")', "discrete/die", 0.02),
    *rows('glue:gibbs(kernel="?")', each="HMCGibbs Gibbs", library="numpyro"),
    *rows("glue:hmcecs(proxy=True)", library="numpyro"),
    *rows("glue:hmcecs(proxy=False)", PLAIN, 0.02, library="numpyro", approximate=True),
]
BLACKJAX = [
    *rows('blackjax(kernel="?")', each="nuts hmc dhmc mhmc dmhmc"),
    *rows('blackjax(kernel="?", step_size=1.3)', each="dhmc mhmc dmhmc"),
    *rows('blackjax(kernel="dhmc", integrator="?")', each="mclachlan yoshida omelyan"),
    *rows('blackjax(kernel="nuts", is_mass_matrix_diagonal=False)', CORRELATED),
    *rows(
        'blackjax(kernel="?")',
        each="ghmc mala barker rmhmc orbital_hmc gist_step_size gist_trajectory_length "
        "adjusted_mclmc adjusted_mclmc_dynamic rmh irmh additive_step_random_walk "
        "slice_sampling coordinate_slice elliptical_slice mgrad_gaussian",
    ),
    *rows(f'blackjax(kernel="barker", inverse_mass_matrix={DENSE})'),
    *rows('blackjax(kernel="gist_step_size", criterion="asymmetric")'),
    *rows('blackjax(kernel="adjusted_mclmc", L_proposal_factor=1.0)'),
    *rows('blackjax(kernel="slice_sampling", interval="stepping_out")'),
    *rows(f'blackjax(kernel="elliptical_slice", mean=[1, 0], cov={DENSE})'),
    *rows(f'blackjax(kernel="mgrad_gaussian", mean=[1, 0], covariance={DENSE})'),
    *rows('glue:varying_metric(kernel="?")', each="rmhmc barker", library="blackjax"),
    *rows(
        'glue:laplace(kernel="laplace_?")',
        PLAIN,
        0.02,
        each="hmc dhmc mhmc dmhmc",
        library="blackjax",
    ),
    *rows('blackjax(kernel="mclmc")', approximate=True),
    *rows(
        'glue:stochastic_gradient(kernel="?")',
        PLAIN,
        0.05,
        each="sgld sghmc sgnht csgld",
        library="blackjax",
        approximate=True,
    ),
    *rows(
        'blackjax(kernel="?_smc")',
        PLAIN,
        0.02,
        each="adaptive_tempered tempered persistent_sampling adaptive_persistent_sampling",
    ),
    *rows(
        'blackjax(kernel="tempered_smc", resampling="?")',
        PLAIN,
        0.02,
        each="stratified multinomial residual",
    ),
    *rows(
        'glue:smc(kernel="?")',
        PLAIN,
        0.02,
        each="partial_posteriors_smc waste_free_smc inner_kernel_tuning pretuning",
        library="blackjax",
    ),
    *rows('blackjax(kernel="?")', PLAIN, 0.03, each="nss nsswig"),
]
EMCEE = [
    *rows('emcee(move="?Move")', PLAIN, 0.02, each="Stretch DE Gaussian"),
    *rows('emcee(move="?Move")', PLAIN, 0.035, each="KDE Walk"),
    *rows('emcee(move="StretchMove", nsplits=4, randomize_split=False)', PLAIN, 0.03),
    *rows(
        'emcee(move="GaussianMove", ?)',
        PLAIN,
        0.03,
        each='mode="random" mode="sequential" factor=3',
    ),
    *rows(f'emcee(move="GaussianMove", cov={DENSE})', PLAIN, 0.03),
    *rows('emcee(move={"GaussianMove": 1, "StretchMove": 1}, cov=[[1, 0], [0, 1]])', PLAIN, 0.03),
    *rows("glue:mh_move", PLAIN, 0.02, library="emcee"),
    *rows('emcee(move="DESnookerMove")', "normals/5d", 0.1),
]
STAN = [
    *rows("stan", SKEWED),
    *rows('stan(metric="?")', CORRELATED, each="diag_e dense_e unit_e"),
    *rows(
        'stan(algorithm="?")',
        SKEWED,
        0.05,
        each="pathfinder meanfield fullrank laplace",
        approximate=True,
    ),
]
# JAGS chooses its kernels by the target, and by the factories that are left on.
JAGS = [
    *rows("jags", SKEWED),  # ConjugateGamma
    *rows("jags", CORRELATED),  # ConjugateMNormal
    *rows("jags", "transforms/simplex"),  # ConjugateDirichlet
    *rows("jags", "transforms/wishart"),  # ConjugateWishart
    *rows("jags", CATEGORICAL),  # Finite
    *rows('jags(off=["bugs::Conjugate"])', SKEWED),  # RealSlicer
    *rows('jags(off=["bugs::Conjugate"])', "discrete/count"),  # DiscreteSlicer
    *rows('jags(off=["bugs::Conjugate"])', CORRELATED, 0.02),  # MNormalMetropolis
    *rows('jags(off=["bugs::Conjugate"])', "transforms/simplex", 0.02),  # DirichletMetropolis
    *rows('jags(modules=["glm"])', "linear_regression_known_variance/cement"),  # glm::Generic
    # Holmes and Held
    *rows('jags(modules=["glm"])', "probit_regression/separated", 0.02, confirmed=False),
]
ROWS = [
    *rows("nutpie"),
    *PYMC,
    *NUMPYRO,
    *BLACKJAX,
    *EMCEE,
    *STAN,
    *JAGS,
    *rows("dynesty", "normals/1d", 0.035),
]
