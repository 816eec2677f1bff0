data {
  real<lower=0> prior_shape, prior_scale;
  int<lower=0> N;
  vector<lower=0>[N] y;
}
parameters {
  real<lower=fmax(prior_scale, max(y))> upper_;
}
model {
  upper_ ~ pareto(prior_scale, prior_shape);
  y ~ uniform(0, upper_);
}
