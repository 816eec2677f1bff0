data {
  int<lower=0, upper=1> prior_proper;
  real prior_shape, prior_scale, mu;
  int<lower=0> N;
  vector[N] y;
}
parameters {
  real<lower=0> sigma2;
}
model {
  if (prior_proper) {
    sigma2 ~ inv_gamma(prior_shape, prior_scale);
  } else {
    target += -log(sigma2);
  }
  y ~ normal(mu, sqrt(sigma2));
}
