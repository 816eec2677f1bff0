data {
  int<lower=0> N, K;
  int<lower=0, upper=1> prior_proper;
  real prior_shape, prior_scale;
  vector[K] prior_mean;
  matrix[K, K] prior_cov;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  real<lower=0> sigma2;
  vector[K] beta;
}
model {
  if (prior_proper) {
    sigma2 ~ inv_gamma(prior_shape, prior_scale);
    beta ~ multi_normal_cholesky(prior_mean, sqrt(sigma2) * cholesky_decompose(prior_cov));
  } else {
    target += -log(sigma2);
  }
  y ~ normal(X * beta, sqrt(sigma2));
}
