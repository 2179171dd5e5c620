functions {
  vector change(real t, vector x, real contact, real recovery) {
    real infection = contact * x[1] * x[2];
    return [-infection, infection - recovery * x[2]]';
  }
}
data {
  int N;
  array[N] real day;
  array[N] int y;
}
parameters {
  real<lower=0> contact;
  real<lower=0> recovery;
  real<lower=0> people;
}
model {
  array[N] vector[2] x = ode_rk45_tol(change, [0.99, 0.01]', 0, day, 1e-6, 1e-6, 100000,
                                      contact, recovery);
  contact ~ lognormal(-0.5, 0.5);
  recovery ~ lognormal(-1.5, 0.5);
  people ~ lognormal(6, 1);
  y ~ poisson(people * to_vector(x[ : , 2]));
}
