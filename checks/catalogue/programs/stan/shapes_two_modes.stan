data {
  vector[2] weights, means, sds;
}
parameters {
  real x;
}
model {
  target += log_mix(weights[1], normal_lpdf(x | means[1], sds[1]),
                    normal_lpdf(x | means[2], sds[2]));
}
