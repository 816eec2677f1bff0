data {
  int<lower=2> K;
  real<lower=0> eta;
}
parameters {
  cholesky_factor_corr[K] L;
}
model {
  L ~ lkj_corr_cholesky(eta);
}
