"""Small hierarchical models with proper priors, made up from a seed, and data for them."""

import numpy as np
from sampling.chains import engine_for, sample

SPREADS = (
    "{t} ~ dgamma(3, 2)",
    "s{t} ~ dunif(0.2, 2)  {t} <- pow(s{t}, -2)",
    "s{t} ~ dnorm(0, 1)T(0, )  {t} <- 1 / (s{t} * s{t} + 0.01)",
    "s{t} ~ dnorm(0, 2)  {t} <- exp(s{t})",
    "{t} <- 1.5",
)
LOCATIONS = ("dnorm(0, 1)", "dnorm(0.5, 2)", "dnorm(0, 1)", "dunif(-2, 2)", "dt(0, 2, 5)")
# Each is what it adds to the linear predictor of row i, and its statements.
PARTS = (
    ("b * x[i]", "b ~ {location}"),
    ("inprod(c[], X[i, ])", "for (k in 1:3) {{ c[k] ~ dnorm(0, {t}) }}  {spread}"),
    ("u[g[i]]", "for (j in 1:G) {{ u[j] ~ dnorm(0, {t}) }}  {spread}"),
    ("v[h[i]]", "for (j in 1:3) {{ v[j] ~ dnorm(mv, {t}) }}  mv ~ {location}  {spread}"),
    ("e[i]", "for (i in 1:N) {{ e[i] ~ dnorm(0, 2 * {t}) }}  {spread}"),
    (
        "n[g[i]]",
        """for (j in 1:G) {{ n[j] ~ dnorm(top[h[j]], {t}) }}  {spread}
           for (k in 1:3) {{ top[k] ~ dnorm(0, tn) }}  tn ~ dgamma(4, 2)""",
    ),
    (
        "r[g[i]]",
        "r[1] ~ dnorm(0, 1)  for (j in 2:G) {{ r[j] ~ dnorm(r[j - 1], 2 * {t}) }}  {spread}",
    ),
    (
        "m[h[i], 1] + m[h[i], 2] * x[i]",
        """for (j in 1:3) {{ m[j, 1:2] ~ dmnorm(mm[], T[, ]) }}  T[1:2, 1:2] ~ dwish(R[, ], 5)
           for (k in 1:2) {{ mm[k] ~ dnorm(0, 2) }}""",
    ),
    (
        "d[z[i]]",
        """for (i in 1:N) {{ z[i] ~ dcat(q[]) }}  q[1:2] ~ ddirch(two[])
           for (k in 1:2) {{ d[k] ~ dnorm(k - 1.5, 4) }}""",
    ),
    (
        "on[g[i]] * o",
        "for (j in 1:G) {{ on[j] ~ dbern(po) }}  po ~ dbeta(2, 2)  o ~ {location}",
    ),
    ("used * s * x[i]", "used ~ dbern(0.5)  s ~ dnorm(0, {t})  {spread}"),
    (
        "k[i] * 0.5",
        "for (i in 1:N) {{ k[i] ~ dnorm(x[i], {t})  yk[i] ~ dnorm(k[i], 1) }}  {spread}",
    ),
    ("f[g[i]]", "for (j in 1:G) {{ f[j] ~ dt(0, {t}, 4) }}  {spread}"),
    (
        "w[g[i]]",
        """w[1] ~ dnorm(0, 1)  rho ~ dunif(-0.8, 0.8)  {spread}
           for (j in 2:G) {{ w[j] ~ dnorm(rho * w[j - 1], {t}) }}""",
    ),
    ("l[h[i]] * ll", "for (j in 1:3) {{ l[j] ~ dnorm(0, 2) }}  ll ~ dgamma(4, 4)"),
    ("car[g[i]]", "car[1:G] ~ drw1({t}, times[])  {spread}"),
)
LIKELIHOODS = (
    ("y[i] ~ dnorm(eta[i], {t})", "{spread}"),
    ("y[i] ~ dnorm(eta[i], {t})", "{spread}"),
    ("y[i] ~ dnorm(eta[i], {t} * h[i])", "{spread}"),
    ("y[i] ~ dnorm(eta[i], ty[h[i]])", "for (j in 1:3) {{ ty[j] ~ dgamma(3, 3) }}"),
    ("y[i] ~ dnorm(eta[i], {t} * mix[i])  mix[i] ~ dgamma(3, 3)", "{spread}"),
    ("y[i] ~ dnorm(eta[i], {t})T(-2, )", "{spread}"),
    ("y[i] ~ dt(eta[i], {t}, 4)", "{spread}"),
    ("y[i] ~ dlnorm(eta[i], {t})", "{spread}"),
    ("y[i] ~ dbin(ilogit(eta[i]), 3)", ""),
    ("y[i] ~ dbern(phi(eta[i] / 2))", ""),
    ("y[i] ~ dpois(exp(eta[i] / 2))", ""),
    ("y[i] ~ dpois(rate[i] * exp(eta[i] / 3))  rate[i] ~ dgamma(3, 3)", ""),
    ("y[i] ~ dbin(0.7 * there[i], 2)  there[i] ~ dbern(ilogit(eta[i]))", ""),
    ("y[i] ~ dweib(shape, exp(eta[i] / 2))", "shape ~ dgamma(9, 6)"),
)


def random_model(seed):
    """The statements and the data, in which one response may be missing."""
    rng = np.random.default_rng(seed)
    rows, groups = int(rng.choice([6, 12, 20])), int(rng.integers(3, 6))

    # Every other model is normal given its precisions and classes, as block updates need.
    normal = seed % 2
    locations, parts = (LOCATIONS[:3], PARTS[:-4]) if normal else (LOCATIONS, PARTS)

    def one_of(options):
        return options[rng.integers(len(options))]

    def filled(texts, precision):
        spread = one_of(SPREADS).format(t=precision)
        return [t.format(t=precision, spread=spread, location=one_of(locations)) for t in texts]

    chosen = rng.choice(len(parts), rng.integers(1, 4), replace=False)
    addends, priors = zip(*(filled(parts[k], f"t{k}") for k in chosen), strict=True)
    response, prior = filled(one_of(LIKELIHOODS[:5] if normal else LIKELIHOODS), "tau")
    loop = f"for (i in 1:N) {{ eta[i] <- a + {' + '.join(addends)}  {response} }}"
    body = "\n".join([loop, f"a ~ {one_of(locations)}", prior, *priors])
    data = {
        **{"N": rows, "G": groups, "R": 2 * np.eye(2), "two": [2, 2], "times": np.arange(groups)},
        **{"x": rng.normal(size=rows), "X": rng.normal(size=(rows, 3)) / 2},
        **{"g": rng.permutation(rows) % groups + 1, "h": rng.permutation(rows) % 3 + 1},
    }
    forward = engine_for(body, **data)
    for name in [name for name in forward.graph.unobserved() if name[0] == "y"]:
        data[name] = sample(forward, [name], 1, seed, burnin=0)[0]
    if rng.random() < 0.3:
        data["y"][rng.integers(rows)] = np.nan
    return body, data
