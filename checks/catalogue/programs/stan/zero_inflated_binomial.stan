data {
  real<lower=0> prior_alpha, prior_beta, prior_psi_alpha, prior_psi_beta;
  int<lower=0> N;
  array[N] int<lower=0> successes, trials;
}
parameters {
  real<lower=0, upper=1> p, psi;
}
model {
  p ~ beta(prior_alpha, prior_beta);
  psi ~ beta(prior_psi_alpha, prior_psi_beta);
  for (i in 1:N) {
    real occupied = log(psi) + binomial_lpmf(successes[i] | trials[i], p);
    target += successes[i] > 0 ? occupied : log_sum_exp(occupied, log1m(psi));
  }
}
