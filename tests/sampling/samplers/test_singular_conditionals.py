"""A node's reduced conditional against the plain sum of its terms, on curves with exact zeros."""

import numpy as np
import pytest
from posterior.test_singular_gradients import DATA, random_curve
from small_graphs import build

from bugs_cli.graph.terms import terms_of
from bugs_cli.jit.codegen.linker import new_memory
from bugs_cli.jit.interpreter import interpret, values_of
from bugs_cli.jit.ir.expressions import ZERO, cell
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.posterior.factors import posterior
from bugs_cli.posterior.marginal.by_value import by_value
from bugs_cli.posterior.roles import assign_roles
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling.samplers.single_site import batches_of

PRIORS = {"dbin(0.4, 3)": (0, 1, 2, 3), "dpois(1)": (0, 1, 2, 5), "dlnorm(0, 1)": (0.3, 0.9, 1.7)}
LIKELIHOODS = (
    "y[i] ~ dnorm(f[i], 2)",
    "y[i] ~ dnorm(a / (a + b), 1 + f[i])",
    "n[i] ~ dpois(f[i])",
    "k[i] ~ dbin(1 / (1 + f[i]), a + 1)",
    "k[i] ~ dbin(exp(-f[i]), b + 1)",
    "n[i] ~ dnegbin(1 / (1 + f[i]), a + 1)",
    "n[i] ~ dnegbin(0.5, a * f[i])",
)


def _impossible_as_one(values):
    return np.where(np.isfinite(values), values, -np.inf)


def differences(body, values, b):
    """Log densities of `a` at the values, less the greatest: plain, then by each shortcut."""
    graph = build(body, "winbugs", y0=1, k=[1] * 5, **DATA)
    plain = [term.kernel for plate in graph.plates for term in terms_of(graph.arena, plate)]
    roles, own = assign_roles(graph), graph.variables["a"].cells
    factors, trial = posterior(graph, roles), graph.arena.allocate(1)
    (plate,) = (plate for plate in roles.free if plate.variable.name == "a")
    (group,) = batches_of(factors, support_of(plate, factors.logic.intervals))
    prepare, scalars = group.scalars(trial, cell(trial), ZERO, work=1)
    evaluate = scalars.evaluate
    memory = new_memory(graph.arena.values)
    memory[graph.variables["b"].cells] = b

    def total(nodes, rows):
        return sum(
            np.broadcast_to(v, n).sum() for v, n in zip(values_of(nodes, memory), rows, strict=True)
        )

    def plainly(value):
        memory[own] = value
        interpret(schedule(graph.arena.definitions), memory)
        return total([k.value for k in plain], [k.rows for k in plain])

    def reduced(value):
        memory[trial] = value
        interpret(evaluate, memory)
        return memory[group.log_density[0]]

    found = [_impossible_as_one([plainly(value) for value in values])]
    if not abs(found[0].max()) < 1e4:
        return None
    memory[own] = values[found[0].argmax()]
    interpret(prepare, memory)
    found.append(_impossible_as_one([reduced(value) for value in values]))
    if group.owners and (cases := by_value(group.conditional, group.owners, group.support)):
        rows = [len(case.owners) for case in cases]
        found.append(
            _impossible_as_one([total([c.values[k] for c in cases], rows) for k in values])
        )
    return [np.maximum(row - row.max(), -1e4) for row in found]


def random_model(rng):
    prior = rng.choice(list(PRIORS))
    body = f"""a ~ {prior}  b ~ dpois(1)  y0 ~ dnorm(a + b, 1)
    for (i in 1:5) {{ f[i] <- b * t[i] + {random_curve(rng, 2)}  {rng.choice(LIKELIHOODS)} }}"""
    return body, PRIORS[prior], rng.integers(3)


def test_statistics_and_enumeration_agree_with_the_terms():
    rng, checked = np.random.default_rng(3), 0
    for _ in range(80):
        model = random_model(rng)
        with np.errstate(all="ignore"):
            found = differences(*model)
        for shortcut in found[1:] if found else ():
            assert shortcut == pytest.approx(found[0], rel=1e-7, abs=1e-7), model
            checked += 1
    assert checked > 40
