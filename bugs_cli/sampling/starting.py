"""A new chain: possible values for its nodes, and then the basin with most mass."""

from __future__ import annotations

import numpy as np

from bugs_cli.files.values import Values
from bugs_cli.jit.blas import one_thread
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.inits.from_user import unused
from bugs_cli.sampling.modes.search import find_best_basin


@one_thread
def start_chain(
    engine: Engine, inits: Values, seed: np.random.SeedSequence, number: int = 0
) -> Chain:
    engine.compile()
    chain, rng = Chain(engine, seed, number), np.random.default_rng(seed)
    with engine.watch.starting(chain.memory):
        moved = engine.starter.start(chain.memory, inits, rng)
    chain.notices += [*unused(engine.graph, inits), *moved, *find_best_basin(chain, rng)]
    engine.watch.clear(chain.memory)
    return chain
