data {
  real<lower=0> prior_shape, prior_rate;
  int<lower=0> N, K;
  array[N] int<lower=0> counts;
  vector<lower=0>[N] exposure;
  array[N] int<lower=0, upper=K - 1> unit;
}
parameters {
  vector<lower=0>[K] lam;
}
model {
  lam ~ gamma(prior_shape, prior_rate);
  for (i in 1:N) {
    counts[i] ~ poisson(lam[unit[i] + 1] * exposure[i]);
  }
}
