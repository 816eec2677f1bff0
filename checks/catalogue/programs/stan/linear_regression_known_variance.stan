data {
  int<lower=0> N, K;
  vector[K] prior_mean;
  cov_matrix[K] prior_cov;
  matrix[N, K] X;
  vector[N] y;
  vector<lower=0>[N] sigma;
}
parameters {
  vector[K] beta;
}
model {
  beta ~ multi_normal(prior_mean, prior_cov);
  y ~ normal(X * beta, sigma);
}
