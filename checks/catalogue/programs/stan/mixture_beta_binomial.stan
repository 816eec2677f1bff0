data {
  int<lower=0> N, K;
  vector[K] prior_log_weights;
  vector<lower=0>[K] prior_alpha, prior_beta;
  array[N] int<lower=0> successes, trials;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  vector[K] terms = prior_log_weights;
  for (k in 1:K) {
    terms[k] += beta_lpdf(p | prior_alpha[k], prior_beta[k]);
  }
  target += log_sum_exp(terms);
  successes ~ binomial(trials, p);
}
