"""Every distribution of a vector or a matrix, as native code, against an independent truth."""

from functools import partial

import numpy as np
import pytest
from library.compiled import (
    Compiled,
    assert_close,
    assert_gradient,
    by_numpy,
    in_rows,
    total_density,
)
from library.joint_truths import JOINT
from library.scalar_checks import named

from bugs_cli.jit import ops
from bugs_cli.library.distributions.multivariate import Wishart
from bugs_cli.library.parameters import Misuse

DRAWS = 4000


def examples(key):
    for example in named(key).examples:
        params = [np.array(param, float) for param in example]
        yield params, JOINT[key](*params)


def data_of(dist, params):
    """Parameters that must be data, and those with structural zeros."""
    return [
        k
        for k, param in enumerate(dist.params)
        if param.fixed or (dist.constraint == "simplex" and not params[k].all())
    ]


def check_density(dist, params, truth):
    x = truth.sample(5, np.random.default_rng(1))
    expected = np.array([*map(truth.log_density, x)])
    data = [k + 1 for k in data_of(dist, params)]
    args = [x, *in_rows(5, params)]
    compiled = Compiled(total_density(dist), args, data, slopes=True)
    tolerances = {"rtol": 1e-7, "atol": 1e-7}
    assert_close(compiled(), expected, **tolerances)
    assert_close(by_numpy(total_density(dist), args), expected, **tolerances)
    whole = [dist.discrete, *(param.domain.whole for param in dist.params)]
    assert_gradient(compiled, [k for k in range(len(args)) if k not in data and not whole[k]])
    assert_close(Compiled(total_density(dist), args, range(1, len(args)))(), expected, **tolerances)


def assert_same_law(draws, others):
    """A two-sample test on each element, and on the differences and sums of neighbouring ones."""

    def features(values):
        flat = values.reshape(len(values), -1)
        return np.hstack([flat, flat[:, 1:] - flat[:, :-1], flat[:, 1:] + flat[:, :-1]])

    assert draws.shape[1:] == others.shape[1:] and np.isfinite(draws).all()
    ours, theirs = features(draws), features(others)
    cuts = np.quantile(theirs, [0.05, 0.25, 0.5, 0.75, 0.95], 0)[:, None] + 1e-9
    gaps = (ours <= cuts).mean(1) - (theirs <= cuts).mean(1)
    pooled = (np.vstack([ours, theirs]) <= cuts).mean(1)
    assert (
        abs(gaps) <= 5 * np.sqrt(pooled * (1 - pooled) * (1 / len(ours) + 1 / len(theirs)))
    ).all()


def check_generator(dist, params, truth):
    rng = np.random.default_rng(1)
    others = truth.sample(DRAWS, rng)
    rows = 40
    compiled = Compiled(dist.draw, in_rows(rows, params), data_of(dist, params), random=True)
    native = np.concatenate([compiled() for _ in range(DRAWS // rows)])
    plain = by_numpy(partial(dist.draw, ops.Draws(rng)), in_rows(DRAWS // 10, params))
    for draws in (native, plain):
        assert_same_law(draws, others)
        assert dist.fault(draws, *in_rows(len(draws), params)) is None


@pytest.mark.parametrize("key", JOINT)
def test_density(key):
    for params, truth in examples(key):
        check_density(named(key), params, truth)


@pytest.mark.parametrize("key", [key for key in JOINT if named(key).proper])
def test_generator(key):
    for params, truth in examples(key):
        check_generator(named(key), params, truth)


@pytest.mark.parametrize("key", JOINT)
def test_start_is_valid(key):
    dist = named(key)
    for params, truth in examples(key):
        rows = in_rows(1, params)
        centre, _ = by_numpy(dist.typical, rows)
        assert all(rule.holds(*rows).all() for rule in dist.rules)
        assert dist.fault(centre, *rows) is None
        assert np.isfinite(truth.log_density(centre[0]))


@pytest.mark.parametrize("key", ["dmnorm 2", "dmnorm.vcov 2", "dmt 3", "dwish 2"])
@pytest.mark.parametrize("size", [1, 2, 4, 5, 11])
def test_each_row_has_its_own_matrix(key, size):
    """On both sides of the size at which written-out arithmetic gives way to routines."""
    rng = np.random.default_rng(size)
    roots = rng.normal(size=(3, size, 2 * size + 2))
    columns = {"": size + rng.uniform(1, 5, 3), "d": rng.normal(size=(3, size))}
    columns["dd"] = roots @ roots.swapaxes(1, 2)
    params = [columns[param.axes] for param in named(key).params]
    truths = [JOINT[key](*row) for row in zip(*params, strict=True)]
    x = np.reshape([t.sample(2, rng)[0] for t in truths], (3, *[size] * len(named(key).axes)))
    compiled = Compiled(total_density(named(key)), [x, *params], slopes=True)
    expected = [truth.log_density(row.squeeze()) for truth, row in zip(truths, x, strict=True)]
    assert_close(compiled(), expected)
    assert_gradient(compiled, range(len(params) + 1))


@pytest.mark.parametrize("size", [2, 6])
def test_matrix_that_is_not_positive_definite_has_no_density(size):
    args = in_rows(1, [np.ones(size), np.zeros(size), np.diag([-1.0, -2, 1, 1, 1, 1][:size])])
    assert not np.isfinite(Compiled(total_density(named("dmnorm 2")), args)()).any()


@pytest.mark.parametrize(
    ("adj", "weights", "num", "words"),
    [
        ([2, 1], [1, 1], [1, 2], "sum to 3"),
        ([2, 7], [1, 1], [1, 1], "names area 7"),
        ([1, 2], [1, 1], [1, 1], "its own neighbour"),
        ([2, 1, 3], [1, 1, 1], [1, 2, 0], "not the other way round"),
        ([2, 1], [1, 2], [1, 1], "must be the same"),
    ],
)
def test_faulty_map_is_explained(adj, weights, num, words):
    with pytest.raises(Misuse, match=words):
        named("car.normal 4").log_density(*in_rows(1, [np.zeros(len(num)), adj, weights, num, 1]))


class WrongWishart(Wishart):
    def log_density(self, x, r, k):
        return super().log_density(x, 1.001 * r, k)

    def draw(self, rng, r, k):
        return super().draw(rng, r, k - 0.5)


@pytest.mark.parametrize("check", [check_density, check_generator])
def test_planted_error_is_caught(check):
    with pytest.raises(AssertionError):
        check(WrongWishart(), *next(examples("dwish 2")))
