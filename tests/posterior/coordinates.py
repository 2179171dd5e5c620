"""A check of the coordinates that NUTS has after some tuning."""

from unittest import mock

import numpy as np
import pytest
from sampling.chains import cells_named, engine_for, start
from scipy import linalg

from bugs_cli.jit.codegen.linker import link
from bugs_cli.sampling.samplers.nuts import sampler as nuts


def assert_density_in_coordinates(body, names, exact, **data):
    """`exact` is the log density of the named variables' elements, up to a constant.

    The Jacobian and the gradient are found by differences, and the inverse map is tried too.
    """
    targets, kept = [], nuts.DensityGradient
    with mock.patch.object(
        nuts, "DensityGradient", lambda *a: targets.append(kept(*a)) or targets[0]
    ):
        chain = start(engine_for(body, "nuts", **data))
    chain.advance(90)
    (target,), memory, cells = targets, chain.memory, cells_named(chain.engine.graph, names)
    enter, evaluate, leave = link(target.unconstrain, target.evaluate, target.constrain)
    position = target.position[: target.size]

    def at(point):
        memory[position] = point
        evaluate(memory)
        leave(memory)
        return np.append(memory[target.log_density], memory[cells])

    errors = []
    for point in np.random.default_rng(1).normal(size=(3, target.size)) / 2:
        slopes = np.array([at(point + s) - at(point - s) for s in 1e-5 * np.eye(len(point))]) / 2e-5
        here = at(point)
        assert memory[target.gradient[: len(point)]] == pytest.approx(slopes[:, 0], 1e-5, 1e-6)
        enter(memory)
        assert memory[position] == pytest.approx(point)
        errors.append(here[0] - exact(here[1:]) - np.log(linalg.svdvals(slopes[:, 1:])).sum())
    assert np.ptp(errors) < 1e-6
