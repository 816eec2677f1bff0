data {
  int<lower=0, upper=1> prior_proper;
  real prior_mean, prior_kappa, prior_shape, prior_scale;
  int<lower=0> N;
  vector[N] y;
}
parameters {
  real<lower=0> sigma2;
  real mu;
}
model {
  if (prior_proper) {
    sigma2 ~ inv_gamma(prior_shape, prior_scale);
    mu ~ normal(prior_mean, sqrt(sigma2 / prior_kappa));
  } else {
    target += -log(sigma2);
  }
  y ~ normal(mu, sqrt(sigma2));
}
