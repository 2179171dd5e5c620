"""Gaussian processes under NUTS, against quadrature over their marginal likelihood."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from sampling.efficiency import efficiency

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.transforms.dense import dense_transform, is_dense

X = np.array([0.0, 0.7, 1.1, 2.0, 3.2, 3.5, 4.6, 6.0])
GAPS = np.abs(X[:, None] - X)
DATA = {"n": len(X), "x": X, "zero": 0 * X, "y": np.sin(X) + 1}
SHARED = """s ~ dunif(0.3, 3)  r ~ dunif(0.2, 2)  b ~ dnorm(0, 1)
            for (i in 1:n) {
              y[i] ~ dnorm(b + f[i], 9)
              for (j in 1:n) { C[i, j] <- exp(-r * abs(x[i] - x[j])) }
            }
         """
SPELLINGS = {
    "covariance": "f[1:n] ~ dmnorm.vcov(zero[], s * C[, ])",
    "inverse": "P[1:n, 1:n] <- inverse(s * C[, ])  f[1:n] ~ dmnorm(zero[], P[, ])",
    "scaled inverse": "P[1:n, 1:n] <- inverse(C[, ])  f[1:n] ~ dmnorm(zero[], P[, ] / s)",
    "formula": "P[1:n, 1:n] <- inverse(C[, ])  f[1:n] ~ dmnorm(zero[], (P[, ] + P[, ]) / 2 / s)",
    "spatial": "f[1:n] ~ spatial.exp(zero[], x[], zero[], 1 / s, r, 1)",
}


def exact_means():
    """Of s, r, b and the elements of f."""
    steps = (np.arange(100) + 0.5) / 100
    s, r = (a.ravel() for a in np.meshgrid(0.3 + 2.7 * steps, 0.2 + 1.8 * steps))
    prior = s[:, None, None] * np.exp(-r[:, None, None] * GAPS)
    marginal = prior + 1 + np.eye(len(X)) / 9
    pulls = np.linalg.inv(marginal) @ DATA["y"]
    weights = np.exp(-0.5 * (pulls @ DATA["y"] + np.linalg.slogdet(marginal)[1]))
    values = np.column_stack([s, r, pulls.sum(1), (prior @ pulls[..., None])[..., 0]])
    return weights @ values / weights.sum()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_has_the_exact_posterior(spelling):
    engine = engine_for(SHARED + SPELLINGS[spelling], **DATA)
    assert samplers_of(engine, "f") == {"NUTS"}
    assert_means(sample(engine, "srbf", 5000), exact_means(), slack=1e-4)


def test_the_map_inverts_and_its_gradient_is_that_of_its_density():
    engine = engine_for(SHARED + SPELLINGS["inverse"], **DATA)
    logic, rng = engine.factors.logic, np.random.default_rng(1)
    (plate,) = (plate for plate in engine.roles.free if is_dense(logic, plate))
    transform = dense_transform(engine.factors, plate)
    target = DensityGradient(engine.factors, [transform])
    evaluate, back = link(target.prepare + target.evaluate, target.constrain + target.unconstrain)
    memory, position = new_memory(engine.arena.values), target.position[: target.size]
    learnt = transform.noncentring.likelihood
    for value in (learnt.information, learnt.score):
        memory[value.node.array] = rng.exponential(3, len(X))
    for name in "srb":
        memory[engine.graph.variables[name].cells] = rng.uniform(0.5, 1.5)

    def density_at(point):
        memory[position] = point
        evaluate(memory)
        return memory[target.log_density].item()

    point, direction = rng.normal(size=(2, target.size))
    rise = density_at(point + 1e-5 * direction) - density_at(point - 1e-5 * direction)
    density_at(point)
    assert memory[target.gradient[: target.size]] @ direction == pytest.approx(rise / 2e-5)
    back(memory)
    assert memory[position] == pytest.approx(point)


def test_a_smooth_process_that_is_all_but_singular_mixes_well():
    body = """s ~ dunif(0.1, 4)  r ~ dgamma(4, 2)  b ~ dnorm(0, 0.1)
               P[1:24, 1:24] <- inverse(S[, ])  f[1:24] ~ dmnorm(zero[], P[, ])
               for (i in 1:24) {
                 y[i] ~ dnorm(b + f[i], 1)  zero[i] <- 0
                 for (j in 1:24) { S[i, j] <- s * exp(-((i - j) / 4 / r)^2) + equals(i, j) / 1E8 }
               }"""
    seen = np.round(8 + 3 * np.sin(np.arange(24) / 3))
    assert efficiency(body, "srb", count=1000, y=seen).per_gradient > 0.015


def test_vectors_that_depend_on_each_other_are_not_mapped_at_once():
    body = """r ~ dunif(0, 1)
              for (i in 1:5) { f[1, i] <- 0  for (j in 1:5) { S[i, j] <- r^abs(i - j) } }
              for (t in 2:3) { f[t, 1:5] ~ dmnorm.vcov(f[t - 1, ], S[, ]) }
              y ~ dt(f[3, 1], 1, 4)"""
    engine = engine_for(body, y=1)
    assert not any(is_dense(engine.factors.logic, plate) for plate in engine.roles.free)
