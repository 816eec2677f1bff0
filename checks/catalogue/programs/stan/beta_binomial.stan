data {
  real<lower=0> prior_alpha, prior_beta;
  int<lower=0> N;
  array[N] int<lower=0> successes, trials;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  p ~ beta(prior_alpha, prior_beta);
  successes ~ binomial(trials, p);
}
