// A non-centred intrinsic autoregression, by its pairwise differences.
data {
  int N;
  int edges;
  array[edges] int from;
  array[edges] int to;
  array[N] int y;
  vector[N] expected;
}
parameters {
  real a;
  real<lower=0, upper=5> sigma;
  sum_to_zero_vector[N] z;
}
model {
  a ~ normal(0, 10);
  target += -0.5 * dot_self(z[from] - z[to]);
  y ~ poisson_log(log(expected) + a + sigma * z);
}
