data {
  real prior_mean;
  real<lower=0> prior_sd, prior_scale;
  int<lower=0> N, K;
  vector[N] y;
  vector<lower=0>[N] sigma;
  array[N] int<lower=0, upper=K - 1> unit;
}
parameters {
  real mu;
  real<lower=0> tau;
  // Non-centred: the sampler moves (theta - mu) / tau.
  vector<offset=mu, multiplier=tau>[K] theta;
}
model {
  mu ~ normal(prior_mean, prior_sd);
  tau ~ cauchy(0, prior_scale);
  theta ~ normal(mu, tau);
  for (i in 1:N) {
    y[i] ~ normal(theta[unit[i] + 1], sigma[i]);
  }
}
