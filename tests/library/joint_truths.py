"""The distributions of vectors and matrices, by scipy or from their definitions."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats
from scipy.sparse.csgraph import connected_components


class Joint(NamedTuple):
    log_density: Callable  # of one value
    sample: Callable  # (count, rng); for an improper distribution, any valid values


def of(frozen):
    density = getattr(frozen, "logpdf", None) or frozen.logpmf
    return Joint(density, lambda count, rng: frozen.rvs(count, random_state=rng))


def normal(mean, covariance):
    return of(stats.multivariate_normal(mean, covariance))


def dirichlet(alpha):
    inner = stats.dirichlet(alpha[alpha > 0])
    spread = np.eye(len(alpha))[alpha > 0]
    return Joint(
        lambda x: inner.logpdf(x[alpha > 0]), lambda count, rng: inner.rvs(count, rng) @ spread
    )


def subset(p, k):
    values = np.array([np.isin(range(len(p)), c) for c in combinations(range(len(p)), int(k))])
    weights = np.prod(p**values, 1)
    return Joint(
        lambda x: np.log(np.prod(p**x) / weights.sum()),
        lambda count, rng: rng.choice(values * 1.0, count, p=weights / weights.sum()),
    )


def scaled_wishart(s, df):
    """A Wishart matrix whose scales are gamma. They integrate out one at a time."""
    unit = stats.wishart(df + len(s) - 1, np.eye(len(s)))

    def log_density(x):
        u = np.arange(-60, 15, 0.05)[:, None]
        r = 2 * df * np.exp(u)
        terms = stats.gamma.logpdf(np.exp(u), 0.5, scale=s * s) + u + np.log(0.05)
        terms = terms + 0.5 * unit.df * np.log(r) - 0.5 * (r - 1) * np.diag(x)
        return unit.logpdf(x) + special.logsumexp(terms, 0).sum()

    def sample(count, rng):
        scales = (2 * df * rng.gamma(0.5, s * s, (count, len(s)))) ** -0.5
        return unit.rvs(count, rng) * scales[:, None] * scales[..., None]

    return Joint(log_density, sample)


def random_walk(tau, t):
    def sample(count, rng):
        walks = rng.normal(0, tau**-0.5, (count, len(t))).cumsum(1)
        return walks - walks.mean(1, keepdims=True)

    return Joint(lambda x: stats.norm.logpdf(np.diff(x), 0, tau**-0.5).sum(), sample)


def square(adj, weights, num):
    matrix = np.zeros((len(num), len(num)))
    matrix[np.repeat(range(len(num)), num.astype(int)), adj.astype(int) - 1] = weights
    return matrix


def intrinsic(log_density):
    def truth(adj, weights, num, tau):
        w = square(adj, weights, num)
        rank = len(num) - connected_components(w)[0]
        return Joint(
            lambda x: log_density(x[..., None] - x[..., None, :], w / 2, rank, tau),
            lambda count, rng: rng.normal(size=(count, *tau.shape[:1], len(num))) * (num > 0),
        )

    return truth


@intrinsic
def multivariate_car(gaps, w, rank, omega):
    form = np.einsum("aij,ab,bij,ij", gaps, omega, gaps, w)
    return rank / 2 * np.log(np.linalg.det(omega)) - form / 2


def proper_car(mu, c, adj, num, m, tau, gamma):
    precision = tau * (np.eye(len(m)) - gamma * square(adj, c, num)) / m[:, None]
    return normal(mu, np.linalg.inv(precision))


@np.vectorize
def _disc(d, alpha):
    """The overlap of two discs as the integral of its width."""
    return 4 / np.pi * integrate.quad(lambda u: np.sqrt(1 - u * u), min(d / alpha, 1), 1)[0]


def _matern(d, phi, n):
    z, n = phi * np.maximum(d, 1e-30), np.floor(n)
    return 2 * (z / 2) ** n * special.kv(n, z) / special.gamma(n)


CORRELATIONS = {
    "spatial.exp": lambda d, phi, kappa: np.exp(-((phi * d) ** kappa)),
    "spatial.disc": _disc,
    "spatial.matern": _matern,
}


def _covariance(name, x, y, tau, *shape):
    return CORRELATIONS[name](np.hypot(x - x[:, None], y - y[:, None]), *shape) / tau


def field(name):
    return lambda mu, *rest: normal(mu, _covariance(name, *rest))


def prediction(name):
    def truth(mu_new, x_new, y_new, s, mu, x, y, *rest):
        n = len(s)
        precision = np.linalg.inv(_covariance(name, np.r_[x, x_new], np.r_[y, y_new], *rest))
        covariance = np.linalg.inv(precision[n:, n:])
        return normal(mu_new - covariance @ precision[n:, :n] @ (s - mu), covariance)

    return truth


JOINT = {
    "dmnorm 2": lambda mu, t: normal(mu, np.linalg.inv(t)),
    "dmnorm.vcov 2": normal,
    "dmt 3": lambda mu, t, k: of(stats.multivariate_t(mu, np.linalg.inv(t), float(k))),
    "dwish 2": lambda r, k: of(stats.wishart(float(k), np.linalg.inv(r))),
    "ddirch 1": dirichlet,
    "dmulti 2": lambda p, n: of(stats.multinomial(int(n), p / p.sum())),
    "dsample 2": subset,
    "dscaled.wishart 2": scaled_wishart,
    "drw1 2": random_walk,
    "car.normal 4": intrinsic(
        lambda gaps, w, rank, tau: rank / 2 * np.log(tau) - tau / 2 * (w * gaps**2).sum()
    ),
    "car.l1 4": intrinsic(
        lambda gaps, w, rank, tau: rank * np.log(tau) - tau * (w * abs(gaps)).sum()
    ),
    "mv.car 4": multivariate_car,
    "mv.car.uncon 4": multivariate_car,
    "car.proper 7": proper_car,
}
for name, count in (("spatial.exp", 6), ("spatial.disc", 5), ("spatial.matern", 6)):
    JOINT[f"{name} {count}"] = field(name)
    JOINT[f"spatial.pred/{name} {count + 4}"] = prediction(name)
    JOINT[f"spatial.unipred/{name} {count + 4}"] = prediction(name)
