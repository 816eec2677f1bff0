data {
  int<lower=0> N, K;
  vector<lower=0>[K] prior_alpha;
  array[N] int<lower=0, upper=K - 1> outcomes;
}
parameters {
  simplex[K] p;
}
model {
  p ~ dirichlet(prior_alpha);
  for (i in 1:N) {
    outcomes[i] + 1 ~ categorical(p);
  }
}
