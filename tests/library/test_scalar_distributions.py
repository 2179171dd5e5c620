"""Every scalar distribution, as native code and as numpy, against an independent truth."""

import numpy as np
import pytest
from library.compiled import (
    Compiled,
    assert_close,
    assert_shares,
    by_numpy,
    in_rows,
)
from library.scalar_checks import (
    CHECKS,
    Case,
    cases,
    check_density,
    check_generator,
    check_mass,
    check_quantile,
    check_tails,
    named,
)
from library.truths import SCALAR

from bugs_cli.jit import ops
from bugs_cli.library import bounds
from bugs_cli.library.distributions.continuous import Gamma

each_distribution = pytest.mark.parametrize("key", SCALAR)


@each_distribution
@pytest.mark.parametrize("check", CHECKS)
def test_against_truth(key, check):
    assert cases(key)
    for case in cases(key):
        check(case)


@each_distribution
def test_support_and_start(key):
    for case in cases(key):
        params = in_rows(1, case.params)
        low, high = np.hstack(by_numpy(case.dist.support, params))
        assert (low, high) == pytest.approx((case.truth.low, case.truth.high))
        centre, spread = by_numpy(case.dist.typical, params)
        assert np.isfinite(case.truth.log_density(centre)).all()
        assert np.isfinite(spread).all() and (case.dist.discrete or np.all(spread > 0))


@each_distribution
def test_truncated_draws(key):
    case = cases(key)[0]
    count, (lower, middle, upper) = 1000, case.x[[2, 4, 6]]

    def draw(rng, *args):
        return bounds.draw_between(case.dist, rng, *args)

    draws = case.compiled(draw, *in_rows(count, [lower, upper]), random=True)()
    assert ((lower <= draws) & (draws <= upper)).all()
    share = case.truth.log_mass(lower, middle) - case.truth.log_mass(lower, upper)
    assert_shares(draws <= middle, np.exp(share))


@each_distribution
def test_far_tails(key):
    """Out to where 1 - cdf has no digits left, on each side that has room for such a point."""
    for case in cases(key):
        far, near = np.array([-25.0, -60.0]), np.log1p(-np.exp([-25.0, -60.0]))
        x = case.quantiles(np.r_[far, near], np.r_[near, far])
        side = np.array([0, 0, 1, 1])
        ends = np.array([case.truth.low, case.truth.high])[side]
        room = np.isinf(ends) | (abs(x - ends) > 1e-6 * abs(ends))
        assert np.isfinite(x).all()
        if not room.any():
            continue
        x, side = x[room], side[room]
        expected = np.array([case.truth.log_tails(at)[k] for at, k in zip(x, side, strict=True)])

        def both(x, *params, dist=case.dist):
            return ops.stack(bounds.log_tails(dist, x, *params))

        assert_close(case.compiled(both, x)()[np.arange(len(x)), side], expected, rtol=1e-6)
        if not case.dist.discrete:
            assert_close(expected, np.r_[far, far][room], rtol=1e-6)


@each_distribution
def test_parameters_that_are_data(key):
    """Constants fold, and so give other code than unknown parameters do."""
    case = cases(key)[-1]
    data = range(1, len(case.params) + 1)
    found = case.compiled(case.dist.log_density, case.x, data=data)()
    assert_close(found, case.truth.log_density(case.x))


@pytest.mark.parametrize("key", ["dgamma 2", "dbin 2", "dweib 2", "dt 3", "dbetabin 3", "dcat 1"])
def test_each_row_has_its_own_parameters(key):
    chosen = [c for c in cases(key) if np.shape(c.params[0]) == np.shape(cases(key)[0].params[0])]
    params = [np.repeat(column, 8, 0) for column in zip(*(c.params for c in chosen), strict=True)]
    x = np.concatenate([case.x for case in chosen])
    expected = np.concatenate([case.truth.log_density(case.x) for case in chosen])
    assert_close(Compiled(named(key).log_density, [x, *params])(), expected)


class WrongConstant(Gamma):
    def log_density(self, x, r, rate):
        return super().log_density(x, r, rate) + 1e-6


class WrongSlope(Gamma):
    def log_density(self, x, r, rate):
        unseen = ops.rint(rate * 2.0**45) / 2.0**45  # the same number, without a derivative
        return super().log_density(x, r, unseen)


class WrongTail(Gamma):
    def log_sf(self, x, r, rate):
        return super().log_sf(x, r, 1.001 * rate)


class WrongQuantile(Gamma):
    def quantile(self, *args):
        return 1.001 * super().quantile(*args)


class WrongDraws(Gamma):
    def draw(self, rng, r, rate):
        return super().draw(rng, r + 0.15, rate)


@pytest.mark.parametrize(
    ("planted", "check"),
    [
        (WrongConstant, check_density),
        (WrongSlope, check_density),
        (WrongTail, check_tails),
        (WrongTail, check_mass),
        (WrongQuantile, check_quantile),
        (WrongDraws, check_generator),
    ],
)
def test_planted_error_is_caught(planted, check):
    params, truth = (3.0, 2.0), SCALAR["dgamma 2"](3.0, 2.0)
    check(Case(Gamma(), params, truth))
    faulty = Case(planted(), params, truth)
    with pytest.raises(AssertionError):
        check(faulty)
