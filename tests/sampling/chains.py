"""Short runs of an engine, and comparisons of their draws within Monte Carlo error."""

import numpy as np
from scipy.stats import rankdata
from small_graphs import build

from bugs_cli.errors import Source
from bugs_cli.inputs import load
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.starting import start_chain

SAMPLERS = ("auto", "gibbs", "metropolis", "nuts")
BATCHES = 100
# In standard errors. Student's t on 99 degrees of freedom passes it 3 times in 10 million.
LIMIT = 5.5


def engine_for(body, sampler="auto", simulated=(), dialect=None, **data):
    return Engine(build(body, dialect, **data), sampler, simulated)


def start(engine, seed=1, **inits):
    given = load(Source("m.bug", "model { x ~ dexp(1) }"), [], [inits]).inits[0] if inits else {}
    return start_chain(engine, given, np.random.SeedSequence(seed))


def cells_named(graph, names):
    variables = {**graph.variables, "deviance": graph.deviance}
    return np.concatenate([variables[name].cells.ravel() for name in names])


def record(chain, cells, count):
    out = np.empty((count, len(cells)))
    chain.advance(count, chain.engine.recorder(cells), out)
    return out


def sample(engine, names, count=20_000, seed=1, burnin=500, **inits):
    """A row for each iteration after adaptation has ended, and a column for each element."""
    chain = start(engine, seed, **inits)
    chain.advance(burnin)
    chain.end_adaptation()
    return record(chain, cells_named(engine.graph, names), count)


def samplers_of(engine, variable):
    return {row.sampler for row in engine.assignments() if row.variable == variable}


def batch_means(draws):
    return draws.reshape(BATCHES, -1, *draws.shape[1:]).mean(1)


def squared_error(means):
    return means.var(0, ddof=1) / BATCHES


def assert_means(draws, expected, slack=0.0):
    """`slack` is the error of the expected values themselves."""
    means = batch_means(draws)
    error = np.sqrt(squared_error(means))
    assert (np.abs(means.mean(0) - expected) <= LIMIT * error + slack + 1e-12).all(), (
        f"{means.mean(0)} +- {error} is not {expected}"
    )
    assert (error <= 0.1 * draws.std(0) + 1e-12).all(), "too few effective draws to tell"


def discrepancy(these, those):
    """The largest z score between two samples, and the fewer effective draws of the two.

    It compares the means and all products of centred ranks, which heavy tails do not upset.
    """
    pooled = np.concatenate([these, those])
    assert np.isfinite(pooled).all()
    # Single precision makes ties of values that differ only by rounding.
    pooled = np.arcsinh(pooled).astype(np.float32)
    ranks = rankdata(pooled[:, np.ptp(pooled, axis=0) > 0], axis=0) / len(pooled) - 0.5
    ranks = np.column_stack([np.ones(len(ranks)), ranks])
    means, effective = [], np.inf
    for part in (ranks[: len(these)], ranks[len(these) :]):
        batches = part.reshape(BATCHES, -1, part.shape[1])
        means.append(batches.swapaxes(1, 2) @ batches / batches.shape[1])
        errors = squared_error(means[-1][:, 0, 1:])
        effective = min(effective, (ranks[:, 1:].var(0) / (errors + 1e-300)).min())
    error = np.sqrt(squared_error(means[0]) + squared_error(means[1])) + 1e-12
    return (np.abs(means[0].mean(0) - means[1].mean(0)) / error).max(), effective


def assert_alike(these, those):
    score, effective = discrepancy(these, those)
    assert score < LIMIT
    assert effective > 200, "too few effective draws to tell"


def joint_samples(body, sampler, count=20_000, seed=1, dialect=None, **data):
    """Geweke's test: the engine, its draws while y is redrawn, and independent forward draws."""
    forward = engine_for(body, "gibbs", (), dialect, **data)
    assert not forward.plan.updates
    names = list(forward.graph.unobserved())
    engine = engine_for(body, sampler, [name for name in names if name[0] == "y"], dialect, **data)
    assert engine.plan.updates
    return engine, sample(engine, names, count, seed), sample(forward, names, count, seed + 1, 0)
