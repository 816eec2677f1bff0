data {
  real<lower=0> shape, rate;
  int<lower=0> y;
}
parameters {
  real<lower=0> lam;
}
model {
  lam ~ gamma(shape, rate);
  y ~ poisson(lam);
}
