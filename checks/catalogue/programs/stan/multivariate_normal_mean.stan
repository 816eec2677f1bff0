data {
  int<lower=0> N, K;
  vector[K] prior_mean;
  cov_matrix[K] prior_cov;
  array[N] vector[K] y;
  array[N] cov_matrix[K] noise_cov;
}
transformed data {
  matrix[K, K] prior_factor = cholesky_decompose(prior_cov);
  array[N] matrix[K, K] noise_factor;
  for (i in 1:N) {
    noise_factor[i] = cholesky_decompose(noise_cov[i]);
  }
}
parameters {
  vector[K] mu;
}
model {
  mu ~ multi_normal_cholesky(prior_mean, prior_factor);
  for (i in 1:N) {
    y[i] ~ multi_normal_cholesky(mu, noise_factor[i]);
  }
}
