data {
  real prior_mean;
  real<lower=0> prior_kappa, concentration;
  int<lower=0> N;
  vector[N] angles;
}
transformed data {
  // The circle is cut opposite this direction, so that the cut splits no mode.
  real centre = atan2(prior_kappa * sin(prior_mean) + concentration * sum(sin(angles)),
                      prior_kappa * cos(prior_mean) + concentration * sum(cos(angles)));
}
parameters {
  real<lower=centre - pi(), upper=centre + pi()> direction;
}
model {
  direction ~ von_mises(prior_mean, prior_kappa);
  angles ~ von_mises(direction, concentration);
}
generated quantities {
  real mu = atan2(sin(direction), cos(direction));
}
