data {
  real<lower=0> prior_shape, prior_scale, known_shape;
  int<lower=0> N;
  vector<lower=0>[N] times;
  array[N] int<lower=0, upper=1> censored;
}
parameters {
  real<lower=0> theta;
}
model {
  real scale = theta ^ (1 / known_shape);
  theta ~ inv_gamma(prior_shape, prior_scale);
  for (i in 1:N) {
    if (censored[i]) {
      target += weibull_lccdf(times[i] | known_shape, scale);
    } else {
      times[i] ~ weibull(known_shape, scale);
    }
  }
}
