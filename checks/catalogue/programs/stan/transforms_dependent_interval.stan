data {
  real<lower=0> shape;
}
parameters {
  real<lower=0> a;
  real<lower=0, upper=a> b;
}
model {
  a ~ gamma(shape, 1);
  b ~ uniform(0, a);
}
