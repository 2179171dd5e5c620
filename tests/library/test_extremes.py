"""Densities and tails at the limits of parameters and values, and where floats underflow."""

import numpy as np
import pytest
from library.compiled import Compiled, assert_close, assert_gradient, assert_mean, by_numpy, in_rows
from library.scalar_checks import cases, named
from library.truths import SCALAR
from numpy import inf, log
from scipy import special

from bugs_cli.library import bounds
from bugs_cli.library.functions.scalar import INVERSE_LINKS
from bugs_cli.library.standard import STANDARD


@pytest.mark.parametrize(
    ("key", "x", "params", "expected"),
    [
        ("dbern 1", 1, [1], 0),
        ("dbern 1", 0, [0], 0),
        ("dbern 1", 1, [0], -inf),
        ("dbin 2", 0, [0, 5], 0),
        ("dbin 2", 5, [1, 5], 0),
        ("dbin 2", 0, [0.3, 0], 0),
        ("dbin 2", 4, [1, 5], -inf),
        ("dpois 1", 0, [0], 0),
        ("dpois 1", 2, [0], -inf),
        ("dpois 1", 0, [1e9], -1e9),
        ("dnegbin 2", 0, [1, 3], 0),
        ("dnegbin 2", 0, [0.5, 0], 0),
        ("dnegbin 2", 2, [0.5, 0], -inf),
        ("dgeom 1", 1, [1], 0),
        ("dcat 1", 2, [[1, 0, 1]], -inf),
        ("dbetabin 3", 0, [2, 3, 0], 0),
        ("dhyper 4", 0, [0, 4, 2, 1.5], 0),
        ("dmstate 3", 1, [1, 0, [[-1, 1], [2, -2]]], 0),
        ("dordered.probit 2", 2, [-50, [0]], special.log_ndtr(-50)),
        ("dordered.logit 2", 2, [900, [0, 1]], -900 + log(np.e - 1)),
        ("dgamma 2", 0, [1, 2], log(2)),
        (
            "dgamma 2",
            1e-320,
            [1e-3, 1e-3],
            SCALAR["dgamma 2"](1e-3, 1).log_density(1e-320) - 0.00690775528,
        ),
        ("dbeta 2", 0, [1, 3], log(3)),
        ("dbeta 2", 1, [2, 1], log(2)),
        ("dweib 2", 0, [1, 2], log(2)),
        ("dweib 2", 0, [2, 2], -inf),
        ("dlogis 2", 2000, [0, 1], -2000),
        ("dlogis 2", -2000, [0, 1], -2000),
        ("dnchisqr 2", 2, [2, 0], -1 - log(2)),
        ("dgpz 2", 3, [0, 2], log(2) - 6),
        ("dgpz 2", 1, [-1, 2], log(2) - 1 + 2 * np.expm1(-1)),
    ],
)
def test_density_at_a_limit(key, x, params, expected):
    args = in_rows(1, [x, *params])
    assert_close(Compiled(named(key).log_density, args)(), [expected])
    assert_close(by_numpy(named(key).log_density, args), [expected])


@pytest.mark.parametrize("key", [key for key in SCALAR if not key.endswith("winbugs")])
def test_density_function_is_a_number_at_and_beyond_the_ends(key):
    for case in cases(key):
        function = STANDARD.find_function("logdensity." + key.split()[0][1:], len(case.params) + 1)
        ends = np.array([case.truth.low, case.truth.high])
        x = np.r_[ends - [1, -1], ends]
        found = by_numpy(function.compute, [x, *in_rows(4, case.params)])
        assert (found[np.isinf(x) | [True, True, False, False]] == -inf).all()
        assert not np.isnan(found).any()


BEYOND_FLOATS = [
    ("dnorm 2", [1, 4], -30, 0),
    ("dnorm 2", [1, 4], 60, 1),
    ("dlnorm 2", [0, 100], 200, 1),
    ("dt 3", [0, 1, 500], -200, 0),
    ("dlogis 2", [0, 1], 900, 1),
    ("dgamma 2", [3, 2], 600, 1),
    ("dgamma 2", [300, 1], 2, 0),
    ("dbeta 2", [400, 5], 0.1, 0),
    ("dbeta 2", [5, 400], 0.9, 1),
    ("dweib 2", [2, 1], 40, 1),
    ("dweib 2", [2, 1], 1e-100, 0),
    ("dexp 1", [3], 1e-200, 0),
    ("dpois 1", [2], 300, 1),
    ("dpois 1", [2000], 3, 0),
    ("dbin 2", [0.001, 500], 300, 1),
    ("dbin 2", [0.9, 900], 2, 0),
    ("dnegbin 2", [0.9, 3], 500, 1),
    ("dnchisqr 2", [3, 2], 1200, 1),
]


@pytest.mark.parametrize(("key", "params", "x", "side"), BEYOND_FLOATS)
def test_tail_that_underflows(key, params, x, side):
    def tail(x, *params):
        return bounds.log_tails(named(key), x, *params)[side]

    expected = SCALAR[key](*params).log_tails(x)[side]
    assert_close(Compiled(tail, in_rows(1, [x, *params]))(), [expected], rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("key", "params", "lower", "upper"),
    [
        ("dt 3", [0, 2, 3], 0, None),
        ("dt 3", [1, 0.5, 1], -4, 2),
        ("dpois 1", [0.01], 1, None),
        ("dpois 1", [2], 1, 3),
        ("dpois 1", [2], 0.5, 3.5),
        ("dbin 2", [0.2, 6], 1, None),
        ("dbin 2", [0.2, 6], -3, 9),
        ("dnegbin 2", [0.3, 2], 1, None),
        ("dnorm 2", [0, 1], 40, 41),
        ("dnorm 2", [0.5, 2], -inf, 1),
        ("dgamma 2", [3, 2], 1, inf),
        ("dweib 2", [3, 2], 1, inf),
        ("dpois 1", [3], 2, inf),
        ("dnorm 2", [0, 1], None, -40),
        ("dgamma 2", [0.5, 1], 0, 2),
        ("dgamma 2", [2, 1], -1, None),
        ("dweib 2", [0.7, 1], 0, 2),
        ("dlnorm 2", [0.7, 1], 0, 2),
        ("dunif 2", [0.5, 4], -1, 2),
        ("dpar 2", [2, 3], 1, 5),
    ],
)
@pytest.mark.parametrize("known", ["the bounds", "all but the first parameter", "nothing"])
def test_mass_with_common_bounds(key, params, lower, upper, known):
    def mass(low, high, *params):
        low, high = None if lower is None else low, None if upper is None else high
        return bounds.log_mass(named(key), low, high, *params)

    count = len(params) + 2
    data = {"the bounds": [0, 1], "nothing": []}.get(known, [0, 1, *range(3, count)])
    compiled = Compiled(mass, in_rows(1, [lower or 0, upper or 0, *params]), data, slopes=True)
    ends = -inf if lower is None else lower, inf if upper is None else upper
    assert_close(compiled(), [SCALAR[key](*params).log_mass(*ends)], rtol=1e-7, atol=1e-9)
    smooth = [k for k, param in enumerate(named(key).params, 2) if not param.domain.whole]
    assert_gradient(compiled, [k for k in smooth if k not in data])


@pytest.mark.parametrize(
    ("key", "params", "lower", "upper", "mean"),
    [
        ("dpois 1", [2], 1, 3, 1.875),
        ("dpois 1", [0.001], 1, inf, 0.001 / -np.expm1(-0.001)),
        ("dnorm 2", [0, 1], 50, inf, 50 + 1 / 50 - 2 / 50**3),
        ("dnorm 2", [0, 1], -inf, -50, -50 - 1 / 50 + 2 / 50**3),
        ("dexp 1", [2], 5000, inf, 5000.5),
        ("dweib 2", [1, 2], 5000, inf, 5000.5),
        ("dgamma 2", [1, 2], 100, inf, 100.5),
        ("dgamma 2", [2, 2], 5000, inf, 5000.5),
        ("dgamma 2", [500, 1], 0, 1e-3, 1e-3 * 500 / 501),
        ("dbeta 2", [500, 1], 0, 0.1, 0.1 * 500 / 501),
        ("dbeta 2", [1, 500], 0.9, 1, 1 - 0.1 * 500 / 501),
        ("dt 3", [0, 1, 1000], 100, inf, 100 + 11_000 / 99_900),
        ("dpois 1", [2000], 0, 3, 3 - 3 / 2000),
        ("dpois 1", [1], 700, inf, 700 + 1 / 700),
        ("dbin 2", [0.5, 4000], 3900, inf, 3900 + 100 / 3801),
        ("dnegbin 2", [0.5, 1], 3000, inf, 3001),
    ],
)
def test_draws_far_out(key, params, lower, upper, mean):
    def draw(rng, *args):
        return bounds.draw_between(named(key), rng, *args)

    draws = Compiled(draw, in_rows(4000, [lower, upper, *params]), random=True)()
    assert np.isfinite(draws).all() and draws.std() > 0
    assert_mean(draws, mean)


@pytest.mark.parametrize(
    ("link", "x", "eta", "expected"),
    [
        ("logit", 0, 800, -800),
        ("logit", 1, -800, -800),
        ("probit", 0, 45, special.log_ndtr(-45)),
        ("cloglog", 0, 10, -np.exp(10)),
        ("cloglog", 1, -50, -50),
    ],
)
@pytest.mark.parametrize("key", ["dbern 1", "dbin 2"])
def test_link_keeps_its_digits_inside_a_density(key, link, x, eta, expected):
    def density(eta, x, *trials):
        return named(key).log_density(x, INVERSE_LINKS[link](eta), *trials)

    compiled = Compiled(density, in_rows(1, [eta, x, 1][: int(key[-1]) + 1]), [1], slopes=True)
    assert_close(compiled(), [expected])
    assert_gradient(compiled, [0])


def test_small_shapes_give_valid_draws():
    beta = Compiled(named("dbeta 2").draw, in_rows(4000, [1e-3, 3e-3]), random=True)()
    assert_mean(beta, 0.25)
    shares = Compiled(named("ddirch 1").draw, in_rows(4000, [[1e-4, 3e-4]]), random=True)()
    assert_mean(shares, [0.25, 0.75])


@pytest.mark.parametrize("size", [9e6, 2e7, 2.0**40, 2.0**52])
def test_huge_shape_gives_the_limiting_distribution(size):
    for key, x, params, limit in (
        ("dt 3", 0.5, [0, 2, size], SCALAR["dnorm 2"](0, 2)),
        ("dnegbin 2", 3, [1 - 2 / size, size], SCALAR["dpois 1"](2)),
        ("dbetabin 3", 3, [size, 3 * size, 8], SCALAR["dbin 2"](0.25, 8)),
    ):
        found = Compiled(named(key).log_density, in_rows(1, [x, *params]))()
        assert_close(found, [limit.log_density(x)], rtol=0, atol=1e-6)
