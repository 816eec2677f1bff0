data {
  int<lower=0> N, K;
  real<lower=0> prior_kappa, prior_df;
  vector[K] prior_mean;
  cov_matrix[K] prior_scale;
  array[N] vector[K] y;
}
parameters {
  cov_matrix[K] cov;
  vector[K] mu;
}
model {
  cov ~ inv_wishart(prior_df, prior_scale);
  mu ~ multi_normal(prior_mean, cov / prior_kappa);
  y ~ multi_normal(mu, cov);
}
