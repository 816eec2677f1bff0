data {
  int<lower=2> K;
  real<lower=0> eta, shape, rate;
}
parameters {
  cholesky_factor_cov[K] factor;
}
model {
  vector[K] s = sqrt(rows_dot_self(factor));
  matrix[K, K] correlation_factor = diag_pre_multiply(inv(s), factor);
  s ~ gamma(shape, rate);
  correlation_factor ~ lkj_corr_cholesky(eta);
  // The Jacobian: row i of the factor is a length and a direction in i dimensions.
  for (i in 1:K) {
    target += log(correlation_factor[i, i]) - (i - 1) * log(s[i]);
  }
}
generated quantities {
  // The lower triangle, row by row.
  vector[choose(K + 1, 2)] L;
  for (i in 1:K) {
    L[choose(i, 2) + 1 : choose(i + 1, 2)] = factor[i, 1:i]';
  }
}
