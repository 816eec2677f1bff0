data {
  int<lower=0> N, K;
  vector[K] prior_mean;
  cov_matrix[K] prior_cov;
  // The prior is skewed in one direction, so its CDF is that of one normal.
  matrix[1, K] prior_skew;
  vector[1] prior_offset;
  cov_matrix[1] prior_noise;
  matrix[N, K] X;
  vector<lower=0, upper=1>[N] y;
}
parameters {
  vector[K] beta;
}
model {
  beta ~ multi_normal(prior_mean, prior_cov);
  target += normal_lcdf(prior_offset + prior_skew * beta | 0, sqrt(prior_noise[1, 1]));
  // y ~ bernoulli(Phi(X * beta)), in a form that does not round to 0 or 1 in the tails.
  target += std_normal_lcdf((2 * y - 1) .* (X * beta));
}
