data {
  int<lower=0> N, K;
  vector[K] prior_log_weights, prior_mean;
  vector<lower=0>[K] prior_kappa, prior_shape, prior_scale;
  vector[N] y;
}
parameters {
  real<lower=0> sigma2;
  real mu;
}
model {
  vector[K] terms = prior_log_weights;
  for (k in 1:K) {
    terms[k] += inv_gamma_lpdf(sigma2 | prior_shape[k], prior_scale[k])
                + normal_lpdf(mu | prior_mean[k], sqrt(sigma2 / prior_kappa[k]));
  }
  target += log_sum_exp(terms);
  y ~ normal(mu, sqrt(sigma2));
}
