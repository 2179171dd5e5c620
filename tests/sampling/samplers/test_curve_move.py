"""The joint move of a curve's height and shape."""

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, samplers_of, start
from sampling.efficiency import efficiency
from scipy import stats

from bugs_cli.jit.codegen.linker import link

DOSES, SEEN = np.array([0, 1, 2, 4]), np.array([0.2, 0.6, 1.4, 1.7])
STEPS = (np.arange(400) + 0.5) / 400


@pytest.mark.parametrize(
    ("prior", "half", "shapes", "halves"),
    [
        ("dunif(1, 9)", "shape", 1 + 8 * STEPS, lambda shape: shape),
        ("dnorm(1, 1)", "exp(shape)", stats.norm.ppf(STEPS, 1), np.exp),
    ],
)
def test_the_move_alone_has_the_exact_posterior(prior, half, shapes, halves):
    body = f"""top ~ dunif(0.5, 6)  shape ~ {prior}
               for (i in 1:4) {{ y[i] ~ dnorm(top * dose[i] / ({half} + dose[i]), 2) }}"""
    engine = engine_for(body, dose=DOSES, y=SEEN)
    (update,) = (update for update in engine.plan.updates if update.method == "curve move")
    (move,), chain = link(update.steps * 10), start(engine)
    cells, draws = cells_named(engine.graph, ["top", "shape"]), np.empty((20_000, 2))
    for row in draws:
        move(chain.memory)
        row[:] = chain.memory[cells]
    top, shape = (axis.reshape(-1, 1) for axis in np.meshgrid(0.5 + 5.5 * STEPS, shapes))
    weights = np.exp(-((SEEN - top * DOSES / (halves(shape) + DOSES)) ** 2).sum(1))
    assert_means(draws, weights @ np.hstack([top, shape]) / weights.sum(), slack=1e-3)


def test_a_curve_that_may_bend_far_beyond_the_data_mixes_well():
    body = """for (k in 1:4) {
                top[k] ~ dnorm(0, 1.0E-6)  half[k] ~ dnorm(0, 1.0E-6) T(0, )
                for (i in 1:4) { y[k, i] ~ dnorm(top[k] * dose[i] / (half[k] + dose[i]), 100) }
              }"""
    seen = np.tile([0, 0.75, 1.25, 1.8], (4, 1))
    found = efficiency(body, ["top", "half"], dose=DOSES, y=seen, count=2000)
    assert found.per_sweep > 0.02


def test_the_algebra_of_a_density_is_no_curve():
    body = "m ~ dnorm(0, 1)  t ~ dlnorm(0, 1)  for (i in 1:4) { y[i] ~ dlogis(m, t) }"
    assert samplers_of(engine_for(body, y=SEEN), "t") == {"NUTS"}
