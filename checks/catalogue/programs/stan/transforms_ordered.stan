data {
  int<lower=1> K;
}
parameters {
  ordered[K] x;
}
model {
  x ~ std_normal();
}
