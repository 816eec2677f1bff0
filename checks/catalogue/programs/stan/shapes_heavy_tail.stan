data {
  real<lower=0> df;
}
parameters {
  vector[2] x;
}
model {
  x ~ student_t(df, 0, 1);
}
