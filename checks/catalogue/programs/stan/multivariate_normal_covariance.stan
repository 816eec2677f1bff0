data {
  int<lower=0> N, K;
  real<lower=0> prior_df;
  cov_matrix[K] prior_scale;
  array[N] vector[K] y, mu;
}
parameters {
  cov_matrix[K] cov;
}
model {
  cov ~ inv_wishart(prior_df, prior_scale);
  y ~ multi_normal(mu, cov);
}
