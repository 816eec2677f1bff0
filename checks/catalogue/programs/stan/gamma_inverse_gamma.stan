data {
  real<lower=0> prior_shape, prior_rate, known_shape;
  int<lower=0> N;
  vector<lower=0>[N] y;
}
parameters {
  real<lower=0> theta;
}
model {
  theta ~ gamma(prior_shape, prior_rate);
  y ~ inv_gamma(known_shape, theta);
}
