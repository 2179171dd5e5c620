"""A default run, and the ranks of the true values among its draws (Talts and others 2018).

If the true values are drawn from the prior and the data given them, those ranks are uniform. The
log likelihood is ranked too, since it sees faults that single nodes hide (Modrak and others 2023).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bugs_cli import compile_model
from bugs_cli.jit.codegen.linker import new_memory
from bugs_cli.jit.interpreter import interpret, values_of
from bugs_cli.jit.ir.schedule import schedule

RANKED_DRAWS = 100  # a run with no warning has at least as many effective ones
FURTHER_ITERATIONS = (3000, 12_000)
MOST_OPERATIONS = 1e10  # for each of those, counted so that a seed fixes the run
MOST_CROSSING_OPERATIONS = 1e11  # likewise, for jumps and hot copies
LIKELIHOOD = "log likelihood"


class Fit(NamedTuple):
    """Scores are ranks on the normal scale. There are none where the run gave a warning."""

    by_quantity: dict[tuple[str, str], float]  # under the motif and the variable's name in it
    by_sampler: dict[str, float]


def compiled(text, data, sampler="auto"):
    return compile_model(text=text, data=data, dialect="winbugs", sampler=sampler)


def quantities(model):
    """For each variable that is ranked, a mask of the elements that are not data."""
    graph = model.graph
    named = [name for name in graph.variables if name.startswith("q_")]
    cells = {name: graph.variables[name].cells.ravel() for name in [*graph.unobserved(), *named]}
    return {name: ~graph.arena.known[own] for name, own in cells.items()}


def columns(run, name):
    draws = run.draws(name)[0]
    return draws.reshape(len(draws), -1)


def _true_deviance(graph, truth):
    with graph.arena.aside() as helpers:
        terms = graph.likelihood_terms()
    memory = new_memory(graph.arena.values)
    for name, unknown in graph.unobserved().items():
        memory[unknown.cells] = truth[name].ravel()[unknown.cells - graph.variables[name].offset]
    interpret(schedule([*graph.arena.definitions, *helpers]), memory)
    values = values_of([term.kernel.value for term in terms], memory)
    pairs = zip(values, terms, strict=True)
    return -2 * sum(np.broadcast_to(value, term.kernel.rows).sum() for value, term in pairs)


def _coarse(values):
    """Values that have all but rounded to 0 or 1 count as equal."""
    return np.where(np.abs(values - 1) < 1e-12, 1, np.where(np.abs(values) < 1e-290, 0, values))


def score(true, draws, rng):
    """The rank as a standard normal value, with ties broken at random."""
    assert np.isfinite(draws).all(), "some draws are not finite"
    true, draws = _coarse(true), _coarse(draws[:: len(draws) // RANKED_DRAWS][-RANKED_DRAWS:])
    place = (draws < true).sum() + ((draws == true).sum() + 1) * rng.random()
    return float(ndtri(place / (RANKED_DRAWS + 1)))


def default_run(model, rng):
    """It goes on while its diagnostics fail, but within a smaller budget than a user's."""
    seed = int(rng.integers(2**31))
    run = model.sample(*quantities(model), "deviance", iterations=1000, seed=seed)
    for more in FURTHER_ITERATIONS:
        (chain,) = run.chains
        own = more * chain.engine.plan.sweep.work_in(chain.memory)
        crossing = more * chain.crossing.work() if chain.crossing else 0
        if own < MOST_OPERATIONS and crossing < MOST_CROSSING_OPERATIONS and _is_doubted(run):
            run.advance(more)
    return run


def _is_doubted(run):
    """A few divergences leave draws that can be ranked, and so do remarks on the model itself."""
    of_the_draws = (warning for warning in run.warnings if warning not in run.model.notices)
    return any("diverged" not in warning.message for warning in of_the_draws)


def ranks(composed, run, truth, rng):
    # Leaving a run out is fair, since the choice ignores the truth.
    if _is_doubted(run):
        return Fit({}, {})
    model = run.model
    scores = {}
    for name, unknown in quantities(model).items():
        element = rng.choice(np.flatnonzero(unknown))
        scores[name] = score(truth[name].flat[element], columns(run, name)[:, element], rng)
    # Each pool takes one score from a fit, so that its scores are independent.
    order = rng.permutation(list(scores))
    by_quantity = {(composed.motif_of(n).name, n.rpartition("_")[0]): scores[n] for n in order}
    deviances = np.append(columns(run, "deviance"), _true_deviance(model.graph, truth)).round(7)
    by_quantity["", LIKELIHOOD] = -score(deviances[-1], deviances[:-1], rng)
    rows = run.chains[0].engine.assignments()
    by_sampler = {rows[k].sampler: scores[rows[k].variable] for k in rng.permutation(len(rows))}
    return Fit(by_quantity, by_sampler)
