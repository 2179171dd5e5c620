"""Checks of a scalar distribution, as native code and as numpy, against its truth."""

from functools import cache, partial

import numpy as np
from library.compiled import (
    Compiled,
    assert_close,
    assert_gradient,
    assert_shares,
    by_numpy,
    in_rows,
)
from library.truths import SCALAR

from bugs_cli.jit import ops
from bugs_cli.library import bounds
from bugs_cli.library.standard import STANDARD

CHANCES = np.array([0.004, 0.03, 0.21, 0.45, 0.62, 0.83, 0.97, 0.996])
DRAWS = 10_000


def named(key):
    name, count, dialect = [*key.split(), "jags"][:3]
    return STANDARD.find_distribution(name, int(count), dialect)


class Case:
    """A distribution at some parameters, with points that span it and the true tails there."""

    def __init__(self, dist, params, truth):
        self.dist, self.params, self.truth = dist, params, truth
        self.x = self.quantiles(np.log(CHANCES), np.log1p(-CHANCES))
        self.tails = np.array([truth.log_tails(x) for x in self.x])
        self.smooth = [k for k, param in enumerate(dist.params) if not param.domain.whole]

    def quantiles(self, log_p, log_q):
        return by_numpy(self.dist.quantile, [log_p, log_q, *in_rows(len(log_p), self.params)])

    def compiled(self, function, *first, **options):
        return Compiled(function, [*first, *in_rows(len(first[0]), self.params)], **options)

    def assert_values(self, function, first, expected, slopes=False, **tolerances):
        compiled = self.compiled(function, *first, slopes=slopes)
        assert_close(compiled(), expected, **tolerances)
        assert_close(by_numpy(function, compiled.args), expected, **tolerances)
        if slopes:
            own = [] if self.dist.discrete else range(len(first))
            assert_gradient(compiled, [*own, *(len(first) + k for k in self.smooth)])


@cache
def cases(key):
    dist = named(key)
    return [Case(dist, params, SCALAR[key](*params)) for params in dist.examples]


def check_density(case):
    case.assert_values(case.dist.log_density, [case.x], case.truth.log_density(case.x), True)


def check_tails(case):
    def both(x, *params):
        return ops.stack(bounds.log_tails(case.dist, x, *params))

    case.assert_values(both, [case.x], case.tails, rtol=1e-7, atol=1e-9)


def check_quantile(case):
    if case.dist.discrete:
        before = np.array([case.truth.log_tails(x - 1)[0] for x in case.x])
        assert (before < np.log(CHANCES)).all()
        assert (np.log(CHANCES) <= case.tails[:, 0] + 1e-9).all()
    else:
        assert_close(np.exp(case.tails[:, 0]), CHANCES, rtol=1e-7)
    chances = [np.log(CHANCES), np.log1p(-CHANCES)]
    assert_close(case.compiled(case.dist.quantile, *chances)(), case.x, rtol=1e-8)


def check_generator(case):
    params = in_rows(DRAWS, case.params)
    native = Compiled(case.dist.draw, params, random=True)()
    few = in_rows(DRAWS // 100, case.params)
    plain = by_numpy(partial(case.dist.draw, ops.Draws(np.random.default_rng(1))), few)
    for draws in (native, plain):
        assert ((case.truth.low <= draws) & (draws <= case.truth.high)).all()
        assert not case.dist.discrete or (draws % 1 == 0).all()
        assert_shares(draws[:, None] <= case.x, np.exp(case.tails[:, 0]))


def check_mass(case):
    lower, upper = case.x[[0, 0, 2, 5, 6]], case.x[[1, 7, 5, 7, 7]]
    expected = np.array([*map(case.truth.log_mass, lower, upper)])
    mass = partial(bounds.log_mass, case.dist)
    case.assert_values(mass, [lower, upper], expected, True, rtol=1e-6, atol=1e-7)


CHECKS = [check_density, check_tails, check_quantile, check_generator, check_mass]
