data {
  real prior_spread, prior_count, mean;
  int<lower=0> N;
  vector[N] angles;
}
parameters {
  real<lower=0> kappa;
}
model {
  target += kappa * (prior_count - prior_spread)
            - prior_count * log_modified_bessel_first_kind(0, kappa);
  angles ~ von_mises(mean, kappa);
}
