data {
  real prior_log_product, prior_count;
  real<lower=0> rate;
  int<lower=0> N;
  vector<lower=0>[N] y;
}
parameters {
  real<lower=0> shape;
}
model {
  target += shape * prior_log_product - prior_count * lgamma(shape);
  y ~ gamma(shape, rate);
}
