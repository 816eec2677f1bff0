"""Exact conjugate posteriors, predictives and evidences, on NumPy and SciPy alone.

>>> BetaBinomialModel(alpha=1, beta=1).update(successes=3, trials=10)["p"]
Beta(alpha=4, beta=8)
"""

from closed_form.approximation.laplace import Laplace as Laplace
from closed_form.approximation.laplace import laplace as laplace
from closed_form.base.exponential_family import ExponentialFamily as ExponentialFamily
from closed_form.base.exponential_family import ExponentialFamilyModel as ExponentialFamilyModel
from closed_form.base.model import ConjugateModel as ConjugateModel
from closed_form.base.summary import Summary as Summary
from closed_form.comparisons.models import bayes_factor as bayes_factor
from closed_form.comparisons.models import log_bayes_factor as log_bayes_factor
from closed_form.comparisons.models import probability_greater as probability_greater
from closed_form.distributions.beta import Beta as Beta
from closed_form.distributions.categorical import Categorical as Categorical
from closed_form.distributions.circular import VonMises as VonMises
from closed_form.distributions.circular import VonMisesSum as VonMisesSum
from closed_form.distributions.counts import BetaBinomial as BetaBinomial
from closed_form.distributions.counts import BetaNegativeBinomial as BetaNegativeBinomial
from closed_form.distributions.counts import NegativeBinomial as NegativeBinomial
from closed_form.distributions.dirichlet import Dirichlet as Dirichlet
from closed_form.distributions.dirichlet import DirichletMultinomial as DirichletMultinomial
from closed_form.distributions.gamma import Gamma as Gamma
from closed_form.distributions.gamma import InverseGamma as InverseGamma
from closed_form.distributions.hyperbolic import GeneralisedHyperbolic as GeneralisedHyperbolic
from closed_form.distributions.hyperbolic import (
    GeneralisedInverseGaussian as GeneralisedInverseGaussian,
)
from closed_form.distributions.joint import Joint as Joint
from closed_form.distributions.law import Law as Law
from closed_form.distributions.mixture import Mixture as Mixture
from closed_form.distributions.mixture import VectorMixture as VectorMixture
from closed_form.distributions.multivariate import MultivariateNormal as MultivariateNormal
from closed_form.distributions.multivariate import MultivariateT as MultivariateT
from closed_form.distributions.normal import Normal as Normal
from closed_form.distributions.normal import StudentT as StudentT
from closed_form.distributions.positive import BetaPrime as BetaPrime
from closed_form.distributions.positive import Burr as Burr
from closed_form.distributions.positive import Lomax as Lomax
from closed_form.distributions.positive import Pareto as Pareto
from closed_form.distributions.positive import UniformPareto as UniformPareto
from closed_form.distributions.scalar import ScalarLaw as ScalarLaw
from closed_form.distributions.transformed import LogLomax as LogLomax
from closed_form.distributions.transformed import LogStudentT as LogStudentT
from closed_form.distributions.transformed import RootInverseGamma as RootInverseGamma
from closed_form.distributions.transformed import ShiftedBetaBinomial as ShiftedBetaBinomial
from closed_form.distributions.truncated import TruncatedNormal as TruncatedNormal
from closed_form.distributions.wishart import InverseWishart as InverseWishart
from closed_form.distributions.wishart import Wishart as Wishart
from closed_form.families.beta_bernoulli import BetaBernoulliModel as BetaBernoulliModel
from closed_form.families.beta_binomial import BetaBinomialModel as BetaBinomialModel
from closed_form.families.beta_geometric import BetaGeometricModel as BetaGeometricModel
from closed_form.families.beta_negative_binomial import (
    BetaNegativeBinomialModel as BetaNegativeBinomialModel,
)
from closed_form.families.beta_shapes import BetaShapesModel as BetaShapesModel
from closed_form.families.dirichlet_categorical import (
    DirichletCategoricalModel as DirichletCategoricalModel,
)
from closed_form.families.dirichlet_multinomial import (
    DirichletMultinomialModel as DirichletMultinomialModel,
)
from closed_form.families.gamma_exponential import GammaExponentialModel as GammaExponentialModel
from closed_form.families.gamma_gamma import GammaGammaModel as GammaGammaModel
from closed_form.families.gamma_inverse_gamma import (
    GammaInverseGammaModel as GammaInverseGammaModel,
)
from closed_form.families.gamma_pareto import GammaParetoModel as GammaParetoModel
from closed_form.families.gamma_poisson import GammaPoissonModel as GammaPoissonModel
from closed_form.families.gamma_shape import GammaShapeModel as GammaShapeModel
from closed_form.families.gamma_shape_rate import GammaShapeRateModel as GammaShapeRateModel
from closed_form.families.hierarchical_normal import (
    HierarchicalNormalModel as HierarchicalNormalModel,
)
from closed_form.families.hypergeometric import HypergeometricModel as HypergeometricModel
from closed_form.families.inverse_gamma_weibull import (
    InverseGammaWeibullModel as InverseGammaWeibullModel,
)
from closed_form.families.linear_regression import LinearRegressionModel as LinearRegressionModel
from closed_form.families.linear_regression_known_variance import (
    LinearRegressionKnownVarianceModel as LinearRegressionKnownVarianceModel,
)
from closed_form.families.log_normal import LogNormalModel as LogNormalModel
from closed_form.families.mixture import MixtureModel as MixtureModel
from closed_form.families.multivariate_normal import (
    MultivariateNormalModel as MultivariateNormalModel,
)
from closed_form.families.multivariate_normal_covariance import (
    MultivariateNormalCovarianceModel as MultivariateNormalCovarianceModel,
)
from closed_form.families.multivariate_normal_mean import (
    MultivariateNormalMeanModel as MultivariateNormalMeanModel,
)
from closed_form.families.normal import NormalModel as NormalModel
from closed_form.families.normal_mean import NormalMeanModel as NormalMeanModel
from closed_form.families.normal_variance import NormalVarianceModel as NormalVarianceModel
from closed_form.families.normal_variance_mean import (
    NormalVarianceMeanModel as NormalVarianceMeanModel,
)
from closed_form.families.poisson_change_point import (
    PoissonChangePointModel as PoissonChangePointModel,
)
from closed_form.families.probit_regression import ProbitRegressionModel as ProbitRegressionModel
from closed_form.families.uniform_pareto import UniformParetoModel as UniformParetoModel
from closed_form.families.variable_selection import VariableSelectionModel as VariableSelectionModel
from closed_form.families.von_mises import VonMisesModel as VonMisesModel
from closed_form.families.von_mises_concentration import (
    VonMisesConcentrationModel as VonMisesConcentrationModel,
)
from closed_form.families.zero_inflated_binomial import (
    ZeroInflatedBinomialModel as ZeroInflatedBinomialModel,
)
from closed_form.families.zero_inflated_known_psi import (
    ZeroInflatedKnownPsiModel as ZeroInflatedKnownPsiModel,
)
from closed_form.probit.laws import UnifiedSkewNormal as UnifiedSkewNormal
