data {
  real<lower=0> prior_alpha, prior_beta;
  real<lower=0, upper=1> prior_psi;
  int<lower=0> N;
  array[N] int<lower=0> successes, trials;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  p ~ beta(prior_alpha, prior_beta);
  for (i in 1:N) {
    real occupied = log(prior_psi) + binomial_lpmf(successes[i] | trials[i], p);
    target += successes[i] > 0 ? occupied : log_sum_exp(occupied, log1m(prior_psi));
  }
}
