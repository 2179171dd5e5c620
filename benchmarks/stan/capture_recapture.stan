// The states are summed out through the chance of never being seen again.
data {
  int N;
  int T;
  vector[N] weight;
  array[N] int first;
  array[N, T] int y;
}
transformed data {
  array[N] int last;
  array[N] int months;
  array[N] int catches;
  for (i in 1 : N) {
    for (t in 1 : T) {
      if (y[i, t]) last[i] = t;
    }
    months[i] = last[i] - first[i];
    catches[i] = sum(y[i]) - 1;
  }
}
parameters {
  vector[4] b;
}
model {
  vector[N] stay = inv_logit(b[1] + b[2] * weight);
  vector[N] trap = b[3] + b[4] * weight;
  vector[N] missed = stay .* inv_logit(-trap);
  vector[N] all_missed = missed .^ (T - to_vector(last));
  b ~ normal(0, 2);
  catches ~ binomial_logit(months, trap);
  target += dot_product(to_vector(months), log(stay));
  target += sum(log((1 - stay) .* (1 - all_missed) ./ (1 - missed) + all_missed));
}
