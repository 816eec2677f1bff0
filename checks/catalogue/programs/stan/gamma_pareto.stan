data {
  real<lower=0> prior_shape, prior_rate, minimum;
  int<lower=0> N;
  vector<lower=minimum>[N] y;
}
parameters {
  real<lower=0> alpha;
}
model {
  alpha ~ gamma(prior_shape, prior_rate);
  y ~ pareto(minimum, alpha);
}
