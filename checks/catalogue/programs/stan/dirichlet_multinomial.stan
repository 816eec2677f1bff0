data {
  int<lower=0> N, K;
  vector<lower=0>[K] prior_alpha;
  array[N, K] int<lower=0> counts;
}
parameters {
  simplex[K] p;
}
model {
  p ~ dirichlet(prior_alpha);
  for (i in 1:N) {
    counts[i] ~ multinomial(p);
  }
}
