"""Gradients of random curves through doses of exactly 0, against finite differences."""

import numpy as np
import pytest
from small_graphs import build

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.interpreter import interpret
from bugs_cli.posterior.factors import posterior
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.roles import assign_roles
from bugs_cli.posterior.transforms.unconstrain import transforms_of

# Each is 0 or more if its parts are, and most are exactly 0 or infinite where one of those is 0.
LEAVES = ("a", "b", "t[i]", "u[i]", "a * t[i]", "u[i] / b", "abs(a * t[i] - a * u[i])")
FORMS = (
    "X + Y",
    "X * Y",
    "X / (Y + a)",
    "sqrt(X)",
    "pow(X, b)",
    "pow(X, 0.3)",
    "pow(X, Y)",
    "exp(a * log(X))",
    "exp(-b / (X))",
    "1 - exp(-(X))",
    "1 / (1 + pow(a / (X), b))",
    "ilogit(a + b * log(X))",
    "phi(log(X) / a)",
    "icloglog(b * log(X))",
    "abs((X) * log(X))",
    "max(log(X) + 3, 0)",
    "min(1 / (X), b)",
    "ifelse(t[i] > 0, a / t[i], X)",
    "step(t[i] - 1) * sqrt(a * (t[i] - 1)) + X",
    "asin(exp(-(X)))",
    "gammap(a, X)",
)
LIKELIHOODS = (
    "y[i] ~ dnorm(f[i], 1 / (a + sqrt(f[i])))",
    "n[i] ~ dpois(f[i])",
    "n[i] ~ dbin(f[i] / (1 + f[i]), 3)",
    "n[i] ~ dnegbin(b / (b + f[i]), b)",
    "c[i] ~ dlnorm(log(f[i]), b) C(, 2)",
    "c[i] ~ dweib(b, f[i] + a) C(t[i], )",
    "c[i] ~ dexp(f[i]) C(t[i], )",
)
DATA = {"t": [0, 0, 0.7, 2, 2], "u": [0, 1.5, 0, 2, 0.4], "y": [0.2, 1, 0, 2, 1], "n": [0] * 5}


def random_curve(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    x, y = (f"({random_curve(rng, rng.integers(depth))})" for _ in range(2))
    return rng.choice(FORMS).replace("X", x).replace("Y", y)


def compared(body, rng, native):
    """The gradient and central differences at a random point, or None if it is impossible."""
    graph = build(body, "winbugs", **DATA)
    roles = assign_roles(graph)
    transforms = [
        transform for plate in roles.free for transform in transforms_of(graph.arena, plate)
    ]
    target = DensityGradient(posterior(graph, roles), transforms)
    program = [*target.prepare, *target.evaluate]
    run = link(program)[0] if native else lambda memory: interpret(program, memory)
    memory, position = new_memory(graph.arena.values), target.position[: target.size]

    def log_density(at):
        memory[position] = at
        run(memory)
        return memory[target.log_density[0]]

    here = rng.uniform(-1, 0.5, target.size)
    if not abs(log_density(here)) < 1e4:
        return None
    gradient = memory[target.gradient[: target.size]]
    steps = 1e-6 * np.eye(target.size)
    return gradient, [(log_density(here + s) - log_density(here - s)) / 2e-6 for s in steps]


@pytest.mark.parametrize(("native", "count"), [(False, 100), (True, 12)])
def test_the_gradient_is_right_wherever_the_density_is_finite(native, count):
    rng, checked = np.random.default_rng(count), 0
    for _ in range(count):
        body = f"""a ~ dlnorm(0, 1)  b ~ dlnorm(0, 1)  y0 ~ dnorm(a + b, 1) I(0, )
        for (i in 1:5) {{ f[i] <- {random_curve(rng, 3)}  {rng.choice(LIKELIHOODS)} }}"""
        if (found := compared(body, rng, native)) is not None:
            assert found[0] == pytest.approx(found[1], rel=1e-4, abs=1e-4), body
            checked += 1
    assert checked > 0.7 * count
