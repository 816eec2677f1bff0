data {
  int<lower=2> K;
  real<lower=0> sd;
}
parameters {
  sum_to_zero_vector[K] x;
}
model {
  x ~ normal(0, sd);
}
