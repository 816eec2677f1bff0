data {
  real prior_mean;
  real<lower=0> prior_kappa, prior_shape, prior_scale;
  int<lower=0> N;
  vector<lower=0>[N] y;
}
parameters {
  real<lower=0> sigma2;
  real mu;
}
model {
  sigma2 ~ inv_gamma(prior_shape, prior_scale);
  mu ~ normal(prior_mean, sqrt(sigma2 / prior_kappa));
  y ~ lognormal(mu, sqrt(sigma2));
}
