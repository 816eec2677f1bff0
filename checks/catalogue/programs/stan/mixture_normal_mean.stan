data {
  int<lower=0> N, K;
  vector[K] prior_log_weights, prior_mean;
  vector<lower=0>[K] prior_sd;
  vector[N] y;
  vector<lower=0>[N] sigma;
}
parameters {
  real mu;
}
model {
  vector[K] terms = prior_log_weights;
  for (k in 1:K) {
    terms[k] += normal_lpdf(mu | prior_mean[k], prior_sd[k]);
  }
  target += log_sum_exp(terms);
  y ~ normal(mu, sigma);
}
