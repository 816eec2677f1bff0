"""The rows of the scoreboard: each kernel, its target, and the resolution that is asked for."""

import json
from importlib.metadata import version
from typing import NamedTuple

PLAIN, CORRELATED, SKEWED = "normals/2d", "normals/2d-correlated", "shapes/skewed"
CATEGORICAL, MIXED = "discrete/categorical", "discrete/mixed"
DENSE = "[[1, 0.6], [0.6, 1]]"


class Row(NamedTuple):
    library: str
    sampler: str
    target: str
    resolution: float
    approximate: bool
    """Whether the method makes no claim to be exact."""

    @property
    def key(self) -> str:
        return json.dumps([self.sampler, self.target, self.resolution, version(self.library)])


def rows(
    call: str,
    names: str = "?",
    target: str = PLAIN,
    resolution: float = 0.01,
    library: str = "",
    approximate: bool = False,
) -> list[Row]:
    """A row for each of the names, which takes the place of the question mark in the call."""
    library = library or call.partition("(")[0]
    return [
        Row(library, call.replace("?", name), target, resolution, approximate)
        for name in names.split()
    ]


PYMC = [
    *rows('pymc(step="?")', "NUTS HamiltonianMC Slice Metropolis DEMetropolisZ", SKEWED, 0.025),
    *rows('pymc(nuts_sampler="pymc", init="adapt_full")', "?", CORRELATED, 0.03),
    *rows('pymc(step="Slice", max_steps=2, w=0.5, tune=False)', "?", SKEWED, 0.04),
    *rows('pymc(step="DEMetropolisZ", tune="lambda")', "?", SKEWED, 0.03),
    *rows(
        'pymc(step="Metropolis", proposal_dist="?Proposal")', "Cauchy Laplace Uniform", SKEWED, 0.03
    ),
    *rows(
        'pymc(step="Metropolis", proposal_dist="PoissonProposal", tune=0)',
        "?",
        "discrete/count",
        0.1,
    ),
    *rows('pymc(step="Metropolis", S=[[1, 0.9], [0.9, 1]])', resolution=0.1),
    *rows('pymc(step="DEMetropolis", chains=3)', "?", "normals/1d", 0.1),
    *rows('pymc(step="DEMetropolis", chains=12)', "?", "normals/1d", 0.025),
    *rows('pymc(step="?")', "BinaryMetropolis BinaryGibbsMetropolis", "discrete/ising", 0.03),
    *rows('pymc(step="CategoricalGibbsMetropolis", proposal="uniform")', "?", CATEGORICAL, 0.02),
    *rows(
        'pymc(step="CategoricalGibbsMetropolis", proposal="proportional")', "?", CATEGORICAL, 0.05
    ),
    *rows('pymc(nuts_sampler="?")', "numpyro blackjax", resolution=0.02),
    *rows('smc(kernel="?")', "IMH MH", SKEWED, 0.02, "pymc"),
    *rows("advi", "?", "normals/1d", 0.05, "pymc", approximate=True),
]
NUMPYRO = [
    *rows('numpyro(kernel="?")', "NUTS BarkerMH AIES ESS"),
    *rows('numpyro(kernel="?", dense_mass=True)', "NUTS BarkerMH", CORRELATED),
    *rows('numpyro(kernel="HMC", trajectory_length=1.2)'),
    *rows('numpyro(kernel="SA")', resolution=0.1),
    *rows('numpyro(kernel="SA", ?)', "dense_mass=False adapt_state_size=20", resolution=0.02),
    *rows('numpyro(kernel="AIES", ?)', 'move="StretchMove" randomize_split=True'),
    *rows('numpyro(kernel="ESS", move="?Move")', "Random Gaussian KDE"),
    *rows('numpyro(kernel="ESS", walkers=4)'),
    *rows('numpyro(kernel="MixedHMC")', "?", MIXED, 0.03),
    *rows('numpyro(kernel="MixedHMC", num_discrete_updates=20)', "?", MIXED, 0.015),
    *rows('numpyro(kernel="DiscreteHMCGibbs")', "?", MIXED),
    *rows(
        'numpyro(kernel="DiscreteGibbs", ?)',
        "random_walk=True modified=True random_walk=True,modified=True",
        CATEGORICAL,
    ),
    *rows('numpyro(kernel="DiscreteGibbs")', "?", "discrete/die", 0.02),
    *rows('glue:gibbs(kernel="?")', "HMCGibbs Gibbs", library="numpyro"),
    *rows("glue:hmcecs(proxy=True)", library="numpyro"),
    *rows("glue:hmcecs(proxy=False)", resolution=0.02, library="numpyro", approximate=True),
]
BLACKJAX = [
    *rows('blackjax(kernel="?")', "nuts hmc dhmc mhmc dmhmc"),
    *rows('blackjax(kernel="?", step_size=1.3)', "dhmc mhmc dmhmc"),
    *rows('blackjax(kernel="hmc", integrator="?")', "mclachlan yoshida omelyan"),
    *rows('blackjax(kernel="nuts", is_mass_matrix_diagonal=False)', "?", CORRELATED),
    *rows(
        'blackjax(kernel="?")',
        "ghmc mala barker rmhmc orbital_hmc gist_step_size gist_trajectory_length adjusted_mclmc "
        "adjusted_mclmc_dynamic rmh irmh additive_step_random_walk slice_sampling "
        "coordinate_slice elliptical_slice mgrad_gaussian",
    ),
    *rows(f'blackjax(kernel="barker", inverse_mass_matrix={DENSE})'),
    *rows('blackjax(kernel="gist_step_size", criterion="asymmetric")'),
    *rows('blackjax(kernel="adjusted_mclmc", L_proposal_factor=1.0)'),
    *rows('blackjax(kernel="slice_sampling", interval="stepping_out")'),
    *rows(f'blackjax(kernel="elliptical_slice", mean=[1, 0], cov={DENSE})'),
    *rows(f'blackjax(kernel="mgrad_gaussian", mean=[1, 0], covariance={DENSE})'),
    *rows('glue:varying_metric(kernel="?")', "rmhmc barker", library="blackjax"),
    *rows('glue:laplace(kernel="laplace_?")', "hmc dhmc mhmc dmhmc", PLAIN, 0.02, "blackjax"),
    *rows('blackjax(kernel="mclmc")', approximate=True),
    *rows(
        'glue:stochastic_gradient(kernel="?")',
        "sgld sghmc sgnht csgld",
        PLAIN,
        0.05,
        "blackjax",
        approximate=True,
    ),
    *rows(
        'blackjax(kernel="?_smc")',
        "adaptive_tempered tempered persistent_sampling adaptive_persistent_sampling",
        resolution=0.02,
    ),
    *rows(
        'blackjax(kernel="tempered_smc", resampling="?")',
        "stratified multinomial residual",
        resolution=0.02,
    ),
    *rows(
        'glue:smc(kernel="?")',
        "partial_posteriors_smc waste_free_smc inner_kernel_tuning pretuning",
        PLAIN,
        0.02,
        "blackjax",
    ),
    *rows('blackjax(kernel="?")', "nss nsswig", resolution=0.03),
]
EMCEE = [
    *rows('emcee(move="?Move")', "Stretch DE Gaussian", resolution=0.02),
    *rows('emcee(move="?Move")', "KDE Walk", resolution=0.035),
    *rows('emcee(move="StretchMove", nsplits=4, randomize_split=False)', resolution=0.03),
    *rows(
        'emcee(move="GaussianMove", ?)', 'mode="random" mode="sequential" factor=3', resolution=0.03
    ),
    *rows(f'emcee(move="GaussianMove", cov={DENSE})', resolution=0.03),
    *rows("glue:mh_move", resolution=0.02, library="emcee"),
    *rows('emcee(move="DESnookerMove")', "?", "normals/5d", 0.1),
]
ROWS = [
    *rows("nutpie"),
    *PYMC,
    *NUMPYRO,
    *BLACKJAX,
    *EMCEE,
    *rows("dynesty", "?", "normals/1d", 0.035),
]
