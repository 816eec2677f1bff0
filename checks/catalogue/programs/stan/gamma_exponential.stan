data {
  real<lower=0> prior_shape, prior_rate;
  int<lower=0> N;
  vector<lower=0>[N] times;
  array[N] int<lower=0, upper=1> censored;
}
parameters {
  real<lower=0> lam;
}
model {
  lam ~ gamma(prior_shape, prior_rate);
  for (i in 1:N) {
    if (censored[i]) {
      target += exponential_lccdf(times[i] | lam);
    } else {
      times[i] ~ exponential(lam);
    }
  }
}
