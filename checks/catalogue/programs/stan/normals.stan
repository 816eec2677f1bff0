data {
  int<lower=1> K;
  vector[K] m, y;
  cov_matrix[K] S;
}
transformed data {
  matrix[K, K] factor = cholesky_decompose(S);
}
parameters {
  vector[K] x;
}
model {
  x ~ multi_normal_cholesky(m, factor);
  y ~ multi_normal_cholesky(x, factor);
}
