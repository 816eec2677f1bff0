data {
  real bend;
}
parameters {
  real a, b;
}
model {
  a ~ std_normal();
  b ~ normal(bend * a ^ 2, 1);
}
