data {
  real prior_p, prior_a, prior_b, loc, skew;
  int<lower=0> N;
  vector[N] y;
}
parameters {
  real<lower=0> v;
}
model {
  // The generalised inverse Gaussian prior, up to a constant.
  target += (prior_p - 1) * log(v) - (prior_a * v + prior_b / v) / 2;
  y ~ normal(loc + skew * v, sqrt(v));
}
