data {
  real prior_log_product, prior_total, prior_count, prior_total_count;
  int<lower=0> N;
  vector<lower=0>[N] y;
}
parameters {
  real<lower=0> shape, rate;
}
model {
  target += shape * (prior_total_count * log(rate) + prior_log_product)
            - rate * prior_total - prior_count * lgamma(shape);
  y ~ gamma(shape, rate);
}
