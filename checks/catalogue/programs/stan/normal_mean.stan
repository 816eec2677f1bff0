data {
  int<lower=0, upper=1> prior_proper;
  real prior_mean, prior_sd;
  int<lower=0> N;
  vector[N] y;
  vector<lower=0>[N] sigma;
}
parameters {
  real mu;
}
model {
  if (prior_proper) {
    mu ~ normal(prior_mean, prior_sd);
  }
  y ~ normal(mu, sigma);
}
