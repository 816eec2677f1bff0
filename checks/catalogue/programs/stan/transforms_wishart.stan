data {
  real<lower=3> df;
  cov_matrix[4] V;
}
parameters {
  cov_matrix[4] W;
}
model {
  W ~ wishart(df, V);
}
