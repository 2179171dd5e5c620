"""Distribution functions where a parameter is at the end of its domain."""

import itertools
import math

import numpy as np
import pytest
from small_graphs import State, build

from bugs_cli.library.standard import STANDARD

SCALARS = {
    found.names[0]: found
    for name in STANDARD.distribution_names()
    for found in STANDARD.distributions_named(name)
    if found.discrete
    and STANDARD.find_function("q" + name[1:], len(found.params) + 1)
    and not any(param.axes for param in found.params)
    and "jags" in (found.dialects or ("jags",))
}


@pytest.mark.parametrize("name", SCALARS)
def test_the_three_functions_agree_at_every_corner(name):
    found, counts = SCALARS[name], np.arange(-1.0, 8)
    choices = [
        {example, domain.upper, math.inf if domain.open_below else domain.lower} - {math.inf}
        for (_, domain, *_), example in zip(found.params, found.examples[0], strict=True)
    ]
    for params in itertools.product(*choices):
        if not all(rule.holds(*map(np.array, params)) for rule in found.rules):
            continue

        def call(prefix, x, params=params):
            function = STANDARD.find_function(prefix + name[1:], len(params) + 1)
            return function.compute(x, *(np.full(len(x), value) for value in params))

        below = call("p", counts)
        assert below == pytest.approx(call("d", counts).cumsum(), abs=1e-12), params
        levels = np.array([0.01, 0.37, 0.93])
        quantiles = call("q", levels)
        assert (call("p", quantiles) >= levels).all(), params
        assert (call("p", quantiles - 1) < levels).all(), params


def test_a_count_that_is_certain_has_no_infinite_quantile():
    graph = build(
        """zero ~ dbern(0.5)
           q[1] <- qpois(1, zero)      q[2] <- qnegbin(1, 0.5, zero)
           q[3] <- qnegbin(1, 1 - zero, 3)   q[4] <- qnegbin(0.5, 0.5, zero)
           q[5] <- qpois(1, 0)   q[6] <- 1 - pnegbin(1, 0.5, zero)   q[7] <- qpois(1, 2 + zero)"""
    )
    assert State(graph, zero=0)["q"].tolist() == [0, 0, 0, 0, 0, 0, math.inf]
