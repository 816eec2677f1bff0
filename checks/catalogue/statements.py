"""Each family's model, written in the names that `export` gives its data and parameters."""

import re

_BETA = "p ~ Beta(prior_alpha, prior_beta)"
_DIRICHLET = "p ~ Dirichlet(prior_alpha)"
_GAMMA = "Gamma(shape prior_shape, rate prior_rate)"
_INVERSE_GAMMA = "InverseGamma(shape prior_shape, scale prior_scale)"
_SIGMA2 = f"sigma2 ~ {_INVERSE_GAMMA}"
_NORMAL = [_SIGMA2, "mu ~ Normal(prior_mean, variance sigma2 / prior_kappa)"]
_WISHART = "cov ~ InverseWishart(df prior_df, scale prior_scale)"
_REGRESSION = "y[i] ~ Normal(X[i] * beta, variance sigma2)"
_CENSORED = "where censored[i] is 1, the time is known only to exceed times[i]"
_OCCUPANCY = "successes[i] ~ Binomial(trials[i], p) with probability {}, and is 0 otherwise"

# The prior's lines, and then the likelihood's.
_MODELS: dict[str, tuple[list[str], list[str]]] = {
    "beta_bernoulli": ([_BETA], ["outcomes[i] ~ Bernoulli(p)"]),
    "beta_binomial": ([_BETA], ["successes[i] ~ Binomial(trials[i], p)"]),
    "beta_geometric": ([_BETA], ["failures[i] ~ Geometric(p), on 0, 1, 2, ..."]),
    "beta_negative_binomial": (
        [_BETA],
        ["failures[i] ~ NegativeBinomial: the failures before successes[i] successes of chance p"],
    ),
    "beta_shapes": (
        [
            "alpha, beta > 0 have the log density alpha * prior_log_product",
            "    + beta * prior_log_complement - prior_count * lbeta(alpha, beta)",
        ],
        ["y[i] ~ Beta(alpha, beta)"],
    ),
    "dirichlet_categorical": ([_DIRICHLET], ["outcomes[i] ~ Categorical(p), counted from 0"]),
    "dirichlet_multinomial": ([_DIRICHLET], ["counts[i] ~ Multinomial(p)"]),
    "gamma_exponential": ([f"lam ~ {_GAMMA}"], ["times[i] ~ Exponential(rate lam)", _CENSORED]),
    "gamma_gamma": ([f"lam ~ {_GAMMA}"], ["y[i] ~ Gamma(shape known_shape[i], rate lam)"]),
    "gamma_inverse_gamma": (
        [f"theta ~ {_GAMMA}"],
        ["y[i] ~ InverseGamma(shape known_shape[i], scale theta)"],
    ),
    "gamma_pareto": ([f"alpha ~ {_GAMMA}"], ["y[i] ~ Pareto(shape alpha, scale minimum[i])"]),
    "gamma_poisson": (
        [f"lam[j] ~ {_GAMMA}, for each of K units"],
        ["counts[i] ~ Poisson(lam[unit[i]] * exposure[i]), with units counted from 0"],
    ),
    "gamma_shape": (
        ["shape > 0 has the log density shape * prior_log_product - prior_count * lgamma(shape)"],
        ["y[i] ~ Gamma(shape, rate[i])"],
    ),
    "gamma_shape_rate": (
        [
            "shape, rate > 0 have the log density shape * prior_total_count * log(rate)",
            "    + shape * prior_log_product - rate * prior_total - prior_count * lgamma(shape)",
        ],
        ["y[i] ~ Gamma(shape, rate)"],
    ),
    "hierarchical_normal": (
        [
            "mu ~ Normal(prior_mean, sd prior_sd)",
            "tau ~ HalfCauchy(prior_scale)",
            "theta[j] ~ Normal(mu, sd tau), for each of prior_units units, counted from 0",
        ],
        ["y[i] ~ Normal(theta[unit[i]], sd sigma[i])"],
    ),
    "hypergeometric": (
        ["marked ~ BetaBinomial(prior_population, prior_alpha, prior_beta)"],
        [
            "successes[i] ~ Hypergeometric: the marked items among draws[i],",
            "    taken from what the earlier samples have left",
        ],
    ),
    "inverse_gamma_weibull": (
        [f"theta ~ {_INVERSE_GAMMA}"],
        ["times[i] ~ Weibull(shape known_shape, scale theta^(1 / known_shape))", _CENSORED],
    ),
    "linear_regression": (
        [_SIGMA2, "beta ~ MultivariateNormal(prior_mean, sigma2 * prior_cov)"],
        [_REGRESSION],
    ),
    "linear_regression_known_variance": (
        ["beta ~ MultivariateNormal(prior_mean, prior_cov)"],
        ["y[i] ~ Normal(X[i] * beta, sd sigma[i])"],
    ),
    "log_normal": (_NORMAL, ["log(y[i]) ~ Normal(mu, variance sigma2)"]),
    "multivariate_normal": (
        [_WISHART, "mu ~ MultivariateNormal(prior_mean, cov / prior_kappa)"],
        ["y[i] ~ MultivariateNormal(mu, cov)"],
    ),
    "multivariate_normal_covariance": ([_WISHART], ["y[i] ~ MultivariateNormal(mu[i], cov)"]),
    "multivariate_normal_mean": (
        ["mu ~ MultivariateNormal(prior_mean, prior_cov)"],
        ["y[i] ~ MultivariateNormal(mu, noise_cov[i])"],
    ),
    "normal": (_NORMAL, ["y[i] ~ Normal(mu, variance sigma2)"]),
    "normal_mean": (["mu ~ Normal(prior_mean, sd prior_sd)"], ["y[i] ~ Normal(mu, sd sigma[i])"]),
    "normal_variance": ([_SIGMA2], ["y[i] ~ Normal(mu[i], variance sigma2)"]),
    "normal_variance_mean": (
        ["v > 0 has the log density (prior_p - 1) * log(v) - (prior_a * v + prior_b / v) / 2"],
        ["y[i] ~ Normal(loc[i] + skew[i] * v, variance v)"],
    ),
    "poisson_change_point": (
        [
            "switch ~ Uniform on the whole numbers from prior_first to prior_last",
            f"early, late ~ {_GAMMA}, independently",
        ],
        [
            "counts[i] ~ Poisson(early * exposure[i]) if time[i] < switch,",
            "    and Poisson(late * exposure[i]) otherwise",
        ],
    ),
    "probit_regression": (
        [
            "beta has the density of MultivariateNormal(prior_mean, prior_cov), times the CDF",
            "    of MultivariateNormal(0, prior_noise) at prior_offset + prior_skew * beta",
        ],
        ["y[i] ~ Bernoulli(Phi(X[i] * beta))"],
    ),
    "uniform_pareto": (
        ["upper ~ Pareto(shape prior_shape, scale prior_scale)"],
        ["y[i] ~ Uniform(0, upper)"],
    ),
    "variable_selection": (
        [
            _SIGMA2,
            "gamma[j] ~ Bernoulli(prior_inclusion[j])",
            "beta[j] ~ Normal(0, variance sigma2 * prior_slab[j]^2) if gamma[j] is 1,",
            "    and Normal(0, variance sigma2 * prior_spike[j]^2) otherwise",
        ],
        [_REGRESSION],
    ),
    "von_mises": (
        ["mu ~ VonMises(prior_mean, prior_kappa)"],
        ["angles[i] ~ VonMises(mu, concentration[i])"],
    ),
    "von_mises_concentration": (
        [
            "kappa > 0 has the log density kappa * (prior_count - prior_spread)",
            "    - prior_count * log(I0(kappa)), where I0 is the modified Bessel function",
        ],
        ["angles[i] ~ VonMises(mean[i], kappa)"],
    ),
    "zero_inflated_binomial": (
        [_BETA, "psi ~ Beta(prior_psi_alpha, prior_psi_beta)"],
        [_OCCUPANCY.format("psi")],
    ),
    "zero_inflated_known_psi": ([_BETA], [_OCCUPANCY.format("prior_psi")]),
}

_REFERENCE_PRIORS = {
    "linear_regression": ["beta is flat", "sigma2 has the improper density 1 / sigma2"],
    "normal": ["mu is flat", "sigma2 has the improper density 1 / sigma2"],
    "normal_mean": ["mu is flat"],
    "normal_variance": ["sigma2 has the improper density 1 / sigma2"],
}


def statement(family: str, constructor: str | None = None, mixed: bool = False) -> str | None:
    """Return a family's model as text, or None if it is not listed. `mixed` mixes K such priors."""
    if family not in _MODELS:
        return None
    prior, likelihood = _MODELS[family]
    if constructor == "reference":
        prior = _REFERENCE_PRIORS.get(family, prior)
    if mixed:
        part = ["    " + re.sub(r"prior_\w+", r"\g<0>[k]", line) for line in prior]
        prior = ["for one k of 1 to K, chosen with probability exp(prior_log_weights[k]):", *part]
    return "\n".join([*prior, *likelihood])
