data {
  real prior_log_product, prior_log_complement, prior_count;
  int<lower=0> N;
  vector<lower=0, upper=1>[N] y;
}
parameters {
  real<lower=0> alpha, beta;
}
model {
  target += alpha * prior_log_product + beta * prior_log_complement
            - prior_count * lbeta(alpha, beta);
  y ~ beta(alpha, beta);
}
