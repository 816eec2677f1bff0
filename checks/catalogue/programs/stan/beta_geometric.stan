data {
  real<lower=0> prior_alpha, prior_beta;
  int<lower=0> N;
  array[N] int<lower=0> failures;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  p ~ beta(prior_alpha, prior_beta);
  // Stan's negative binomial takes the odds of a success.
  failures ~ neg_binomial(1, p / (1 - p));
}
