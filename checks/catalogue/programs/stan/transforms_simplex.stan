data {
  vector<lower=0>[4] alpha;
  array[4] int<lower=0> y;
}
parameters {
  simplex[4] p;
}
model {
  p ~ dirichlet(alpha);
  y ~ multinomial(p);
}
